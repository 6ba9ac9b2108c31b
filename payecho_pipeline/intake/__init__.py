"""Where `ingest` meets the ledger: the inbox, queries and events, for the command line, Dagster and the API alike."""

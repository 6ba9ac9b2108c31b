"""What happened: the Postgres model, and the rules that place cash and finalize attempts."""

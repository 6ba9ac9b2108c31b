"""What has changed since the last run. Triggers note it in `changes`."""

from collections.abc import Iterable

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.ledger.run.stages import Stage, Work

OWN_CHANGES = "made_in = pg_current_xact_id()"


def take_changes(connection: Connection, condition: str) -> Work:
    """Take them off the list, as the work that they cause."""
    # Not `truncate`: a backup that began earlier would find the table empty beside the old allocations.
    changed = sql(
        connection,
        f"""
        with taken as (delete from changes where {condition} returning table_name, row_id, key)
        select array(select distinct cast(key as text) from taken where table_name = 'customers') as customers,
            array(select row_id from taken where table_name = 'invoices') as invoices,
            array(select row_id from taken where table_name = 'bank_transactions') as lines,
            array(select row_id from taken where table_name = 'messages') as messages,
            array(
                select cast(key as text) from taken where table_name in ('customers', 'invoices')
                union select customer_id from taken join aliases on alias = key
                    where table_name in ('customers', 'reported_attempts')
                union select customer_id from taken join invoices on invoice_number = key
                    where table_name = 'reported_attempts'
                union select customer_id from taken join invoices on invoice_key = key where table_name = 'activity'
            ) as concerned
        """,
    ).one()
    return {
        Stage.CUSTOMERS: changed.customers,
        Stage.INVOICES: changed.invoices,
        **dict.fromkeys((Stage.TEXTS, Stage.CLUES, Stage.LINKS), changed.lines),
        Stage.MESSAGES: changed.messages,
        Stage.ACCOUNTS: changed.concerned,
    }


def all_work(connection: Connection) -> Work:
    """Everything, to be worked out again. What stands is not cleared first, since events go on meanwhile."""

    def every(column: str, table: str) -> list[object]:
        return list(sql(connection, f"select {column} from {table}").scalars())

    return {
        **dict.fromkeys((Stage.CUSTOMERS, Stage.ACCOUNTS), every("customer_id", "customers")),
        Stage.ALL_INVOICES: every("id", "invoices"),
        **dict.fromkeys((Stage.TEXTS, Stage.CLUES, Stage.LINKS), every("id", "bank_transactions")),
        Stage.SPELLINGS: every("key", "payer_names"),
        Stage.PAYERS: every("key", "payers"),
        Stage.MESSAGES: every("id", "stored_messages"),
    }


def note_changed(connection: Connection, ids: Iterable[str]) -> None:
    """Have these customers worked out again, where no trigger would."""
    sql(connection, "insert into changes select 'customers', null, unnest(cast(:ids as text[]))", ids=list(ids))

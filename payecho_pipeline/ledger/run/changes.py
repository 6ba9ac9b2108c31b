"""What has changed since the last run. Triggers note it in `changes`."""

from collections.abc import Iterable

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.ledger.run.stages import Run, Stage, Work

OWN_CHANGES = "made_in = pg_current_xact_id()"
ROW_IDS = "generate_series(row_id, row_id + more_rows)"
_OF_A_LINE = (Stage.TEXTS, Stage.CLUES, Stage.LINKS)


def take_changes(connection: Connection, condition: str) -> Work:
    """Take them off the list, as the work that they cause."""
    # Not `truncate`: a backup that began earlier would find the table empty beside the old allocations.
    changed = sql(
        connection,
        f"""
        with taken as (delete from changes where {condition} returning *)
        select array(select distinct cast(key as text) from taken where table_name = 'customers' and key is not null)
                as customers,
            array(select {ROW_IDS} from taken where table_name = 'invoices') as invoices,
            array(select {ROW_IDS} from taken where table_name = 'bank_transactions') as lines,
            array(select {ROW_IDS} from taken where table_name = 'messages') as messages,
            array(
                select cast(key as text) from taken where table_name in ('customers', 'invoices') and key is not null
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
        **dict.fromkeys(_OF_A_LINE, changed.lines),
        Stage.MESSAGES: changed.messages,
        Stage.ACCOUNTS: changed.concerned,
    }


def all_work(connection: Connection) -> Work:
    """Everything, to be worked out again. What stands is not cleared first, since events go on meanwhile."""
    return {
        **dict.fromkeys((Stage.CUSTOMERS, Stage.ACCOUNTS), _every(connection, "customer_id", "customers")),
        Stage.ALL_INVOICES: _every(connection, "id", "invoices"),
        Stage.ALL_LINES: [True],
        Stage.SPELLINGS: _every(connection, "key", "payer_names"),
        Stage.PAYERS: _every(connection, "key", "payers"),
    }


def all_lines(run: Run, _: object) -> Work:
    lines, messages = (_every(run.connection, "id", table) for table in ("bank_transactions", "stored_messages"))
    return {**dict.fromkeys(_OF_A_LINE, lines), Stage.MESSAGES: messages}


def _every(connection: Connection, column: str, table: str) -> list[object]:
    return list(sql(connection, f"select coalesce(json_agg({column}), '[]') from {table}").scalar_one())


def note_changed(connection: Connection, ids: Iterable[str]) -> None:
    """Have these customers worked out again, where no trigger would."""
    sql(connection, "insert into changes select 'customers', null, unnest(cast(:ids as text[]))", ids=list(ids))

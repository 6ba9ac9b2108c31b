"""Reading customers' accounts from Postgres, and writing back only what has changed."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from payecho_pipeline.ledger.account import Account, BankLine, Bill, Reminder, Version
from payecho_pipeline.ledger.database import copy_rows, sql


def read_accounts(connection: Connection, ids: Sequence[str], day: date, zone: ZoneInfo) -> list[Account]:
    """An account stands as of the day, or of a later one on which an event touched it."""
    accounts = {customer_id: Account(customer_id, day, exists=False) for customer_id in ids}
    for customer_id, settled_on, forgotten in sql(
        connection,
        """
        select customer_id, greatest(settled_on, :day), forgotten
        from customers left join standings using (customer_id) where customer_id = any(:ids)
        """,
        ids=ids,
        day=day,
    ):
        accounts[customer_id] = Account(customer_id, settled_on, forgotten=forgotten)

    earlier: dict[int, list[Version]] = defaultdict(list)
    for invoice_id, *version in sql(
        connection,
        """
        select i.id, m.dated_on, r.amount, r.status, r.paid_on, r.balance, r.disputed, m.id, r.line
        from invoices i join earlier_versions v on v.table_name = 'invoices' and v.row_id = i.id
        join imports m on m.id = v.import_id, jsonb_populate_record(cast(null as invoices), v.record) r
        where i.customer_id = any(:ids) order by m.id
        """,
        ids=ids,
    ):
        earlier[invoice_id].append(Version(*version))
    for row in sql(
        connection,
        """
        select customer_id, i.id, invoice_number, issued_on, due_on, amount, currency, applies_to,
            dated_on, amount, status, paid_on, balance, disputed, import_id, line
        from invoices i join imports m on m.id = i.import_id where customer_id = any(:ids)
        """,
        ids=ids,
    ).all():
        versions = (*earlier.get(row[1], ()), Version._make(row[8:]))
        accounts[row[0]].bills.append(Bill._make((*row[1:8], versions)))

    for row in sql(
        connection,
        """
        select l.customer_id, t.id, t.line_key, t.transaction_id, t.booked_on, t.amount, t.currency, t.original_amount,
            t.original_currency, t.import_id, t.line, l.payer_id, l.likely, c.strong, c.weak, c.claimants,
            c.exact, c.iban_key, c.name_key, r.receipt_id, d.kind, d.parts,
            array[c.iban_key, c.name_key] && array(select subject from latest_decisions where kind = 'ignore_payer'),
            c.strong <> '{}' and l.customer_id <> all(c.claimants) and exists (
                select from allocations a where a.bank_transaction_id = t.id and a.customer_id = any(c.claimants))
        from transaction_links l
        join bank_transactions t on t.id = l.bank_transaction_id join transaction_clues c using (bank_transaction_id)
        left join reversals r on r.debit_id = t.id left join latest_decisions d on d.subject = t.line_key
        where l.customer_id = any(:ids)
        """,
        ids=ids,
    ).all():
        accounts[row[0]].lines.append(BankLine._make(row[1:]))

    for customer_id, row_id, invoice_id, channel, sent_at, responded_at, *rest in sql(
        connection,
        """
        select customer_id, a.id, i.id, channel, sent_at, responded_at, outcome, promised_on, note, dated_on
        from invoices i join reported_attempts a using (invoice_number) join imports m on m.id = a.import_id
        where customer_id = any(:ids) order by sent_at, attempt_key
        """,
        ids=ids,
    ):
        days = sent_at.astimezone(zone).date(), responded_at and responded_at.astimezone(zone).date()
        accounts[customer_id].reminders.append(Reminder(row_id, invoice_id, channel, sent_at, *days, *rest))
    return list(accounts.values())


def replace_rows(
    connection: Connection, table: str, columns: Sequence[str], ids: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """Make these customers' rows the given ones. Returns those that were added or removed."""
    stored: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    query = f"select ctid, {', '.join(columns)} from {table} where customer_id = any(:ids)"
    for row in sql(connection, query, ids=ids).all():
        stored[row[1:]].append(row[0])
    added = [row for row in rows if not ((places := stored.get(row)) and places.pop())] if stored else list(rows)
    removed = {place: row for row, places in stored.items() for place in places}
    if removed:
        sql(connection, f"delete from {table} where ctid = any(cast(:places as tid[]))", places=list(removed))
    copy_rows(connection, table, columns, added)
    return [*added, *removed.values()]

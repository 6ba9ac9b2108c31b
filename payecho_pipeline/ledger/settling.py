"""A run of the ledger: date what was imported, then match and finalize for every customer whom it concerns."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.ledger.account import Account, Allocation, Reminder, Unplaced
from payecho_pipeline.ledger.accounts import read_accounts, replace_rows
from payecho_pipeline.ledger.cashbook import Cashbook
from payecho_pipeline.ledger.clock import Clock, read_clock
from payecho_pipeline.ledger.clues import refresh_clues, refresh_invoice_names
from payecho_pipeline.ledger.database import copy_rows, refresh_statistics, sql
from payecho_pipeline.ledger.exports import dispute_words
from payecho_pipeline.ledger.links import refresh_links
from payecho_pipeline.ledger.matching import match
from payecho_pipeline.ledger.payers import refresh_payer_names, refresh_payers
from payecho_pipeline.ledger.verdicts import Verdict, contact_id, judge
from payecho_pipeline.progress import in_batches
from payecho_pipeline.settings import Settings

# Raise this when a release changes what these rules produce: the next run then works every ledger out again.
_RULES_VERSION = 1
_BATCH = 500
_MOST_ROUNDS = 100
_BALANCE = (
    "customer_id",
    "invoice_id",
    "valid_from",
    "valid_until",
    "due_on",
    "currency",
    "open_amount",
    "status",
    "paid_on",
    "disputed",
)
_VERDICT = (
    "customer_id",
    "attempt_row",
    "invoice_id",
    "sent_on",
    "promise_made_on",
    "promise_ends_on",
    "outcome",
    "decided_on",
    "paid_on",
    "document_id",
)
_STANDING = ("customer_id", "settled_on", "revisit_on", "next_deadline", "last_deadline")


class Settled(NamedTuple):
    account: Account
    book: Cashbook
    unplaced: list[Unplaced]
    verdicts: list[Verdict]


def settle(connection: Connection, settings: Settings, day: date, *, everyone: bool) -> Iterator[list[Settled]]:
    """Yields the customers as they are written, under the write lock. The result is that of a full recomputation.

    With `everyone` the day begins for all customers. Without it, it begins for those whom a change concerns.
    """
    day, latest = _advance(connection, settings, day, everyone=everyone)
    clock = read_clock(connection)
    stale = _attribute(connection, settings, latest)
    if everyone:
        due = "revisit_on <= :day or next_deadline < :money or last_deadline >= :money and settled_on <= :day"
        found = sql(connection, f"select customer_id from standings where {due}", day=day, money=clock.money_day(day))
        stale.update(found.scalars())

    # One customer may take a receipt that another would have got. That depends only on earlier lines, so it ends.
    for _ in range(_MOST_ROUNDS):
        waiting, stale = sorted(stale), set()
        for number, ids in enumerate(in_batches(waiting, _BATCH, "Matching customers"), 1):
            batch = [_work_out(a, clock, settings) for a in read_accounts(connection, ids, day, settings.timezone)]
            stale |= _write(connection, ids, batch)
            yield batch
            if number & (number - 1) == 0 or number * _BATCH >= len(waiting):
                tables = ("allocations", "invoice_balances", "attempt_outcomes", "standings", "outcomes")
                refresh_statistics(connection, len(waiting), *tables)
        if not stale:
            return
    sql(connection, "insert into changes select 'customers', null, unnest(cast(:ids as text[]))", ids=list(stale))


def forget_derived(connection: Connection) -> None:
    """Make the next run work everything out again from what was reported."""
    for table in ("invoice_names", "transaction_clues", "payer_names", "compared_names", "payers", "reversals"):
        sql(connection, f"delete from {table}")
    sql(
        connection,
        """
        insert into changes select 'customers', id, customer_id from customers
        union all select 'invoices', id, customer_id from invoices
        union all select 'bank_transactions', id, null from bank_transactions
        """,
    )


def _advance(connection: Connection, settings: Settings, day: date, *, everyone: bool) -> tuple[date, date]:
    """Returns the day of this run, and the latest day run for anyone."""
    before = sql(connection, "select run_on, touched_on, rules_digest from ledger").one()
    day = max(day, before.run_on or day)
    latest = max(day, before.touched_on or day)
    if before.touched_on and latest > before.touched_on:
        sql(
            connection,
            """
            insert into changes select 'invoices', id, customer_id from invoices where issued_on between :a + 1 and :b
            union all select 'bank_transactions', id, null from bank_transactions where booked_on between :a + 1 and :b
            """,
            a=before.touched_on,
            b=latest,
        )
    rules = f"{_RULES_VERSION} {settings.timezone} {settings.rules.model_dump_json()}"
    digest = hashlib.sha256(rules.encode()).hexdigest()
    if everyone and before.touched_on and digest != before.rules_digest:
        forget_derived(connection)
    sql(connection, "update ledger set touched_on = :latest", latest=latest)
    if everyone:
        sql(connection, "update ledger set run_on = :day, rules_digest = :digest", day=day, digest=digest)
    sql(connection, "update imports set dated_on = :day where dated_on is null", day=day)
    return day, latest


def _attribute(connection: Connection, settings: Settings, day: date) -> set[str]:
    """Follow the changes to the bank lines that they bear on. Returns the customers to work out again."""
    count = sql(connection, "select count(*) from changes").scalar_one()
    if not count:
        return set()
    refresh_statistics(connection, count, "changes")
    sql(connection, "drop table if exists pg_temp.stale_lines")
    sql(connection, "create temporary table stale_lines (id bigint primary key) on commit drop")
    sql(
        connection, "insert into stale_lines select distinct row_id from changes where table_name = 'bank_transactions'"
    )
    refresh_invoice_names(connection, day, settings.rules)
    sql(connection, "analyze stale_lines")
    keys = refresh_payer_names(connection, day, settings.rules)
    refresh_payers(connection, keys | refresh_clues(connection, day, settings.rules))
    sql(connection, "analyze stale_lines")
    stale = refresh_links(connection)
    stale.update(
        sql(
            connection,
            """
            select key from changes where table_name in ('customers', 'invoices')
            union select merged_into from changes join customers on customer_id = key
                where table_name = 'customers' and merged_into is not null
            union select customer_id from changes join invoices on invoice_number = key
                where table_name = 'reported_attempts'
            """,
        ).scalars()
    )
    sql(connection, "truncate changes" if count > _BATCH else "delete from changes")
    return stale


def _work_out(account: Account, clock: Clock, settings: Settings) -> Settled:
    book, unplaced = match(account, settings.rules)
    reminders: dict[int, list[Reminder]] = defaultdict(list)
    for reminder in account.reminders:
        reminders[reminder.invoice_id].append(reminder)
    days = account.day, clock.money_day(account.day), clock.export_days
    verdicts = [
        verdict
        for invoice_id, sent in reminders.items()
        if invoice_id in book.debts
        for verdict in judge(book.debts[invoice_id], sent, *days, settings.rules)
    ]
    return Settled(account, book, unplaced, verdicts)


def _write(connection: Connection, ids: Sequence[str], batch: Sequence[Settled]) -> set[str]:
    """Returns the other customers who must be worked out again, because one of these took or gave up their line."""
    allocations = [row for settled in batch for row in settled.book.allocations]
    moved = replace_rows(connection, "allocations", Allocation._fields, ids, allocations)
    replace_rows(connection, "invoice_balances", _BALANCE, ids, [row for s in batch for row in _balances(s)])
    replace_rows(connection, "attempt_outcomes", _VERDICT, ids, [row for s in batch for row in _verdicts(s)])
    for table, columns, rows in (
        ("unplaced_receipts", Unplaced._fields, [row for settled in batch for row in settled.unplaced]),
        ("standings", _STANDING, [_standing(settled) for settled in batch if settled.account.exists]),
    ):
        sql(connection, f"delete from {table} where customer_id = any(:ids)", ids=ids)
        copy_rows(connection, table, columns, rows)

    shared = {
        (settled.account.customer_id, line.id): settled.account.customer_id in line.claimants
        for settled in batch
        for line in settled.account.lines
        if line.payer_id != settled.account.customer_id or any(c != line.payer_id for c in line.claimants)
    }
    taken = {row[2] for row in moved if (row[0], row[2]) in shared}
    claimed = {row[2] for row in moved if shared.get((row[0], row[2]))}
    others = sql(
        connection,
        "select bank_transaction_id, customer_id, payer_id from transaction_links where bank_transaction_id = any(:t)",
        t=list(taken),
    ).all()
    # What is held back from the others may have changed, so their rows on the worklist are due for a recheck.
    revise = "update standings set revision = nextval('revisions') where customer_id = any(:ids)"
    sql(connection, revise, ids=[customer for _, customer, _ in others if customer])
    return {customer for line, customer, payer in others if line in claimed and customer and customer == payer}


def _balances(settled: Settled) -> Iterator[tuple[Any, ...]]:
    words: dict[int, list[tuple[date, bool]]] = defaultdict(list)
    for verdict in settled.verdicts:
        if verdict.decided_on and verdict.outcome in ("disputed", "dispute_resolved"):
            words[verdict.debt.bill.id].append((verdict.decided_on, verdict.outcome == "disputed"))
    customer_id, day = settled.account.customer_id, settled.account.day
    for invoice_id, debt in settled.book.debts.items():
        bill = debt.bill
        for start, until, state, disputed in debt.stretches([*dispute_words(bill, day), *words.get(invoice_id, ())]):
            yield customer_id, invoice_id, start, until, bill.due_on, bill.currency, *state[1:], disputed


def _verdicts(settled: Settled) -> Iterator[tuple[Any, ...]]:
    customer_id = settled.account.customer_id
    for v in settled.verdicts:
        promise = v.promise_made_on, v.promise_made_on and v.deadline
        ending = v.outcome, v.decided_on, v.paid_on, contact_id(customer_id, v.reminder)
        yield customer_id, v.reminder.id, v.reminder.invoice_id, v.reminder.sent_on, *promise, *ending


def _standing(settled: Settled) -> tuple[Any, ...]:
    account = settled.account
    days = [
        *(day for bill in account.bills for v in bill.versions for day in (bill.issued_on, v.paid_on, v.seen_on)),
        *(line.booked_on for line in account.lines),
        *(day for reminder in account.reminders for day in (reminder.sent_on, reminder.responded_on)),
    ]
    timed = [verdict for verdict in settled.verdicts if verdict.by_deadline]
    return (
        account.customer_id,
        account.day,
        min((day for day in days if day and day > account.day), default=None),
        min((verdict.deadline for verdict in timed if not verdict.outcome), default=None),
        max((verdict.deadline for verdict in timed if verdict.outcome), default=None),
    )

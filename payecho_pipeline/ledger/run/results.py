"""What a run has worked out for a customer, and storing only what differs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import bare_rows, copy_rows, sql
from payecho_pipeline.domain.facts import Fact
from payecho_pipeline.ledger.groups import Groups
from payecho_pipeline.ledger.rules.account import Account, Allocation, Difference, Unplaced
from payecho_pipeline.ledger.rules.debt import Stretch
from payecho_pipeline.ledger.rules.exports import dispute_words
from payecho_pipeline.ledger.rules.matching import Matched
from payecho_pipeline.ledger.rules.verdicts import Verdict, contact_id
from payecho_pipeline.ledger.run.stages import Run, Stage, Work

TABLES = ("allocations", "invoice_balances", "attempt_outcomes", "standings")
_BALANCE = ("customer_id", "invoice_id", "currency", *Stretch._fields)
_SCOPE = ("customer_id", "fact_id", "kind", "invoices", "applies")
_scope = attrgetter(*_SCOPE[1:])


class Settled(NamedTuple):
    account: Account
    book: Matched
    verdicts: list[Verdict]
    paid_into: str | None = None
    facts: Sequence[Fact] = ()


class AttemptOutcome(NamedTuple):
    customer_id: str
    attempt_row: int
    invoice_id: int
    sent_on: date
    promise_made_on: date | None
    promise_ends_on: date | None
    outcome: str | None
    decided_on: date | None
    paid_on: date | None
    document_id: str
    is_reminder: bool
    step: int
    promised_amount: Decimal | None
    may_owe: Decimal | None
    fell_short: bool
    attempt_id: str | None = None
    channel: str | None = None
    sent_at: datetime | None = None
    address: str | None = None
    responded_at: datetime | None = None
    promised_on: date | None = None
    note: str | None = None


class Standing(NamedTuple):
    customer_id: str
    settled_on: date
    revisit_on: date | None
    next_deadline: date | None
    last_deadline: date | None
    paid_into: str | None


def store_settled(connection: Connection, groups: Groups, batch: Sequence[Settled]) -> Work:
    """Other customers must be worked out again if one of these took or gave up their line."""
    ids = [settled.account.customer_id for settled in batch]
    allocations = [row for settled in batch for row in settled.book.allocations]
    moved = list(map(Allocation._make, _replace_rows(connection, "allocations", Allocation._fields, ids, allocations)))
    _replace_rows(connection, "invoice_balances", _BALANCE, ids, [row for s in batch for row in _balances(s)])
    outcomes = [_outcome(settled.account.customer_id, verdict) for settled in batch for verdict in settled.verdicts]
    _replace_rows(connection, "attempt_outcomes", AttemptOutcome._fields, ids, outcomes)
    for table, columns, rows in (
        ("unplaced_receipts", Unplaced._fields, [row for settled in batch for row in settled.book.unplaced]),
        ("differences", Difference._fields, [row for settled in batch for row in settled.book.differences]),
        ("fact_scopes", _SCOPE, [(s.account.customer_id, *_scope(fact)) for s in batch for fact in s.facts]),
        ("standings", Standing._fields, [_standing(settled) for settled in batch if settled.account.exists]),
    ):
        sql(connection, f"delete from {table} where customer_id = any(:ids)", ids=ids)
        copy_rows(connection, table, columns, rows)

    shared = {
        line.id: line.payer_id
        for settled in batch
        for line in settled.account.lines
        if line.payer_id != settled.account.customer_id or any(c != line.payer_id for c in line.claimants)
    }
    takers = {(line, row.customer_id) for row in moved if (line := row.bank_transaction_id) and line in shared}
    taken = {line for line, _ in takers}
    claimed = {line for line, taker in takers if not groups.together(taker, shared[line])}
    others = sql(
        connection,
        "select bank_transaction_id, customer_id, payer_id from transaction_links where bank_transaction_id = any(:t)",
        t=list(taken),
    ).all()
    return {
        Stage.ACCOUNTS: {
            customer for line, customer, payer in others if line in claimed and customer and customer == payer
        },
        Stage.REVISIONS: {customer for _, customer, _ in others if customer},
    }


def revise(run: Run, ids: list[str]) -> Work:
    """What is held back from these customers may have changed, so their rows on the worklist are due for a recheck."""
    sql(run.connection, "update standings set revision = nextval('revisions') where customer_id = any(:ids)", ids=ids)
    return {}


def _replace_rows(
    connection: Connection, table: str, columns: Sequence[str], ids: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """Make these customers' rows the given ones. Returns those that were added or removed."""
    stored: dict[tuple[Any, ...], list[str]] = defaultdict(list)
    query = f"select ctid, {', '.join(columns)} from {table} where customer_id = any(:ids)"
    for row in bare_rows(connection, query, ids=ids):
        stored[row[1:]].append(row[0])
    added = [row for row in rows if not ((places := stored.get(row)) and places.pop())] if stored else list(rows)
    removed = {place: row for row, places in stored.items() for place in places}
    if removed:
        sql(connection, f"delete from {table} where ctid = any(cast(:places as tid[]))", places=list(removed))
    copy_rows(connection, table, columns, added, typed=True)
    return [*added, *removed.values()]


def _balances(settled: Settled) -> Iterator[tuple[Any, ...]]:
    words: dict[int, list[tuple[date, Decimal]]] = defaultdict(list)
    for verdict in settled.verdicts:
        if verdict.decided_on and verdict.outcome in ("disputed", "dispute_resolved"):
            words[verdict.debt.bill.id].append(
                (verdict.decided_on, verdict.debt.bill.amount * (verdict.outcome == "disputed"))
            )
    customer_id, day = settled.account.customer_id, settled.account.day
    for invoice_id, debt in settled.book.debts.items():
        for stretch in debt.stretches([*dispute_words(debt.bill, day), *words.get(invoice_id, ())]):
            yield customer_id, invoice_id, debt.bill.currency, *stretch


def _outcome(customer_id: str, verdict: Verdict) -> AttemptOutcome:
    reminder = verdict.reminder
    row = AttemptOutcome(
        customer_id,
        reminder.id,
        verdict.debt.bill.id,
        reminder.sent_on,
        verdict.promise_made_on,
        verdict.promise_made_on and verdict.deadline,
        verdict.outcome,
        verdict.decided_on,
        verdict.paid_on,
        contact_id(customer_id, reminder),
        reminder.is_reminder,
        reminder.step,
        reminder.promised_amount,
        verdict.may_owe if verdict.earlier else None,
        verdict.fell_short,
    )
    if act := reminder.logged:
        row = row._replace(
            attempt_id=act.attempt_id, channel=reminder.channel, sent_at=reminder.sent_at, address=act.address
        )
    if reminder.answer and reminder.responded_on:
        row = row._replace(responded_at=reminder.answer.at, promised_on=reminder.promised_on)
    return row._replace(note=reminder.note) if act or reminder.answer else row


def _standing(settled: Settled) -> Standing:
    account = settled.account
    days = {
        *[day for bill in account.bills for v in bill.versions for day in (bill.issued_on, v.paid_on, v.seen_on)],
        *[line.booked_on for line in account.lines],
        *(day for reminder in account.reminders for day in (reminder.sent_on, reminder.responded_on)),
        *(act.day for act in account.logged),
        *(saying.fact.said_on for saying in account.sayings),
        *(email.day for email in account.mail),
    }
    timed = [verdict for verdict in settled.verdicts if verdict.by_deadline]
    return Standing(
        account.customer_id,
        account.day,
        min((day for day in days if day and day > account.day), default=None),
        min((verdict.deadline for verdict in timed if not verdict.outcome), default=None),
        max((verdict.deadline for verdict in timed if verdict.outcome), default=None),
        settled.paid_into,
    )

"""The reports, by name. docs/reports.md describes their fields."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from payecho_pipeline.advice import worklist
from payecho_pipeline.advice.context import read_contexts, read_outlook
from payecho_pipeline.advice.nightly import BATCH
from payecho_pipeline.errors import NotFound
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.review import in_review
from payecho_pipeline.progress import in_batches
from payecho_pipeline.settings import Settings

_INVOICE_COLUMNS = (
    "invoice_number customer_id currency amount open_amount status issued_on due_on paid_on days_overdue disputed"
)
_REVIEW_COLUMNS = "transaction_id booked_on amount currency counterparty description candidates receipt"
_MIDNIGHT = "(cast(:day + 1 as timestamp) at time zone :zone)"
_QUERIES = {
    "attempts": """
        select r.attempt_id, r.invoice_number, r.customer_id, r.channel, r.sent_at, r.responded_at,
            case when a.id is null then r.outcome else a.outcome end as outcome, r.promised_on,
            r.synced_to_memory and a.decided_on is not null as synced_to_memory
        from recovery_attempts r left join attempts_on(:day) a on a.id = r.id
        where r.sent_at < {midnight} order by r.sent_at, r.invoice_number, r.attempt_id
    """,
    "outcomes": """
        select document_id, bank_id, customer_id, occurred_at, narrative, synced_to_memory, last_error
        from outcomes where narrative is not null and occurred_at < {midnight}
        order by occurred_at, customer_id, document_id
    """,
    "rejects": "select file, line, reason, value, import_id from rejects order by import_id, line",
    "ageing": "select * from ageing_on(:day) order by 1, 2",
    "months": "select * from months_until(:day) order by 1, 2",
    "channels": "select * from channels_on(:day) order by 1",
    "scorecard": "select * from scorecard where advice_day <= :day order by 1, 2, 3",
    "allocations": """
        select a.allocated_on, a.customer_id, i.invoice_number, t.transaction_id, a.kind, a.rule, a.amount, a.currency,
            m.kind || '/' || m.name as file, a.line
        from allocations a left join invoices i on i.id = a.invoice_id
        left join bank_transactions t on t.id = a.bank_transaction_id join imports m on m.id = a.import_id
        where a.allocated_on <= :day order by 1, 2, 3, 4, 5, 7
    """,
    "imports": """
        select id, kind, origin, name, state, layout, records, changed, covers_until, loaded_at, dated_on
        from imports order by id
    """,
    "decisions": """
        select d.decided_at, d.decided_by, d.kind, coalesce(t.transaction_id, d.subject) as subject, d.parts, d.note
        from decisions d left join bank_transactions t on t.line_key = d.subject order by d.id
    """,
}


class Report(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]


def default_day(settings: Settings) -> date:
    """The latest day run, else today."""
    with reading(settings) as connection:
        return sql(connection, "select touched_on from ledger").scalar() or settings.today()


def awaits_a_run(settings: Settings) -> bool:
    with reading(settings) as connection:
        return bool(sql(connection, "select exists (select from changes)").scalar())


def report(settings: Settings, name: str, day: date) -> Report:
    if name in _BUILT:
        return _BUILT[name](settings, day)
    if name not in _QUERIES:
        raise NotFound(f"There is no report {name!r}. Choose one of: {', '.join(sorted({*_BUILT, *_QUERIES}))}.")
    with reading(settings) as connection:
        found = sql(connection, _QUERIES[name].format(midnight=_MIDNIGHT), day=day, zone=settings.timezone.key)
        return Report(list(found.keys()), [dict(row) for row in found.mappings()])


def _invoices(settings: Settings, day: date) -> Report:
    columns = _INVOICE_COLUMNS.split()
    with reading(settings) as connection:
        rows = sql(
            connection, f"select {', '.join(columns)} from invoices_on(:day) order by issued_on, 1", day=day
        ).all()
        outlook = read_outlook(connection, day)
        expected: dict[str, date] = {}
        for ids in in_batches(sorted({row.customer_id for row in rows if row.open_amount}), BATCH, "Forecasting"):
            for context in read_contexts(connection, settings, ids, outlook):
                expected |= {invoice.invoice_number: context.expected_on(invoice) for invoice in context.invoices}
    return Report([*columns, "expected_on"], (row._asdict() | {"expected_on": expected.get(row[0])} for row in rows))


def _review(settings: Settings, day: date) -> Report:
    with reading(settings) as connection:
        return Report(_REVIEW_COLUMNS.split(), in_review(connection, day))


_BUILT: dict[str, Callable[[Settings, date], Report]] = {
    "invoices": _invoices,
    "review": _review,
    "worklist": lambda settings, day: Report(worklist.COLUMNS, worklist.read_worklist(settings, day).rows),
}

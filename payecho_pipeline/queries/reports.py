"""The reports, by name. docs/reports.md describes their fields."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from typing import Any, NamedTuple

from payecho_pipeline.advice.cash import Week, expected_cash
from payecho_pipeline.advice.context import read_contexts, read_outlook
from payecho_pipeline.advice.nightly import BATCH
from payecho_pipeline.db.connection import reading, sql
from payecho_pipeline.domain.errors import NotFound
from payecho_pipeline.domain.progress import in_batches
from payecho_pipeline.ledger.run.unfinished import night_notices
from payecho_pipeline.queries import activity, facts, worklist
from payecho_pipeline.queries.review import in_review
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say_each

_INVOICE_COLUMNS = (
    "invoice_number customer_id currency amount open_amount status issued_on due_on paid_on days_overdue disputed"
)
_REVIEW_COLUMNS = "transaction_id booked_on amount currency counterparty description candidates receipt excess"
_MIDNIGHT = "(cast(:day + 1 as timestamp) at time zone :zone)"
_QUERIES = {
    "attempts": """
        select r.attempt_id, r.invoice_number, r.customer_id, r.channel, r.sent_at, r.responded_at,
            case when a.id is null then r.outcome else a.outcome end as outcome, r.promised_on,
            r.synced_to_memory and a.decided_on is not null as synced_to_memory, r.promised_amount
        from recovery_attempts r
        left join verdicts_on(:day) a on (a.id, a.invoice_id, a.step) = (r.id, r.invoice_id, r.step)
        where r.sent_at < {midnight} order by r.sent_at, r.invoice_number, r.attempt_id, r.promised_on
    """,
    "outcomes": """
        select document_id, bank_id, customer_id, occurred_at, narrative, synced_to_memory, last_error
        from outcomes where narrative is not null and occurred_at < {midnight}
        order by occurred_at, customer_id, document_id
    """,
    "messages": """
        select message_id, customer_id, kind, sent_at, array(
                select cast(invoice_number as text) from invoices where id = any(m.invoices || m.drafted) order by 1
            ) as invoices, id, sender, subject, basis
        from messages m where sent_at < {midnight} order by sent_at, message_id
    """,
    "rejects": "select file, line, reason, value, import_id, reject_id from rejects order by import_id, line",
    "differences": """
        select d.customer_id, i.invoice_number, d.open_in_export, d.open_here, d.since, d.cause, d.currency, i.entity
        from differences d left join invoices i on i.id = d.invoice_id where since <= :day order by since, 1, 2, 4
    """,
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
        from decisions d left join bank_transactions t on t.line_key = d.subject order by d.id, d.subject
    """,
}


class Report(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]
    notices: Sequence[str] = ()


def default_day(settings: Settings) -> date:
    """The latest day run, else today."""
    with reading(settings) as connection:
        return sql(connection, "select touched_on from ledger").scalar() or settings.today()


def awaits_a_run(settings: Settings) -> bool:
    with reading(settings) as connection:
        waiting = "select from changes union all select from unfinished_night union all select from queued_events"
        return bool(sql(connection, f"select exists ({waiting})").scalar())


def caveats(settings: Settings) -> list[str]:
    """Why any report may be incomplete."""
    with reading(settings) as connection:
        if notices := say_each(night_notices(connection)):
            return notices
    return ["Some imports have not been matched yet. `payecho run` does that."] if awaits_a_run(settings) else []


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
            connection,
            f"select {', '.join(columns)}, invoice_id, (select entity from invoices where id = invoice_id) "
            "from invoices_on(:day) order by issued_on, 1, entity",
            day=day,
        ).all()
        outlook = read_outlook(connection, settings, day)
        expected: dict[int, date] = {}
        for ids in in_batches(sorted({row.customer_id for row in rows if row.open_amount}), BATCH, "Forecasting"):
            for context in read_contexts(connection, settings, ids, outlook):
                expected |= {invoice.invoice_id: context.expected_on(invoice) for invoice in context.invoices}
    return Report(
        [*columns, "expected_on", "entity"],
        (row._asdict() | {"expected_on": expected.get(row.invoice_id)} for row in rows),
    )


def _cash(settings: Settings, day: date) -> Report:
    with reading(settings) as connection:
        return Report(Week._fields, [week._asdict() for week in expected_cash(connection, settings, day).weeks])


def _review(settings: Settings, day: date) -> Report:
    with reading(settings) as connection:
        return Report(_REVIEW_COLUMNS.split(), in_review(connection, day))


def _activity(settings: Settings, _day: date) -> Report:
    """The whole record, as for `imports` and `decisions`: people act on real days, whichever day was run."""
    with reading(settings) as connection:
        return Report(activity.COLUMNS, activity.read_activity(connection)[::-1])


def _worklist(settings: Settings, day: date) -> Report:
    page = worklist.read_worklist(settings, day)
    return Report(worklist.COLUMNS, page.rows, page.notices)


def _facts(settings: Settings, day: date) -> Report:
    with reading(settings) as connection:
        return Report(facts.COLUMNS, facts.read_facts(connection, settings, day))


_BUILT: dict[str, Callable[[Settings, date], Report]] = {
    "invoices": _invoices,
    "cash": _cash,
    "review": _review,
    "facts": _facts,
    "activity": _activity,
    "worklist": _worklist,
}

"""Loading invoices and credit notes, and closing those that a list of open items no longer has."""

import json
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any, cast

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql, stage
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.records import Customer, Invoice, Reading, Reject
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ledger.loading.customers import Mention, Owner, identify, identify_each
from payecho_pipeline.ledger.loading.entities import identify_invoices
from payecho_pipeline.ledger.loading.schedules import add_to_schedules
from payecho_pipeline.ledger.loading.versions import Table, merge_staged

INVOICES = Table(
    "invoices",
    ["invoice_key"],
    ("invoice_number", *Owner._fields, *Invoice._fields[4:-1]),
    ("invoice_number", "customer_id", "issued_on", "due_on", "amount", "currency", "disputed_by_status"),
)
_IDENTITY = attrgetter("entity", "invoice_number")
_MENTION: Callable[[Invoice], Any] = attrgetter("customer_id", "customer_name")
_TERMS = attrgetter(*INVOICES.fields[3:-2])
_SETTLEMENT = ("status", "paid_on", "balance")

# Events can arrive in any order and say nothing of their age, so none may bring back a debt.
_REOPENS = """(
    (coalesce(t.status, 'open') not in ('open', 'draft') or t.paid_on is not null or t.balance is not distinct from 0)
        and coalesce(s.status, 'open') in ('open', 'draft') and s.paid_on is null and s.balance is distinct from 0
    or t.status is distinct from 'draft' and s.status is not distinct from 'draft'
    or s.amount = t.amount and coalesce(abs(s.balance) > abs(t.balance), false)
    or t.paid_on is not null and s.paid_on is null and coalesce(s.status, 'paid') = 'paid'
)"""


class MassClosure(PayEchoError):
    """The file would close so many invoices that it is probably filtered or incomplete."""


def load_invoices(
    connection: Connection, import_id: int | None, reading: Reading, rules: Rules, *, event: bool, confirmed: bool
) -> tuple[int, list[Reject]]:
    records = dict(
        zip(map(_IDENTITY, reading.records), cast("Sequence[Invoice]", reading.records), strict=True)
    ).values()
    if import_id:
        emails = dict.fromkeys(map(Mention._make, dict.fromkeys(map(_MENTION, records))))
        emails |= {Mention._make(_MENTION(each)): each.customer_email for each in records if each.customer_email}
        owners = identify(connection, import_id, emails)
    else:
        named = [Customer(r.line, r.customer_id or "", r.customer_name, r.customer_email) for r in records]
        owners = identify_each(connection, named)
    rejects = []

    def rows() -> Iterator[tuple[Any, ...]]:
        for record in records:
            number = record.invoice_number
            if owner := owners.get(_MENTION(record)):
                schedule = json.dumps(record.instalments, default=str) if record.instalments else None
                yield number, record.line, number, *owner, *_TERMS(record), schedule, record.disputed_by_status
            else:
                reason = "Several customers have this name. Add a customer_id column."
                rejects.append(Reject(record.line, reason, record.customer_name, number))

    stage(connection, "invoices", INVOICES.columns, rows(), typed=True)
    rejects += identify_invoices(connection)
    if event:
        add_to_schedules(connection)

    given, listed = {*Owner._fields, *reading.fields}, "s.line is not null"
    sets = {name: listed for name in INVOICES.fields if name in given}
    sets["entity"] = "s.entity is not null"
    if "due_on" in given:  # A source with one row for each invoice knows of no schedule, and leaves it alone.
        sets["instalments"] = "s.instalments is not null or s.amount <> t.amount"
    if reading.open_items_only or given.intersection(_SETTLEMENT):
        # The three describe one state: an old `paid` must not outlive a new balance.
        sets |= dict.fromkeys(_SETTLEMENT, f"{_REOPENS} is not true" if event else "true")
    if (on_disputes := given & {"disputed", "disputed_amount"}) or "status" in given:
        # A source that has no column for disputes ends only those that a status began.
        sets["disputed"] = listed if on_disputes else f"{listed} and (s.disputed_by_status or t.disputed_by_status)"
        sets["disputed_by_status"] = listed
    if reading.open_items_only:
        _stage_closures(connection, reading, [*reading.rejects, *rejects], rules, confirmed=confirmed)
    return merge_staged(connection, import_id, INVOICES, sets), rejects


def _stage_closures(
    connection: Connection, reading: Reading, rejects: list[Reject], rules: Rules, *, confirmed: bool
) -> None:
    is_open = "open_as_exported(t, 'infinity') > 0"
    missing = """
        not exists (select from staged s where s.invoice_key = t.invoice_key)
        and coalesce(t.entity, '') = any(:entities)
        and t.invoice_number <> all(:rejected) and t.issued_on <= coalesce(:drawn_up, t.issued_on)
    """
    listed = "select distinct coalesce(s.entity, t.entity, '') from staged s left join invoices t using (invoice_key)"
    scope = {
        "rejected": [reject.key for reject in rejects if reject.key],
        "drawn_up": reading.covers_until,
        "entities": sql(connection, listed).scalars().all() or [reading.entity or ""],
    }
    closing, still_open = sql(
        connection,
        f"""
        select count(*) filter (where {missing}), count(*) from invoices t
        where {is_open} and t.amount > 0 and coalesce(t.entity, '') = any(:entities) and not exists (
            select from invoice_balances b
            where b.customer_id = t.customer_id and b.invoice_id = t.id and b.valid_until = '9999-12-31'
                and b.open_amount = 0)
        """,
        **scope,
    ).one()
    if not confirmed and still_open >= rules.mass_closure_invoices and closing > still_open * rules.mass_closure_share:
        raise MassClosure(f"It lists open items only, and would close {closing} of the {still_open} open invoices.")
    closed = {"line": "null", "status": "'closed'"}
    sql(
        connection,
        f"""
        insert into staged select {", ".join(closed.get(column, column) for column in INVOICES.columns)}
        from invoices t where ({is_open} or t.status = 'closed' and t.paid_on is null) and {missing}
        """,
        **scope,
    )

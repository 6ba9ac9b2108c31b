"""Loading invoices and credit notes, and closing those that a list of open items no longer has."""

from collections.abc import Sequence
from typing import cast

from sqlalchemy import Connection

from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.ledger.customers import Mention, identify
from payecho_pipeline.ledger.database import sql, stage
from payecho_pipeline.ledger.records import Invoice, Reading, Reject
from payecho_pipeline.ledger.versions import merge_staged
from payecho_pipeline.settings.rules import Rules

COLUMNS = ("line", "invoice_number", "customer_id", *Invoice._fields[4:-1])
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
    connection: Connection, import_id: int, reading: Reading, rules: Rules, *, event: bool, confirmed: bool
) -> tuple[int, list[Reject]]:
    records = {record.invoice_number: record for record in cast("Sequence[Invoice]", reading.records)}.values()
    mentions: dict[Mention, str | None] = {(r.customer_id, r.customer_name): None for r in records}
    mentions |= {(r.customer_id, r.customer_name): r.customer_email for r in records if r.customer_email}
    ids = identify(connection, mentions)
    rejects = [
        Reject(r.line, "Several customers have this name. Add a customer_id column.", r.customer_name, r.invoice_number)
        for r in (records if len(ids) < len(mentions) else ())
        if r[2:4] not in ids
    ]
    stage(
        connection, "invoices", COLUMNS, ((r[0], r[1], owner, *r[4:-1]) for r in records if (owner := ids.get(r[2:4])))
    )

    given = {"customer_id", *reading.fields}
    updates = {column: f"s.{column}" for column in COLUMNS[2:] if column in given}
    if reading.open_items_only or given.intersection(_SETTLEMENT):
        # The three describe one state: an old `paid` must not outlive a new balance.
        stale = _REOPENS if event else "false"
        updates |= {column: f"case when {stale} then t.{column} else s.{column} end" for column in _SETTLEMENT}
    if given & {"status", "disputed"}:
        # A source that has no column for disputes ends only those that a status began.
        speaks = "true" if "disputed" in given else "s.disputed_by_status or t.disputed_by_status"
        updates["disputed"] = f"case when {speaks} then s.disputed else t.disputed end"
        updates["disputed_by_status"] = "s.disputed_by_status"
    if reading.open_items_only:
        _stage_closures(connection, reading, [*reading.rejects, *rejects], rules, confirmed=confirmed)
    return merge_staged(connection, import_id, "invoices", ["invoice_number"], COLUMNS, updates), rejects


def _stage_closures(
    connection: Connection, reading: Reading, rejects: list[Reject], rules: Rules, *, confirmed: bool
) -> None:
    unsettled = "t.paid_on is null and t.balance is distinct from 0"
    missing = """
        not exists (select from staged s where s.invoice_number = t.invoice_number)
        and t.invoice_number <> all(:rejected) and t.issued_on <= coalesce(:drawn_up, t.issued_on)
    """
    scope = {"rejected": [reject.key for reject in rejects if reject.key], "drawn_up": reading.covers_until}
    closing, still_open = sql(
        connection,
        f"""
        select count(*) filter (where {missing}), count(*) from invoices t
        where coalesce(t.status, 'open') = 'open' and {unsettled} and t.amount > 0 and not exists (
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
        insert into staged select {", ".join(closed.get(column, column) for column in COLUMNS)} from invoices t
        where coalesce(t.status, 'open') in ('open', 'closed') and {unsettled} and {missing}
        """,
        **scope,
    )

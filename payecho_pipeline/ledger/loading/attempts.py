"""Loading recovery attempts, whose copies may repeat or arrive out of order."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql, stage
from payecho_pipeline.domain.records import Attempt
from payecho_pipeline.ledger.loading.versions import Table, merge_staged

ATTEMPTS = Table(
    "reported_attempts",
    ["invoice_number", "attempt_key"],
    ("attempt_id", *Attempt._fields[3:], "opted_out_by", "invoice_key"),
    ("channel", "sent_at"),
)
_PROGRESS = "case when {0}.outcome is null then 0 when {0}.outcome = 'promised' then 1 else 2 end"
_LATE_COPY = f"({_PROGRESS.format('s')} < {_PROGRESS.format('t')})"
_BY_INVOICE = """
    select invoice_key, merged_from, customer_id from invoices
    where invoice_number = a.invoice_number and coalesce(invoice_key = a.invoice_key, coalesce(entity = a.entity, true)
        and coalesce(a.customer_id in (customer_id, merged_from), a.customer_id is null))
"""
# A scope. By the number most attempts are ruled out before their invoice is looked up.
OF_THE_FORGOTTEN = """c.forgotten and a.invoice_number in (
    select invoice_number from invoices join customers using (customer_id) where forgotten union select '')
"""
_BY_CUSTOMER = "select '', alias, customer_id from aliases where a.invoice_number = '' and alias = a.customer_id"


def load_attempts(connection: Connection, import_id: int | None, attempts: Sequence[Attempt]) -> int:
    stage(connection, "reported_attempts", ATTEMPTS.columns, _one_row_each(attempts), typed=True)
    sql(
        connection,
        f"""
        update staged s set address = coalesce(s.address, t.address), opted_out_by = t.opted_out_by,
            invoice_key = t.invoice_key
        from reported_attempts t where {ATTEMPTS.same_row}
        """,
    )
    complete_attempts(connection, "staged", "true")
    sets = {
        name: f"s.{name} is not null and (not {_LATE_COPY} or coalesce(s.{name} = t.{name}, true))"
        for name in ATTEMPTS.fields
    }
    return merge_staged(connection, import_id, ATTEMPTS, sets)


def complete_attempts(connection: Connection, table: str, scope: str) -> None:
    """Once its invoice is known, an attempt gets the address on file and an opt-out its customer, unless forgotten."""
    sql(
        connection,
        f"""
        with owned as materialized (
            select a.ctid as place, i.* from {table} a, lateral (
                select min(invoice_key) as invoice_key, min(merged_from) as merged_from, min(customer_id) as customer_id
                from ({_BY_INVOICE} union all {_BY_CUSTOMER}) fitting having count(*) = 1) i
            join customers c on c.customer_id = i.customer_id where {scope}
        ), profiles as materialized (
            select customer_id, forgotten, email, phone from customer_profiles
            where customer_id in (select customer_id from owned)
        )
        update {table} a set invoice_key = i.invoice_key,
            note = case when not c.forgotten then a.note end,
            opted_out_by = case when a.outcome = 'opted_out'
                then coalesce(a.opted_out_by, i.merged_from, i.customer_id) end,
            address = case when c.forgotten then '' else coalesce(
                a.address, case a.channel when 'email' then c.email when 'letter' then '' else c.phone end, '') end
        from owned i join profiles c using (customer_id) where a.ctid = i.place
        """,
    )


def _one_row_each(attempts: Sequence[Attempt]) -> Iterator[tuple[Any, ...]]:
    """Within a file, as between files, the copy that got furthest wins, and the others fill its gaps."""
    first_steps: dict[tuple[str, str], date] = {}
    for attempt in attempts:
        if attempt.promised_on and attempt.promised_amount and not attempt.attempt_id:
            plan = attempt_key(attempt), attempt.invoice_number
            first_steps[plan] = min(attempt.promised_on, first_steps.get(plan, date.max))
    merged: dict[tuple[str, str], Sequence[Any]] = {}
    for attempt in sorted(attempts, key=lambda a: {None: 0, "promised": 1}.get(a.outcome, 2)):
        key = attempt_key(attempt)
        if (attempt.promised_on or date.min) > first_steps.get((key, attempt.invoice_number), date.max):
            key += f"\t{attempt.promised_on}"  # Without ids, only their days tell a plan's steps apart.
        earlier = merged.get((key, attempt.invoice_number))
        merged[key, attempt.invoice_number] = (
            [old if new is None else new for old, new in zip(earlier, attempt, strict=True)] if earlier else attempt
        )
    return ((number, key, line, name, *rest, None, None) for (key, _), (line, name, number, *rest) in merged.items())


def attempt_key(attempt: Attempt) -> str:
    key = attempt.attempt_id or f"\t{attempt.channel} {attempt.sent_at.astimezone(UTC).isoformat()}"
    key += f"\t{attempt.entity}" if attempt.entity else ""
    return key if attempt.invoice_number else f"{key}\t\t{attempt.customer_id}"

"""Loading recovery attempts, whose copies may repeat or arrive out of order."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql, stage
from payecho_pipeline.ledger.records import Attempt
from payecho_pipeline.ledger.versions import merge_staged

COLUMNS = ("attempt_key", *Attempt._fields)
_PROGRESS = "case when {0}.outcome is null then 0 when {0}.outcome = 'promised' then 1 else 2 end"
_LATE_COPY = f"{_PROGRESS.format('s')} < {_PROGRESS.format('t')}"


def load_attempts(connection: Connection, import_id: int, attempts: Sequence[Attempt]) -> int:
    stage(connection, "reported_attempts", COLUMNS, _one_row_each(attempts))
    sql(
        connection,
        """
        update staged s set address = t.address from reported_attempts t
        where t.invoice_number = s.invoice_number and t.attempt_key = s.attempt_key and s.address is null
        """,
    )
    complete_attempts(connection, "staged", "true")
    updates = {
        name: f"case when {_LATE_COPY} then coalesce(t.{name}, s.{name}) else coalesce(s.{name}, t.{name}) end"
        for name in COLUMNS[4:]
    }
    return merge_staged(connection, import_id, "reported_attempts", ["invoice_number", "attempt_key"], COLUMNS, updates)


def complete_attempts(connection: Connection, table: str, scope: str) -> None:
    """Give attempts whose invoice is known the address on file, and keep nothing personal of a forgotten customer."""
    sql(
        connection,
        f"""
        update {table} a set
            note = case when not c.forgotten then a.note end,
            address = case when c.forgotten then '' else coalesce(
                a.address, case a.channel when 'email' then c.email when 'letter' then '' else c.phone end, '') end
        from invoices i join customer_profiles c using (customer_id)
        where i.invoice_number = a.invoice_number and {scope}
        """,
    )


def _one_row_each(attempts: Sequence[Attempt]) -> Iterator[tuple[Any, ...]]:
    """Within a file, as between files, the copy that got furthest wins, and the others fill its gaps."""
    merged: dict[tuple[str, str], Sequence[Any]] = {}
    for attempt in sorted(attempts, key=lambda a: {None: 0, "promised": 1}.get(a.outcome, 2)):
        key = attempt.attempt_id or f"\t{attempt.channel} {attempt.sent_at.astimezone(UTC).isoformat()}"
        earlier = merged.get((key, attempt.invoice_number))
        merged[key, attempt.invoice_number] = (
            [old if new is None else new for old, new in zip(earlier, attempt, strict=True)] if earlier else attempt
        )
    return ((key, *row) for (key, _), row in merged.items())

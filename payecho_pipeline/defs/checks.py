"""The asset checks. Only lost or invented money stops a night; the others warn."""

import dagster as dg

from payecho_pipeline.advice.policy import payments_are_stale
from payecho_pipeline.db.connection import reading
from payecho_pipeline.defs.ledger import REPORTED
from payecho_pipeline.defs.runs import SettingsParam, run_day
from payecho_pipeline.defs.tables import preview
from payecho_pipeline.domain.records import FileKind
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.ledger.run.integrity import money_faults
from payecho_pipeline.ledger.run.unfinished import require_finished
from payecho_pipeline.memory.outbox import backlog
from payecho_pipeline.operations.faults import is_stuck, stale_mailbox
from payecho_pipeline.queries.mailbox import last_read
from payecho_pipeline.queries.review import lasting_differences, set_aside_rows
from payecho_pipeline.queries.tables import parked_memories

_SHOWN = 20
_WARN = dg.AssetCheckSeverity.WARN


def _rejected_rows(kind: FileKind, table: str) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=table, name="no_rejected_rows", description="No row or file is set aside.")
    def check(settings: SettingsParam) -> dg.AssetCheckResult:
        with reading(settings) as connection:
            rows = [row._asdict() for row in set_aside_rows(connection, _SHOWN, kind=kind)]
        metadata = {"rejected": rows[0]["total"] if rows else 0, "first": preview(rows, ("file", "line", "reason"))}
        return dg.AssetCheckResult(passed=not rows, severity=_WARN, metadata=metadata)

    return check


@dg.asset_check(
    asset="allocations",
    blocking=True,
    description="Each placed receipt is placed once and in full. Each invoice is its allocations plus what is open.",
)
def money_conserved(settings: SettingsParam) -> dg.AssetCheckResult:
    require_finished(settings)
    with reading(settings) as connection:
        faults = money_faults(connection)
    return dg.AssetCheckResult(passed=not faults, metadata={"faults": "\n".join(faults)})


@dg.asset_check(asset="allocations", description="Payments are known up to the last few working days.")
def payments_fresh(context: dg.AssetCheckExecutionContext, settings: SettingsParam) -> dg.AssetCheckResult:
    day = run_day(context, settings)
    with reading(settings) as connection:
        money_day = read_clock(connection).money_day(day)
    stale = payments_are_stale(money_day, day, settings)
    return dg.AssetCheckResult(passed=not stale, severity=_WARN, metadata={"money_day": money_day.isoformat()})


@dg.asset_check(asset="allocations", description="No invoice or credit has differed from the export for a week.")
def books_agree(context: dg.AssetCheckExecutionContext, settings: SettingsParam) -> dg.AssetCheckResult:
    with reading(settings) as connection:
        rows = [row._asdict() for row in lasting_differences(connection, settings, run_day(context, settings), _SHOWN)]
    first = preview(rows, ("customer_id", "invoice_number", "open_in_export", "open_here", "since", "cause"))
    metadata = {"differences": rows[0]["total"] if rows else 0, "oldest": first}
    return dg.AssetCheckResult(passed=not rows, severity=_WARN, metadata=metadata)


@dg.asset_check(asset="customer_memories", description="No memory is parked, failing, or has waited for over a day.")
def memory_backlog(settings: SettingsParam) -> dg.AssetCheckResult:
    with reading(settings) as connection:
        waiting = backlog(connection)
        parked = [row._asdict() for row in parked_memories(connection, _SHOWN)]
    return dg.AssetCheckResult(
        passed=not settings.uses_hindsight or not (is_stuck(waiting) or waiting.last_error),
        severity=_WARN,
        description=waiting.last_error if settings.uses_hindsight else "Hindsight is off: memories wait in Postgres.",
        metadata={
            "pending": waiting.pending,
            "parked": waiting.parked,
            "parked_documents": preview(parked, ("customer_id", "document_id", "last_error")),
        },
    )


@dg.asset_check(asset="messages", description="The mailbox answers, and was read to its end within the last day.")
def mailbox_fresh(settings: SettingsParam) -> dg.AssetCheckResult:
    if not settings.mail.account:
        return dg.AssetCheckResult(passed=True, description="No mailbox is set.")
    with reading(settings) as connection:
        fault, read_at = stale_mailbox(connection, settings), last_read(connection)
    return dg.AssetCheckResult(passed=not fault, severity=_WARN, description=fault, metadata={"read_at": str(read_at)})


CHECKS = [
    *(_rejected_rows(kind, table) for kind, (table, _, _) in REPORTED.items()),
    _rejected_rows("mail", "messages"),
    mailbox_fresh,
    money_conserved,
    payments_fresh,
    books_agree,
    memory_backlog,
]

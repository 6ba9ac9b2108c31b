"""The asset checks. Only lost or invented money stops a night; the others warn."""

import dagster as dg

from payecho_pipeline.advice.policy import payments_are_stale
from payecho_pipeline.defs.ledger import REPORTED
from payecho_pipeline.defs.runs import SettingsParam, run_day
from payecho_pipeline.defs.tables import preview
from payecho_pipeline.ledger.clock import read_clock
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.integrity import money_faults
from payecho_pipeline.ledger.records import Kind
from payecho_pipeline.memory.outbox import PARKED_AT, backlog
from payecho_pipeline.operations.faults import is_stuck

_SHOWN = 20
_WARN = dg.AssetCheckSeverity.WARN


def _rejected_rows(kind: Kind) -> dg.AssetChecksDefinition:
    @dg.asset_check(asset=REPORTED[kind][0], name="no_rejected_rows", description="No row or file is set aside.")
    def check(settings: SettingsParam) -> dg.AssetCheckResult:
        query = "select *, count(*) over () as total from rejects where starts_with(file, :folder) limit :shown"
        with reading(settings) as connection:
            rows = [dict(row) for row in sql(connection, query, folder=f"{kind}/", shown=_SHOWN).mappings()]
        metadata = {"rejected": rows[0]["total"] if rows else 0, "first": preview(rows, ("file", "line", "reason"))}
        return dg.AssetCheckResult(passed=not rows, severity=_WARN, metadata=metadata)

    return check


@dg.asset_check(
    asset="allocations",
    blocking=True,
    description="Each placed receipt is placed once and in full. Each invoice is its allocations plus what is open.",
)
def money_conserved(settings: SettingsParam) -> dg.AssetCheckResult:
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


@dg.asset_check(asset="customer_memories", description="No memory is parked, failing, or has waited for over a day.")
def memory_backlog(settings: SettingsParam) -> dg.AssetCheckResult:
    query = "select * from outcomes where not synced_to_memory and refusals >= :at limit :shown"
    with reading(settings) as connection:
        waiting = backlog(connection)
        parked = [dict(row) for row in sql(connection, query, at=PARKED_AT, shown=_SHOWN).mappings()]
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


CHECKS = [*map(_rejected_rows, REPORTED), money_conserved, payments_fresh, memory_backlog]

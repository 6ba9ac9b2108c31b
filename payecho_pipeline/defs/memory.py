"""The retain op, as an asset in the lineage, and the weekly audit."""

import dagster as dg

from payecho_pipeline.db.connection import reading
from payecho_pipeline.db.shards import Shard
from payecho_pipeline.defs.runs import (
    SettingsParam,
    WorkersParam,
    is_unattended,
    partition_day,
    run_day,
    shards,
    share_of_time,
)
from payecho_pipeline.defs.tables import preview
from payecho_pipeline.memory.audit import Finding, audit, queue_repairs
from payecho_pipeline.memory.outbox import backlog
from payecho_pipeline.operations.shard_work import ShardWork
from payecho_pipeline.queries.tables import count_rows
from payecho_pipeline.settings import Settings

# A long backlog is drained over several runs, so that each begins with those who are overdue by then.
DRAIN_SECONDS = 900
# Without `allocations` its blocking check would stop nothing, since `outcomes` is made in the same step.
_UPSTREAM = ("outcomes", "allocations")


def build_asset(settings: Settings) -> dg.AssetsDefinition:
    steps = [_retain_op(suffix, shard) for suffix, shard in shards(settings)]

    @dg.graph_asset(
        ins={name: dg.AssetIn(dagster_type=dg.Nothing) for name in _UPSTREAM},
        description="In Hindsight: one bank per customer, and one document per final outcome, retained exactly once.",
        group_name="memory",
        kinds={"hindsight"},
    )
    def customer_memories(outcomes: None, allocations: None) -> None:
        retained = [step(outcomes=outcomes, allocations=allocations) for step in steps]
        return count_memories(retained)  # type: ignore[no-any-return]

    return customer_memories


def _retain_op(suffix: str, shard: Shard) -> dg.OpDefinition:
    @dg.op(
        name=f"retain_outcomes{suffix}",
        ins={name: dg.In(dg.Nothing) for name in _UPSTREAM},
        out=dg.Out(dg.Nothing),
    )
    def retain(context: dg.OpExecutionContext, settings: SettingsParam, workers: WorkersParam) -> None:
        """Drains the outbox. An outage does not fail it: the memories wait, and the backlog check says so."""
        seconds = settings.retain_budget_seconds if partition_day(context) else DRAIN_SECONDS
        work = ShardWork(
            task="retain",
            day=run_day(context, settings),
            seconds=share_of_time(seconds, settings, shard),
            ignore_backoff=not is_unattended(context),
            shard=shard,
        )
        context.add_output_metadata(workers(work))

    return retain


@dg.op(ins={"after": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def count_memories(context: dg.OpExecutionContext, settings: SettingsParam) -> None:
    with reading(settings) as connection:
        waiting, held = backlog(connection), count_rows(connection, "customer_memories")
    context.add_output_metadata({"dagster/row_count": held, "pending": waiting.pending, "parked": waiting.parked})


@dg.op(out=dg.Out(dg.Nothing))
def audit_and_repair(context: dg.OpExecutionContext, settings: SettingsParam) -> None:
    """Compares Hindsight with the ledger, and queues what is missing, stale or extra for the memory sensor."""
    findings = audit(settings)
    queue_repairs(settings, findings)
    first = preview([finding._asdict() for finding in findings[:50]], Finding._fields)
    context.add_output_metadata({"findings": len(findings), "first_findings": first})


@dg.job(name="memory_audit", description="Compares Hindsight with the ledger, and queues the repairs.")
def audit_memory() -> None:
    audit_and_repair()

"""Each day's recommendations, the worklist made from them, the scorecard and the expected cash."""

from datetime import date

import dagster as dg

from payecho_pipeline.commands.analytics import score_advice, store_cash
from payecho_pipeline.db.connection import reading
from payecho_pipeline.db.shards import Shard
from payecho_pipeline.defs.runs import (
    NIGHTLY,
    SettingsParam,
    WorkersParam,
    daily_partitions,
    run_day,
    shards,
    share_of_time,
)
from payecho_pipeline.defs.tables import describe, preview
from payecho_pipeline.operations.shard_work import ShardWork
from payecho_pipeline.queries.tables import advice_counts
from payecho_pipeline.queries.worklist import publish
from payecho_pipeline.settings import Settings

_PREVIEW_ROWS = 20
# Nothing that `forget` must erase: Dagster keeps its metadata for good.
_PREVIEW = ("customer_id", "action", "channel", "to_chase", "follow_up_on", "credit", "warnings", "source", "memory")


def build_assets(settings: Settings, first_day: date) -> list[dg.AssetsDefinition]:
    days = daily_partitions(settings, first_day)
    steps = [_recommend_op(suffix, shard) for suffix, shard in shards(settings)]

    @dg.graph_asset(
        ins={name: dg.AssetIn(dagster_type=dg.Nothing) for name in ("allocations", "customer_memories")},
        partitions_def=days,
        description="One row per day and listed customer: whether to make contact, how, when, and the credit advice.",
        group_name="advice",
        kinds={"postgres", "ollama"},
    )
    def recommendations(allocations: None, customer_memories: None) -> None:
        advised = [step(money=allocations, memory=customer_memories) for step in steps]
        return count_recommendations(advised)  # type: ignore[no-any-return]

    @dg.asset(
        deps=[recommendations],
        partitions_def=days,
        description="Each customer to look at, most valuable first, rechecked when read. Also a CSV in `reports/`.",
        group_name="advice",
        kinds={"csv"},
        freshness_policy=NIGHTLY,
    )
    def worklist(context: dg.AssetExecutionContext, settings: SettingsParam) -> dg.MaterializeResult[None]:
        page, path = publish(settings, run_day(context, settings))
        shown = {"preview": preview(page.rows[:_PREVIEW_ROWS], _PREVIEW), "file": dg.MetadataValue.path(path)}
        rows = {"dagster/row_count": page.total, **page.actions}
        return dg.MaterializeResult(metadata=shown | rows)

    advised = recommendations.map_asset_specs(lambda spec: spec.replace_attributes(freshness_policy=NIGHTLY))
    return [advised, worklist, scorecard, expected_cash]


def _recommend_op(suffix: str, shard: Shard) -> dg.OpDefinition:
    @dg.op(
        name=f"recommend{suffix}",
        ins={"money": dg.In(dg.Nothing), "memory": dg.In(dg.Nothing)},
        out=dg.Out(dg.Nothing),
    )
    def recommend(context: dg.OpExecutionContext, settings: SettingsParam, workers: WorkersParam) -> None:
        seconds = share_of_time(settings.advice_budget_seconds, settings, shard)
        work = ShardWork(task="recommend", day=run_day(context, settings), shard=shard, seconds=seconds)
        context.add_output_metadata(workers(work))

    return recommend


@dg.op(ins={"after": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing))
def count_recommendations(context: dg.OpExecutionContext, settings: SettingsParam) -> None:
    day = run_day(context, settings)
    with reading(settings) as connection:
        context.add_output_metadata(describe(settings, "recommendations", day) | advice_counts(connection, day))


@dg.asset(
    deps=["recommendations", "recovery_attempts"],
    description="One row per day, action and what the team then did, with how many paid. It claims no cause.",
    group_name="analytics",
    kinds={"postgres"},
    freshness_policy=NIGHTLY,
)
def scorecard(settings: SettingsParam) -> dg.MaterializeResult[None]:
    score_advice(settings)
    return dg.MaterializeResult(metadata=describe(settings, "scorecard"))


@dg.asset(
    deps=["allocations", "outcomes"],
    description="One row per currency and week, for 13 weeks: the cash expected from open invoices, with a range.",
    group_name="analytics",
    kinds={"postgres"},
    freshness_policy=NIGHTLY,
)
def expected_cash(settings: SettingsParam) -> dg.MaterializeResult[None]:
    store_cash(settings)
    return dg.MaterializeResult(metadata=describe(settings, "expected_cash"))

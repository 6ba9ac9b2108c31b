"""What a step needs to know about the run that it is part of."""

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import Any

import dagster as dg
from sqlalchemy.exc import DBAPIError

from payecho_pipeline.db.connection import reading
from payecho_pipeline.db.shards import Shard
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.operations.broker import require_celery
from payecho_pipeline.operations.shard_work import ShardWork
from payecho_pipeline.queries.tables import first_day_run
from payecho_pipeline.settings import Settings

FIRST_DAY = date(2000, 1, 1)
NIGHTLY = dg.FreshnessPolicy.time_window(fail_window=timedelta(hours=50), warn_window=timedelta(hours=26))
WorkersParam = dg.ResourceParam[Callable[[ShardWork], dict[str, Any]]]
SettingsParam = dg.ResourceParam[Settings]
StepContext = dg.AssetExecutionContext | dg.OpExecutionContext | dg.AssetCheckExecutionContext


def first_run_day(settings: Settings) -> date:
    """Where the UI's partitions start. Definitions must load without Postgres, and then offer every day."""
    try:
        with reading(settings) as connection:
            return min(first_day_run(connection) or date.max, settings.today())
    except (PayEchoError, DBAPIError):
        return FIRST_DAY


def daily_partitions(settings: Settings, first_day: date) -> dg.DailyPartitionsDefinition:
    return dg.DailyPartitionsDefinition(first_day.isoformat(), timezone=settings.timezone.key, end_offset=1)


def partition_day(context: StepContext) -> date | None:
    key = context.run.tags.get("dagster/partition")
    return date.fromisoformat(key) if key else None


def run_day(context: StepContext, settings: Settings) -> date:
    """A run's day is its clock, also for the assets that have no partitions."""
    return partition_day(context) or settings.today()


def is_unattended(context: StepContext) -> bool:
    """Started by a sensor or a schedule. A person who starts a run wants everything tried now."""
    return not context.run.tags.keys().isdisjoint({"dagster/sensor_name", "dagster/schedule_name"})


def shards(settings: Settings) -> Iterator[tuple[str, Shard]]:
    """A suffix for the step's name, and its share of the customers."""
    for number in range(settings.shards):
        yield f"_{number}" if settings.shards > 1 else "", Shard(number, settings.shards)


@dg.resource(required_resource_keys={"settings"}, description="Does a shard's work: on a worker, if there is a broker.")
def workers(context: dg.InitResourceContext) -> Iterator[Callable[[ShardWork], dict[str, Any]]]:
    settings = context.resources.settings
    if not settings.celery_broker_url:
        yield lambda work: work.do(settings)
        return
    require_celery()
    from payecho_pipeline.operations.dispatch import dispatching

    with dispatching(settings) as do:
        yield do


def share_of_time(seconds: float, settings: Settings, shard: Shard) -> float:
    """In one process the shards take turns, so they divide a time budget."""
    return seconds if settings.celery_broker_url else seconds / shard.of

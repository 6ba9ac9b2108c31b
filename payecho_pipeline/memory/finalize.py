"""Matching and finalizing: the same stages for a night, an event or a person's decision."""

from collections import defaultdict
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import plan_serially, refresh_statistics, sql
from payecho_pipeline.domain.progress import in_batches
from payecho_pipeline.ledger.groups import read_groups
from payecho_pipeline.ledger.run import following
from payecho_pipeline.ledger.run.changes import OWN_CHANGES, note_changed, take_changes
from payecho_pipeline.ledger.run.days import advance, date_imports, due_anyway
from payecho_pipeline.ledger.run.results import TABLES, revise, store_settled
from payecho_pipeline.ledger.run.settling import settle
from payecho_pipeline.ledger.run.stages import Method, Run, Stage, Work
from payecho_pipeline.ledger.run.unfinished import unfinished_day
from payecho_pipeline.memory.episodes import episodes_of
from payecho_pipeline.memory.outbox import want_exactly
from payecho_pipeline.memory.stories import stories_of
from payecho_pipeline.settings import Settings

# One customer may take a receipt that another would have got. That depends only on earlier lines, so it ends.
MOST_ROUNDS = 100


class Worked(NamedTuple):
    customers: int
    left: Work


def _accounts(run: Run, ids: list[str]) -> Work:
    """The money and the outbox change together."""
    batch, zone = settle(run, ids), run.settings.timezone
    others = store_settled(run.connection, run.groups, batch)
    ledger_id = sql(run.connection, "select id from ledger").scalar_one()
    stories = (story for each in batch for tell in (stories_of, episodes_of) for story in tell(each, zone))
    want_exactly(run.connection, ledger_id, [settled.account.customer_id for settled in batch], stories)
    return others


METHODS = following.METHODS | {
    Stage.DATING: Method(date_imports, "Dating the imports", 1),
    Stage.ACCOUNTS: Method(_accounts, "Matching customers", 200, True, (*TABLES, "outcomes")),
    Stage.REVISIONS: Method(revise, "Marking advice as out of date", 10_000),
}


def finalize(connection: Connection, settings: Settings, day: date) -> None:
    """Follow this transaction's changes, under the ledger's lock. The result is that of a full recomputation.

    The day begins for those whom they concern, and imports that have no day yet go on waiting.
    """
    plan_serially(connection)
    days = advance(connection, day)
    run = Run(connection, settings, days.day, days.latest, read_groups(connection))
    changed = take_changes(connection, OWN_CHANGES)
    due = {} if unfinished_day(connection) else due_anyway(run)  # Else the night sees to them.
    note_changed(connection, work_through(run, changed, due).left.get(Stage.ACCOUNTS, ()))


def work_through(run: Run, *given: Work, while_small: bool = False) -> Worked:
    """In this transaction. `while_small` stops at the first stage that has more than one batch."""
    waiting: dict[Stage, set[Any]] = defaultdict(set)
    customers = 0

    def add(work: Work) -> None:
        for stage, items in work.items():
            waiting[stage].update(items)

    for work in given:
        add(work)
    for stage in Stage:
        method = METHODS[stage]
        for _ in range(MOST_ROUNDS):
            if while_small and len(waiting[stage]) > method.batch:
                return Worked(customers, waiting)
            if not (items := in_order(run, stage, waiting.pop(stage, set()))):
                break
            customers += len(items) if stage is Stage.ACCOUNTS else 0
            for number, batch in enumerate(in_batches(items, method.batch, method.label), 1):
                add(method.work(run, batch))
                if has_doubled(number) or number * method.batch >= len(items):
                    refresh_statistics(run.connection, min(number * method.batch, len(items)), *method.tables)
    return Worked(customers, waiting)


def in_order(run: Run, stage: Stage, items: set[Any]) -> list[Any]:
    """One member stands for a group, whose accounts are worked out together."""
    return [group[0] for group in run.groups.whole(sorted(items))] if stage is Stage.ACCOUNTS else sorted(items)


def has_doubled(batches: int) -> bool:
    return batches & (batches - 1) == 0

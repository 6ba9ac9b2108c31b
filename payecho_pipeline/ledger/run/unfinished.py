"""What an unfinished night has still to do. It is kept in Postgres, so that any process can go on with it."""

import json
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Lock, copy_rows, is_held, reading, sql, writing
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.domain.progress import cut
from payecho_pipeline.ledger.run.stages import Stage, Work
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say


class Batch(NamedTuple):
    number: int
    items: list[Any]


def unfinished_day(connection: Connection) -> date | None:
    return sql(connection, "select day from unfinished_night").scalar()


def night_notices(connection: Connection) -> list[Phrase]:
    """For whoever reads a ledger that a night has not finished. Ask early: locks are not part of a snapshot."""
    if not (day := unfinished_day(connection)):
        return []
    if is_held(connection, Lock.NIGHT):
        return [Phrase("loading.night_running", {"day": day})]
    return [Phrase("loading.night_cut_short", {"day": day})]


def require_finished(settings: Settings) -> None:
    """Waits for a night that is running."""
    with writing(settings, Lock.NIGHT), reading(settings) as connection:
        if day := unfinished_day(connection):
            raise PayEchoError(say(Phrase("loading.night_cut_short", {"day": day})))


def add_work(connection: Connection, work: Work) -> None:
    rows = ((stage.value, json.dumps(list(items))) for stage, items in work.items() if items)
    copy_rows(connection, "night_work", ("stage", "items"), rows)


def take_if_little(connection: Connection, most_bytes: int) -> list[Work]:
    query = """
        delete from night_work where (select sum(pg_column_size(items)) from night_work) <= :most returning stage, items
    """
    return [{Stage(stage): items} for stage, items in sql(connection, query, most=most_bytes)]


def first_stage(connection: Connection) -> Stage | None:
    waiting = set(sql(connection, "select distinct stage from night_work").scalars())
    return next((stage for stage in Stage if stage in waiting), None)


def pack(connection: Connection, stage: Stage, size: int, ordered: Callable[[set[Any]], list[Any]]) -> int:
    """Put the stage's items into numbered batches, each item once, and count them. It waits for batches in hand."""
    items: set[Any] = set()
    taken = "delete from night_work where stage = :stage returning cast(items as text)"
    for stored in sql(connection, taken, stage=stage.value).scalars():
        items.update(json.loads(stored))
    waiting = ordered(items)
    batches = ((stage.value, number, json.dumps(batch)) for number, batch in enumerate(cut(waiting, size), 1))
    copy_rows(connection, "night_work", ("stage", "number", "items"), batches)
    return len(waiting)


def take_batch(connection: Connection, stage: Stage) -> Batch | None:
    """The next that nobody has in hand. It comes back unless this transaction commits."""
    query = """
        delete from night_work where stage = :stage and number = (
            select number from night_work where stage = :stage and number is not null
            order by number limit 1 for update skip locked)
        returning number, items
    """
    found = sql(connection, query, stage=stage.value).first()
    return Batch(*found) if found else None

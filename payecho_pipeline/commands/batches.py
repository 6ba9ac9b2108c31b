"""One batch of a night's stage, which any process can take."""

from sqlalchemy import Connection

from payecho_pipeline.db.connection import plan_serially, refresh_statistics, sharing, sql, unlocked, writing
from payecho_pipeline.ledger.groups import read_groups
from payecho_pipeline.ledger.run.stages import Run, Stage
from payecho_pipeline.ledger.run.unfinished import add_work, take_batch
from payecho_pipeline.memory.finalize import METHODS, has_doubled
from payecho_pipeline.settings import Settings


def begin_run(connection: Connection, settings: Settings) -> Run:
    """Afresh for each batch, since an event may have come between two."""
    plan_serially(connection)
    day, latest = sql(connection, "select day, touched_on from unfinished_night, ledger").one()
    return Run(connection, settings, day, latest, read_groups(connection))


def work_batch(settings: Settings, stage: Stage) -> int:
    """Commit the next one, if any, together with the work that follows from it. Counts its items."""
    method = METHODS[stage]
    with (sharing if method.side_by_side else writing)(settings) as connection:
        if not (batch := take_batch(connection, stage)):
            return 0
        add_work(connection, method.work(begin_run(connection, settings), batch.items))
        # What a crash of Postgres loses comes back as work to do.
        sql(connection, "set local synchronous_commit = off")
    if has_doubled(batch.number):
        with unlocked(settings) as connection:
            refresh_statistics(connection, batch.number * method.batch, *method.tables)
    return len(batch.items)

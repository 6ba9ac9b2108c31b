"""Working off the batches of a night's stage, here and in a helping process on each other core."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Connection

from payecho_pipeline.db.connection import refresh_statistics, sharing, sql, unlocked, writing
from payecho_pipeline.domain.collector import collector_paused
from payecho_pipeline.ledger.groups import read_groups
from payecho_pipeline.ledger.run.stages import Run, Stage
from payecho_pipeline.ledger.run.unfinished import add_work, take_batch
from payecho_pipeline.memory.finalize import METHODS, has_doubled
from payecho_pipeline.settings import Settings

_BATCHES_FOR_A_HELPER = 10  # Fewer are done before it has started.


def begin_run(connection: Connection, settings: Settings) -> Run:
    """Afresh for each batch, since an event may have come between two."""
    day, latest = sql(connection, "select day, touched_on from unfinished_night, ledger").one()
    return Run(connection, settings, day, latest, read_groups(connection))


def work_batches(settings: Settings, stage: Stage) -> Iterator[int]:
    """Yields each one's number when it is committed, together with the work that follows from it."""
    method = METHODS[stage]
    while True:
        with collector_paused(), (sharing if method.side_by_side else writing)(settings) as connection:
            if not (batch := take_batch(connection, stage)):
                return
            add_work(connection, method.work(begin_run(connection, settings), batch.items))
            # What a crash of Postgres loses comes back as work to do.
            sql(connection, "set local synchronous_commit = off")
        if has_doubled(batch.number):
            with unlocked(settings) as connection:
                refresh_statistics(connection, batch.number * method.batch, *method.tables)
        yield batch.number


@contextmanager
def on_other_cores(settings: Settings, stage: Stage, items: int) -> Iterator[None]:
    """A helper that fails leaves its batch to the night itself, which then meets the fault and reports it."""
    method = METHODS[stage]
    wanted = min(settings.cores - 1, items // method.batch // _BATCHES_FOR_A_HELPER) if method.side_by_side else 0
    with ExitStack() as helpers:
        for _ in range(wanted):
            # Not `multiprocessing`, which would run the caller's own script again in each helper.
            command = [sys.executable, "-P", "-m", __name__, stage.value, str(os.getpid())]
            quiet = subprocess.DEVNULL
            helper = helpers.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stderr=quiet, bufsize=0))
            helpers.callback(helper.kill)
            with suppress(BrokenPipeError):
                pickle.dump(settings, helper.stdin)  # type: ignore[arg-type]
        yield


if __name__ == "__main__":
    for _ in work_batches(pickle.load(sys.stdin.buffer), Stage(sys.argv[1])):
        if os.getppid() != int(sys.argv[2]):  # The night was killed.
            break

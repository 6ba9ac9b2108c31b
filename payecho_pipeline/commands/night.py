"""The night's work on the ledger. It commits batch by batch, so events and forms get their turn, and it can resume."""

import logging
from collections import Counter
from datetime import date
from functools import partial
from math import ceil

from payecho_pipeline.advice.rates import measure_rates, store_rates
from payecho_pipeline.commands.batches import begin_run, work_batch
from payecho_pipeline.commands.events import deliver_queued
from payecho_pipeline.db.connection import Lock, reading, refresh_statistics, unlocked, writing
from payecho_pipeline.domain.cores import on_cores
from payecho_pipeline.domain.progress import Progress
from payecho_pipeline.ledger.loading.coverage import lines_ahead
from payecho_pipeline.ledger.run.days import advance, begin_night, end_night
from payecho_pipeline.ledger.run.stages import Stage
from payecho_pipeline.ledger.run.unfinished import add_work, first_stage, pack, take_if_little, unfinished_day
from payecho_pipeline.memory.conversations import finish_idle, move_merged
from payecho_pipeline.memory.finalize import METHODS, MOST_ROUNDS, finalize, in_order, work_through
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say

log = logging.getLogger(__name__)
_SMALL_NIGHT_BYTES = 4096


def close_books(settings: Settings, day: date) -> int:
    """Date, match and finalize all that was imported. Counts the customers that were worked out again."""
    with writing(settings, Lock.NIGHT):
        with writing(settings) as connection:
            if cut_short := unfinished_day(connection):
                log.info("Going on where the night of %s was cut short", cut_short)
            night = advance(connection, day).day
        with unlocked(settings, one_moment=True) as connection:
            night = begin_night(connection, settings, night)
        customers = _work_off(settings)
        with reading(settings) as connection:
            rates = measure_rates(connection, night)
            for ahead in lines_ahead(connection, day):
                log.warning("%s", say(ahead))
        with writing(settings) as connection:
            end_night(connection)
            store_rates(connection, night, rates)
            finalize(connection, settings, night)  # For those whom an upload has brought due meanwhile.
    deliver_queued(settings)
    tend_conversations(settings)
    return customers


def _work_off(settings: Settings) -> int:
    rounds: Counter[Stage] = Counter()
    with writing(settings) as connection:  # A small night is not worth a transaction for each stage.
        little = take_if_little(connection, _SMALL_NIGHT_BYTES)
        customers, left = work_through(begin_run(connection, settings), *little, while_small=True)
        add_work(connection, left)
    while True:
        with unlocked(settings) as connection:
            if not (stage := first_stage(connection)) or rounds[stage] == MOST_ROUNDS:
                return customers
            items = pack(
                connection, stage, METHODS[stage].batch, partial(in_order, begin_run(connection, settings), stage)
            )
        rounds[stage] += 1
        customers += items if stage is Stage.ACCOUNTS else 0
        _work_stage(settings, stage, items)


def _work_stage(settings: Settings, stage: Stage, items: int) -> None:
    method = METHODS[stage]
    progress = Progress(method.label, items)
    turns = [stage] * ceil(items / method.batch)
    for done in on_cores(partial(work_batch, settings), turns, settings.cores if method.side_by_side else 1):
        progress.advance(done)
        deliver_queued(settings)
    with unlocked(settings) as connection:
        refresh_statistics(connection, items, *method.tables)


def tend_conversations(settings: Settings) -> None:
    """In a short transaction of its own, so that a message never waits for a run."""
    with writing(settings, Lock.CONVERSATIONS) as connection:
        finish_idle(connection, settings)
        move_merged(connection, settings)

"""The steps that span several layers. Dagster's assets and the commands are thin wrappers around them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

from sqlalchemy import Connection

from payecho_pipeline.advice.rates import store_rates
from payecho_pipeline.advice.scorecard import refresh_scorecard
from payecho_pipeline.advice.worklist import erase_from_reports
from payecho_pipeline.ledger.database import connect, reading, sql, writing
from payecho_pipeline.memory.conversations import finish_idle
from payecho_pipeline.memory.erasure import forget
from payecho_pipeline.memory.finalize import finalize
from payecho_pipeline.memory.retain import drain
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)


def close_books(settings: Settings, day: date) -> int:
    """Date, match and finalize all that was imported. Counts the customers that were worked out again."""
    with writing(settings) as connection:
        customers = finalize(connection, settings, day, everyone=True)
        finish_idle(connection, settings)
        store_rates(connection, sql(connection, "select run_on from ledger").scalar_one())
    return customers


@contextmanager
def correcting(settings: Settings) -> Iterator[Connection]:
    """Change the ledger by a command, and work out what follows as of the latest day run."""
    with writing(settings) as connection:
        yield connection
        day = sql(connection, "select touched_on from ledger").scalar()
        # An import must get the day of a real run: an earlier one would count later receipts on top of its balances.
        if sql(connection, "select from imports where dated_on is null and state = 'loaded' limit 1").rowcount:
            log.warning("Other imports wait for a run, so this too takes effect with the next `payecho run`.")
        elif day:
            finalize(connection, settings, day)


def forget_customer(settings: Settings, customer_id: str) -> bool:
    """Returns whether Hindsight has already confirmed that their bank is gone."""
    with correcting(settings) as connection:
        ids = forget(connection, customer_id)
    erase_from_reports(settings, ids)
    drain(settings, only=ids, ignore_backoff=True)
    with reading(settings) as connection:
        left = "select from outcomes where customer_id = any(:ids) and not synced_to_memory"
        return not sql(connection, left, ids=ids).rowcount


def advice_counts(settings: Settings, day: date) -> dict[str, int]:
    """How many of a day's rows had each source, and each state of memory."""
    query = """
        select label, count(*) from recommendations, unnest(array['source: ' || source, 'memory: ' || memory]) label
        where day = :day group by 1 order by 1
    """
    with reading(settings) as connection:
        return dict(sql(connection, query, day=day).all())


def refresh_analytics(settings: Settings) -> None:
    with connect(settings).begin() as connection:
        sql(connection, "lock table collection_months in exclusive mode")
        sql(connection, "delete from collection_months")
        day = sql(connection, "select run_on from ledger").scalar() or settings.today()
        sql(connection, "insert into collection_months select * from months_until(:day)", day=day)
        sql(connection, "delete from channel_results")
        sql(connection, "insert into channel_results select * from channels_on(:day)", day=day)


def score_advice(settings: Settings) -> None:
    with connect(settings).begin() as connection:
        sql(connection, "lock table scorecard in exclusive mode")
        refresh_scorecard(
            connection, settings, sql(connection, "select run_on from ledger").scalar() or settings.today()
        )

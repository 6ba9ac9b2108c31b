"""The steps of a night that span several layers. The Dagster assets are thin wrappers around them."""

from datetime import date

from payecho_pipeline.advice.rates import store_rates
from payecho_pipeline.advice.scorecard import refresh_scorecard
from payecho_pipeline.ledger.database import connect, sql, writing
from payecho_pipeline.memory.conversations import finish_idle
from payecho_pipeline.memory.finalize import finalize
from payecho_pipeline.settings import Settings


def close_books(settings: Settings, day: date) -> int:
    """Date, match and finalize all that was imported. Counts the customers that were worked out again."""
    with writing(settings) as connection:
        customers = finalize(connection, settings, day, everyone=True)
        finish_idle(connection, settings)
        store_rates(connection, sql(connection, "select run_on from ledger").scalar_one())
    return customers


def refresh_months(settings: Settings) -> None:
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

"""The whole ledger's payment habits as known on a day. A customer with little history is drawn toward them."""

import json
from collections import defaultdict
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.advice.favourites import Favourites, Tally, fit_favourites
from payecho_pipeline.db.connection import sql

HISTORY_DAYS = 365
EARLIEST_DELAY, LATEST_DELAY = -60, 120  # One freak payment must not move a customer's usual delay far.
_SHARES = [(step + 0.5) / 200 for step in range(200)]

DATED_PAYMENTS = """
    select customer_id, paid_on - due_on as delay, paid_on from invoice_balances
    where valid_from <= :day and :day < valid_until and paid_on > :day - :history_days
"""


class Rates(NamedTuple):
    channels: dict[str, list[int]]  # Final contacts, and those that brought a payment.
    days_to_pay: float | None
    mean_delay: float
    delays: list[float]  # Quantiles of all delays.
    deviations: list[float]  # Quantiles of a delay's distance from that customer's other delays.
    favourites: Favourites = Favourites()


def measure_rates(connection: Connection, day: date) -> Rates:
    channels = sql(connection, "select * from channels_on(:day)", day=day).all()
    timed = [row for row in channels if row.median_days_to_pay is not None]
    mean, delays, deviations = sql(
        connection,
        f"""
        with paid as (
            select delay, bounded, count(*) over customer as payments, sum(bounded) over customer as total
            from ({DATED_PAYMENTS}) dated,
                lateral (select cast(least(greatest(delay, {EARLIEST_DELAY}), {LATEST_DELAY}) as float) as bounded) b
            window customer as (partition by customer_id)
        )
        select avg(bounded), percentile_cont(cast(:shares as float[])) within group (order by delay),
            percentile_cont(cast(:shares as float[])) within group (order by delay - (total - bounded) / (payments - 1))
                filter (where payments >= 3)
        from paid
        """,
        day=day,
        history_days=HISTORY_DAYS,
        shares=_SHARES,
    ).one()
    return Rates(
        {row.channel: [row.contacts, row.paid] for row in channels},
        sum(row.median_days_to_pay * row.paid for row in timed) / sum(row.paid for row in timed) if timed else None,
        mean or 0.0,
        delays or [],
        deviations or [delay - mean for delay in delays or ()],
        _favourites(connection, day),
    )


def _favourites(connection: Connection, day: date) -> Favourites:
    customers: dict[str, dict[str, Tally]] = defaultdict(dict)
    counts = "select customer_id, channel, count(*), count(*) filter (where paid) from contacts_on(:day) group by 1, 2"
    for customer_id, channel, sent, paid in sql(connection, f"{counts} order by 1", day=day):
        customers[customer_id][channel] = Tally(sent, paid)
    return fit_favourites(list(customers.values()))


def store_rates(connection: Connection, day: date, rates: Rates) -> None:
    """Keep the latest day's, so that looking at one customer need not read the whole ledger."""
    sql(connection, "delete from ledger_rates where day <= :day", day=day)
    sql(
        connection,
        "insert into ledger_rates values (:day, cast(:rates as jsonb))",
        day=day,
        rates=json.dumps(rates),
    )


def rates_on(connection: Connection, day: date) -> Rates:
    stored = "select rates from ledger_rates, ledger where day = run_on and day <= :day"
    rates = sql(connection, stored, day=day).scalar()
    return Rates._make([*rates[:-1], Favourites(*rates[-1])]) if rates else measure_rates(connection, day)

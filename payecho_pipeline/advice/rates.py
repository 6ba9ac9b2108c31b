"""The whole ledger's payment habits as known on a day. A customer with little history is drawn toward them."""

import json
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql

HISTORY_DAYS = 365
EARLIEST_DELAY, LATEST_DELAY = -60, 120  # One freak payment must not move a customer's usual delay far.
_USUAL_WEIGHT = 3
_USUAL_PAIRS = 200  # How many pairs of contacts it takes for the ledger's own figure to count as much.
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
    weight: float = _USUAL_WEIGHT  # A channel's rate in the ledger counts as this many of a customer's contacts.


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
        _ledger_weight(connection, day),
    )


def _ledger_weight(connection: Connection, day: date) -> float:
    """The more alike two contacts with one customer by one channel end, the more a customer's own record says.

    This is the method of moments for a beta-binomial: with that correlation r, the weight is 1 / r - 1.
    """
    covariance, variance, pairs = sql(
        connection,
        """
        with cells as (
            select count(*) as n, count(*) filter (where paid) as y,
                sum(count(*) filter (where paid)) over w / sum(count(*)) over w as p
            from contacts_on(:day) group by customer_id, channel window w as (partition by channel)
        )
        select cast(sum((y - n * p) ^ 2 - y * (1 - p) ^ 2 - (n - y) * p ^ 2) as float),
            cast(sum(n * (n - 1) * p * (1 - p)) as float), cast(sum(n * (n - 1)) / 2 as float)
        from cells
        """,
        day=day,
    ).one()
    if not variance:
        return _USUAL_WEIGHT
    correlation = (covariance / variance * pairs + _USUAL_PAIRS / (_USUAL_WEIGHT + 1)) / (pairs + _USUAL_PAIRS)
    return float(1 / min(max(correlation, 0.03), 0.5) - 1)


def store_rates(connection: Connection, day: date) -> None:
    """Keep the latest day's, so that looking at one customer need not read the whole ledger."""
    rates = json.dumps(measure_rates(connection, day))
    sql(connection, "delete from ledger_rates where day <= :day", day=day)
    sql(
        connection,
        "insert into ledger_rates values (:day, cast(:rates as jsonb))",
        day=day,
        rates=rates,
    )


def rates_on(connection: Connection, day: date) -> Rates:
    stored = "select rates from ledger_rates, ledger where day = run_on and day <= :day"
    rates = sql(connection, stored, day=day).scalar()
    return Rates(*rates) if rates else measure_rates(connection, day)

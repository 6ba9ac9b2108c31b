"""The ledger's days: the latest one run, and the latest one to which payments are known."""

from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql


class Clock(NamedTuple):
    ledger_id: str
    run_on: date | None
    touched_on: date | None
    covered_until: date | None
    export_days: list[date]
    balance_days: list[date]

    def money_day(self, day: date) -> date:
        """A ledger with no statement and no export of payments has nothing to wait for."""
        known = [*self.export_days[-1:], *filter(None, [self.covered_until])]
        return min(max(known, default=day), day)

    def last_balances(self, day: date) -> date:
        return max((seen for seen in self.balance_days if seen <= day), default=date.min)


def read_clock(connection: Connection) -> Clock:
    # An event tells of one payment, not of all payments up to its day, so it moves no money day.
    return Clock(
        *sql(
            connection,
            """
            select ledger.id, run_on, touched_on, covered, coalesce(exports, '{}'), coalesce(balances, '{}')
            from ledger, (
                select max(covers_until) filter (where kind = 'bank') as covered,
                    array_agg(distinct dated_on order by dated_on)
                        filter (where has_balances or has_payment_dates) as exports,
                    array_agg(distinct dated_on order by dated_on) filter (where has_balances) as balances
                from imports where origin <> 'event' and state = 'loaded' and dated_on is not null
            ) feeds
            """,
        ).one()
    )

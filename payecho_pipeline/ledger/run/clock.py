"""The ledger's days: the latest one run, and the latest one to which payments are known."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.bank_accounts import same_account
from payecho_pipeline.domain.rules import LedgerRules


class Clock(NamedTuple):
    ledger_id: str
    run_on: date | None
    touched_on: date | None
    export_days: list[date]
    balance_days: list[date]
    statement_days: Mapping[str, list[date]]  # By bank account. Files that name none are under "".

    def since(self, day: date) -> "Clock":
        """The same for that day and any later one, without the statements' days that can no longer count."""
        days = {
            account: [each for each in own if each >= passed]
            for account, own in self.statement_days.items()
            for passed in [max((each for each in own if each <= day), default=day)]
        }
        return self._replace(statement_days=days)

    def covered_until(self, day: date, account: str | None = None) -> date | None:
        """A date that no run has reached may be mistyped, so it says nothing of the days before it."""
        reached = max(day, self.run_on or day)
        own = (days for name, days in self.statement_days.items() if account is None or same_account(name, account))
        return max((each for days in own for each in days if each <= reached), default=None)

    def money_day(self, day: date) -> date:
        """Over all accounts. A ledger with no statement and no export of payments has nothing to wait for."""
        known = [*self.export_days[-1:], *filter(None, [self.covered_until(day)])]
        return min(max(known, default=day), day)

    def late_accounts(self, day: date, rules: LedgerRules) -> dict[str, date]:
        """The money day of each account that is behind the others. One that is long behind is no longer in use."""
        latest, late = self.money_day(day), {}
        for account in sorted(self.statement_days):
            covered = self.covered_until(day, account)
            if covered and (day - covered).days <= rules.account_days:
                late[account] = max([covered, *self.export_days[-1:]])
        return {account: known for account, known in late.items() if known < latest}

    def money_day_of(self, paid_into: str | None, day: date, rules: LedgerRules) -> date:
        return own_money_day(self.late_accounts(day, rules), paid_into) or self.money_day(day)

    def last_balances(self, day: date) -> date:
        return max((seen for seen in self.balance_days if seen <= day), default=date.min)


def own_money_day(late_accounts: Mapping[str, date], paid_into: str | None) -> date | None:
    """The money day of a customer who last paid into this account, if that is behind the ledger's."""
    own = (day for name, day in late_accounts.items() if paid_into is not None and same_account(name, paid_into))
    return max(own, default=None)


def read_clock(connection: Connection, without: Sequence[int] = (), *, settling: bool = False) -> Clock:
    """`without` some imports, it is the clock as it stood before they came.

    While a night is unfinished, some accounts lack its imports. So only one that is `settling` may count on them.
    """
    unfinished = None if settling else sql(connection, "select imports from unfinished_night").scalar()
    before = _read(connection, [*without, *(unfinished or ())])
    if unfinished and not (before.export_days or before.statement_days):
        # Without its first statement, the ledger would seem to have no payments to wait for.
        return _read(connection, without)._replace(balance_days=[])
    return before


def _read(connection: Connection, without: Sequence[int]) -> Clock:
    # An event tells of one payment, not of all payments up to its day, so it moves no money day.
    feeds = """
        with feeds as (
            select * from imports m where origin <> 'event' and state = 'loaded' and dated_on is not null
                and id <> all(cast(:without as bigint[]))
                and (repeats is null or exists (select from imports where id = m.repeats and state = 'loaded')))
    """
    ledger = sql(
        connection,
        f"""{feeds}
        select id, run_on, touched_on,
            array(select distinct dated_on from feeds where has_balances or has_payment_dates order by 1) as exports,
            array(select distinct dated_on from feeds where has_balances order by 1) as balances
        from ledger
        """,
        without=list(without),
    ).one()
    covered = sql(
        connection,
        f"""{feeds}
        select account, max(array[day]) filter (where day <= :run_on)
            || array_agg(distinct day) filter (where day > :run_on)
        from feeds join covered_days on import_id = id, unnest(days) day group by 1
        """,
        run_on=ledger.run_on or date.min,
        without=list(without),
    )
    return Clock(ledger.id, ledger.run_on, ledger.touched_on, ledger.exports, ledger.balances, dict(covered.all()))

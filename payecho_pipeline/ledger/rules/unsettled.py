"""The invoices that a receipt without a name may pay, indexed so that a receipt need not look at them all."""

from collections import defaultdict
from collections.abc import Iterator, Set
from datetime import date, timedelta
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.rules.account import BankLine, worth
from payecho_pipeline.ledger.rules.debt import Debt
from payecho_pipeline.ledger.rules.terms import exact_amounts

_TO_TELL_ONE_FROM_SEVERAL = 2


class _Key(NamedTuple):
    customer_id: str
    currency: str
    amount: Decimal | None
    shown_settled: bool


class Unsettled:
    """Lines come in order of booking, so an invoice that is out of one's reach is dropped until it changes."""

    def __init__(self, rules: LedgerRules) -> None:
        self._rules = rules
        self._turns: dict[Debt, int] = {}
        self._debts: dict[Debt, None] = {}
        self._unindexed: dict[Debt, None] = {}
        self._by_amount: dict[_Key, dict[Debt, None]] = defaultdict(dict)

    def admit(self, debt: Debt) -> None:
        self._turns.setdefault(debt, len(self._turns))
        self._debts[debt] = self._unindexed[debt] = None
        debt.on_change = self.admit

    def close(self) -> None:
        """Or the cycles would keep a night's accounts in memory until the next full collection."""
        for debt in self._turns:
            debt.on_change = None

    def still_open(self) -> list[Debt]:
        return [debt for debt in self._debts if debt.open]

    def within_reach(self, line: BankLine, customers: Set[str] | None = None) -> Iterator[Debt]:
        debts = self._pruning(self._debts, line.booked_on)
        return (debt for debt in debts if customers is None or debt.bill.customer_id in customers)

    def fitting(self, line: BankLine, customers: Set[str]) -> list[Debt]:
        """Those that it pays exactly, in order of issue. Of those that no export shows settled, perhaps only two."""
        self._index()
        found: list[Debt] = []
        for currency in dict.fromkeys(filter(None, (line.currency, line.original_currency))):
            amount = worth(line, currency)
            for key in (_Key(each, currency, amount, shown) for each in customers for shown in (True, False)):
                alike = self._pruning(self._by_amount.get(key, {}), line.booked_on)
                exact = (debt for debt in alike if amount in exact_amounts(debt, line.booked_on, self._rules))
                found += islice(exact, None if key.shown_settled else _TO_TELL_ONE_FROM_SEVERAL)
        return sorted(found, key=self._turns.__getitem__)

    def _index(self) -> None:
        """Under each amount that could pay it on any day. An entry may go stale, so `fitting` checks again."""
        for debt in [debt for debt in self._unindexed if debt.uncovered]:
            bill, shown = debt.bill, bool(debt.shown_settled_on)
            for amount in exact_amounts(debt, date.min, self._rules):
                self._by_amount[_Key(bill.customer_id, bill.currency, amount, shown)][debt] = None
        self._unindexed.clear()

    def _pruning(self, debts: dict[Debt, None], day: date) -> Iterator[Debt]:
        earliest, kept = day - timedelta(self._rules.settled_slack_days), 0
        while step := list(islice(debts, kept, 2 * kept + 16)):  # A caller who has seen enough pays for no more.
            for debt in step:
                if debt.open or (debt.uncovered and (debt.shown_settled_on or date.min) >= earliest):
                    kept += 1
                    yield debt
                else:
                    del debts[debt]

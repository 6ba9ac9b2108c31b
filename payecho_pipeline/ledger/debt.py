"""One invoice's balance from day to day, where an export and the bank describe the same money."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from payecho_pipeline.ledger.account import ZERO, Bill
from payecho_pipeline.ledger.exports import Statement, statements


class State(NamedTuple):
    since: date
    open_amount: Decimal
    status: str
    paid_on: date | None


@dataclass(slots=True)
class Payment:
    """Money that lowered the open amount. An undated one has the day on which an export first showed it."""

    day: date
    amount: Decimal
    dated: bool
    settles: bool
    line_id: int | None
    returned_on: date | None = None


class Gap(NamedTuple):
    """A change in what only the export accounts for."""

    kind: str
    amount: Decimal


class Debt:
    """open = amount - covered - shown - ended.

    `covered` is what the ledger can point to: receipts, fees and credit notes. `shown` is what an export calls
    paid beyond that, and `ended` what it closed or wrote off. Both give way to a receipt that turns up later.
    """

    __slots__ = ("bill", "covered", "credited", "ended", "ending", "payments", "shown", "statements", "states")

    def __init__(self, bill: Bill, day: date) -> None:
        self.bill = bill
        self.covered = self.credited = self.shown = self.ended = ZERO
        self.ending = ""
        self.payments: list[Payment] = []
        void = bill.versions[-1].status == "void"
        self.statements = [] if void else statements(bill, day)
        status = "void" if void else "open" if bill.amount else "paid"
        self.states = [State(bill.issued_on, ZERO if void else bill.amount, status, None)]

    @property
    def payable(self) -> bool:
        return self.states[0].status != "void"

    @property
    def open(self) -> Decimal:
        return self.states[-1].open_amount

    @property
    def uncovered(self) -> Decimal:
        return self.bill.amount - self.covered

    @property
    def shown_settled_on(self) -> date | None:
        last = self.statements[-1] if self.statements else None
        return last.day if last and (last.paid == self.bill.amount or last.ending == "closed") else None

    def open_before(self, day: date) -> Decimal:
        return next((s.open_amount for s in reversed(self.states) if s.since < day), self.bill.amount)

    def receive(self, day: date, amount: Decimal, fee: Decimal, line_id: int) -> list[Gap]:
        before = self.open + self.ended
        gaps = self._cover(amount + fee)
        if lowered := before - (self.uncovered - self.shown):
            self.payments.append(Payment(day, min(lowered, amount), True, self.uncovered == self.shown, line_id))
        self._note(day, day, proven=not self.uncovered)
        return gaps

    def credit(self, day: date, amount: Decimal) -> list[Gap]:
        gaps = self._cover(amount)
        self.credited += amount
        last = next((payment for payment in reversed(self.payments) if not payment.returned_on), None)
        self._note(day, last.day if last and last.dated else None)
        return gaps

    def take_back(self, day: date, amount: Decimal, line_id: int | None) -> None:
        self.covered -= amount
        standing = [payment for payment in self.payments if not payment.returned_on]
        # The export may have told of this money before the bank did.
        for payment in [p for p in standing if p.line_id == line_id] or [p for p in standing if not p.line_id][-1:]:
            payment.returned_on = day
        self._note(day, None)

    def lose_shown(self, day: date, amount: Decimal) -> list[Gap]:
        if not (lost := min(amount, self.shown)):
            return []
        self.shown -= lost
        self.take_back(day, ZERO, None)
        return [Gap("export", -lost)]

    def hear(self, statement: Statement) -> list[Gap]:
        """Up to the export's day, the paid amount is the greater of the export's and the ledger's own."""
        shown = max(statement.paid - self.covered, ZERO)
        ended = self.uncovered - shown if statement.ending else ZERO
        gaps = [Gap("export", shown - self.shown)]
        if (ended, statement.ending) != (self.ended, self.ending):
            gaps += [Gap(self.ending, -self.ended), Gap(statement.ending or "", ended)]
        if shown > self.shown:
            settles = shown == self.uncovered
            # A part that was already paid when the invoice was first seen may be months old: no attempt earned it.
            if settles or statement.version is not self.bill.versions[0]:
                self.payments.append(Payment(statement.day, shown - self.shown, statement.dated, settles, None))
        elif shown < self.shown and statement.paid < self.bill.amount:
            self._retract(self.shown - shown)
        self.shown, self.ended, self.ending = shown, ended, statement.ending or ""
        self._note(statement.day, statement.day if statement.dated else None)
        return [gap for gap in gaps if gap.amount]

    def stretches(self, disputes: Iterable[tuple[date, bool]]) -> Iterator[tuple[date, date, State, bool]]:
        """From, until, state and whether disputed. Of two words on one day, the later in `disputes` stands."""
        states = {state.since: state for state in self.states}
        words = {max(day, self.bill.issued_on): word for day, word in disputes}
        days = sorted(states.keys() | words.keys())
        state, disputed = self.states[0], False
        for day, until in zip(days, [*days[1:], date.max], strict=True):
            state, disputed = states.get(day, state), words.get(day, disputed)
            yield day, until, state, disputed

    def _cover(self, amount: Decimal) -> list[Gap]:
        self.covered += amount
        if (excess := self.shown + self.ended - self.uncovered) <= 0:
            return []
        from_ended = min(excess, self.ended)
        self.ended -= from_ended
        self.shown -= excess - from_ended
        return [gap for gap in (Gap(self.ending, -from_ended), Gap("export", from_ended - excess)) if gap.amount]

    def _retract(self, amount: Decimal) -> None:
        """An export took back what it had called paid. That is a correction, not a returned payment."""
        for payment in reversed([p for p in self.payments if not p.returned_on]):
            payment.settles = False
            if payment.line_id is None:
                taken = min(amount, payment.amount)
                payment.amount -= taken
                amount -= taken
        self.payments = [payment for payment in self.payments if payment.amount]

    def _note(self, day: date, paid_on: date | None, *, proven: bool = False) -> None:
        last = self.states[-1]
        open_amount = self.uncovered - self.shown - self.ended
        if open_amount or self.ended:
            status, paid_on = "open" if open_amount else self.ending, None
        elif self.credited == self.bill.amount and self.credited:
            status, paid_on = "credited", None
        else:
            status = "paid"
            if last.status == "paid":
                paid_on = last.paid_on or (paid_on if proven else None)
        if (open_amount, status, paid_on) != last[1:]:
            self.states.append(State(max(day, self.bill.issued_on), open_amount, status, paid_on))

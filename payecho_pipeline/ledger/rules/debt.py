"""One invoice's balance from day to day, where an export and the bank describe the same money."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from payecho_pipeline.domain.records import Instalment
from payecho_pipeline.ledger.rules.account import ZERO, Bill
from payecho_pipeline.ledger.rules.exports import Statement, statements


class State(NamedTuple):
    since: date
    open_amount: Decimal
    status: str
    paid_on: date | None


class Stretch(NamedTuple):
    """Days over which an invoice did not change."""

    valid_from: date
    valid_until: date
    open_amount: Decimal
    status: str
    paid_on: date | None
    due_on: date  # Of the earliest instalment that is unpaid, or else of the last.
    disputed: bool
    disputed_amount: Decimal | None  # If only a part is.
    short_paid: bool
    open_parts: str | None  # As JSON, if several instalments are unpaid.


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
    dated_amount: Decimal = ZERO


class Debt:
    """open = amount - covered - shown - ended.

    `covered` is what the ledger can point to: receipts, deductions and credit notes. `shown` is what an export calls
    paid beyond that, and `ended` what it closed or wrote off. Both give way to a receipt that turns up later.
    `dated` is the part of `shown` for which the export gave a day of payment.
    """

    def __init__(self, bill: Bill, day: date) -> None:
        self.bill = bill
        self.uncovered = bill.amount - ZERO
        self.credited = self.shown = self.dated = self.ended = ZERO
        self.ending = ""
        self.heard = ZERO  # What the latest export calls paid.
        self.deducted: dict[str, Decimal] = defaultdict(Decimal)  # By kind.
        self.payments: list[Payment] = []
        self.on_change: Callable[[Debt], None] | None = None
        void = bill.versions[-1].status == "void"
        self.statements = [] if void else statements(bill, day)
        status = "void" if void else "open" if bill.amount else "paid"
        self.payable, self.open = not void, ZERO if void else bill.amount
        self.states = [State(bill.issued_on, self.open, status, None)]

    @property
    def covered(self) -> Decimal:
        return self.bill.amount - self.uncovered

    @property
    def last_due_on(self) -> date:
        return self.bill.instalments[-1].due_on if self.bill.instalments else self.bill.due_on

    @property
    def unexplained(self) -> Decimal:
        """How far the export has lowered it without any money that the ledger can point to."""
        return self.shown + (self.ended if self.ending == "closed" else ZERO)

    @property
    def shown_settled_on(self) -> date | None:
        last = self.statements[-1] if self.statements else None
        return last.day if last and (last.paid == self.bill.amount or last.ending == "closed") else None

    def open_before(self, day: date) -> Decimal:
        for state in reversed(self.states):
            if state.since < day:
                return state.open_amount
        return self.bill.amount

    def receive(self, day: date, amount: Decimal, deducted: Decimal, line_id: int) -> list[Gap]:
        before = self.open + self.ended
        gaps = self._cover(amount + deducted)
        if lowered := before - (self.uncovered - self.shown):
            self.payments.append(Payment(day, min(lowered, amount), True, self.uncovered == self.shown, line_id))
        self._note(day, day, proven=not self.uncovered)
        return gaps

    def explain(self, day: date, amount: Decimal, paid_on: date | None, *, credited: bool = False) -> list[Gap]:
        """So much of what only the export accounted for is now pointed to. The open amount stays."""
        gaps = self._unshow(amount)
        self.uncovered -= amount
        self.credited += amount if credited else ZERO
        self._note(day, paid_on, proven=not self.uncovered)
        return gaps

    def credit(self, day: date, amount: Decimal) -> list[Gap]:
        gaps = self._cover(amount)
        self.credited += amount
        last = next((payment for payment in reversed(self.payments) if not payment.returned_on), None)
        self._note(day, last.day if last and last.dated else None)
        return gaps

    def take_back(self, day: date, amount: Decimal, line_id: int | None) -> None:
        self.uncovered += amount
        standing = [payment for payment in self.payments if not payment.returned_on]
        # The export may have told of this money before the bank did.
        for payment in [p for p in standing if p.line_id == line_id] or [p for p in standing if not p.line_id][-1:]:
            payment.returned_on = day
        self._note(day, None)

    def release(self, day: date, amount: Decimal, deducted: Decimal, line_id: int) -> None:
        """A receipt turns out to have paid less of it. That is a correction, not a returned payment."""
        self.uncovered += amount + deducted
        self._retract(amount, line_id)
        self._note(day, None)

    def lose_shown(self, day: date, amount: Decimal) -> list[Gap]:
        if gaps := self._unshow(amount):
            self.take_back(day, ZERO, None)
        return gaps

    def hear(self, statement: Statement, *, on_top: bool = False) -> list[Gap]:
        """Unless its fall comes `on_top`, the paid amount is the greater of the export's and the ledger's own."""
        shown = statement.paid - self.heard if on_top else max(statement.paid - self.covered, ZERO)
        self.heard = statement.paid
        ended = self.uncovered - shown if statement.ending else ZERO
        gaps = []
        if (ended, statement.ending) != (self.ended, self.ending):
            gaps += [Gap(self.ending, -self.ended), Gap(statement.ending or "", ended)]
        if shown > self.shown:
            settles = shown == self.uncovered
            # A part that was already paid when the invoice was first seen may be months old: no attempt earned it.
            if settles or statement.version is not self.bill.versions[0]:
                self.payments.append(Payment(statement.day, shown - self.shown, statement.dated, settles, None))
        elif shown < self.shown and statement.paid < self.bill.amount:
            self._retract(self.shown - shown)
        gaps.insert(0, self._show(shown - self.shown, dated=statement.dated))
        self.ended, self.ending = ended, statement.ending or ""
        self._note(statement.day, statement.day if statement.dated else None)
        return [gap for gap in gaps if gap.amount]

    def is_completed_by(self, statement: Statement) -> bool:
        """The export's fall and one receipt differ, and together make exactly the invoice."""
        fall, receipt = statement.paid - self.heard, self.covered - self.heard
        whole = statement.paid + receipt == self.bill.amount and fall > 0 and fall != receipt
        return whole and any(p.line_id and p.amount == receipt and not p.returned_on for p in self.payments)

    def open_parts(self, open_amount: Decimal) -> list[Instalment]:
        """Money pays the earliest instalments first."""
        parts = []
        for part in reversed(self.bill.instalments[1:]):
            parts.append(Instalment(part.due_on, min(part.amount, open_amount)))
            open_amount -= parts[-1].amount
        parts.append(Instalment(self.bill.due_on, open_amount))
        return [part for part in reversed(parts) if part.amount]

    def stretches(self, disputes: Iterable[tuple[date, Decimal]]) -> Iterator[Stretch]:
        """Of two words on one day, the later in `disputes` stands."""
        states = {state.since: state for state in self.states}
        words = {max(day, self.bill.issued_on): word for day, word in disputes}
        days = sorted({**states, **words})
        state, disputed, instalments, due_on = self.states[0], ZERO, self.bill.instalments, self.last_due_on
        for day, until in pairwise([*days, date.max]):
            state, disputed = states.get(day, state), words.get(day, disputed)
            _, owed, status, paid_on = state
            parts = self.open_parts(owed) if instalments else ()
            yield Stretch(
                day,
                until,
                owed,
                status,
                paid_on,
                parts[0].due_on if parts else due_on,
                bool(disputed),
                disputed if disputed and 0 < disputed < owed else None,
                ZERO < owed < self.bill.amount
                and (not parts or parts[0] not in instalments)
                and any(p.line_id and p.day <= day < (p.returned_on or date.max) for p in self.payments),
                json.dumps(parts, default=str) if len(parts) > 1 else None,
            )

    def _cover(self, amount: Decimal) -> list[Gap]:
        self.uncovered -= amount
        if (excess := self.shown + self.ended - self.uncovered) <= 0:
            return []
        from_ended = min(excess, self.ended)
        self.ended -= from_ended
        return [gap for gap in (Gap(self.ending, -from_ended), self._show(from_ended - excess)) if gap.amount]

    def _unshow(self, amount: Decimal) -> list[Gap]:
        closed = min(amount, self.unexplained - self.shown)
        self.ended -= closed
        return [gap for gap in (Gap("closed", -closed), self._show(-min(amount - closed, self.shown))) if gap.amount]

    def _show(self, more: Decimal, *, dated: bool = False) -> Gap:
        """When it falls, the money without a day gives way first."""
        was = self.dated
        self.shown += more
        self.dated = min(was + (max(more, ZERO) if dated else ZERO), self.shown)
        return Gap("export", more, self.dated - was)

    def _retract(self, amount: Decimal, line_id: int | None = None) -> None:
        for payment in reversed([p for p in self.payments if not p.returned_on]):
            payment.settles = False
            if payment.line_id == line_id:
                taken = min(amount, payment.amount)
                payment.amount -= taken
                amount -= taken
        self.payments = [payment for payment in self.payments if payment.amount]

    def _note(self, day: date, paid_on: date | None, *, proven: bool = False) -> None:
        if self.on_change:
            self.on_change(self)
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
            self.open = open_amount
            self.states.append(State(max(day, self.bill.issued_on), open_amount, status, paid_on))


def shares_of(amount: Decimal, debts: Iterable[Debt]) -> dict[Debt, Decimal]:
    """The order of paying: by due date, first what is open, then what only an export calls paid."""
    shares = dict.fromkeys(sorted(debts, key=lambda debt: (debt.bill.due_on, debt.bill.number)), ZERO)
    for debt, room in [*((d, d.open) for d in shares), *((d, d.uncovered - d.open) for d in shares)]:
        share = min(amount, room)
        shares[debt] += share
        amount -= share
    return shares

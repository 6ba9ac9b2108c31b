"""The allocations of one customer, or of a group: each movement of money is booked here, with its rule and source."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.rules.account import ZERO, Account, Allocation, BankLine, Bill, Unplaced, Version
from payecho_pipeline.ledger.rules.debt import Debt, Gap
from payecho_pipeline.ledger.rules.exports import Statement
from payecho_pipeline.ledger.rules.terms import DEDUCTIONS, explain_shortfall
from payecho_pipeline.ledger.rules.unsettled import Unsettled

_NO_CREDIT = ("counted", "unplaced")


class Place(NamedTuple):
    """Where some of a bank line is. Without an invoice, a `receipt` is the customer's credit."""

    customer_id: str
    invoice_id: int | None
    kind: str
    currency: str


class Held(NamedTuple):
    """A known payer's money that waits in review."""

    line: BankLine
    place: Place
    amount: Decimal
    is_excess: bool = False


def place_on(debt: Debt, kind: str = "receipt") -> Place:
    return Place(debt.bill.customer_id, debt.bill.id, kind, debt.bill.currency)


class Cashbook:
    def __init__(self, accounts: Sequence[Account], day: date, rules: LedgerRules) -> None:
        self.accounts, self.rules = {account.customer_id: account for account in accounts}, rules
        bills = [b for a in accounts for b in a.bills if b.issued_on <= day and b.versions[-1].status != "draft"]
        self.debts = {bill.id: Debt(bill, day) for bill in bills if bill.amount >= 0}
        self.notes = {bill.id: bill for bill in bills if bill.amount < 0 and bill.versions[-1].status != "void"}
        self.by_key = {debt.bill.key: debt for debt in self.debts.values()}
        self.lines = {line.id: line for account in accounts for line in account.lines if line.booked_on <= day}

        self.allocations: list[Allocation] = []
        self.placed: dict[int, dict[Place, Decimal]] = defaultdict(dict)  # By bank line, as it stands.
        self.paid_by: dict[Debt, dict[int, BankLine]] = defaultdict(dict)
        self.credit: dict[tuple[str, str], Decimal] = defaultdict(Decimal)  # By customer and currency.
        self.note_left: dict[int, Decimal] = {}
        self.open_notes: dict[int, Bill] = {}  # Those of which anything is left.
        self.unplaced: dict[int, list[Unplaced]] = {}
        self.held: dict[int, Held] = {}
        self.unsettled = Unsettled(rules)
        self.counted: dict[int, list[Debt]] = {}  # For a receipt that the export had counted: the invoices it may be.
        self.accounted_for: dict[Debt, int] = {}
        self._refunded: dict[str, Decimal] = defaultdict(Decimal)
        self._note_used: dict[int, Decimal] = defaultdict(Decimal)

    @cached_property
    def _by_number(self) -> dict[str, list[Debt]]:
        debts = defaultdict(list)
        for debt in self.debts.values():
            debts[debt.bill.number].append(debt)
        return debts

    def own(self, invoice_ids: Iterable[int]) -> list[Debt]:
        return [self.debts[invoice_id] for invoice_id in invoice_ids if invoice_id in self.debts]

    def admit(self, debt: Debt) -> None:
        if debt.payable:
            self.unsettled.admit(debt)

    def pay(self, line: BankLine, shares: Mapping[Debt, Decimal], rule: str, *, fees: bool = False) -> None:
        day = line.booked_on
        for debt, share in shares.items():
            if share:
                short = (debt.open if share <= debt.open else debt.uncovered) - share
                # A reminder asks for the invoice less their credit. As a fee, that would be granted again and again.
                may_be_fee = fees and short != self.credit.get((debt.bill.customer_id, debt.bill.currency))
                deductions = explain_shortfall(debt, short, day, self.rules, fees=may_be_fee) if short else {}
                self.book(line, place_on(debt), rule, share)
                for kind, amount in deductions.items():
                    self.book(line, place_on(debt, kind), rule, amount)
                if gaps := debt.receive(day, share, sum(deductions.values(), ZERO), line.id):
                    self._book_gaps(debt, gaps, day, rule, line)

    def release(self, line: BankLine, debt: Debt, amount: Decimal, day: date, rule: str) -> None:
        """Take so much of a receipt off an invoice, with whatever was deducted on the strength of it."""
        deductions = {kind: self.placed[line.id].get(place_on(debt, kind), ZERO) for kind in DEDUCTIONS}
        self.book(line, place_on(debt), rule, -amount, day=day, kind="moved")
        for kind, deducted in deductions.items():
            self.book(line, place_on(debt, kind), rule, -deducted, day=day)
        debt.release(day, amount, sum(deductions.values(), ZERO), line.id)
        self.admit(debt)

    def explain(self, line: BankLine, debt: Debt, amount: Decimal, day: date, kind: str, *, on_top: bool) -> None:
        """So much of what the export calls paid is this receipt, unless it comes `on_top` of that."""
        self.book(line, place_on(debt), "books", amount, day=day, kind=kind)
        gaps = debt.receive(day, amount, ZERO, line.id) if on_top else debt.explain(day, amount, line.booked_on)
        self._book_gaps(debt, gaps, day, "books", line)

    def send_back(self, debit: BankLine, receipt: BankLine, rule: str, only: Debt | None = None) -> None:
        reopened: dict[int, Decimal] = defaultdict(Decimal)
        for place, amount in list(self.placed[receipt.id].items()):
            if only is None or place.invoice_id == only.bill.id:
                self.book(debit, place, rule, -amount, kind="return" if place.kind == "receipt" else None, of=receipt)
                if place.invoice_id:
                    reopened[place.invoice_id] += amount
        for invoice_id, amount in reopened.items():
            self.debts[invoice_id].take_back(debit.booked_on, amount, receipt.id)
            self.admit(self.debts[invoice_id])

    def doubt_export(self, debit: BankLine, debt: Debt, amount: Decimal) -> None:
        """Money that only the export had placed on this invoice has gone back."""
        self._book_gaps(debt, debt.lose_shown(debit.booked_on, amount), debit.booked_on, "returned", debit)
        self.admit(debt)

    def refund(self, debit: BankLine, customer_id: str) -> None:
        self.book(debit, Place(customer_id, None, "refund", debit.currency), "credit", debit.amount)
        self._refunded[debit.currency] -= debit.amount

    def hear(self, debt: Debt, statement: Statement, *, on_top: bool = False) -> None:
        rule = "paid_on" if statement.dated else "balance"
        self._book_gaps(debt, debt.hear(statement, on_top=on_top), statement.day, rule, statement.version)

    def issue_credit(self, note: Bill) -> None:
        named = self._by_number.get(note.applies_to, ()) if note.applies_to else ()
        fitting = (d for d in named if d.payable and d.bill.currency == note.currency)
        applied = ZERO
        if debt := min(fitting, key=lambda debt: debt.bill.entity != note.entity, default=None):
            # It may be what an export's balance already counts, but it is not a payment that has its own day.
            dated = any(payment.dated and payment.line_id is None for payment in debt.payments)
            applied = min(-note.amount, debt.uncovered - debt.shown if dated else debt.uncovered)
            self._credit(note, debt, applied, note.issued_on, "applies_to")
        self._set_note(note, -note.amount - applied, note.issued_on, "unapplied", note.versions[-1])

    def use_note(self, note: Bill, debt: Debt, amount: Decimal, day: date, rule: str) -> None:
        self._set_note(note, self.note_left[note.id] - amount, day, rule, note.versions[-1])
        self._credit(note, debt, amount, day, rule)

    def net_note(self, line: BankLine, note: Bill) -> None:
        """A receipt for another customer's invoices was less by this note, so this customer has that much less."""
        self.book(line, Place(note.customer_id, None, "receipt", note.currency), "reference", note.amount)
        self._refunded[note.currency] -= note.amount
        self._note_used[note.id] = -note.amount

    def usable(self, note: Bill) -> Decimal:
        """What is left of a credit note, unless it was refunded."""
        return max(min(self.note_left.get(note.id, ZERO), self.credit[note.customer_id, note.currency]), ZERO)

    def restate_credit(self, note: Bill, day: date, left: Decimal, source: Version) -> None:
        if self._note_used[note.id]:  # The books may not have applied it yet.
            left = min(left, self.note_left[note.id])
        # A refund that the bank has shown is the same money as the export's lower balance.
        refunded = max(min(self.note_left[note.id] - left, self._refunded[note.currency]), ZERO)
        self._refunded[note.currency] -= refunded
        self.note_left[note.id] -= refunded
        self._set_note(note, left, day, "balance", source)

    def book(
        self,
        line: BankLine,
        place: Place,
        rule: str,
        amount: Decimal,
        *,
        day: date | None = None,
        kind: str | None = None,
        of: BankLine | None = None,
    ) -> None:
        """`kind` is what the allocation is called, if not as its place. `of` is the receipt that this line undoes."""
        if not amount:
            return
        placed = self.placed[(of or line).id]
        if total := placed.pop(place, ZERO) + amount:
            placed[place] = total
        dated = ZERO
        if place.invoice_id and place.kind == "receipt":
            self.paid_by[self.debts[place.invoice_id]][(of or line).id] = of or line
            dated = ZERO if rule == "books" else amount  # The day on which the books move it is not the payment's.
        elif place.invoice_id:
            self.debts[place.invoice_id].deducted[place.kind] += amount
        self._add(
            place._replace(kind=kind) if kind else place, rule, day or line.booked_on, amount, line, line.id, dated
        )

    def _credit(self, note: Bill, debt: Debt, amount: Decimal, day: date, rule: str) -> None:
        self._note_used[note.id] += amount
        if rule == "netted":
            debt.deducted["credit_note"] += amount
        self._add(place_on(debt, "credit_note"), rule, day, amount, note.versions[-1])
        gaps = debt.explain(day, amount, None, credited=True) if rule == "books" else debt.credit(day, amount)
        self._book_gaps(debt, gaps, day, rule, note.versions[-1])

    def _set_note(self, note: Bill, left: Decimal, day: date, rule: str, source: Version) -> None:
        more, self.note_left[note.id] = left - self.note_left.get(note.id, ZERO), left
        if left > 0:
            self.open_notes[note.id] = note
        else:
            self.open_notes.pop(note.id, None)
        self._add(Place(note.customer_id, None, "credit_note", note.currency), rule, day, more, source)

    def _book_gaps(self, debt: Debt, gaps: Iterable[Gap], day: date, rule: str, source: BankLine | Version) -> None:
        for gap in gaps:
            self._add(place_on(debt, gap.kind), rule, day, gap.amount, source, None, gap.dated_amount)

    def _add(
        self,
        place: Place,
        rule: str,
        day: date,
        amount: Decimal,
        source: BankLine | Version,
        line_id: int | None = None,
        dated: Decimal = ZERO,
    ) -> None:
        if amount:
            customer_id, invoice_id, kind, currency = place
            where = source.import_id, source.line
            self.allocations.append(
                Allocation(customer_id, invoice_id, line_id, kind, rule, day, amount, currency, *where, dated)
            )
            if invoice_id is None and kind not in _NO_CREDIT:
                self.credit[customer_id, currency] += amount

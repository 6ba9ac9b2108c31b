"""One customer's allocations: each movement of money is booked here, with its rule and its source line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal

from payecho_pipeline.ledger.account import ZERO, Account, Allocation, BankLine, Bill, Version
from payecho_pipeline.ledger.debt import Debt, Gap
from payecho_pipeline.ledger.exports import Statement
from payecho_pipeline.settings.rules import Rules


class Cashbook:
    def __init__(self, account: Account, rules: Rules) -> None:
        self.customer_id, self.rules = account.customer_id, rules
        self.debts = {
            bill.id: Debt(bill, account.day)
            for bill in account.bills
            if bill.amount >= 0 and bill.issued_on <= account.day and bill.versions[-1].status != "draft"
        }
        self.by_number = {debt.bill.number: debt for debt in self.debts.values()}
        self.allocations: list[Allocation] = []
        self.credit: dict[str, Decimal] = defaultdict(Decimal)
        self.of_line: dict[int, list[Allocation]] = defaultdict(list)
        self._refunded: dict[str, Decimal] = defaultdict(Decimal)
        self._note_left: dict[int, Decimal] = {}

    def pay(self, line: BankLine, debts: Sequence[Debt], amount: Decimal, rule: str, *, fees: bool = False) -> None:
        """Pay in order of due date: first what is open, then what only an export calls paid. The rest is credit."""
        debts = sorted(debts, key=lambda debt: (debt.bill.due_on, debt.bill.number))
        shares = dict.fromkeys(debts, ZERO)
        for debt, room in [*((d, d.open) for d in debts), *((d, d.uncovered - d.open) for d in debts)]:
            share = min(amount, room)
            shares[debt] += share
            amount -= share
        for debt, share in shares.items():
            if share:
                short = (debt.open if share <= debt.open else debt.uncovered) - share
                cap = min(self.rules.fee_amount, self.rules.fee_share * debt.bill.amount)
                fee = short if fees and short <= cap else ZERO
                self.book(line, debt.bill.id, "receipt", rule, share, debt.bill.currency)
                self.book(line, debt.bill.id, "fee", rule, fee, debt.bill.currency)
                self._book_gaps(debt, debt.receive(line.booked_on, share, fee, line.id), line.booked_on, rule, line)
        self.book(line, None, "receipt", "excess", amount, debts[0].bill.currency)

    def send_back(self, debit: BankLine, receipt: BankLine, rule: str) -> None:
        for was in self.of_line[receipt.id]:
            kind = "return" if was.kind == "receipt" else was.kind
            self.book(debit, was.invoice_id, kind, rule, -was.amount, was.currency)
        for invoice_id in {was.invoice_id for was in self.of_line[receipt.id] if was.invoice_id}:
            amount = sum((was.amount for was in self.of_line[receipt.id] if was.invoice_id == invoice_id), ZERO)
            self.debts[invoice_id].take_back(debit.booked_on, amount, receipt.id)

    def doubt_export(self, debit: BankLine, debt: Debt) -> None:
        """Money that only the export had placed on this invoice has gone back."""
        self._book_gaps(debt, debt.lose_shown(debit.booked_on, -debit.amount), debit.booked_on, "returned", debit)

    def refund(self, debit: BankLine) -> None:
        self.book(debit, None, "refund", "credit", debit.amount, debit.currency)
        self._refunded[debit.currency] -= debit.amount

    def hear(self, debt: Debt, statement: Statement) -> None:
        rule = "paid_on" if statement.dated else "balance"
        self._book_gaps(debt, debt.hear(statement), statement.day, rule, statement.version)

    def issue_credit(self, note: Bill) -> None:
        source, left = note.versions[-1], -note.amount
        debt = self.by_number.get(note.applies_to or "")
        if debt and debt.payable and debt.bill.currency == note.currency:
            # It may be what an export's balance already counts, but it is not a payment that has its own day.
            dated = any(payment.dated and payment.line_id is None for payment in debt.payments)
            applied = min(left, debt.uncovered - debt.shown if dated else debt.uncovered)
            left -= applied
            self._add(debt.bill.id, "credit_note", "applies_to", note.issued_on, applied, note.currency, source)
            self._book_gaps(debt, debt.credit(note.issued_on, applied), note.issued_on, "applies_to", source)
        self._note_left[note.id] = left
        self._add(None, "credit_note", "unapplied", note.issued_on, left, note.currency, source)

    def restate_credit(self, note: Bill, day: date, left: Decimal, source: Version) -> None:
        if note.applies_to in self.by_number:
            left = min(left, self._note_left[note.id])
        used = self._note_left[note.id] - left
        self._note_left[note.id] = left
        # A refund that the bank has shown is the same money as the export's lower balance.
        refunded = max(min(used, self._refunded[note.currency]), ZERO)
        self._refunded[note.currency] -= refunded
        self._add(None, "credit_note", "balance", day, refunded - used, note.currency, source)

    def book(self, line: BankLine, invoice: int | None, kind: str, rule: str, amount: Decimal, currency: str) -> None:
        if amount:
            self._add(invoice, kind, rule, line.booked_on, amount, currency, line, line.id)
            self.of_line[line.id].append(self.allocations[-1])

    def _book_gaps(self, debt: Debt, gaps: Iterable[Gap], day: date, rule: str, source: BankLine | Version) -> None:
        for gap in gaps:
            self._add(debt.bill.id, gap.kind, rule, day, gap.amount, debt.bill.currency, source)

    def _add(
        self,
        invoice: int | None,
        kind: str,
        rule: str,
        day: date,
        amount: Decimal,
        currency: str,
        source: BankLine | Version,
        line_id: int | None = None,
    ) -> None:
        if amount:
            where = source.import_id, source.line
            self.allocations.append(
                Allocation(self.customer_id, invoice, line_id, kind, rule, day, amount, currency, *where)
            )
            if invoice is None and kind != "counted":
                self.credit[currency] += amount

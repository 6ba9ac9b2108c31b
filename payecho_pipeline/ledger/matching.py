"""Placing one customer's bank lines, in the order in which things happened. docs/rules.md gives the rules."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from payecho_pipeline.ledger.account import ZERO, Account, BankLine, Unplaced, worth
from payecho_pipeline.ledger.cashbook import Cashbook
from payecho_pipeline.ledger.debt import Debt
from payecho_pipeline.ledger.exports import credit_left
from payecho_pipeline.settings.rules import Rules

# Within a day. An export's day includes that day's bank lines.
_INVOICE, _CREDIT_NOTE, _NAMED_RECEIPT, _RECEIPT, _DEBIT, _EXPORT = range(6)


def match(account: Account, rules: Rules) -> tuple[Cashbook, list[Unplaced]]:
    matcher = _Matcher(account, rules)
    book = matcher.book
    steps: list[tuple[tuple[Any, ...], Callable[[], object]]] = []
    for debt in book.debts.values():
        steps.append(((debt.bill.issued_on, _INVOICE, debt.bill.number), partial(matcher.admit, debt)))
        steps += [((s.day, _EXPORT, debt.bill.number), partial(book.hear, debt, s)) for s in debt.statements]
    for note in account.bills:
        if note.amount < 0 and note.issued_on <= account.day and note.versions[-1].status not in ("void", "draft"):
            steps.append(((note.issued_on, _CREDIT_NOTE, note.number), partial(book.issue_credit, note)))
            for left in credit_left(note, account.day):
                steps.append(((left[0], _EXPORT, note.number), partial(book.restate_credit, note, *left)))
    for line in account.lines:
        if line.booked_on <= account.day and line.amount and line.decision != "dismiss":
            turn = _DEBIT if line.amount < 0 else _NAMED_RECEIPT if line.claimants else _RECEIPT
            place = matcher.place_debit if line.amount < 0 else matcher.place_receipt
            steps.append(((line.booked_on, turn, line.transaction_id, line.line_key), partial(place, line)))
    for _, step in sorted(steps, key=lambda step: step[0]):
        step()
    return book, list(matcher.unplaced.values())


def only_set(amounts: Sequence[Decimal], total: Decimal, most_sums: int) -> list[int] | None:
    """The positions of the one set that adds up to the total. None if there is none, several, or too many sums."""
    ways: dict[Decimal, int | None] = {ZERO: 0}  # A bit for each member; None where several sets give the sum.
    small_enough = [position for position, amount in enumerate(amounts) if amount <= total]
    rest = sum((amounts[position] for position in small_enough), ZERO)
    for position in sorted(small_enough, key=amounts.__getitem__, reverse=True):
        rest -= amounts[position]
        grown = {reached: members for reached, members in ways.items() if reached + rest >= total}
        for reached, members in ways.items():
            if total - rest <= (larger := reached + amounts[position]) <= total:
                grown[larger] = None if members is None or larger in grown else members | 1 << position
        ways, most_sums = grown, most_sums - len(grown)
        if most_sums < 0:
            return None
    found = ways.get(total)
    return [position for position in range(len(amounts)) if found >> position & 1] if found else None


def _due(debt: Debt) -> Decimal:
    return debt.open or debt.uncovered


def _fits(debts: Sequence[Debt], amount: Decimal | None) -> bool:
    return amount in (sum(debt.open for debt in debts), sum(debt.uncovered for debt in debts))


class _Matcher:
    def __init__(self, account: Account, rules: Rules) -> None:
        self.customer_id, self.rules = account.customer_id, rules
        self.book = Cashbook(account, rules)
        self.unplaced: dict[int, Unplaced] = {}
        self._unsettled: dict[Debt, None] = {}
        self._accounted_for: dict[Debt, int] = {}
        self._counted_among: dict[int, list[Debt]] = {}
        self._returnable: dict[tuple[Decimal, str], list[BankLine]] = defaultdict(list)

    def admit(self, debt: Debt) -> None:
        if debt.payable:
            self._unsettled[debt] = None

    def place_receipt(self, line: BankLine) -> None:
        self._returnable[line.amount, line.currency].append(line)
        strong, weak = self._own(line.strong), self._own(line.weak)
        ours = line.payer_id == self.customer_id
        if line.decision == "match" and line.exact:
            for number, amount in line.parts or ():
                if debt := self.book.by_number.get(number):
                    self.book.pay(line, [debt], Decimal(amount), "person", fees=True)
            return
        if ours and line.taken_elsewhere and len(line.claimants) == 1 and not strong:
            return
        named = [] if line.decision else self._names_that_count(line, strong, weak)
        if len(line.claimants) > 1 and line.exact and not line.decision:
            for debt in strong:
                self.book.pay(line, [debt], debt.bill.amount, "reference")
        elif named:
            self._pay_named(line, named, "reference" if strong else "weak_reference")
        elif ours and not line.decision and not line.ignored:
            self._pay_by_amount(line)
        if not self.book.of_line[line.id]:
            self._hold_back(line, strong or named or (weak if ours else []))

    def place_debit(self, debit: BankLine) -> None:
        if debit.decision or (debit.taken_elsewhere and not debit.reverses):
            return
        receipts = self._returnable[-debit.amount, debit.currency]
        returned = next((receipt for receipt in reversed(receipts) if self._undoes(debit, receipt)), None)
        if returned:
            receipts.remove(returned)
            if held := self.unplaced.get(returned.id):
                self.unplaced[returned.id] = held._replace(returned=True)
            self.book.send_back(debit, returned, "reversal" if debit.reverses else "same_payer_and_invoice")
            if among := self._counted_among.get(returned.id):
                reopened = min(among, key=lambda debt: (debt.bill.id not in (*debit.strong, *debit.weak), debt.open))
                self.book.doubt_export(debit, reopened)
                self.admit(reopened)
            self._accounted_for = {debt: by for debt, by in self._accounted_for.items() if by != returned.id}
            for was in self.book.of_line[returned.id]:
                if was.invoice_id:
                    self.admit(self.book.debts[was.invoice_id])
        elif not debit.reverses and self.book.credit[debit.currency] >= -debit.amount:
            to_them = debit.payer_id == self.customer_id if debit.payer_id else len(debit.claimants) == 1
            if to_them and (debit.payer_id or self._own(debit.strong)):
                self.book.refund(debit)

    def _own(self, invoice_ids: Sequence[int]) -> list[Debt]:
        return [self.book.debts[invoice_id] for invoice_id in invoice_ids if invoice_id in self.book.debts]

    def _names_that_count(self, line: BankLine, strong: list[Debt], weak: list[Debt]) -> list[Debt]:
        if line.payer_id != self.customer_id and list(line.claimants) != [self.customer_id]:
            return []
        if not strong and (not weak or line.ignored):
            return []
        amount = worth(line, (strong or weak)[0].bill.currency)
        if line.payer_id not in (None, self.customer_id):
            return strong if strong and _fits(strong, amount) else []
        if len(line.claimants) > 1 and (amount or 0) > sum(map(_due, strong)):
            return []  # The rest is probably for the other customer, and not this one's credit.
        if strong:  # A stray number beside a clear reference takes only money that is left over.
            return strong if amount is None or amount <= sum(map(_due, strong)) else strong + weak
        if line.payer_id or _fits(weak, amount):
            return weak
        fitting = [debt for debt in weak if _fits([debt], worth(line, debt.bill.currency))]
        return fitting if len(fitting) == 1 else []

    def _pay_named(self, line: BankLine, named: list[Debt], rule: str) -> None:
        for currency in filter(None, (line.currency, line.original_currency)):
            debts = [debt for debt in named if debt.bill.currency == currency]
            if debts and (amount := worth(line, currency)):
                self.book.pay(line, debts, amount, rule, fees=True)
                return

    def _pay_by_amount(self, line: BankLine) -> None:
        candidates = self._candidates(line)
        fitting = [debt for debt in candidates if worth(line, debt.bill.currency) == _due(debt)]
        # One that is open after the export's day was reopened by a return.
        settled = [d for d in fitting if (day := d.shown_settled_on) and (day >= line.booked_on or not d.open)]
        if unclaimed := [debt for debt in settled if debt not in self._accounted_for]:
            if len(settled) > 1:
                self._accounted_for[unclaimed[0]] = line.id
                self._counted_among[line.id] = settled
                self.book.book(line, None, "counted", "export_counted_it", line.amount, line.currency)
                return
            fitting = unclaimed
        else:
            fitting = [debt for debt in fitting if debt not in settled]
        if len(fitting) == 1:
            self.book.pay(line, fitting, worth(line, fitting[0].bill.currency) or ZERO, "payer_and_amount")
        elif not fitting:
            for currency in filter(None, (line.currency, line.original_currency)):
                pool = [d for d in candidates if d.bill.currency == currency and d not in self._accounted_for]
                total = worth(line, currency) or ZERO
                if found := only_set([_due(debt) for debt in pool], total, self.rules.set_search_sums):
                    self.book.pay(line, [pool[position] for position in found], total, "payer_and_set")
                    return

    def _candidates(self, line: BankLine) -> list[Debt]:
        earliest = line.booked_on - timedelta(self.rules.settled_slack_days)
        # Lines come in order of booking, so what is out of reach now stays so, unless a return reopens it.
        self._unsettled = {
            debt: None
            for debt in self._unsettled
            if debt.open or (debt.uncovered and (debt.shown_settled_on or line.booked_on) >= earliest)
        }
        return [debt for debt in self._unsettled if debt.open or debt.shown_settled_on]

    def _hold_back(self, line: BankLine, named: list[Debt]) -> None:
        probable = line.payer_id == self.customer_id or line.likely
        held = line.amount if probable and not named and not line.strong else ZERO
        currency = line.currency
        if held and line.original_currency and all(debt.bill.currency != currency for debt in self._unsettled):
            held, currency = worth(line, line.original_currency) or ZERO, line.original_currency
        invoices = sorted(debt.bill.id for debt in named)
        self.unplaced[line.id] = Unplaced(self.customer_id, line.id, invoices, held, currency, probable or bool(named))

    def _undoes(self, debit: BankLine, receipt: BankLine) -> bool:
        if debit.reverses:
            return debit.reverses == receipt.id
        if self.customer_id not in (debit.payer_id, *debit.claimants):
            return False
        if len(debit.claimants) > 1 and debit.claimants != receipt.claimants:  # Each would return a receipt of its own.
            return False
        same_iban = debit.iban_key is not None and debit.iban_key == receipt.iban_key
        same_customer = debit.payer_id is not None and debit.payer_id == receipt.payer_id
        paid = {was.invoice_id for was in self.book.of_line[receipt.id]} | {*receipt.strong, *receipt.weak}
        paid |= {debt.bill.id for debt in self._counted_among.get(receipt.id, ())}
        same_invoice = not paid.isdisjoint([*debit.strong, *debit.weak])
        return same_invoice and (same_iban or same_customer or debit.name_key == receipt.name_key)

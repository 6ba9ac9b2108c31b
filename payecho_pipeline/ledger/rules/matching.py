"""Working through one customer's money, or one group's, in the order in which things happened.

docs/rules.md gives the rules. `receipts`, `debits` and `books` hold them.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.rules.account import Account, Allocation, BankLine, Difference, ExchangeRates, Unplaced
from payecho_pipeline.ledger.rules.books import Books
from payecho_pipeline.ledger.rules.cashbook import Cashbook
from payecho_pipeline.ledger.rules.debits import Debits
from payecho_pipeline.ledger.rules.debt import Debt
from payecho_pipeline.ledger.rules.differences import differences, first_balances
from payecho_pipeline.ledger.rules.exports import credit_left
from payecho_pipeline.ledger.rules.receipts import Receipts

# Within a day. An export's day includes that day's bank lines.
_INVOICE, _CREDIT_NOTE, _NAMED_RECEIPT, _RECEIPT, _DEBIT, _EXPORT, _COMPARISON = range(7)


class Matched(NamedTuple):
    """One customer's share of the result."""

    debts: dict[int, Debt]
    by_key: dict[str, Debt]
    allocations: list[Allocation]
    unplaced: list[Unplaced]
    differences: list[Difference]


def match(group: Sequence[Account], rules: LedgerRules, rates: Sequence[ExchangeRates]) -> Iterator[Matched]:
    """One result for each of the accounts, which stand as of the same day."""
    book = keep_book(group, rules, rates)
    for account in group:
        customer_id, first = account.customer_id, first_balances(account)
        debts = {bill.id: book.debts[bill.id] for bill in account.bills if bill.id in book.debts}
        waiting = (each for held in book.unplaced.values() for each in held if each.customer_id == customer_id)
        yield Matched(
            debts,
            {debt.bill.key: debt for debt in debts.values()},
            [each for each in book.allocations if each.customer_id == customer_id],
            [each._replace(first_balances=first) for each in waiting],
            list(differences(book, account)),
        )


def keep_book(
    group: Sequence[Account], rules: LedgerRules, rates: Sequence[ExchangeRates], until: date = date.max
) -> Cashbook:
    """With `until`, the book as a receipt of that day would find it."""
    day = group[0].day
    book = Cashbook(group, day, rules)
    receipts, debits, books = Receipts(book, rates), Debits(book), Books(book, day)

    def receive(line: BankLine) -> None:
        debits.returnable[line.id] = line
        receipts.place(line)

    steps: list[tuple[tuple[Any, ...], Callable[[], object]]] = []
    for debt in book.debts.values():
        steps.append(((debt.bill.issued_on, _INVOICE, debt.bill.key), partial(book.admit, debt)))
        for statement in debt.statements:
            steps.append(((statement.day, _EXPORT, debt.bill.key), partial(books.hear, debt, statement)))
    for seen_on in {books.seen_on(statement) for debt in book.debts.values() for statement in debt.statements}:
        steps.append(((seen_on, _COMPARISON), partial(books.compare, seen_on)))
    for note in book.notes.values():
        steps.append(((note.issued_on, _CREDIT_NOTE, note.key), partial(book.issue_credit, note)))
        for left in credit_left(note, day):
            steps.append(((left[0], _EXPORT, note.key), partial(book.restate_credit, note, *left)))
    for line in book.lines.values():
        if line.amount and line.decision != "dismiss":
            turn = _DEBIT if line.amount < 0 else _NAMED_RECEIPT if line.claimants or line.remitted else _RECEIPT
            place = debits.place if line.amount < 0 else receive
            steps.append(((line.booked_on, turn, line.transaction_id, line.line_key), partial(place, line)))
    for when, step in sorted(steps, key=itemgetter(0)):
        if when < (until, _DEBIT):
            step()
    receipts.hold_invoices_for_excesses()
    book.unsettled.close()
    return book

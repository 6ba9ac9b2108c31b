"""What the exports have said of an invoice over time, as dated statements."""

from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from payecho_pipeline.ledger.rules.account import ZERO, Bill, Version

_ENDINGS = ("closed", "written_off", "credited")


class Statement(NamedTuple):
    """So much was paid by that day. `dated`: the day is the payment's own, not merely when a run saw it."""

    day: date
    paid: Decimal
    ending: str | None
    dated: bool
    version: Version


def statements(bill: Bill, day: date) -> list[Statement]:
    said: list[Statement] = []
    for version in bill.versions:
        if not (said or version.status or version.paid_on) and version.balance is None:
            continue
        paid, ending = (said[-1].paid, said[-1].ending) if said else (ZERO, None)
        statement = _statement(bill, version, paid if paid < bill.amount else ZERO, day)
        if statement is None or ((statement.paid, statement.ending) == (paid, ending) and not statement.dated):
            continue
        # The newer word replaces what was said of later days, and a payment date replaces a mere "paid".
        while said and (said[-1].day >= statement.day or (statement.dated and said[-1].paid == bill.amount)):
            said.pop()
        said.append(statement)
    return said


def _statement(bill: Bill, version: Version, paid_before: Decimal, day: date) -> Statement | None:
    seen_on = max(min(version.seen_on, day), bill.issued_on)
    ending = version.status if version.status in _ENDINGS else None
    in_full = version.status == "paid" or not version.balance
    if version.paid_on and in_full and ending in (None, "closed"):
        return Statement(version.paid_on, bill.amount, None, True, version) if version.paid_on <= day else None
    if version.status == "paid":
        paid = bill.amount
    elif version.balance is None or (ending and not version.balance):  # A write-off's zero balance is no payment.
        paid = paid_before
    else:
        paid = bill.amount if version.balance <= 0 else min(max(version.amount - version.balance, ZERO), bill.amount)
    return Statement(seen_on, paid, ending, False, version)


def credit_left(note: Bill, day: date) -> Iterator[tuple[date, Decimal, Version]]:
    """How much of a credit note the exports show unused, from each day on."""
    for version in note.versions:
        seen_on = max(min(version.seen_on, day), note.issued_on)
        if version.status not in (None, "open") or (version.paid_on and version.paid_on <= day):
            yield seen_on, ZERO, version
        elif version.balance is not None:
            yield seen_on, abs(version.balance), version


def dispute_words(bill: Bill, day: date) -> Iterator[tuple[date, Decimal]]:
    """Each change of the disputed amount. An export that never knew of a dispute does not end one."""
    disputed = ZERO
    for version in bill.versions:
        if (amount := (version.disputed_amount or bill.amount) if version.disputed else ZERO) != disputed:
            disputed = amount
            yield min(version.seen_on, day), disputed

"""One customer's reported facts, as the matching and finalizing rules see them, and what those rules produce."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

ZERO = Decimal("0.00")


class Version(NamedTuple):
    """What one export said of an invoice, and the day of the run that first saw it."""

    seen_on: date
    amount: Decimal
    status: str | None
    paid_on: date | None
    balance: Decimal | None
    disputed: bool | None
    import_id: int
    line: int | None


class Bill(NamedTuple):
    """An invoice or a credit note. Its versions run from the oldest to the current one."""

    id: int
    number: str
    issued_on: date
    due_on: date
    amount: Decimal
    currency: str
    applies_to: str | None
    versions: Sequence[Version]


class BankLine(NamedTuple):
    id: int
    line_key: str
    transaction_id: str
    booked_on: date
    amount: Decimal
    currency: str
    original_amount: Decimal | None
    original_currency: str | None
    import_id: int
    line: int | None
    payer_id: str | None
    likely: bool  # The payer is not known, but resembles this customer.
    strong: Sequence[int]
    weak: Sequence[int]
    claimants: Sequence[str]
    exact: bool
    iban_key: str | None
    name_key: str | None
    reverses: int | None
    decision: str | None
    parts: Sequence[Sequence[str]] | None
    ignored: bool  # A person said that this payer is no customer.
    taken_elsewhere: bool


def worth(line: Any, currency: str) -> Decimal | None:
    """A bank line's size in that currency, if the statement gives it. `line` is a BankLine or a table's row."""
    original = line.original_amount if currency == line.original_currency else None
    size: Decimal | None = line.amount if currency == line.currency else original
    return abs(size) if size else None


class Reminder(NamedTuple):
    id: int
    invoice_id: int
    channel: str
    sent_at: datetime
    sent_on: date
    responded_on: date | None
    outcome: str | None
    promised_on: date | None
    note: str | None
    seen_on: date


@dataclass(slots=True)
class Account:
    customer_id: str
    day: date
    exists: bool = True
    forgotten: bool = False
    bills: list[Bill] = field(default_factory=list)
    lines: list[BankLine] = field(default_factory=list)
    reminders: list[Reminder] = field(default_factory=list)


class Allocation(NamedTuple):
    customer_id: str
    invoice_id: int | None
    bank_transaction_id: int | None
    kind: str
    rule: str
    allocated_on: date
    amount: Decimal
    currency: str
    import_id: int
    line: int | None


class Unplaced(NamedTuple):
    customer_id: str
    bank_transaction_id: int
    held_invoices: list[int]
    held_amount: Decimal
    held_currency: str
    warns: bool
    returned: bool = False

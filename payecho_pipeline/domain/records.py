"""The typed records that every source hands to the ledger.

They are named tuples because a file can hold a million of them. `line` is the row's place in its source,
counted from 1. Text is stripped, holds no NUL, and is None when empty.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Literal, NamedTuple, get_args

Kind = Literal["customers", "invoices", "bank", "attempts"]
FileKind = Literal[Kind, "mail"]
Channel = Literal["email", "sms", "whatsapp", "phone", "letter"]
InvoiceStatus = Literal["open", "paid", "credited", "closed", "written_off", "void", "draft"]
Outcome = Literal[
    "promised",
    "paid",
    "partially_paid",
    "promise_broken",
    "responded",
    "no_response",
    "refused",
    "disputed",
    "dispute_resolved",
    "undeliverable",
    "opted_out",
    "payment_returned",
]

KINDS: tuple[Kind, ...] = get_args(Kind)
FILE_KINDS: tuple[FileKind, ...] = ("customers", "invoices", "mail", "bank", "attempts")  # In the order of loading.
CHANNELS: tuple[Channel, ...] = get_args(Channel)
IN_FLIGHT = (None, "promised")


class Customer(NamedTuple):
    line: int
    customer_id: str
    name: str | None = None
    email: str | None = None
    phone: str | None = None
    iban: str | None = None
    opt_out: tuple[Channel, ...] = ()
    credit_limit: Decimal | None = None
    hold_until: date | None = None
    parent_id: str | None = None
    withholding_percent: Decimal | None = None
    language: str | None = None
    owner: str | None = None
    stop: str | None = None  # Why they must not be chased, or just `yes`.


class Instalment(NamedTuple):
    due_on: date
    amount: Decimal


class Invoice(NamedTuple):
    """An invoice or, with a negative amount, a credit note. It has a customer's id, name or both."""

    line: int
    invoice_number: str
    customer_id: str | None
    customer_name: str | None
    issued_on: date
    due_on: date
    amount: Decimal
    currency: str
    status: InvoiceStatus | None = None
    paid_on: date | None = None
    balance: Decimal | None = None
    disputed: bool | None = None
    reference: str | None = None
    applies_to: str | None = None
    entity: str | None = None
    discount_percent: Decimal | None = None
    discount_until: date | None = None
    disputed_amount: Decimal | None = None
    instalments: tuple[Instalment, ...] = ()  # In order. If they are less than `amount`, the earliest are missing.
    disputed_by_status: bool = False  # Not by a column of its own, so a later status can end it.
    customer_email: str | None = None


class BankEntry(NamedTuple):
    """One booked entry. Receipts are positive.

    `transaction_id` is set only where the bank's id is unique within the account. `reversal` says that the bank
    marks this entry as undoing an earlier one. `parts` splits it per payer and from the bank's charges, and adds up
    to `amount`.
    """

    line: int
    transaction_id: str | None
    account: str | None
    booked_on: date
    amount: Decimal
    currency: str
    counterparty: str | None = None
    counterparty_iban: str | None = None
    description: str | None = None
    reversal: bool = False
    end_to_end_id: str | None = None
    original_amount: Decimal | None = None
    original_currency: str | None = None
    parts: tuple["BankEntry", ...] = ()


class Attempt(NamedTuple):
    """One reminder about one invoice. Times carry a zone."""

    line: int
    attempt_id: str | None
    invoice_number: str
    channel: Channel
    sent_at: datetime
    responded_at: datetime | None = None
    outcome: Outcome | None = None
    promised_on: date | None = None
    address: str | None = None
    note: str | None = None
    customer_id: str | None = None
    entity: str | None = None
    promised_amount: Decimal | None = None


Record = Customer | Invoice | BankEntry | Attempt
RECORDS: dict[Kind, type[Record]] = {"customers": Customer, "invoices": Invoice, "bank": BankEntry, "attempts": Attempt}


class Reject(NamedTuple):
    """A row that was set aside. `key` is its customer id, invoice number, transaction id or attempt id, if legible."""

    line: int
    reason: str
    value: str | None = None
    key: str | None = None
    legible: Mapping[str, object] | None = None  # The fields that could be read, by which it is known once corrected.


@dataclass(frozen=True)
class Reading:
    """All that one file, query or event said.

    `fields` names the record fields that the source itself gives. A newer source changes only those, so an
    export without an `opt_out` column never clears an opt-out. `covers_until` is the last day that a bank file
    covers, or the day as of which a list of open items was drawn up. `notes` say how it was read; `warnings`
    say what looks wrong though it loads.
    """

    kind: Kind
    layout: str
    records: Sequence[Record]
    fields: frozenset[str]
    rejects: Sequence[Reject] = ()
    open_items_only: bool = False
    covers_until: date | None = None
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    closings: Mapping[str | None, date] = field(default_factory=dict)  # Each account's last whole day, if stated.
    entity: str | None = None  # Whose list of open items it is, if a map says so.
    read_like: str | None = None  # The file whose saved map it was read with.

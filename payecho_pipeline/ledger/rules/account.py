"""One customer's reported facts, as the matching and finalizing rules see them, and what those rules produce."""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from payecho_pipeline.domain.acts import Promised
from payecho_pipeline.domain.facts import Fact
from payecho_pipeline.domain.mail import MessageKind
from payecho_pipeline.domain.records import Instalment

ZERO = Decimal("0.00")


class Version(NamedTuple):
    """What one export said of an invoice, and the day of the run that first saw it."""

    seen_on: date
    amount: Decimal
    status: str | None
    paid_on: date | None
    balance: Decimal | None
    disputed: bool | None
    disputed_amount: Decimal | None
    import_id: int
    line: int | None


class Bill(NamedTuple):
    """An invoice or a credit note. Its versions run from the oldest to the current one."""

    customer_id: str
    id: int
    key: str  # What an act names it by.
    number: str
    issued_on: date
    due_on: date
    amount: Decimal
    currency: str
    applies_to: str | None
    entity: str | None
    discount_percent: Decimal | None
    discount_until: date | None
    withholding_percent: Decimal | None
    instalments: Sequence[Instalment]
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
    implied: Sequence[int]  # Named in shorthand, which counts only if the amount bears it out.
    is_return: bool  # By the bank's code or words.
    claimants: Sequence[str]
    exact: bool
    iban_key: str | None
    name_key: str | None
    reverses: int | None
    decision: str | None
    parts: Sequence[Sequence[str]] | None
    ignored: bool  # A person said that this payer is no customer.
    taken_elsewhere: bool  # By a customer whose invoice it names, or by another of their group.
    account: str | None = None
    remitted: Sequence[Sequence[Any]] | None = None  # By its remittance advice: each invoice's id and any amount.


def worth(line: Any, currency: str) -> Decimal | None:
    """A bank line's size in that currency, if the statement gives it. `line` is a BankLine or a table's row."""
    original = line.original_amount if currency == line.original_currency else None
    size: Decimal | None = line.amount if currency == line.currency else original
    return abs(size) if size else None


class Reminder(NamedTuple):
    """One invoice's share of a reminder, with any answer. Unless `is_reminder`, only the answer happened."""

    id: int  # Its row in reported_attempts. Negative if a person logged it, or it is from the mailbox.
    invoice_id: int | None  # None: on the whole account.
    channel: str
    sent_at: datetime
    sent_on: date
    responded_on: date | None
    outcome: str | None
    promised_on: date | None
    note: str | None
    seen_on: date
    promised_amount: Decimal | None = None
    entity: str | None = None
    is_reminder: bool = True
    logged: "Logged | None" = None  # The act that made it.
    answer: "Logged | None" = None  # The act that answered it.
    step: int = 0  # Its place in a plan that a person logged.
    share: Decimal | None = None  # This invoice's part of an amount that was promised for several.

    @property
    def said_in(self) -> Hashable:
        """Alike for the promises of one plan."""
        return self.answer.activity_id if self.answer else (self.channel, self.sent_at)


class Logged(NamedTuple):
    """A contact that a person logged: a reminder, what the customer said, or both."""

    activity_id: int
    invoices: Sequence[str]
    at: datetime
    day: date
    outcome: str | None
    note: str | None
    is_theirs: bool  # It was logged for this customer, and has not come here with an invoice.
    channels: Sequence[str]
    reminded: bool
    plan: Sequence[Promised]
    attempt_id: str
    address: str | None
    words: str | None = None  # Those of a reply.


class Saying(NamedTuple):
    """A fact, and the leads to its invoices."""

    fact: Fact
    named: Sequence[Sequence[int]]  # By its quote, its text and its source. None of them, if it names an unknown one.
    others: Set[int]  # Those that the text's other facts name.
    message_row: int | None


class Email(NamedTuple):
    id: int
    message_id: str
    kind: MessageKind
    at: datetime
    day: date
    invoices: Sequence[int]
    drafted: Sequence[int]
    ancestors: Sequence[str]
    counterparts: Sequence[str]
    address: str | None
    words: str | None  # Those of a reply that is no remittance advice.


@dataclass(slots=True)
class Account:
    customer_id: str
    day: date
    exists: bool = True
    forgotten: bool = False
    is_parent: bool = False
    lists: Callable[[int, int], bool] = lambda import_id, invoice_id: True  # Asked seldom, and too large to read ahead.
    bills: list[Bill] = field(default_factory=list)
    lines: list[BankLine] = field(default_factory=list)
    reminders: list[Reminder] = field(default_factory=list)
    logged: list[Logged] = field(default_factory=list)
    mail: list[Email] = field(default_factory=list)
    sayings: list[Saying] = field(default_factory=list)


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
    dated_amount: Decimal


class Unplaced(NamedTuple):
    customer_id: str
    bank_transaction_id: int
    held_invoices: list[int]
    held_amount: Decimal
    held_currency: str
    warns: bool
    returned: bool = False
    known_payer: bool = False
    first_balances: date | None = None  # The day of this customer's first export with balances.


class Difference(NamedTuple):
    """An invoice or a credit on which PayEcho and the latest export disagree."""

    customer_id: str
    invoice_id: int | None
    currency: str
    open_in_export: Decimal
    open_here: Decimal
    since: date
    cause: str


class ExchangeRates(NamedTuple):
    until: date  # The day on which other rates replaced them.
    rates: Mapping[str, Decimal]

"""An event, and which of a request's events can load together with the result of loading them one by one."""

from collections.abc import Container, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.records import Attempt, BankEntry, Customer, Invoice, Reading, Record
from payecho_pipeline.ledger.attribution.names import name_key
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline.ledger.loading.attempts import attempt_key
from payecho_pipeline.ledger.loading.customers import Mention
from payecho_pipeline.ledger.loading.merges import namesakes_to_join


class Event(NamedTuple):
    reading: Reading  # Of one record.
    digest: str
    earlier_twins: int = 0  # Identical bank lines without an id, earlier in its request.

    @property
    def record(self) -> Any:
        return self.reading.records[0]

    @property
    def source(self) -> imports.Source:
        return imports.Source(self.reading.kind, "event", "event", self.digest)


class _Party(NamedTuple):
    event: Event
    mention: Mention


def independent(connection: Connection, events: Sequence[Event]) -> Iterator[list[Event]]:
    """Runs of events with the same fields, of which no two tell of one thing."""
    alone = _loading_alone(connection, events) if len(events) > 1 else set()
    together: list[Event] = []
    subjects: set[Hashable] = set()
    customers: dict[str | None, Hashable] = {}
    for event in events:
        record = event.record
        told = (record.customer_name, record.customer_email) if isinstance(record, Invoice) else None
        customer = (record.customer_id or name_key(record.customer_name)) if told else None
        if together and (
            _form(event, alone) != _form(together[0], alone)
            or _subject(record) in subjects
            or customers.get(customer, told) != told
        ):
            yield together
            together, subjects, customers = [], set(), {}
        together.append(event)
        subjects.add(_subject(record))
        customers[customer] = told
    if together:
        yield together


def _form(event: Event, alone: Container[str]) -> Hashable:
    reading, record = event.reading, event.record
    if event.earlier_twins or event.digest in alone:
        return event.digest
    lacks_id = (isinstance(record, BankEntry) and not record.transaction_id) or (
        isinstance(record, Invoice) and not record.customer_id
    )
    return reading.kind, reading.fields, *reading.warnings, lacks_id


def _subject(record: Record) -> Hashable:
    match record:
        case Customer():
            return record.customer_id
        case Invoice():
            return record.invoice_number
        case BankEntry():
            return record.transaction_id or (record.booked_on, record.amount)
        case Attempt():
            return record.invoice_number, attempt_key(record)


def _loading_alone(connection: Connection, events: Sequence[Event]) -> set[str]:
    """The digests of those whose customer may turn out to be another's."""
    parties = [_Party(event, mention) for event in events if (mention := _mention(event.record))]
    return {*_causing_merges(connection, parties), *_named_by_an_id(connection, parties)} if parties else set()


def _causing_merges(connection: Connection, parties: Sequence[_Party]) -> Iterator[str]:
    """A merge of namesakes is recorded with the first import that names a customer once it is due."""
    namesakes = """
        select customer_id, name_key from customers
        where name_key in (select name_key from customers where named_only and merged_into is null)
    """
    known = sql(connection, namesakes).all()
    # Whoever may by then share a name with a customer who is known only by it.
    ids, keys = {row.customer_id for row in known}, {row.name_key for row in known}
    may_be_due = bool(namesakes_to_join(connection))  # Taking an import back can leave one.
    for event, (customer_id, name) in parties:
        key = name and name_key(name)
        if not customer_id:
            ids.add(name)
            keys.add(key)
        elif customer_id in ids or key in keys:
            ids.add(customer_id)
            may_be_due = True
        if may_be_due and customer_id and (name or isinstance(event.record, Customer)):
            may_be_due = False
            yield event.digest


def _named_by_an_id(connection: Connection, parties: Sequence[_Party]) -> Iterator[str]:
    """Such an invoice is for the customer with that id, whom others call by their own name."""
    names = [mention.name for _, mention in parties if not mention.customer_id]
    stored = sql(connection, "select customer_id, name_key from customers where customer_id = any(:ids)", ids=names)
    ids = {each for each, key in stored if key != name_key(each)} | {mention.customer_id for _, mention in parties}
    return (event.digest for event, mention in parties if not mention.customer_id and mention.name in ids)


def _mention(record: Record) -> Mention | None:
    if isinstance(record, Invoice):
        return Mention(record.customer_id, record.customer_name)
    return Mention(record.customer_id, record.name) if isinstance(record, Customer) else None

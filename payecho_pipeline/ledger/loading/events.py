"""Loading events. Each is an import of its own, but those that have nothing to do with each other load together."""

from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.records import Attempt, BankEntry, Customer, Invoice, Reading, Record
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ledger.attribution.names import name_key
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline.ledger.loading.attempts import attempt_key
from payecho_pipeline.ledger.loading.customers import Mention

_RETRY_HOURS = 72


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


class Delivered(NamedTuple):
    """What became of one record. `waiting`: it loads by itself, once its invoice arrives or the ledger is free."""

    status: Literal["loaded", "unchanged", "waiting", "rejected"]
    reason: str | None = None


def load_events(connection: Connection, events: Sequence[Event], rules: Rules, *, answered: bool) -> list[Delivered]:
    """As if one after another. Unless its sender is `answered`, and may send it again, a reject goes on the list.

    A sender's retry may arrive after a newer record, so a record that was already delivered lately changes nothing.
    """
    delivered = []
    for together in _independent(events, _may_join_namesakes(connection, events)):
        recent = (
            "select digest from imports where digest = any(:digests) and loaded_at > now() - :hours * interval '1h'"
        )
        digests = [event.digest for event in together]
        retries = set(sql(connection, recent, digests=digests, hours=_RETRY_HOURS).scalars())
        fresh = [e for e in together if e.digest not in retries or _adds_an_opt_out(connection, e.record)]
        loaded = dict(zip((event.digest for event in fresh), _load(connection, fresh, rules), strict=True))
        if answered and (rejected := [each.import_id for each in loaded.values() if each.rejects]):
            sql(connection, "delete from imports where id = any(:ids)", ids=rejected)
        waiting = _waiting(connection, [event.record for event in together])
        for event in together:
            imported = loaded.get(event.digest)
            if imported and imported.rejects:
                delivered.append(Delivered("rejected", imported.rejects[0].reason))
            elif reason := waiting.get(event.record):
                delivered.append(Delivered("waiting", reason))
            else:
                delivered.append(Delivered("loaded" if imported and imported.changed else "unchanged"))
    return delivered


def _load(connection: Connection, events: Sequence[Event], rules: Rules) -> list[imports.Imported]:
    if len(events) < 2:
        return [imports.load(connection, e.source, e.reading, rules, earlier_twins=e.earlier_twins) for e in events]
    reading = replace(events[0].reading, records=[event.record for event in events])
    return imports.load_each(connection, [event.digest for event in events], reading, rules)


def _may_join_namesakes(connection: Connection, events: Sequence[Event]) -> set[str]:
    """Their digests. They load alone, since a merge is recorded with the very import that caused it."""
    parties = {event.digest: party for event in events if (party := _party(event.record))}
    if not any(party.customer_id for party in parties.values()):
        return set()
    namesakes = """
        select customer_id, name_key from customers
        where name_key in (select name_key from customers where named_only and merged_into is null)
    """
    known = sql(connection, namesakes).all()
    ids, keys, joining = {row.customer_id for row in known}, {row.name_key for row in known}, set()
    for event in events:
        if not (party := parties.get(event.digest)):
            continue
        key = party.name and name_key(party.name)
        if not party.customer_id:
            ids.add(party.name)
            keys.add(key)
        elif party.customer_id in ids or key in keys:
            ids.add(party.customer_id)
            if party.name or isinstance(event.record, Customer):
                joining.add(event.digest)
    return joining


def _party(record: Record) -> Mention | None:
    if isinstance(record, Invoice):
        return Mention(record.customer_id, record.customer_name)
    return Mention(record.customer_id, record.name) if isinstance(record, Customer) else None


def _independent(events: Sequence[Event], alone: Container[str]) -> Iterator[list[Event]]:
    """Runs of events with the same fields, of which no two tell of one thing."""
    together: list[Event] = []
    subjects: set[Hashable] = set()
    customers: dict[str | None, Hashable] = {}
    for event in events:
        record = event.record
        told = (record.customer_name, record.customer_email) if isinstance(record, Invoice) else None
        customer = record.customer_id or name_key(record.customer_name) if told else None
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


def _waiting(connection: Connection, records: Sequence[Record]) -> dict[Record, str]:
    """The attempts whose invoice or customer has not arrived, each with the reason."""
    if not (attempts := [each for each in records if isinstance(each, Attempt)]):
        return {}
    invoices, customers = sql(
        connection,
        """
        select array(select cast(invoice_number as text) from invoices where invoice_number = any(:numbers)),
            array(select cast(customer_id as text) from customers where customer_id = any(:ids))
        """,
        numbers=[each.invoice_number for each in attempts],
        ids=[each.customer_id or "" for each in attempts],
    ).one()
    known = {*(f"Invoice {number}" for number in invoices), *(f"Customer {each}" for each in customers)}
    needed = {a: f"Invoice {a.invoice_number}" if a.invoice_number else f"Customer {a.customer_id}" for a in attempts}
    return {attempt: f"{what} is not in the ledger yet." for attempt, what in needed.items() if what not in known}


def _adds_an_opt_out(connection: Connection, told: Record) -> bool:
    """It may be a retry or a change of mind. Heeding an opt-out needlessly is the smaller harm."""
    if not isinstance(told, Customer) or not told.opt_out:
        return False
    lacking = "select from customers where customer_id = :id and not opt_out @> cast(:channels as text[])"
    return bool(sql(connection, lacking, id=told.customer_id, channels=list(told.opt_out)).rowcount)

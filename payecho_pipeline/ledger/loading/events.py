"""Loading events. Each is an import of its own, but those that have nothing to do with each other load together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.records import Attempt, Customer, Record
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline.ledger.loading.event_runs import Event, independent

_RETRY_HOURS = 72


class Delivered(NamedTuple):
    """What became of one record. `waiting`: it loads by itself, once its invoice arrives or the ledger is free."""

    status: Literal["loaded", "unchanged", "waiting", "rejected"]
    reason: str | None = None


def load_events(connection: Connection, events: Sequence[Event], rules: Rules, *, answered: bool) -> list[Delivered]:
    """As if one after another. Unless its sender is `answered`, and may send it again, a reject goes on the list.

    A sender's retry may arrive after a newer record, so a record that was already delivered lately changes nothing.
    """
    delivered = []
    for together in independent(connection, events):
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

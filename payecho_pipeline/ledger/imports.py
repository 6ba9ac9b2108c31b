"""The one way in. A file, a query and an event each become an import, which can be listed and taken back."""

import shlex
from collections.abc import Sequence
from datetime import date
from typing import Any, Literal, NamedTuple, cast

from sqlalchemy import Connection

from payecho_pipeline.errors import NotFound, PayEchoError
from payecho_pipeline.ledger import attempts, bank, customers, invoices
from payecho_pipeline.ledger.database import copy_rows, sql
from payecho_pipeline.ledger.records import BankEntry, Invoice, Kind, Reading, Reject
from payecho_pipeline.ledger.versions import TABLES, drop_versions
from payecho_pipeline.settings.rules import Rules

_COLUMNS = {
    "customers": customers.COLUMNS,
    "invoices": invoices.COLUMNS,
    "bank": bank.COLUMNS,
    "attempts": attempts.COLUMNS,
}
_KEYS = {"customers": "customer_id", "invoices": "invoice_number", "bank": "transaction_id", "attempts": "attempt_id"}


class Source(NamedTuple):
    kind: Kind
    origin: Literal["file", "query", "event"]
    name: str
    digest: str
    address: str | None = None
    settings_digest: str | None = None


class Imported(NamedTuple):
    import_id: int
    state: str
    records: int = 0
    changed: int = 0
    rejects: Sequence[Reject] = ()


def load(
    connection: Connection,
    source: Source,
    reading: Reading,
    rules: Rules,
    *,
    confirmed: bool = False,
    earlier_twins: int = 0,
) -> Imported:
    """Load a reading, under the write lock. The next run dates, matches and finalizes it."""
    try:
        with connection.begin_nested():
            import_id = _register(connection, source, "loaded")
            changed, rejects = _merge(connection, import_id, source, reading, rules, confirmed, earlier_twins)
    except invoices.MassClosure as closure:
        confirm = f"payecho imports confirm {shlex.quote(source.name)}"
        remedy = f"If that is right, run `{confirm}`. Otherwise export the whole list."
        return set_aside(connection, source, "held", f"{closure} {remedy}")

    # A row that has now loaded, from whichever file, is no longer set aside.
    sql(
        connection,
        f"""
        delete from rejected_rows r using imports m, staged s
        where m.id = r.import_id and m.kind = :kind and r.key = s.{_KEYS[source.kind]} and s.line is not null
        """,
        kind=source.kind,
    )
    rejects = [*reading.rejects, *rejects]
    copy_rows(connection, "rejected_rows", ("import_id", *Reject._fields), ((import_id, *r) for r in rejects))
    if reading.open_items_only:
        sql(connection, "update imports set replaced = true where state = 'held'")
    if source.kind == "invoices":
        attempts.complete_attempts(connection, "reported_attempts", "a.address is null")
    if source.kind == "bank" and source.origin == "file":
        _replace_statement(connection, import_id, source, reading)
    _describe(connection, import_id, reading, changed)
    return Imported(import_id, "loaded", len(reading.records), changed, rejects)


def set_aside(connection: Connection, source: Source, state: str, reason: str, line: int | None = None) -> Imported:
    """Record a whole file as refused or held."""
    import_id = _register(connection, source, state)
    sql(connection, "insert into rejected_rows values (:id, :line, :reason)", id=import_id, line=line, reason=reason)
    return Imported(import_id, state, rejects=[Reject(line or 0, reason)])


def clear_refusals(connection: Connection, source: Source) -> None:
    """A file of this name was refused, and now has the content of an earlier import again."""
    sql(
        connection,
        """
        update imports set replaced = true
        where kind = :kind and name = :name and origin = 'file' and state in ('refused', 'held') and digest <> :digest
        """,
        **source._asdict(),
    )


def find_import(connection: Connection, wanted: str, state: str) -> Any:
    """An import in that state, by its id or as the latest of a file's name."""
    found = sql(
        connection,
        """
        select * from imports
        where state = :state and (cast(id as text) = :wanted or origin <> 'event'
            and :wanted in (name, kind || '/' || name, address))
        order by cast(id as text) = :wanted desc, id desc
        """,
        wanted=wanted,
        state=state,
    ).all()
    if not found:
        raise NotFound(f"No import {wanted!r} is {state}. `payecho report imports` lists them.")
    if str(found[0].id) != wanted and len({row.kind for row in found}) > 1:
        raise PayEchoError(f"Files of several kinds are called {wanted!r}. Name one, as in {found[0].kind}/{wanted}.")
    return found[0]


def withdraw(connection: Connection, wanted: str) -> Any:
    """Take an import back. Its file may stay in the inbox: only `payecho import` loads it again."""
    taken = find_import(connection, wanted, "loaded")
    sql(connection, "update imports set state = 'withdrawn' where id = :id", id=taken.id)
    drop_versions(connection, taken.id, taken.kind, _COLUMNS[taken.kind])
    if taken.kind == "customers":
        sql(
            connection,
            """
            update customers set (name, name_key, email, phone, iban, opt_out, credit_limit, hold_until, import_id)
                = (null, null, null, null, null, '{}', null, null, null), payer_key = lower(customer_id)
            where import_id = :id
            """,
            id=taken.id,
        )
    else:
        sql(connection, f"delete from {TABLES[taken.kind]} where import_id = :id", id=taken.id)
    for statement in (
        """
        update invoices i set customer_id = c.merged_into
        from customers c where c.customer_id = i.customer_id and c.merged_into is not null
        """,
        """
        update reported_attempts a set address = null
        where address is not null and not exists (select from invoices where invoice_number = a.invoice_number)
        """,
        """
        delete from customers c where import_id is null and merged_into is null and not forgotten
            and not exists (select from invoices where customer_id = c.customer_id)
            and not exists (select from conversations where customer_id = c.customer_id)
            and not exists (select from customers where merged_into = c.customer_id)
        """,
        """
        delete from earlier_versions v
        where table_name = 'customers' and not exists (select from customers where id = v.row_id)
        """,
        # The days of exports bear on every customer's promises, so the next run works everything out again.
        "update ledger set rules_digest = null where :export",
    ):
        sql(connection, statement, export=taken.origin != "event" and (taken.has_balances or taken.has_payment_dates))
    return taken


def _register(connection: Connection, source: Source, state: str) -> int:
    if source.origin != "event":
        # A query's rows come once each, so its rejects stay until those rows load.
        sql(
            connection,
            """
            update imports set replaced = true
            where kind = :kind and origin <> 'event' and not replaced and (name = :name or digest = :digest)
                and (state <> 'loaded' or origin = 'file' and :state = 'loaded' and kind <> 'bank')
            """,
            **source._asdict(),
            state=state,
        )
    added = sql(
        connection,
        """
        insert into imports (kind, origin, name, digest, address, settings_digest, state)
        values (:kind, :origin, :name, :digest, :address, :settings_digest, :state) returning id
        """,
        **source._asdict(),
        state=state,
    )
    return int(added.scalar_one())


def _replace_statement(connection: Connection, import_id: int, source: Source, reading: Reading) -> None:
    """The next day's statement under the same name corrects nothing, so the last one's rejects stay listed."""
    sql(
        connection,
        """
        update imports set replaced = true
        where kind = 'bank' and origin = 'file' and name = :name and id < :id and coalesce(covers_until >= :first, true)
        """,
        name=source.name,
        id=import_id,
        first=min((entry.booked_on for entry in cast("Sequence[BankEntry]", reading.records)), default=date.max),
    )


def _merge(
    connection: Connection, import_id: int, source: Source, reading: Reading, rules: Rules, confirmed: bool, twins: int
) -> tuple[int, list[Reject]]:
    records = cast("Sequence[Any]", reading.records)
    match source.kind:
        case "customers":
            return customers.load_customers(connection, import_id, records, reading.fields), []
        case "invoices":
            event = source.origin == "event"
            return invoices.load_invoices(connection, import_id, reading, rules, event=event, confirmed=confirmed)
        case "bank":
            return bank.load_bank(connection, import_id, records, reading.fields, twins), []
        case "attempts":
            return attempts.load_attempts(connection, import_id, records), []


def _describe(connection: Connection, import_id: int, reading: Reading, changed: int) -> None:
    billed = cast("Sequence[Invoice]", reading.records if reading.kind == "invoices" else ())
    booked = cast("Sequence[BankEntry]", reading.records if reading.kind == "bank" else ())
    last_entry = max((entry.booked_on for entry in booked), default=None)
    sql(
        connection,
        """
        update imports set layout = :layout, records = :records, changed = :changed, has_balances = :balances,
            has_payment_dates = :dates, covers_until = greatest(cast(:stated as date), cast(:last_entry as date))
        where id = :id
        """,
        id=import_id,
        layout=reading.layout,
        records=len(reading.records),
        changed=changed,
        balances=reading.open_items_only or any(invoice.balance is not None for invoice in billed),
        dates=any(invoice.paid_on for invoice in billed),
        stated=reading.covers_until,
        last_entry=last_entry,
    )

"""The one way in. A file, a query and an event each become an import, which can be listed and taken back."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, cast

from pydantic_core import to_json
from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, sql
from payecho_pipeline.domain.errors import NotFound, PayEchoError
from payecho_pipeline.domain.mail import Message
from payecho_pipeline.domain.records import BankEntry, FileKind, Invoice, Kind, Reading, Reject
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ledger.loading import attempts, bank, customers, invoices, messages
from payecho_pipeline.ledger.loading.coverage import note_coverage
from payecho_pipeline.ledger.loading.rejects import any_uncleared, note_mail_rejects, note_rejects
from payecho_pipeline.ledger.loading.versions import Table
from payecho_pipeline.settings import Settings
from payecho_pipeline.text.spreadsheet import printable

TABLES: dict[Kind, Table] = {
    "customers": customers.CUSTOMERS,
    "invoices": invoices.INVOICES,
    "bank": bank.BANK,
    "attempts": attempts.ATTEMPTS,
}
_WARNINGS_KEPT = 10


class Source(NamedTuple):
    kind: FileKind
    origin: Literal["file", "query", "event"]
    name: str
    digest: str
    address: str | None = None
    settings_digest: str | None = None
    brought_by: str | None = None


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
    if reading.read_like and not source.brought_by and (doubt := _doubt_about(connection, source)):
        return _hold(connection, source, doubt)
    try:
        with connection.begin_nested():
            import_id = _register(connection, source, "loaded")
            changed, rejects = _merge(connection, import_id, source, reading, rules, confirmed, earlier_twins)
    except invoices.MassClosure as closure:
        return _hold(connection, source, f"{closure} If that is not right, export the whole list.")

    rejects = [*reading.rejects, *rejects]
    note_rejects(connection, import_id, reading, rejects)
    if reading.open_items_only:
        sql(connection, "update imports set replaced = true where state = 'held'")
    if source.kind == "bank" and source.origin != "event":
        note_coverage(connection, import_id, reading)
    imported = Imported(import_id, "loaded", len(reading.records), changed, rejects)
    _conclude(connection, [imported], [reading])
    return imported


def load_each(connection: Connection, digests: Sequence[str], reading: Reading, rules: Rules) -> list[Imported]:
    """Each record as an event of its own, all in one go. None of them may bear on another."""
    registering = """
        insert into imports (kind, origin, name, digest, state)
        select :kind, 'event', 'event', unnest(cast(:digests as text[])), 'loaded' returning id
    """
    ids = sorted(sql(connection, registering, kind=reading.kind, digests=digests).scalars())
    numbered = [record._replace(line=import_id) for import_id, record in zip(ids, reading.records, strict=True)]
    source = Source(reading.kind, "event", "event", "")
    _, rejects = _merge(connection, None, source, replace(reading, records=numbered), rules, False, 0)
    table = TABLES[reading.kind]
    signed = f"select s.line from {table.name} t join staged s on {table.same_row} where t.import_id = s.line"
    changed, refused = set(sql(connection, signed).scalars()), {r.line: [r._replace(line=1)] for r in rejects}
    imported = [Imported(each, "loaded", 1, int(each in changed), refused.get(each, [])) for each in ids]
    readings = [replace(reading, records=[record]) for record in reading.records]
    may_clear = any_uncleared(connection, reading.kind)
    for each, own in zip(imported, readings, strict=True):
        if may_clear or each.rejects:
            note_rejects(connection, each.import_id, own, each.rejects)
    _conclude(connection, imported, readings)
    return imported


def _doubt_about(connection: Connection, source: Source) -> str | None:
    """A map that is saved for this month's export makes last month's readable too, which would count as the newer."""
    discarded = """
        select from imports m join rejected_rows r on r.import_id = m.id
        where digest = :digest and m.kind = :kind and state = 'refused'
            and r.reject_id in (select unnest(about) from acts where kind = 'dismiss_reject' and not undone)
    """
    if sql(connection, discarded, **source._asdict()).rowcount:
        return "It can be read now, but was discarded before."
    overtaking = """
        select name from imports m
        where kind = :kind and kind in ('customers', 'invoices') and origin = 'file' and state = 'loaded'
            and repeats is null and (select min(id) from imports where digest = m.digest) > (
                select min(id) from imports where digest = :digest and kind = :kind)
        order by id desc limit 1
    """
    newer = sql(connection, overtaking, **source._asdict()).scalar()
    return f"It can be read now, but arrived before {newer}, and may be out of date." if newer else None


def _hold(connection: Connection, source: Source, cause: str) -> Imported:
    confirm = f"payecho imports confirm {shlex.quote(source.name)}"
    return set_aside(connection, source, "held", f"{cause} You can load it anyway under Uploads, or with `{confirm}`.")


def load_mail(
    connection: Connection, settings: Settings, source: Source, read: Sequence[Message | Reject]
) -> Imported | None:
    """None for a batch from the mailbox of which nothing is kept. A file is recorded, so that it is not read again."""
    found = [each for each in read if isinstance(each, Message)]
    sifted, rejects = messages.sift(connection, settings, found), [each for each in read if isinstance(each, Reject)]
    if source.origin == "query" and not (sifted.new or rejects):
        return None
    import_id = _register(connection, source, "loaded")
    # The mailbox is read again after its server has renumbered it, which must not bring back what was taken back.
    messages.store_messages(connection, import_id, sifted._replace(known=[]) if source.origin == "query" else sifted)
    note_mail_rejects(connection, import_id, found, rejects)
    described = "update imports set layout = 'email', records = :records, changed = :changed where id = :id"
    sql(connection, described, id=import_id, records=len(found), changed=len(sifted.new))
    return Imported(import_id, "loaded", len(found), len(sifted.new), rejects)


def set_aside(connection: Connection, source: Source, state: str, reason: str, line: int | None = None) -> Imported:
    """Record a whole file as refused or held."""
    import_id = _register(connection, source, state)
    # A file stays dismissed when new settings try it again in vain. An outage has no content, and is news each time.
    # So is a held file, which comes again only when a person asks for it.
    is_news = state == "held" or not source.address
    sql(
        connection,
        """
        insert into rejected_rows (import_id, line, reason, reject_id)
        values (:id, :line, :reason, left(md5(:identity), 12))
        """,
        id=import_id,
        line=line,
        reason=reason,
        identity=f"{source.kind} {state} {import_id if is_news else source.digest}",
    )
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


def find_import(connection: Connection, wanted: str, state: str) -> Row:
    """An import in that state, by its id or as the latest of a file's name."""
    found = sql(
        connection,
        """
        select * from imports
        where state = :state and (cast(id as text) = :wanted or origin <> 'event'
            and :wanted in (name, kind || '/' || name, address))
        order by cast(id as text) = :wanted desc, coalesce(repeats, id) desc, id
        """,
        wanted=wanted,
        state=state,
    ).all()
    if not found:
        raise NotFound(f"No import {wanted!r} is {state}. `payecho report imports` lists them.")
    if str(found[0].id) != wanted and len({row.kind for row in found}) > 1:
        raise PayEchoError(f"Files of several kinds are called {wanted!r}. Name one, as in {found[0].kind}/{wanted}.")
    return found[0]


def _register(connection: Connection, source: Source, state: str) -> int:
    if source.origin != "event":
        # A file that was refused or held is dealt with by saving it again. A loaded file's rows stay set aside.
        sql(
            connection,
            """
            update imports set replaced = true
            where kind = :kind and origin <> 'event' and not replaced and (name = :name or digest = :digest)
                and state <> 'loaded'
            """,
            **source._asdict(),
        )
    added = sql(
        connection,
        """
        insert into imports (kind, origin, name, digest, address, settings_digest, brought_by, state)
        values (:kind, :origin, :name, :digest, :address, :settings_digest, :brought_by, :state) returning id
        """,
        **source._asdict(),
        state=state,
    )
    return int(added.scalar_one())


def _merge(
    connection: Connection,
    import_id: int | None,
    source: Source,
    reading: Reading,
    rules: Rules,
    confirmed: bool,
    twins: int,
) -> tuple[int, list[Reject]]:
    records = cast("Sequence[Any]", reading.records)
    match reading.kind:
        case "customers":
            return customers.load_customers(connection, import_id, records, reading.fields), []
        case "invoices":
            event = source.origin == "event"
            return invoices.load_invoices(connection, import_id, reading, rules, event=event, confirmed=confirmed)
        case "bank":
            download = source.origin == "file"
            return bank.load_bank(connection, import_id, reading, download=download, earlier_twins=twins), []
        case "attempts":
            return attempts.load_attempts(connection, import_id, records), []


def _conclude(connection: Connection, imported: Sequence[Imported], readings: Sequence[Reading]) -> None:
    if readings[0].kind in ("customers", "invoices"):
        attempts.complete_attempts(connection, "reported_attempts", "a.invoice_key is null")
    described = """
        update imports m set (layout, records, changed, has_balances, has_payment_dates, covers_until, warnings) = (
            d.layout, d.records, d.changed, d.has_balances, d.has_payment_dates, d.covers_until, d.warnings)
        from jsonb_populate_recordset(cast(null as imports), cast(:rows as jsonb)) d
        where m.id = d.id and m.id = any(:ids)
    """
    rows = to_json(list(map(_description, imported, readings))).decode()
    sql(connection, described, rows=rows, ids=[each.import_id for each in imported])


def _description(imported: Imported, reading: Reading) -> dict[str, Any]:
    billed = cast("Sequence[Invoice]", reading.records if reading.kind == "invoices" else ())
    booked = cast("Sequence[BankEntry]", reading.records if reading.kind == "bank" else ())
    return {
        "id": imported.import_id,
        "layout": reading.layout + (f", as chosen for {reading.read_like}" if reading.read_like else ""),
        "records": len(reading.records),
        "changed": imported.changed,
        "has_balances": reading.open_items_only or any(invoice.balance is not None for invoice in billed),
        "has_payment_dates": any(invoice.paid_on for invoice in billed),
        "covers_until": max(filter(None, (reading.covers_until, *(entry.booked_on for entry in booked))), default=None),
        "warnings": [printable(warning) for warning in reading.warnings[:_WARNINGS_KEPT]],
    }

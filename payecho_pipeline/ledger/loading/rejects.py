"""Rows that are set aside. One leaves the list only when a later import has it, loaded or set aside anew."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, copy_rows, sql
from payecho_pipeline.domain.mail import Message
from payecho_pipeline.domain.records import Kind, Reading, Reject


class Traits(NamedTuple):
    table: str
    key: str
    marks: Sequence[str]  # The fields that tell one row from another.
    day: str | None = None
    keys_repeat: bool = False  # Another entity's invoice, or a bank that numbers each download afresh.


_TRAITS: Mapping[Kind, Traits] = {
    "customers": Traits("customers", "customer_id", ("name", "email", "phone", "iban")),
    "invoices": Traits(
        "invoices",
        "invoice_number",
        ("customer_id", "customer_name", "issued_on", "amount"),
        "issued_on",
        keys_repeat=True,
    ),
    "bank": Traits(
        "bank_transactions",
        "transaction_id",
        ("booked_on", "amount", "counterparty", "description"),
        "booked_on",
        keys_repeat=True,
    ),
    "attempts": Traits(
        "reported_attempts", "attempt_id", ("invoice_number", "customer_id", "channel", "sent_at"), "sent_at"
    ),
}


class Heard(NamedTuple):
    """A row of the import at hand."""

    line: int
    values: Mapping[str, Any]
    loaded: bool


def any_uncleared(connection: Connection, kind: Kind) -> bool:
    query = "select from uncleared_rows r join imports m on m.id = r.import_id where kind = :kind and state = 'loaded'"
    return bool(sql(connection, f"select exists ({query})", kind=kind).scalar())


def note_rejects(connection: Connection, import_id: int, reading: Reading, rejects: Sequence[Reject]) -> None:
    """Lists this import's rejects, and takes off the earlier ones that it has brought again."""
    traits = _TRAITS[reading.kind]
    earlier = sql(
        connection,
        """
        select r.*, m.origin, m.name = this.name as same_name, m.dated_on
        from uncleared_rows r join imports m on m.id = r.import_id join imports this using (kind)
        where this.id = :id and m.state = 'loaded' order by r.id
        """,
        id=import_id,
    ).all()
    if not earlier and not rejects:
        return
    by_line = {record.line: record for record in reading.records}
    aside = [Heard(r.line, _legible(r, by_line.get(r.line), traits), False) for r in rejects]
    lines = {reject.line for reject in rejects}
    loaded = [record for record in reading.records if record.line not in lines]

    names = list(_names(reading.kind, rejects, aside))
    marks = [_marks(row.values, traits.marks) for row in aside]
    twins = _alike(loaded, [], [own for own, reject in zip(marks, rejects, strict=True) if not reject.key])
    copy_rows(
        connection,
        "rejected_rows",
        ("import_id", "line", "reason", "value", "key", "reject_id", "marks", "twins"),
        (
            (import_id, r.line, r.reason, r.value, r.key, name, list(own), len(twins.get(own, ())))
            for r, name, own in zip(rejects, names, marks, strict=True)
        ),
    )

    again, listed = set(names), {row.reject_id for row in earlier}
    others = [row for row, name in zip(aside, names, strict=True) if name not in listed]
    cleared = [row.id for row in earlier if row.reject_id in again]
    faults = {(reject.reason, reject.value) for reject in rejects}  # All that earlier releases kept of a row.
    cleared += [row.id for row in earlier if row.marks is None and row.same_name and (row.reason, row.value) in faults]
    keyed = [row for row in earlier if row.key and row.reject_id not in again]
    keyless = [row for row in earlier if not row.key and row.reject_id not in again]
    cleared += _by_key(keyed, loaded, aside, traits)
    if reading.kind == "invoices":  # Corrected in place, it may have kept nothing but its number.
        cleared += [
            row.id
            for row in keyed
            if row.line not in lines
            and getattr(by_line.get(row.line), traits.key, None) == row.key
            and _saved_again(connection, row, import_id)
        ]
    if keyless:
        changed = f"select line from {traits.table} where import_id = :id"
        fresh = set(sql(connection, changed, id=import_id).scalars())
        cleared += _by_marks(keyless, loaded, others, fresh, traits)
        cleared += [
            row.id
            for row in keyless
            if not row.marks and row.line in fresh and _saved_again(connection, row, import_id)
        ]
    sql(connection, "update rejected_rows set cleared_by = :id where id = any(:ids)", id=import_id, ids=cleared)


def note_mail_rejects(
    connection: Connection, import_id: int, loaded: Sequence[Message], rejects: Sequence[Reject]
) -> None:
    """A message is known by its id. Its subject is not kept, since it may concern no customer."""
    names = [_digest(f"mail {r.key or (r.line, r.value, r.reason)}") for r in rejects]
    sql(
        connection,
        """
        update rejected_rows set cleared_by = :id
        where reject_id = any(:names) and id in (select id from uncleared_rows)
        """,
        id=import_id,
        names=[*names, *(_digest(f"mail {message.message_id}") for message in loaded)],
    )
    rows = {name: (import_id, r.line, r.reason, r.key, name) for r, name in zip(rejects, names, strict=True)}
    copy_rows(connection, "rejected_rows", ("import_id", "line", "reason", "value", "reject_id"), rows.values())


def _legible(reject: Reject, record: Any, traits: Traits) -> Mapping[str, Any]:
    values = dict(reject.legible or (record._asdict() if record else {}))
    if not (values.get("money_in") and values.get("money_out")):
        values["amount"] = values.get("money_in") or values.get("money_out") or values.get("amount")
    return values | {traits.key: reject.key}


def _names(kind: Kind, rejects: Sequence[Reject], aside: Sequence[Heard]) -> Iterator[str]:
    """The same bad row has the same name in every file, so that it is listed once and stays dismissed."""
    seen: Counter[str] = Counter()
    for reject, row in zip(rejects, aside, strict=True):
        marks = _marks(row.values, _TRAITS[kind].marks) or row.values.get("cells")
        content = f"{kind} {reject.key} {reject.value} {reject.reason} {marks}"
        seen[content] += 1
        yield _digest(f"{content} {seen[content]}")


def _by_key(earlier: Sequence[Row], loaded: Sequence[Any], aside: Sequence[Heard], traits: Traits) -> Iterator[int]:
    wanted = {row.key for row in earlier}
    heard = defaultdict(list)
    records = (record._asdict() for record in loaded if getattr(record, traits.key) in wanted)
    for values in (*records, *(row.values for row in aside)):
        heard[values[traits.key]].append(values)
    for row in earlier:
        for values in heard[row.key]:
            given = _marks(values, _fields(row.marks))
            if not traits.keys_repeat or row.origin == "query" or len({*given} - {*row.marks}) <= 1:
                yield row.id


def _by_marks(
    earlier: Sequence[Row], loaded: Sequence[Any], aside: Sequence[Heard], fresh: Collection[int], traits: Traits
) -> Iterator[int]:
    """A row with no number is known by all that was legible in it. A good row that stood beside it is not it."""
    telling = [row for row in earlier if len(row.marks or ()) > (traits.day is not None)]
    alike = _alike(loaded, aside, [tuple(row.marks) for row in telling])
    for row in telling:
        found = alike[tuple(row.marks)]
        if traits.day and row.dated_on and traits.day not in _fields(row.marks):  # Not next month's standing order.
            found = [each for each in found if _day(each.values.get(traits.day)) <= row.dated_on]
        surplus = sum(each.loaded for each in found) > row.twins
        if same := next((each for each in found if surplus or not each.loaded or each.line in fresh), None):
            alike[tuple(row.marks)].remove(same)
            yield row.id


def _saved_again(connection: Connection, row: Row, import_id: int) -> bool:
    """Whether the file is the same one, with all its other rows."""
    query = """
        select range_agg(rows) filter (where import_id = :old) <@ range_agg(rows) filter (where import_id = :new)
        from import_rows where import_id in (:old, :new) and 'line' = any(fields)
    """
    return bool(row.same_name and sql(connection, query, old=row.import_id, new=import_id).scalar())


def _alike(
    loaded: Sequence[Any], aside: Sequence[Heard], wanted: Collection[tuple[str, ...]]
) -> dict[tuple[str, ...], list[Heard]]:
    found: dict[tuple[str, ...], list[Heard]] = {marks: [] for marks in wanted if marks}
    for fields in set(map(_fields, found)):
        for row in chain(aside, (Heard(record.line, record._asdict(), True) for record in loaded)):
            if (marks := _marks(row.values, fields)) in found and len(marks) == len(fields):
                found[marks].append(row)
    return found


def _marks(values: Mapping[str, Any], fields: Sequence[str]) -> tuple[str, ...]:
    """Hashed, so that a customer who is forgotten leaves nothing here."""
    return tuple(f"{name} {_digest(_plain(values[name]))}" for name in fields if values.get(name) is not None)


def _fields(marks: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(mark.partition(" ")[0] for mark in marks or ())


def _plain(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{abs(value).normalize():f}"
    return str(value.astimezone(UTC) if isinstance(value, datetime) else value)


def _day(value: date | None) -> date:
    return value.date() if isinstance(value, datetime) else value or date.min


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()

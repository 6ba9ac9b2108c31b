"""Storing the mail that concerns a customer, and filing it again when what it rests on has changed."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, copy_rows, refresh_statistics, sql, stage
from payecho_pipeline.domain.mail import Message, Remittance, RemittedRow
from payecho_pipeline.domain.progress import in_batches
from payecho_pipeline.ledger.attribution.correspondents import Filing, Unfiled, counterparts_of, file_messages
from payecho_pipeline.settings import Settings

_BATCH = 2000
_AS_READ = (
    *("message_id", "kind", "sent_at", "sender", "recipients", "subject", "text", "attached", "ancestors"),
    *("fails_dmarc", "draft_id"),
)
# Also the other customers whose invoices it names.
_CONCERNED = """
    select customer_id from stored_messages m join aliases on alias = filed_under where m.id = any(:ids)
    union select customer_id from stored_messages m join invoices i on i.id = any(invoices)
    where m.id = any(:ids) and filed_under is not null
"""


class Sifted(NamedTuple):
    """What is worth keeping of some messages."""

    new: list[tuple[Unfiled, Filing]]
    known: list[str]


def sift(connection: Connection, settings: Settings, messages: Sequence[Message]) -> Sifted:
    """Nothing is written, so that mail which concerns no customer never reaches the database's log either."""
    by_id = {message.message_id: message for message in reversed(messages)}
    query = "select message_id from stored_messages where message_id = any(:ids)"
    known = set(sql(connection, query, ids=list(by_id)).scalars())
    unfiled = [Unfiled(m, counterparts_of(m, settings)) for m in by_id.values() if m.message_id not in known]
    filed = file_messages(connection, settings, unfiled) if unfiled else {}
    new = [(each, filing) for each in unfiled if (filing := filed[each.message.message_id]).concerns_a_customer]
    return Sifted(sorted(new, key=lambda pair: pair[0].message.sent_at), list(known))


def store_messages(connection: Connection, import_id: int, sifted: Sifted) -> None:
    rows = (
        [*_as_read(m), _json(m.remittance), others, [import_id], *_columns(filing)]
        for (m, others, _), filing in sifted.new
    )
    copy_rows(
        connection, "stored_messages", (*_AS_READ, "remittance", "counterparts", "imports", *Filing._fields), rows
    )
    refresh_statistics(connection, len(sifted.new), "stored_messages")
    sql(
        connection,
        """
        with again as (
            update stored_messages m set imports = m.imports || cast(:id as bigint), withdrawn = false
            from stored_messages before where before.id = m.id and m.message_id = any(:known)
            returning m.id, before.withdrawn)
        insert into changes select 'messages', id, null from again where withdrawn
        union all select 'messages', id, null from stored_messages where message_id = any(:new)
        """,
        id=import_id,
        known=sifted.known,
        new=[unfiled.message.message_id for unfiled, _ in sifted.new],
    )


def follow_import(connection: Connection, taken: Row) -> None:
    """After an import was taken back or put in again."""
    if taken.kind == "mail":
        change = """
            set withdrawn = not exists (select from imports where id = any(m.imports) and state = 'loaded')
            where :id = any(imports)
        """
    elif taken.kind == "customers":  # Its addresses may have been the mistake.
        change = "set basis = null, address = null where imports[1] > :id and basis in ('address', 'domain')"
    else:
        return
    noted = "insert into changes select 'messages', id, null from changed"
    sql(connection, f"with changed as (update stored_messages m {change} returning id) {noted}", id=taken.id)


def stale_messages(
    connection: Connection,
    *,
    customers: Sequence[str] = (),
    invoices: Sequence[int] = (),
    regrouped: Collection[str] = (),
) -> set[int]:
    """Those whose filing may have changed with these. No message names an invoice that was issued after it."""
    if not sql(connection, "select exists (select from stored_messages)").scalar():
        return set()
    query = """
        with billed as (
            select customer_id, min(issued_on) - 1 as since from invoices where id = any(:invoices) group by 1)
        select id from stored_messages where invoices && cast(:invoices as bigint[])
        union select m.id from billed join aliases k using (customer_id)
            join stored_messages m on m.filed_under = k.alias and m.sent_at >= since
        union select m.id from stored_messages m
            where cardinality(cast(:customers as text[])) > 0 and filed_under is null
                and mail_keys(array_to_string(counterparts, ' ')) && array(
                    select distinct unnest(mail_keys(email)) from customer_emails where customer_id = any(:customers))
        union select id from stored_messages where filed_under = any(:regrouped)
    """
    changed = {"customers": list(customers), "invoices": list(invoices), "regrouped": list(regrouped)}
    return set(sql(connection, query, **changed).scalars())


class Refiled(NamedTuple):
    messages: set[int]
    customers: set[str]


def refile(connection: Connection, settings: Settings, stale: Collection[int]) -> Refiled:
    """With the answers to them, which follow their thread. The customers are those whom they did or do concern."""
    if not stale:
        return Refiled(set(), set())
    ids: Sequence[int] = (
        sql(
            connection,
            """
        with recursive thread as (
            select id, message_id, sent_at from stored_messages where id = any(:ids)
            union select m.id, m.message_id, m.sent_at
            from thread t join stored_messages m on m.ancestors @> array[cast(t.message_id as text)])
        select array_agg(id order by sent_at, id) from thread
        """,
            ids=list(stale),
        ).scalar()
        or []
    )
    concerned = set(sql(connection, _CONCERNED, ids=ids).scalars())
    for batch in in_batches(ids, _BATCH, "Filing messages"):
        query = """
            select m.*, d.message_row is not null as decided, d.customer_id as given_to
            from stored_messages m left join message_decisions d on d.message_row = m.id
            where id = any(:ids) and not withdrawn
        """
        rows = sql(connection, query, ids=batch).all()
        filed = file_messages(connection, settings, [_unfiled(row) for row in rows])
        _store_filings(connection, {row.id: filed[row.message_id] for row in rows if _differs(row, filed)})
    return Refiled(set(ids), concerned | set(sql(connection, _CONCERNED, ids=ids).scalars()))


def _differs(row: Row, filed: Mapping[str, Filing]) -> bool:
    return _json([getattr(row, name) for name in Filing._fields]) != _json(filed[row.message_id])


def _store_filings(connection: Connection, filings: Mapping[int, Filing]) -> None:
    if filings:
        rows = ([row_id, *_columns(filing)] for row_id, filing in filings.items())
        stage(connection, "stored_messages", ("id", *Filing._fields), rows)
        changes = ", ".join(f"{name} = s.{name}" for name in Filing._fields)
        sql(connection, f"update stored_messages m set {changes} from staged s where s.id = m.id")


def _unfiled(row: Row) -> Unfiled:
    told = row.remittance
    rows = told and tuple(RemittedRow(text, tuple(map(Decimal, amounts))) for text, amounts in told["rows"])
    values = {name: getattr(row, name) for name in _AS_READ} | {"sent_at": row.sent_at.astimezone(UTC)}
    message = Message(0, **values, remittance=told and Remittance(Decimal(told["total"]), told["currency"], rows))
    if row.decided:
        return Unfiled(message, row.counterparts, Filing(row.given_to, "person" if row.given_to else "dismissed"))
    kept = row.basis in ("address", "domain")
    return Unfiled(message, row.counterparts, Filing(row.filed_under, row.basis, row.address) if kept else Filing())


def _columns(filing: Filing) -> list[Any]:
    return [*filing[:-1], _json(filing.remitted)]


def _as_read(message: Message) -> list[Any]:
    values = (getattr(message, name) for name in _AS_READ)
    return [list(value) if isinstance(value, tuple) else value for value in values]


def _json(value: Any) -> str | None:
    return value and json.dumps(value._asdict() if isinstance(value, Remittance) else value, default=str)

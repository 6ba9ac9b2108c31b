"""The index of every spelling by which a text can name an invoice."""

import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import bare_rows, copy_rows, sql
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.attribution.phrases import outline_of
from payecho_pipeline.ledger.attribution.references import Name, Named, names_of

BEARER = """
    i.customer_id, i.issued_on, i.amount, i.balance, i.currency,
    i.amount <> 0 and coalesce(i.status, '') not in ('void', 'draft'), i.entity
"""
_FEW_OUTLINES = 20
BEARERS = f"select n.name, i.id, n.rank, n.strong, {BEARER} from invoice_names n join invoices i on i.id = n.invoice_id"


class Issued(NamedTuple):
    name: str
    day: date


def index_invoices(connection: Connection, ids: Sequence[int], day: date) -> Iterator[Issued]:
    """Name these invoices afresh. Returns their old and new names."""
    forget = "delete from invoice_names where invoice_id = any(:ids) returning name, issued_on"
    old = sql(connection, forget, ids=ids).all()
    query = "select id, invoice_number, reference, issued_on from invoices where id = any(:ids) and issued_on <= :day"
    invoices = bare_rows(connection, query, ids=ids, day=day)
    new = [
        (*name, issued_on) for at, number, reference, issued_on in invoices for name in names_of(at, number, reference)
    ]
    copy_rows(connection, "invoice_names", (*Name._fields, "issued_on"), new, typed=True)
    return (Issued(row[0], row[-1] or date.min) for row in chain(old, new))


def lines_that_may_name(connection: Connection, issued: Iterable[Issued], rules: LedgerRules) -> list[int]:
    """A line's text names no invoice that was issued long after it. A person's match can."""
    early = timedelta(rules.prepayment_days)
    if not sql(connection, "select exists (select from transaction_clues)").scalar():
        return []
    since = {
        outline_of(name): max(day, date.min + early) - early
        for name, day in sorted(issued, key=lambda each: each.day, reverse=True)
    }
    if not since:
        return []
    # Quicker than looking each outline up, while they are few.
    narrowing = "and phrases && cast(:outlines as integer[])" if len(since) <= _FEW_OUTLINES else ""
    query = f"""
        with sought as materialized (
            select * from unnest(cast(:outlines as integer[]), cast(:days as date[])) s (outline, since)),
        said as materialized (
            select bank_transaction_id, booked_on, outline from (
                select bank_transaction_id, booked_on, unnest(phrases) as outline from transaction_clues
                where booked_on >= :since {narrowing}
                union all
                select t.id, 'infinity', unnest(phrases) from latest_decisions d
                join bank_transactions t on t.line_key = d.subject join transaction_clues on bank_transaction_id = t.id
                where d.kind = 'match'
            ) every where outline = any(cast(:outlines as integer[])))
        select distinct bank_transaction_id from said join sought using (outline) where booked_on >= since
    """
    sought = {"outlines": list(since), "days": list(since.values())}
    return list(sql(connection, query, **sought, since=min(since.values())).scalars())


def first_names_from(connection: Connection, beginnings: Collection[str], *, strong: bool) -> dict[str, list[str]]:
    """The sorted index serves as a trie. Only figures ask for strong names, so those begin with a digit."""
    among = "and strong and name < ':'" if strong else ""
    query = f"""
        with firsts as materialized (
            select beginning, array(
                select cast(name as text) from invoice_names where name between beginning and beginning || :last {among}
                order by name limit 2) as names
            from unnest(cast(:beginnings as text[])) beginning)
        select beginning, names[1], names[2] from firsts where names <> '{{}}'
    """
    found = bare_rows(connection, query, beginnings=sorted(beginnings), last=chr(sys.maxunicode))
    # Where two invoices share the whole name, anything may follow it.
    return {
        beginning: [first, f"{first}." if second == first else second] if second and first == beginning else [first]
        for beginning, first, second in found
    }


def read_bearers(connection: Connection, names: Collection[str]) -> dict[str, list[Named]]:
    known: dict[str, list[Named]] = defaultdict(list)
    for row in bare_rows(connection, f"{BEARERS} where n.name = any(:names)", names=list(names)):
        known[row[0]].append(Named._make(row[1:]))
    return known

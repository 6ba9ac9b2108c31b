"""Who paid: by an IBAN on file, by one clearly matching name, or by what earlier matches have taught."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.ledger.clues import payer_keys
from payecho_pipeline.ledger.database import copy_rows, refresh_statistics, sql
from payecho_pipeline.ledger.names import compare
from payecho_pipeline.progress import in_batches
from payecho_pipeline.settings.rules import Rules


class Lesson(NamedTuple):
    """This payer has paid for a customer since a day; with the exact amount or under their name since another."""

    since: date
    customer_id: str
    certain_since: date | None
    resembles: bool


class Payer(NamedTuple):
    key: str
    customer_id: str | None
    since: date | None
    shared_on: date | None
    likely: list[str]


def identify_payer(key: str, on_file: Sequence[str], similar: Sequence[str], lessons: Sequence[Lesson]) -> Payer:
    """A key identifies its first customer until it certainly pays for a second. A processor's name never does."""
    first = min(lessons, default=None)
    if len(on_file) == 1:
        customer, since = on_file[0], date.min
    elif not on_file and first and (first.resembles or key.startswith("iban:")) and len(similar) < 2:
        customer, since = first.customer_id, first.since
    else:
        return Payer(key, None, None, None, sorted({*on_file, *similar}))
    others = [lesson.certain_since for lesson in lessons if lesson.customer_id != customer and lesson.certain_since]
    likely = {*on_file, *similar} or ({customer} if key.startswith("name:") else set())
    return Payer(key, customer, since, min(others, default=None), sorted(likely))


def refresh_payer_names(connection: Connection, day: date, rules: Rules) -> set[str]:
    """Compare new spellings with the customers' names, or all of them if a name has changed.

    Marks the lines that this concerns, and returns the keys whose standing on file has changed.
    """
    now = "select customer_id, coalesce(merged_into, customer_id), name_key, payer_key, iban from customers"
    touched = "customer_id in (select key from changes where table_name = 'customers')"
    before = set(sql(connection, f"delete from compared_names where {touched} returning *").all())
    after = set(sql(connection, f"insert into compared_names {now} where {touched} returning *").all())
    keys = {f"iban:{row.iban}" for row in before ^ after if row.iban}
    renamed = {row[:4] for row in before} ^ {row[:4] for row in after}

    counterparties = sql(
        connection,
        "select distinct counterparty from bank_transactions join stale_lines using (id) where booked_on <= :day",
        day=day,
    )
    seen = {key for counterparty in counterparties.scalars() if (key := payer_keys(counterparty, None)[1])}
    known = {
        key: (clear, similar)
        for key, clear, similar in sql(
            connection, "select * from payer_names where :all or key = any(:seen)", all=bool(renamed), seen=list(seen)
        )
    }
    spellings = [key.removeprefix("name:") for key in (seen | known.keys() if renamed else seen - known.keys())]
    customers = sql(connection, "select owner, name_key, payer_key from compared_names").all() if spellings else []
    found = {f"name:{spelling}": result for spelling, result in compare(spellings, customers, rules)}
    changed = [key for key, result in found.items() if known.get(key) != result]
    sql(connection, "delete from payer_names where key = any(:keys)", keys=changed)
    copy_rows(connection, "payer_names", ("key", "clear", "similar_to"), ((key, *found[key]) for key in changed))
    refresh_statistics(connection, len(changed), "payer_names")
    _mark_lines(connection, "name_key", changed)
    _mark_lines(connection, "teaches", [row[0] for row in renamed])
    return keys | set(changed)


def refresh_payers(connection: Connection, keys: Collection[str]) -> None:
    """Work out whom each key identifies, and mark the lines of those for which that has changed."""
    changed: list[Payer] = []
    for batch in in_batches(sorted(keys), 10_000, "Identifying payers"):
        on_file: dict[str, list[str]] = defaultdict(list)
        similar: dict[str, list[str]] = defaultdict(list)
        lessons: dict[str, list[Lesson]] = defaultdict(list)
        ibans = [key.removeprefix("iban:") for key in batch if key.startswith("iban:")]
        owners = "select distinct iban, coalesce(merged_into, customer_id) from customers where iban = any(:ibans)"
        for iban, owner in sql(connection, owners, ibans=ibans):
            on_file[f"iban:{iban}"].append(owner)
        for key, clear, near in sql(connection, "select * from payer_names where key = any(:keys)", keys=batch):
            on_file[key], similar[key] = [clear] if clear else [], near
        for column in ("iban_key", "name_key"):
            for key, *lesson in sql(
                connection,
                f"""
                select {column}, min(booked_on), teaches, min(booked_on) filter (where certain), bool_or(resembles)
                from transaction_clues where {column} = any(:keys) and teaches is not null group by 1, 3
                """,
                keys=batch,
            ):
                lessons[key].append(Lesson(*lesson))
        known = {row.key: row for row in sql(connection, "select * from payers where key = any(:keys)", keys=batch)}
        payers = (identify_payer(key, on_file[key], similar[key], lessons[key]) for key in batch)
        changed += [payer for payer in payers if known.get(payer.key) != payer]
    stale = [payer.key for payer in changed]
    sql(connection, "delete from payers where key = any(:keys)", keys=stale)
    copy_rows(connection, "payers", Payer._fields, changed)
    refresh_statistics(connection, len(changed), "payers")
    _mark_lines(connection, "iban_key", stale)
    _mark_lines(connection, "name_key", stale)


def _mark_lines(connection: Connection, column: str, values: list[str]) -> None:
    if values:
        sql(
            connection,
            f"""
            insert into stale_lines select bank_transaction_id from transaction_clues c
            where {column} = any(:values) and not exists (select from stale_lines where id = c.bank_transaction_id)
            """,
            values=values,
        )

"""Who paid: by an IBAN on file, by one clearly matching name, or by what earlier matches have taught."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.ledger.groups import Groups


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


def identify_payer(
    key: str, on_file: Sequence[str], similar: Sequence[str], lessons: Sequence[Lesson], groups: Groups
) -> Payer:
    """A key identifies its first customer until it certainly pays for a second. A processor's name never does."""
    first = min(lessons, default=None)
    if len(on_file) == 1:
        customer, since = on_file[0], date.min
    elif not on_file and first and (first.resembles or key.startswith("iban:")) and len(similar) < 2:
        customer, since = first.customer_id, first.since
    else:
        return Payer(key, None, None, None, sorted({*on_file, *similar}))
    others = [
        each.certain_since for each in lessons if each.certain_since and not groups.together(each.customer_id, customer)
    ]
    likely = {*on_file, *similar} or ({customer} if key.startswith("name:") else set())
    return Payer(key, customer, since, min(others, default=None), sorted(likely))


def refresh_payers(connection: Connection, keys: Sequence[str], groups: Groups) -> list[str]:
    """Work out whom each key identifies. Returns those for which that has changed."""
    on_file: dict[str, list[str]] = defaultdict(list)
    similar: dict[str, list[str]] = defaultdict(list)
    lessons: dict[str, list[Lesson]] = defaultdict(list)
    ibans = [key.removeprefix("iban:") for key in keys if key.startswith("iban:")]
    owners = "select distinct iban, coalesce(merged_into, customer_id) from customers where iban = any(:ibans)"
    for iban, owner in sql(connection, owners, ibans=ibans):
        on_file[f"iban:{iban}"].append(owner)
    for key, clear, near in sql(connection, "select * from payer_names where key = any(:keys)", keys=keys):
        on_file[key], similar[key] = [clear] if clear else [], near
    for column in ("iban_key", "name_key"):
        for key, *lesson in sql(
            connection,
            f"""
            select {column}, min(booked_on), teaches, min(booked_on) filter (where certain), bool_or(resembles)
            from transaction_clues where {column} = any(:keys) and teaches is not null group by 1, 3
            """,
            keys=keys,
        ):
            lessons[key].append(Lesson(*lesson))
    known = {row.key: row for row in sql(connection, "select * from payers where key = any(:keys)", keys=keys)}
    payers = (identify_payer(key, on_file[key], similar[key], lessons[key], groups) for key in keys)
    changed = {payer.key: payer for payer in payers if known.get(payer.key) != payer}
    sql(connection, "delete from payers where key = any(:keys)", keys=list(changed))
    copy_rows(connection, "payers", Payer._fields, changed.values())
    return list(changed)

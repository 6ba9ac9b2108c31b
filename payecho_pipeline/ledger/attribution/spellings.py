"""How each spelling of a payer on a statement compares with the customers' names."""

from collections.abc import Collection, Sequence
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.attribution.clues import payer_keys
from payecho_pipeline.ledger.attribution.names import Directory

_FEW_NAMES = 200
_directories: dict[object, Directory] = {}  # The last one read, which takes longer than comparing a batch with it.


class Renamed(NamedTuple):
    """What has come or gone."""

    customers: set[str]
    payer_keys: set[str]
    iban_keys: set[str]


def note_names(connection: Connection, ids: Sequence[str]) -> Renamed:
    """Bring the names and IBANs that payers are compared with up to date for these customers."""
    now = "select customer_id, coalesce(merged_into, customer_id), name_key, payer_key, iban from customers"
    touched = "customer_id = any(:ids) returning *"
    before = set(map(tuple, sql(connection, f"delete from compared_names where {touched}", ids=ids).all()))
    after = set(map(tuple, sql(connection, f"insert into compared_names {now} where {touched}", ids=ids).all()))
    renamed = {row[:-1] for row in before} ^ {row[:-1] for row in after}
    if renamed:
        sql(connection, "update ledger set names_version = gen_random_uuid()")
    return Renamed(
        {customer_id for customer_id, *_ in renamed},
        {payer_key for *_, payer_key in renamed},
        {f"iban:{iban}" for *_, iban in before ^ after if iban},
    )


def near_to(connection: Connection, names: Collection[str], rules: LedgerRules) -> list[str]:
    """The known spellings on which customers with these payer keys may bear."""
    known = list(sql(connection, "select key from payer_names").scalars())
    if len(names) > _FEW_NAMES:
        return known
    near = Directory((name, None, name) for name in names).bears_on([_spelling(key) for key in known], rules)
    return [f"name:{spelling}" for spelling in near]


def new_in(connection: Connection, lines: Sequence[int], day: date) -> set[str]:
    """Those of these lines that have not been compared yet."""
    query = """
        select distinct coalesce(counterparty, payer) from bank_transactions
        left join text_payers on bank_transaction_id = id and bank_transaction_id = any(:lines)
        where id = any(:lines) and booked_on <= :day
    """
    counterparties = sql(connection, query, lines=lines, day=day).scalars().all()
    seen = {key for counterparty in counterparties if (key := payer_keys(counterparty, None)[1])}
    return seen - set(sql(connection, "select key from payer_names where key = any(:seen)", seen=list(seen)).scalars())


def refresh_spellings(connection: Connection, keys: Sequence[str], rules: LedgerRules) -> list[str]:
    """Returns those whose standing has changed."""
    stored = sql(connection, "select * from payer_names where key = any(:keys)", keys=keys)
    known = {key: (clear, similar) for key, clear, similar in stored}
    compared = _directory(connection).compare([_spelling(key) for key in keys], rules)
    found = {f"name:{spelling}": result for spelling, result in compared}
    changed = [key for key, result in found.items() if known.get(key) != result]
    sql(connection, "delete from payer_names where key = any(:keys)", keys=changed)
    copy_rows(connection, "payer_names", ("key", "clear", "similar_to"), ((key, *found[key]) for key in changed))
    return changed


def _directory(connection: Connection) -> Directory:
    version = sql(connection, "select names_version from ledger").scalar_one()
    if (directory := _directories.get(version)) is None:
        directory = Directory(sql(connection, "select owner, name_key, payer_key from compared_names").all())
        _directories.clear()
        _directories[version] = directory
    return directory


def _spelling(key: str) -> str:
    return key.removeprefix("name:")

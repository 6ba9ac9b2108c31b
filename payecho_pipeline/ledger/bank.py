"""Loading bank lines so that overlapping statements add nothing and two identical payments both count."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql, stage
from payecho_pipeline.ledger.records import BankEntry
from payecho_pipeline.ledger.versions import merge_staged

COLUMNS = ("line_key", *BankEntry._fields[:-1])
_SHORT_ID = 12
_RESTATED_DAYS = 6


def load_bank(
    connection: Connection,
    import_id: int,
    entries: Sequence[BankEntry],
    fields: Collection[str],
    earlier_twins: int = 0,
) -> int:
    """`earlier_twins` counts identical entries that the same request has already delivered."""
    stage(connection, "bank_transactions", COLUMNS, _lines(entries, earlier_twins))
    # Some banks use an id again. A correction changes the day a little or the amount, not both.
    sql(
        connection,
        f"""
        update staged s set line_key = regexp_replace(s.line_key, '^\\w+', '\\&-' || to_char(s.booked_on, 'YYYYMMDD'))
        from bank_transactions t where t.line_key = s.line_key
            and abs(t.booked_on - s.booked_on) > case when t.amount = s.amount then {_RESTATED_DAYS} else 0 end
        """,
    )
    # A statement shows as one sum what a notification has already split per payer.
    sql(
        connection,
        """
        delete from staged s using bank_transactions t
        where t.line_key = s.line_key || '/2' and not exists (select from staged where line_key = t.line_key)
        """,
    )
    # A barer copy of a line, such as an interim report's, takes nothing away.
    updates = {column: f"coalesce(s.{column}, t.{column})" for column in COLUMNS[4:]}
    updates["reversal"] = "s.reversal or t.reversal"
    if "currency" not in fields:
        del updates["currency"]
    return merge_staged(connection, import_id, "bank_transactions", ["line_key"], COLUMNS, updates)


def _lines(entries: Sequence[BankEntry], earlier_twins: int) -> Iterator[tuple[Any, ...]]:
    for key, shown_id, entry in _identified(entries, earlier_twins):
        for number, part in enumerate(entry.parts or (entry,), 1):
            suffix = f"/{number}" if number > 1 else ""
            yield key + suffix, entry.line, shown_id + suffix, entry.account, entry.booked_on, *part[4:-1]


def _identified(entries: Sequence[BankEntry], earlier_twins: int) -> Iterator[tuple[str, str, BankEntry]]:
    uses = Counter(entry.transaction_id for entry in entries)
    sharing: dict[tuple[str, str], dict[str, BankEntry]] = defaultdict(dict)
    occurrences: Counter[str] = Counter()
    for entry in entries:
        account = _squeezed(entry.account)
        if entry.transaction_id is None:
            content = _digest(account, _content(entry))
            occurrences[content] += 1
            key = _digest(content, occurrences[content] + earlier_twins)
            yield key, key[:_SHORT_ID], entry
        elif uses[entry.transaction_id] == 1:
            yield _digest(account, entry.transaction_id, 0), entry.transaction_id, entry
        else:
            sharing[account, entry.transaction_id][_content(entry)] = entry
    # One id on different rows, such as a payment and its fee. The order must not depend on the file's.
    for (account, bank_id), rows in sharing.items():
        for number, content in enumerate(sorted(rows, key=lambda content: (-rows[content].amount, content))):
            yield _digest(account, bank_id, number), f"{bank_id}#{number + 1}" if number else bank_id, rows[content]


def _content(entry: BankEntry) -> str:
    texts = f"{_squeezed(entry.counterparty)}\0{_squeezed(entry.description)}"
    return f"{entry.booked_on}\0{entry.amount.normalize():f}\0{entry.currency}\0{texts}"


def _squeezed(text: str | None) -> str:
    return "".join(text.upper().split()) if text else ""


def _digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=12).hexdigest()

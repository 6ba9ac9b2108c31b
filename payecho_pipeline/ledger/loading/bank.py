"""Loading bank lines so that overlapping statements add nothing and two identical payments both count."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql, stage
from payecho_pipeline.domain.records import BankEntry, Reading
from payecho_pipeline.ledger.loading.retold import Telling, contradict, retold
from payecho_pipeline.ledger.loading.versions import Table, merge_staged

BANK = Table(
    "bank_transactions",
    ["line_key"],
    BankEntry._fields[1:-1],
    ("transaction_id", "booked_on", "amount", "currency", "reversal"),
)
_SHORT_ID = 12
_RESTATED_DAYS = 6
_COUNTER = re.compile(r"\D{0,5}0*\d{1,5}")
_SMALL = re.compile(r"0*\d{1,3}")
# Each is a format of its own, with its own ids and wording. All tables are one.
_STATEMENT = r"^(?:CAMT\.\d+|MT94\d|OFX|BAI2)"


class Line(NamedTuple):
    key: str
    shown_id: str
    entry: BankEntry

    @property
    def alias(self) -> str:
        return _digest(self.key, _content(self.entry))

    @property
    def telling(self) -> Telling:
        told = self.entry
        paid = told.booked_on, told.amount, told.currency, told.counterparty, told.description, told.reversal
        return Telling(self.key, told.transaction_id, told.account, *paid)


def load_bank(
    connection: Connection, import_id: int | None, reading: Reading, *, download: bool, earlier_twins: int
) -> int:
    """`earlier_twins` counts identical entries that the same request has already delivered."""
    entries = cast("Sequence[BankEntry]", reading.records)
    lines = list(_identified(entries, earlier_twins))
    if download and _ids_restart(connection, lines):
        nameless = _identified([entry._replace(transaction_id=None) for entry in entries], 0)
        lines = [
            line._replace(shown_id=entry.transaction_id or line.shown_id)
            for line, entry in zip(nameless, entries, strict=True)
        ]
    known_as = {} if earlier_twins else _known_otherwise(connection, lines, reading.layout, alone=not import_id)
    stage(connection, "bank_transactions", BANK.columns, _rows(lines, known_as), typed=True)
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
        with split as (
            select t.line_key as key, count(*) from staged s
            join bank_transactions t on t.line_key = split_part(s.line_key, '/', 1) group by 1)
        delete from staged s using split join bank_transactions t on t.line_key = key || '/' || count + 1
        where split_part(s.line_key, '/', 1) = key
        """,
    )
    # Formats cut a line's text in different places, and any of them may be the one that names the invoice.
    sql(
        connection,
        """
        update staged s set counterparty = coalesce(t.counterparty, s.counterparty), description = case
            when strpos(t.description, s.description) > 0 then t.description
            when strpos(s.description, t.description) > 0 then s.description
            else nullif(concat_ws(' ', t.description, s.description), '') end
        from bank_transactions t
        where t.line_key = s.line_key and t.amount = s.amount and t.reversal >= s.reversal
            and s.line_key in (select line_key from bank_aliases)
        """,
    )
    # A barer copy of a line, such as an interim report's, takes nothing away.
    sets = {name: f"s.{name} is not null" for name in BANK.fields}
    sets |= {"transaction_id": "s.transaction_id = t.transaction_id", "account": "s.account = t.account"}
    sets |= {"reversal": "s.reversal or not t.reversal", "currency": str("currency" in reading.fields)}
    return merge_staged(connection, import_id, BANK, sets)


def _ids_restart(connection: Connection, lines: Sequence[Line]) -> bool:
    """A running number that the ledger has for another payment shows that the bank counts each download afresh."""
    counted = {line.key: line for line in lines if _COUNTER.fullmatch(line.entry.transaction_id or "")}
    doubts = []
    for stored in _stored(connection, "t.line_key = any(:keys)", keys=list(counted)):
        told = counted[stored.key].telling
        moved, changed = told.booked_on != stored.booked_on, told.amount != stored.amount
        small = bool(_SMALL.fullmatch(told.bank_id or ""))
        if (moved and changed) or ((small or moved or changed) and contradict(told, stored)):
            return True
        doubts.append(small and moved)
    return bool(doubts) and all(doubts)  # One among others that agree is a correction.


def _known_otherwise(connection: Connection, lines: Sequence[Line], layout: str, *, alone: bool) -> dict[str, str]:
    """For the lines that the ledger has under another key, that key. Each is remembered, so it is decided once."""
    form = found[0] if (found := re.match(_STATEMENT, layout)) else "table"
    days = list({line.entry.booked_on for line in lines})
    on_those_days = "select line_key, booked_on, amount from bank_transactions where booked_on = any(:days)"
    present = {row[0]: row for row in sql(connection, on_those_days, days=days).all()}
    keys = {line.key for line in lines} if present else set()
    if not (others_days := {present[key].booked_on for key in present.keys() - keys}):
        return {}
    first, last = min(others_days).toordinal() - _RESTATED_DAYS, max(others_days).toordinal() + _RESTATED_DAYS
    new = {
        line.alias: line
        for line in lines
        if first <= line.entry.booked_on.toordinal() <= last and line.key not in present
    }
    if not new:
        return {}
    known_as = {}
    for row in sql(connection, "select * from bank_aliases where alias = any(:aliases)", aliases=list(new)):
        if row.line_key not in keys:
            known_as[new.pop(row.alias).key] = row.line_key
            keys.add(row.line_key)
    own = "select line_key from bank_transactions where line_key = any(:keys)"
    corrected = set(sql(connection, own, keys=[line.key for line in new.values()]).scalars())
    unknown = {line.key: line for line in new.values() if line.key not in corrected}
    sought = {line.entry.amount for line in unknown.values()}
    others = _stored(
        connection,
        """t.line_key = any(:keys) and not exists (
            select from bank_aliases where line_key = t.line_key and format = :form and by_id)""",
        keys=[
            key
            for key in present.keys() - keys
            if "/" not in key and (present[key].amount in sought or f"{key}/2" in present)
        ],
        form=form,
    )
    pairs = list(retold([line.telling for line in unknown.values()], others, form, alone=alone))
    aliases = [(unknown[told.key].alias, stored.key, form, told.bank_id is not None) for told, stored in pairs]
    sql(connection, "delete from bank_aliases where alias = any(:aliases)", aliases=[each[0] for each in aliases])
    copy_rows(connection, "bank_aliases", ("alias", "line_key", "format", "by_id"), aliases)
    return known_as | {told.key: stored.key for told, stored in pairs}


def _stored(connection: Connection, condition: str, **parameters: Any) -> Iterator[Telling]:
    """Whole entries, by their first part."""
    query = f"""
        select line_key, transaction_id, account, booked_on, amount + (
                select coalesce(sum(amount), 0) from bank_transactions
                where line_key between t.line_key || '/' and t.line_key || '0'),
            currency, counterparty, description, reversal, array(
                select distinct coalesce(substring(layout from :statement), 'table')
                from import_rows r join imports m on m.id = r.import_id
                where table_name = 'bank_transactions' and rows @> t.id)
        from bank_transactions t where {condition} order by id
    """
    for row in map(Telling._make, sql(connection, query, statement=_STATEMENT, **parameters).all()):
        by_content = row.key[:_SHORT_ID] == row.bank_id or _is_numbered_afresh(row)
        yield row._replace(bank_id=None if by_content else row.bank_id, formats=tuple(row.formats))


def _is_numbered_afresh(stored: Telling) -> bool:
    own_key = _digest(_squeezed(stored.account), stored.bank_id, 0)
    return bool(_COUNTER.fullmatch(stored.bank_id or "")) and not stored.key.startswith(own_key)


def _rows(lines: Sequence[Line], known_as: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    for own_key, shown_id, entry in lines:
        key = known_as.get(own_key, own_key)
        for number, part in enumerate(entry.parts or (entry,), 1):
            suffix = f"/{number}" if number > 1 else ""
            yield key + suffix, entry.line, shown_id + suffix, entry.account, entry.booked_on, *part[4:-1]


def _identified(entries: Sequence[BankEntry], earlier_twins: int) -> Iterator[Line]:
    uses = Counter(entry.transaction_id for entry in entries)
    sharing: dict[tuple[str, str], dict[str, BankEntry]] = defaultdict(dict)
    occurrences: Counter[str] = Counter()
    for entry in entries:
        account = _squeezed(entry.account)
        if entry.transaction_id is None:
            content = _digest(account, _content(entry))
            occurrences[content] += 1
            key = _digest(content, occurrences[content] + earlier_twins)
            yield Line(key, key[:_SHORT_ID], entry)
        elif uses[entry.transaction_id] == 1:
            yield Line(_digest(account, entry.transaction_id, 0), entry.transaction_id, entry)
        else:
            sharing[account, entry.transaction_id][_content(entry)] = entry
    # One id on different rows, such as a payment and its fee. The order must not depend on the file's.
    for (account, bank_id), rows in sharing.items():
        for number, content in enumerate(sorted(rows, key=lambda content: (-rows[content].amount, content))):
            shown_id = f"{bank_id}#{number + 1}" if number else bank_id
            yield Line(_digest(account, bank_id, number), shown_id, rows[content])


def _content(entry: BankEntry) -> str:
    texts = f"{_squeezed(entry.counterparty)}\0{_squeezed(entry.description)}"
    return f"{entry.booked_on}\0{entry.amount.normalize():f}\0{entry.currency}\0{texts}"


def _squeezed(text: str | None) -> str:
    return "".join(text.upper().split()) if text else ""


def _digest(*parts: object) -> str:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=12).hexdigest()

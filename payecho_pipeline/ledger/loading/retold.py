"""Telling that a bank line is one that the ledger has, though its id, its format or its wording differs."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from rapidfuzz import fuzz

from payecho_pipeline.domain.bank_accounts import same_account

_ALIKE = 70
_LONG_NUMBER = re.compile(r"^(?!20\d\d$).*\d{4}")  # But no year.
_TELLING_AMOUNTS = 3
_TELLING_SHARE = 0.9


class Telling(NamedTuple):
    """One whole entry, as a file or the ledger has it."""

    key: str
    bank_id: str | None  # Only one that identifies it.
    account: str | None
    booked_on: date
    amount: Decimal
    currency: str
    counterparty: str | None
    description: str | None
    reversal: bool
    formats: Collection[str] = ()  # Those in which the ledger has had it.

    @property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", f"{self.counterparty or ''} {self.description or ''}".upper()))


class Pair(NamedTuple):
    new: Telling
    stored: Telling


def retold(new: Sequence[Telling], stored: Iterable[Telling], form: str, *, alone: bool = False) -> Iterator[Pair]:
    """Each is in at most one pair. Day and amount alone make none, since two customers may pay the same on one day.

    Lines that each came `alone` are no statement, so one's twin says nothing of another's.
    """
    alike = defaultdict(list)
    for each in stored:
        alike[each.booked_on, each.amount, each.currency].append(each)
    candidates = [
        Pair(told, other)
        for told in new
        for other in alike.get((told.booked_on, told.amount, told.currency), ())
        if not (told.account and other.account) or same_account(told.account, other.account)
    ]
    whole = not alone and _is_one_statement(new, {pair.new for pair in candidates if form not in pair.stored.formats})
    # A bank's two tables are one format here, and word a line differently.
    reworded = {pair for pair in candidates if form == "table" and not _ids_differ(*pair) and _agree(*pair)}
    if alone or not _is_one_statement(new, {pair.new for pair in reworded}):
        reworded = set()
    fitting = [
        pair
        for pair in candidates
        if (pair in reworded or _is_copy(*pair) if form in pair.stored.formats else whole or _agree(*pair))
    ]
    paired: set[str] = set()
    for pair in sorted(fitting, key=lambda pair: (not _agree(*pair), -_likeness(*pair))):
        if paired.isdisjoint(keys := (pair.new.key, pair.stored.key)):
            paired.update(keys)
            yield pair


def contradict(one: Telling, other: Telling) -> bool:
    """They name different payers, or each has a number that the other lacks."""
    return _payers_differ(one, other) or (_adds(one, other) and _adds(other, one))


def _payers_differ(one: Telling, other: Telling) -> bool:
    names = (one.counterparty or "").upper(), (other.counterparty or "").upper()
    return all(names) and fuzz.partial_ratio(*names) < _ALIKE


def _adds(one: Telling, other: Telling) -> bool:
    text = f"{other.counterparty} {other.description}".replace(" ", "")
    return any(number not in text for number in re.findall(r"\d+", f"{one.counterparty} {one.description}"))


def _ids_differ(one: Telling, other: Telling) -> bool:
    return bool(one.bank_id and other.bank_id) and one.bank_id != other.bank_id


def _is_copy(new: Telling, stored: Telling) -> bool:
    """One format words a line one way. A newer reader may only put its words, or a return's parties, elsewhere."""
    if _ids_differ(new, stored):
        return False
    return new.words == stored.words or (new.reversal > stored.reversal and new.description == stored.description)


def _agree(new: Telling, stored: Telling) -> bool:
    if new.bank_id and new.bank_id == stored.bank_id:
        return True
    if any(map(_LONG_NUMBER.search, new.words & stored.words)):  # Each format may add numbers of its own.
        return not _payers_differ(new, stored)
    one_account = bool(new.account and stored.account)
    return not contradict(new, stored) and (one_account or _likeness(new, stored) >= _ALIKE)


def _likeness(one: Telling, other: Telling) -> float:
    return fuzz.token_set_ratio(" ".join(one.words), " ".join(other.words))


def _is_one_statement(new: Sequence[Telling], twinned: Collection[Telling]) -> bool:
    """Several amounts, and nearly all on those days, are no coincidence, whatever the words."""
    if len({each.amount for each in twinned}) < _TELLING_AMOUNTS:
        return False
    days = {each.booked_on for each in twinned}
    first, last = min(days), max(days)
    return len(twinned) >= _TELLING_SHARE * sum(first <= each.booked_on <= last for each in new)

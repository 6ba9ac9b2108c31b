"""Which invoices a bank text names: whole tokens, whatever the case, separators or leading zeros."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.attribution.phrases import TOKEN, Phrase, unpadded

_CREDITOR_REFERENCE = re.compile(r"RF\d\d[0-9A-Z]{1,21}")
_NUMBER, _REFERENCE, _DIGITS = 0, 2, 4  # Ranks. A spelling without its separators ranks one lower.


class Name(NamedTuple):
    name: str
    invoice_id: int
    rank: int
    strong: bool


class Named(NamedTuple):
    """An invoice that goes by some name."""

    invoice_id: int
    rank: int
    strong: bool
    customer_id: str
    issued_on: date
    amount: Decimal
    balance: Decimal | None
    currency: str
    payable: bool  # Or a credit note that can be netted.
    entity: str | None = None


def _spellings(tokens: Sequence[str], rank: int, strong: bool) -> dict[str, tuple[int, bool]]:
    """INV-2026-007 is INV.2026.7, and also INV.2026007 for those who leave out its separators."""
    apart, together = ".".join(map(unpadded, tokens)), unpadded("".join(tokens))
    return {together: (rank + 1, strong), apart: (rank, strong)}


def names_of(invoice_id: int, number: str, reference: str | None) -> Iterator[Name]:
    tokens = TOKEN.findall(number.upper())
    found = _spellings(tokens, _NUMBER, not "".join(tokens).isdigit())
    if reference and (words := TOKEN.findall(reference.upper())):
        structured = bool(_CREDITOR_REFERENCE.fullmatch("".join(words)))
        found = _spellings(words, _REFERENCE, structured) | found
    if digits := re.findall(r"[0-9]+", number):
        found = _spellings(digits, _DIGITS, False) | found
    return (Name(name, invoice_id, *kind) for name, kind in found.items() if name and len(name) <= 200)


def invoices_named(
    phrases: Sequence[Phrase], known: Mapping[str, Sequence[Named]], booked_on: date, rules: LedgerRules
) -> list[Named]:
    """Credit notes count only beside an invoice."""
    named = documents_named(phrases, known, booked_on, rules) if phrases else []
    return named if any(each.amount > 0 for each in named) else []


def documents_named(
    phrases: Sequence[Phrase], known: Mapping[str, Sequence[Named]], booked_on: date, rules: LedgerRules
) -> list[Named]:
    """The longest phrase wins, so `INV-1001` does not also name `CN-1001` by its digits.

    `INV-101 5 March` might be INV-1015, so glued digits come last and are weak, unless they are a creditor reference.
    """
    horizon = booked_on + timedelta(rules.prepayment_days)
    used: set[int] = set()
    named: dict[int, Named] = {}
    for phrase in sorted([p for p in phrases if p.name in known], key=lambda p: (_is_doubtful(p), p.start - p.end)):
        if not used.isdisjoint(range(phrase.start, phrase.end)):
            continue
        bearers = [
            bearer
            for bearer in known[phrase.name]
            if bearer.issued_on <= horizon and (bearer.strong or not phrase.figure)
        ]
        if not bearers:
            continue
        used.update(range(phrase.start, phrase.end))
        tied = _likeliest(bearers, booked_on) if len(bearers) > 1 else bearers
        if len(tied) > 1 or _is_doubtful(phrase):
            tied = [each._replace(strong=False) for each in tied]
        # Where entities share a number, the payer or the amount must tell which is meant.
        for each in tied if len(tied) == 1 or len({each.entity for each in tied}) == len(tied) else ():
            if each.payable and (each.strong or each.invoice_id not in named):
                named[each.invoice_id] = each
    return list(named.values())


def _is_doubtful(phrase: Phrase) -> bool:
    return phrase.glued and not phrase.name.startswith("RF.")


def _likeliest(bearers: Sequence[Named], booked_on: date) -> list[Named]:
    standing = [(each.rank, not each.payable, each.amount < 0, each.issued_on > booked_on) for each in bearers]
    best = min(standing)
    return [each for each, place in zip(bearers, standing, strict=True) if place == best]

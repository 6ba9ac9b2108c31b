"""Company names: when two spellings are one customer, and when a payer is clearly one of them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
from anyascii import anyascii
from cleanco.termdata import terms_by_type
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from payecho_pipeline.domain.rules import LedgerRules

_CLEAR_LEAD = 5
_TRUNCATED_LENGTH = 16  # Banks cut names short, but not shorter than this.
_MOST_SIMILAR = 3
_SCORES_AT_ONCE = 10_000_000
_DIGITS = re.compile(r"\d+")
_ACCENTED = re.compile("[\x80-\u024f]")
_APOSTROPHES = re.compile("[.'\u2019]")
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~\u2010-\u2027\u3001\u3002]")
# For `bytes.translate`: capitals become small, and punctuation a space.
_PLAIN = _PUNCTUATION.sub(" ", bytes(range(128)).decode().lower()).encode() + bytes(128)


class _Choices(NamedTuple):
    keys: list[str]
    words: list[str]  # Each key with its words in order.


class Resemblance(NamedTuple):
    clear: str | None
    similar_to: list[str]


@lru_cache(maxsize=100_000)
def name_key(name: str) -> str:
    """Equal for two spellings of one name. Only Latin letters lose their accents: other scripts would collide."""
    if name.isascii():  # The same, without the three patterns.
        return " ".join(name.encode().replace(b"&", b" and ").translate(_PLAIN, b".'").decode().split()) or name
    latin = _ACCENTED.sub(lambda letter: anyascii(letter[0]), name)
    joined = _APOSTROPHES.sub("", latin.casefold().replace("&", " and "))
    return " ".join(_PUNCTUATION.sub(" ", joined).split()) or name


@lru_cache(maxsize=100_000)
def payer_key(name: str) -> str:
    """The name without the legal form, which banks often drop."""
    words = name_key(name).split()
    while length := next((n for n in (4, 3, 2, 1) if n < len(words) and " ".join(words[-n:]) in _legal_forms()), 0):
        del words[-length:]
    return " ".join(words)


@cache
def _legal_forms() -> frozenset[str]:
    return frozenset(name_key(term) for terms in terms_by_type.values() for term in terms)


def resembles(spelling: str, customer_key: str, rules: LedgerRules) -> bool:
    return fuzz.token_set_ratio(payer_key(spelling), customer_key) >= rules.similar_name_score


class Directory:
    """The customers, given as id, name key and payer key, arranged for comparing payers' spellings with them."""

    def __init__(self, customers: Iterable[Sequence[Any]]) -> None:
        self._by_name: dict[str | None, set[str]] = defaultdict(set)
        self._by_payer: dict[str, set[str]] = defaultdict(set)
        for customer, full, short in customers:
            self._by_name[full].add(customer)
            self._by_payer[short].add(customer)
        self._keys = sorted(self._by_payer)

    def compare(self, spellings: Sequence[str], rules: LedgerRules) -> Iterator[tuple[str, Resemblance]]:
        inexact = []
        for spelling in spellings:
            if owners := self._bearers(spelling):
                yield spelling, Resemblance(min(owners) if len(owners) == 1 else None, sorted(owners)[:_MOST_SIMILAR])
            else:
                inexact.append(spelling)
        closest = dict(self._closest(inexact, rules))
        for spelling in inexact:
            longer = sorted(self._starting_with(f"{payer_key(spelling)} "))
            yield spelling, _judge(closest.get(spelling, []), longer, rules)

    def bears_on(self, spellings: Sequence[str], rules: LedgerRules) -> set[str]:
        """Those that would compare differently with any customers if these were among them."""
        begun = {each for each in spellings if next(self._starting_with(payer_key(each)), None)}
        return begun | {spelling for spelling, _ in self._closest(spellings, rules)}

    def _bearers(self, spelling: str) -> set[str] | None:
        owners = self._by_name.get(spelling) or self._by_payer.get(payer_key(spelling))
        return owners or (set(self._starting_with(payer_key(spelling))) if len(spelling) >= _TRUNCATED_LENGTH else None)

    def _starting_with(self, prefix: str) -> Iterator[str]:
        following = (self._keys[at] for at in range(bisect_left(self._keys, prefix), len(self._keys)))
        return (
            owner for key in takewhile(lambda key: key.startswith(prefix), following) for owner in self._by_payer[key]
        )

    @cached_property
    def _by_digits(self) -> dict[str, _Choices]:
        return {digits: _Choices(keys, [*map(_in_word_order, keys)]) for digits, keys in _by_digits(self._keys).items()}

    def _closest(self, spellings: Sequence[str], rules: LedgerRules) -> Iterator[tuple[str, list[tuple[float, str]]]]:
        """For those that resemble any name: the owners of the best few, each after its negated score."""
        for digits, alike in _by_digits(spellings).items():
            if not (choices := self._by_digits.get(digits)):
                continue
            size = max(_SCORES_AT_ONCE // len(choices.keys), 1)
            for chunk in (alike[start : start + size] for start in range(0, len(alike), size)):
                queries = [_in_word_order(payer_key(spelling)) for spelling in chunk]
                scores = process.cdist(queries, choices.words, scorer=fuzz.ratio, score_cutoff=rules.similar_name_score)
                for at in np.flatnonzero(scores.any(axis=1)):
                    yield chunk[at], self._leaders(scores[at], choices.keys)

    def _leaders(self, scores: NDArray[np.float32], keys: Sequence[str]) -> list[tuple[float, str]]:
        """It stops at one more than are ever shown: with so many, their names no longer matter."""
        best = float(scores.max())
        leaders: dict[str, float] = {}
        for at in map(int, np.flatnonzero(scores > max(best - _CLEAR_LEAD - 0.01, 0))):
            for owner in self._by_payer[keys[at]] if best - float(scores[at]) < _CLEAR_LEAD else ():
                leaders[owner] = max(float(scores[at]), leaders.get(owner, 0))
            if len(leaders) > _MOST_SIMILAR:
                break
        return sorted((-score, owner) for owner, score in leaders.items())


def _judge(ranked: list[tuple[float, str]], longer_names: list[str], rules: LedgerRules) -> Resemblance:
    close = [owner for _, owner in ranked]
    if len(close) == 1 and -ranked[0][0] >= rules.clear_name_score:
        return Resemblance(close[0], close)
    similar = close or longer_names
    return Resemblance(None, similar if len(similar) <= _MOST_SIMILAR else [])


def _in_word_order(key: str) -> str:
    return " ".join(sorted(key.split()))


def _by_digits(names: Iterable[str]) -> dict[str, list[str]]:
    """Store 12 is not a misspelling of Store 13."""
    groups = defaultdict(list)
    for name in names:
        groups[" ".join(_DIGITS.findall(name))].append(name)
    return groups

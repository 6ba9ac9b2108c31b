"""The runs of tokens in a text that could be an invoice's name."""

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

TOKEN = re.compile(r"[^\W_]+")
_RUN = re.compile(r"[0-9]+|[^\W_0-9]+")
# A date, an amount, or the digits of some other code such as PO-1001. Each repeat is bounded, to stay linear.
_NO_INVOICE_DIGITS = re.compile(
    r"(?<![\w./-])(?:\d\d?([./-])\d\d?\1(?:\d\d){1,2}|\d{4}-\d\d-\d\d|\d+(?:[.,']\d{3}){0,9}[.,]\d\d)(?![\w/-]|[.,]\d)"
    r"|\b(?!(?:INV|FACT|FAKT|RECH)[A-Z]*-|(?:NO|NR|REF?|RG|BILL)-)[A-Z]{1,4}-\d+"
)
_SHORTHAND = re.compile(
    r"(?<![\w-])((?:[^\W_]+[-/]){0,8}?[^\W\d_]*)(\d{3,})((?:[/+&]\d+|, ?\d+){1,99}|-\d+)(?![\w/-]|[.,]\d)"
)
_MAY_BE_SHORTHAND = re.compile(r"\d{3}(?:[-/+&]|, ?)\d")
_NO_TELLING_DIGIT = re.compile(r"[^1-9]+")
_MOST_IN_A_RANGE = 30
_LONGEST = 8  # Tokens in a name: a creditor reference printed in groups of four has seven.
_FIRST_LETTERS = 3

Tokens = tuple[str, ...]
# Given some beginnings: for each one that begins any name, the first such name in order.
Completing = Callable[[Collection[str]], Mapping[str, str]]


class Phrase(NamedTuple):
    start: int
    end: int
    name: str
    figure: bool  # Part of something else, so it cannot be an invoice's digits alone.
    glued: bool = False  # Two runs of digits read as one, which they may not be.


@lru_cache(maxsize=50_000)
def unpadded(token: str) -> str:
    if token.isdigit() and token.isascii():
        return token.lstrip("0") or "0"
    return ".".join([run.lstrip("0") or "0" for run in _RUN.findall(token)])


def phrases_of(text: str) -> list[Phrase]:
    """All of them, whatever names there are."""
    return phrases_in([text], lambda beginnings: {each: each for each in beginnings})[0]


def phrases_in(texts: Sequence[str], complete: Completing) -> list[list[Phrase]]:
    """For each text, those that may be a name. A phrase grows by a token only while some name begins like it."""
    tokens = [tuple(TOKEN.findall(text.upper())) for text in texts]
    found: list[list[Phrase]] = [[] for _ in texts]
    opening = _names_of_runs({(token,) for token in set().union(*tokens)}, complete)
    first = {token for (token,) in opening}
    growing = [
        (at, start, (token,)) for at, own in enumerate(tokens) for start, token in enumerate(own) if token in first
    ]
    for length in range(1, _LONGEST + 1):
        names = _names_of_runs({run for _, _, run in growing}, complete) if length > 1 else opening
        longer = []
        for at, start, run in growing:
            if (own := names.get(run)) is not None:
                end = start + length
                for name, glued in own:
                    found[at].append(Phrase(start, end, name, False, glued))
                if end < len(tokens[at]):
                    longer.append((at, start, tokens[at][start : end + 1]))
        if not (growing := longer):
            break
    return [_with_figures(text, own, phrases) for text, own, phrases in zip(texts, tokens, found, strict=True)]


def _names_of_runs(runs: Iterable[Tokens], complete: Completing) -> dict[Tokens, list[tuple[str, bool]]]:
    """For each run that begins some name: its spellings that may be a whole one, and whether each is glued."""
    spellings = []
    for run in runs:
        apart = ".".join(map(unpadded, run))
        spellings.append((run, apart, _stem(apart), False))
        if len(run) > 1 and (joined := unpadded("".join(run))) != apart:
            spellings.append((run, joined, _stem(joined), True))
    firsts = complete({stem for _, _, stem, _ in spellings})
    names: dict[Tokens, list[tuple[str, bool]]] = {}
    for run, name, stem, glued in spellings:
        if stem in firsts:
            own = names.setdefault(run, [])
            if firsts[stem] == name or stem != name:
                own.append((name, glued))
    return names


def _stem(name: str) -> str:
    """What a phrase shares with every longer one. Zeros at its end may turn out to be padding."""
    return name[:-1] if name[-2:] in ("0", ".0") else name


def _with_figures(text: str, tokens: Sequence[str], phrases: list[Phrase]) -> list[Phrase]:
    phrases.sort(key=attrgetter("start"))
    if not any(tokens[phrase.start].isdigit() for phrase in phrases):
        return phrases
    figures: set[int] = set()
    text, before, place = text.upper(), 0, 0
    for match in _NO_INVOICE_DIGITS.finditer(text):
        before += len(TOKEN.findall(text, place, match.start()))
        place = rest.end() if (rest := TOKEN.match(text, match.end())) else match.end()
        inside = len(TOKEN.findall(text, match.start(), place))
        figures.update(at for at in range(before, before + inside) if tokens[at].isdigit())
        before += inside
    return [Phrase(*phrase[:3], True, phrase.glued) if phrase.start in figures else phrase for phrase in phrases]


def shorthand_in(text: str) -> list[str]:
    """The numbers that `704042/43/44` or `1001-1004` may stand for."""
    numbers = []
    for prefix, first, more in _SHORTHAND.findall(text) if _MAY_BE_SHORTHAND.search(text) else ():
        ends = [first[: -len(end)] + end for end in re.findall(r"\d+", more) if len(end) <= len(first)]
        if more.startswith("-"):
            span = range(int(first) + 1, int(ends[0]) + 1) if ends and len(first) < 20 else ()
            ends = [str(number).zfill(len(first)) for number in span] if len(span) <= _MOST_IN_A_RANGE else []
        numbers += [prefix + digits for digits in (first, *ends)] if ends else []
    return numbers[: 2 * _MOST_IN_A_RANGE]


def outline_of(name: str) -> int:
    """What a name has in common with any way of writing it: its digits but the zeros, or else its first letters.

    A text has far fewer outlines than phrases. They are kept, so that a new invoice can find the lines that name it.
    Two that collide cost only a second look at a line.
    """
    return _hashed(_digits(name) or name.replace("0", "").replace(".", "")[:_FIRST_LETTERS])


def outlines_in(texts: Iterable[str]) -> set[int]:
    """Those of all their phrases."""
    outlines: set[str] = set()
    for text in texts:
        tokens = TOKEN.findall(text.upper())
        numbers = [
            (at, digits) for at, token in enumerate(tokens) if not token.isalpha() and (digits := _digits(token))
        ]
        for first, (start, run) in enumerate(numbers, 1):
            outlines.add(run)
            for at, digits in numbers[first : first + _LONGEST]:
                if at - start < _LONGEST:
                    outlines.add(run := run + digits)
        numbered = dict(numbers)
        for start, token in enumerate(tokens):
            if start not in numbered:
                run, at = token.replace("0", ""), start + 1
                outlines.add(run[:_FIRST_LETTERS])
                while len(run) < _FIRST_LETTERS and at < min(start + _LONGEST, len(tokens)) and at not in numbered:
                    run, at = run + tokens[at].replace("0", ""), at + 1
                    outlines.add(run[:_FIRST_LETTERS])
    return set(map(_hashed, outlines))


def _digits(text: str) -> str:
    return text.replace("0", "") if text.isdigit() and text.isascii() else _NO_TELLING_DIGIT.sub("", text)


@lru_cache(maxsize=10_000)
def _hashed(outline: str) -> int:
    return zlib.crc32(outline.encode()) >> 1

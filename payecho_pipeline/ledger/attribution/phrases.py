"""The runs of tokens in a text that could be an invoice's name."""

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple, Protocol

TOKEN = re.compile(r"[^\W_]+")
_ASCII_TOKEN = re.compile("[A-Z0-9]+")
_RUN = re.compile(r"[0-9]+|[^\W_0-9]+")
# A date, an amount, or the digits of some other code such as PO-1001. Each repeat is bounded, to stay linear.
_NO_INVOICE_DIGITS = re.compile(
    r"(?<![\w./-])(?:\d\d?([./-])\d\d?\1(?:\d\d){1,2}|\d{4}-\d\d-\d\d|\d+(?:[.,']\d{3}){0,9}[.,]\d\d)(?![\w/-]|[.,]\d)"
    r"|\b(?!(?:INV|FACT|FAKT|RECH)[A-Z]*-|(?:NO|NR|REF?|RG|BILL)-)[A-Z]{1,4}-\d+"
)
# A quick look that must pass every text in which the pattern above finds anything.
_MAY_BE_A_FIGURE = re.compile(r"[-./,](?=\d)(?:(?<=\d.)|(?<=[A-Z]-)(?<!\bINV-))")
_SHORTHAND = re.compile(
    r"(?<![\w-])(?<![^\W_]/)((?:[^\W_]++[-/]){0,8}?[^\W\d_]*+)(\d{3,}+)"
    r"((?:[/+&]\d++|, ?\d++){1,99}|-\d++)(?![\w/-]|[.,]\d)"
)
_MAY_BE_SHORTHAND = re.compile(r"\d{3}(?:[-/+&]|, ?)\d")
_NO_TELLING_DIGIT = re.compile(r"[^1-9]+")
_MOST_IN_A_RANGE = 30
_LONGEST = 8  # Tokens in a name: a creditor reference printed in groups of four has seven.
_FIRST_LETTERS = 3
_START = attrgetter("start")

Tokens = tuple[str, ...]
_Growing = tuple[int, int, Tokens]  # A text, a place in it and the run from there. Too many to name their fields.


class Completing(Protocol):
    def __call__(self, beginnings: Collection[str], /, *, strong: bool) -> Mapping[str, Sequence[str]]:
        """For each that begins any name, or any `strong` one: the first in order, and after a whole name the next."""


class _Outlook(NamedTuple):
    """What the names say of a run of tokens."""

    spellings: dict[str, bool]  # Those that may be a whole name, and whether each is glued.
    endings: set[bool]  # A next token can be glued on if it begins with a digit (True), or with a letter (False).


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
    return phrases_in([text], lambda beginnings, strong: {each: (each, f"{each}.") for each in beginnings})[0]


def phrases_in(texts: Sequence[str], complete: Completing) -> list[list[Phrase]]:
    """For each text, those that may name an invoice. A phrase grows only while some name begins like it."""
    tokens = list(map(_tokens, texts))
    of_tokens = _outlooks(zip(set[str]().union(*tokens)), partial(complete, strong=False))
    promising = {token for (token,) in of_tokens}
    starts: dict[bool, list[_Growing]] = {False: [], True: []}
    for at, own in enumerate(tokens):
        if not promising.isdisjoint(own):
            figures = _figures(texts[at].upper(), own)
            for start, token in enumerate(own):
                if token in promising:
                    starts[start in figures].append((at, start, (token,)))
    found: list[list[Phrase]] = [[] for _ in texts]
    for figure, growing in starts.items():
        known = {} if figure else of_tokens
        while growing:
            outlooks = known or _outlooks({run for _, _, run in growing}, partial(complete, strong=figure))
            longer, known = [], {}
            for at, start, run in growing:
                if outlook := outlooks.get(run):
                    (spellings, endings), end, own = outlook, start + len(run), tokens[at]
                    for name, glued in spellings.items():
                        found[at].append(Phrase(start, end, name, figure, glued))
                    if endings and end < len(own) and len(run) < _LONGEST and (own[end][0] <= "9") in endings:
                        longer.append((at, start, own[start : end + 1]))
            growing = longer
    return [sorted(phrases, key=_START) for phrases in found]


@lru_cache(maxsize=8_000)
def _tokens(text: str) -> Tokens:
    """A batch's texts are split for their phrases, and again for their outlines."""
    return tuple((_ASCII_TOKEN if text.isascii() else TOKEN).findall(text.upper()))


def _outlooks(
    runs: Iterable[Tokens], complete: Callable[[Collection[str]], Mapping[str, Sequence[str]]]
) -> dict[Tokens, _Outlook]:
    """For the runs that begin some name."""
    spellings = []
    for run in runs:
        apart = unpadded(run[0]) if len(run) == 1 else ".".join(map(unpadded, run))
        spellings.append((run, apart, _stem(apart), False))
        if len(run) > 1 and (joined := unpadded("".join(run))) != apart:
            spellings.append((run, joined, _stem(joined), True))
    firsts = complete({stem for _, _, stem, _ in spellings})
    outlooks: dict[Tokens, _Outlook] = {}
    for run, name, stem, glued in spellings:
        if names := firsts.get(stem):
            outlook = outlooks.get(run) or outlooks.setdefault(run, _Outlook({}, set()))
            if names[0] == name or stem != name:
                outlook.spellings[name] = glued
            if stem != name or f"{name}." in (names[0][: len(name) + 1], names[-1][: len(name) + 1]):
                outlook.endings.update((True, False))  # A dot sorts first, so it would show here.
            elif names[-1] != name:
                outlook.endings.add(name[-1] <= "9")
    return outlooks


def _stem(name: str) -> str:
    """What a phrase shares with every longer one. Zeros at its end may turn out to be padding."""
    return name[:-1] if name[-2:] in ("0", ".0") else name


def _figures(text: str, tokens: Tokens) -> set[int]:
    """The places of the tokens that are digits in something else."""
    figures: set[int] = set()
    before = place = 0
    for match in _NO_INVOICE_DIGITS.finditer(text) if _MAY_BE_A_FIGURE.search(text) else ():
        before += len(TOKEN.findall(text, place, match.start()))
        place = rest.end() if (rest := TOKEN.match(text, match.end())) else match.end()
        inside = len(TOKEN.findall(text, match.start(), place))
        figures.update([at for at in range(before, before + inside) if tokens[at].isdigit()])
        before += inside
    return figures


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
    outlines: set[int] = set()
    for text in texts:
        tokens, numbers = _tokens(text), []
        for at, outline in enumerate(map(_outline_alone, tokens)):
            if isinstance(outline, int):
                outlines.add(outline)
            elif outline:
                numbers.append((at, outline))
            else:
                outlines.update(_short_outlines(tokens[at : at + _LONGEST]))
        for first, (start, _) in enumerate(numbers):
            running = 0
            for at, more in numbers[first : first + _LONGEST]:
                if at - start < _LONGEST:
                    outlines.add((running := zlib.crc32(more, running)) >> 1)
    return outlines


@lru_cache(maxsize=10_000)
def _outline_alone(token: str) -> int | bytes:
    """A word's outline, or a number's digits, which run on into the next. A short word has none: it is empty."""
    if not token.isalpha() and (digits := _digits(token)):
        return digits.encode()
    return _hashed(letters[:_FIRST_LETTERS]) if len(letters := token.replace("0", "")) >= _FIRST_LETTERS else b""


def _short_outlines(tokens: Sequence[str]) -> Iterator[int]:
    letters = ""
    for token in tokens:
        if len(letters) >= _FIRST_LETTERS or (not token.isalpha() and _digits(token)):
            return
        letters += token.replace("0", "")
        yield _hashed(letters[:_FIRST_LETTERS])


def _digits(text: str) -> str:
    return text.replace("0", "") if text.isdigit() and text.isascii() else _NO_TELLING_DIGIT.sub("", text)


@lru_cache(maxsize=10_000)
def _hashed(outline: str) -> int:
    return zlib.crc32(outline.encode()) >> 1

"""The runs of tokens in a text that could be an invoice's name."""

import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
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
    tokens = [TOKEN.findall(text.upper()) for text in texts]
    stems = {token: _stem(unpadded(token)) for token in set().union(*tokens)}
    names = complete(set(stems.values()))
    opening = {token: unpadded(token) for token, stem in stems.items() if stem in names}
    growing = [
        (at, start, opening[token], opening[token])
        for at, own in enumerate(tokens)
        for start, token in enumerate(own)
        if token in opening
    ]
    found: list[list[Phrase]] = [[] for _ in texts]
    for length in range(1, _LONGEST + 1):
        longer = []
        for at, start, apart, joined in growing:
            is_begun = False
            for name in (apart,) if joined == apart else (apart, joined):
                if (first := names.get(stem := _stem(name))) is not None:
                    is_begun = True
                    if first == name or stem != name:
                        found[at].append(Phrase(start, start + length, name, False, name != apart))
            if is_begun and start + length < len(own := tokens[at]) and length < _LONGEST:
                run = own[start : start + length + 1]
                longer.append((at, start, f"{apart}.{unpadded(run[-1])}", unpadded("".join(run))))
        if not (growing := longer):
            break
        names = complete({_stem(name) for each in growing for name in each[2:]})
    return [_with_figures(text, own, phrases) for text, own, phrases in zip(texts, tokens, found, strict=True)]


def _stem(name: str) -> str:
    """What a phrase shares with every longer one. Zeros at its end may turn out to be padding."""
    return name[:-1] if name[-2:] in ("0", ".0") else name


def _with_figures(text: str, tokens: Sequence[str], phrases: list[Phrase]) -> list[Phrase]:
    phrases.sort(key=lambda phrase: phrase.start)
    if not any(tokens[phrase.start].isdigit() for phrase in phrases):
        return phrases
    text = text.upper()
    if not (inside := {at for match in _NO_INVOICE_DIGITS.finditer(text) for at in range(*match.span())}):
        return phrases
    figures = [match.start() in inside and match[0].isdigit() for match in TOKEN.finditer(text)]
    return [Phrase(start, end, name, figures[start], glued) for start, end, name, _, glued in phrases]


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
    outlines = set()
    for text in texts:
        growing_digits: list[tuple[int, str]] = []
        growing_letters: list[str] = []
        for at, token in enumerate(TOKEN.findall(text.upper())):
            if digits := "" if token.isalpha() else _digits(token):
                growing_digits = [(start, run + digits) for start, run in growing_digits if at - start < _LONGEST]
                growing_digits.append((at, digits))
                outlines.update([run for _, run in growing_digits])
                growing_letters = []
            else:
                letters = token.replace("0", "")
                for run in growing_letters:
                    outlines.add((run + letters)[:_FIRST_LETTERS])
                outlines.add(letters[:_FIRST_LETTERS])
                if len(letters) >= _FIRST_LETTERS:
                    growing_letters = []
                else:
                    growing_letters = [*{run + letters for run in (*growing_letters, "") if len(run) < _FIRST_LETTERS}]
    return set(map(_hashed, outlines))


def _digits(text: str) -> str:
    return text.replace("0", "") if text.isdigit() and text.isascii() else _NO_TELLING_DIGIT.sub("", text)


def _hashed(outline: str) -> int:
    return zlib.crc32(outline.encode()) >> 1

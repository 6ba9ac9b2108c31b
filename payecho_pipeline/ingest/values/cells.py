"""One cell's value: text, identifiers and words. A parser raises BadValue with the cause and the remedy."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from uuid import UUID

from payecho_pipeline.ingest.values.spellings import SPELLINGS, loose

LONGEST_ID = 200
LONGEST_NAME = 500
LONGEST_TEXT = 10_000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\ufffe\uffff]")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|#+)")
_MANGLED_ID = re.compile(r"\d[.,]\d+[Ee]\+\d\d|\d{4}-\d\d-\d\dT00:00:00")
_SIMPLE_ID = re.compile(rf"[A-Za-z0-9/_-]{{1,{LONGEST_ID}}}")
_IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z0-9]{8,30}", re.ASCII)


class BadValue(ValueError):
    """Its message follows the column's name and value: "is not a date. Write it as 2026-03-31"."""


@dataclass(frozen=True)
class Unusable:
    """A value that no column can hold."""

    shown: str
    cause: str

    def __str__(self) -> str:
        return self.shown


class _List(Unusable):
    """A list of words, which only `opt_out` can hold."""


class _Flag(Unusable):
    """True or false, which only a column of words can hold."""


# A Decimal is a number that the source typed as one, so its decimal mark is not in question.
Cell = str | Decimal | Unusable


def to_cell(value: object) -> Cell:
    """A typed value from a workbook, JSON or a database."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return _Flag(str(value).lower(), "is true or false. Give text, a number or a date")
        case int() if value.bit_length() > 256:
            return Unusable("a huge number", "is too large. Correct it")
        case int() | float() | Decimal():
            # A float holds 15 digits, and the rest is noise: 0.1 + 0.2 is 0.3.
            number = Decimal(f"{value:.15g}" if isinstance(value, float) else value)
            if isinstance(value, float) and abs(value) >= (1e15 if value.is_integer() else 1e13) and number.is_finite():
                return Unusable(repr(value), "is too long for a number cell, which drops digits. Give it as text")
            if number.is_finite() and abs(number.adjusted()) < 40 and len(str(number)) < 80:
                return number
            return Unusable(str(number)[:80], "is not a usable number. Correct it")
        case date():
            return value.isoformat()
        case list() | tuple() | set() if all(isinstance(item, str) for item in value):
            return _List(" ".join(value), "is a list. Give a single value")
        case UUID():
            return str(value)
    return Unusable(type(value).__name__, "is not a single value. Give text, a number or a date")


def shown(cell: Cell) -> str:
    """The cell, safe to store and short enough for a message."""
    start = str(cell)[:LONGEST_ID]
    return (start if start.isprintable() else _UNSTORABLE.sub("\ufffd", start)).strip()


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.strip() in SPELLINGS.blanks


def tidy(words: str) -> str:
    """Text that looks the same becomes the same."""
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", words)).replace("\xa0", " ").replace("\r\n", "\n")


def text(cell: Cell, longest: int = LONGEST_TEXT) -> str:
    if isinstance(cell, Unusable):
        raise BadValue(cell.cause)
    if isinstance(cell, Decimal):
        return str(int(cell)) if cell == int(cell) else f"{cell:f}"
    if not (cell.isascii() and cell.isprintable()):
        if _UNSTORABLE.search(cell):
            raise BadValue("holds a NUL or a broken character. Remove it")
        cell = tidy(cell)
    cell = cell.strip()
    if len(cell) > longest:
        raise BadValue(f"is longer than {longest:,} characters. Shorten it")
    if cell[:1] == "#" and _SPREADSHEET_ERROR.fullmatch(cell):
        raise BadValue("is a spreadsheet's error. Correct the formula")
    return cell


def name(cell: Cell) -> str:
    value = text(cell, LONGEST_NAME)
    return value if value.isprintable() else " ".join(value.split())


def identifier(cell: Cell) -> str:
    if type(cell) is str and _SIMPLE_ID.fullmatch(cell):
        return cell
    value = text(cell, LONGEST_ID)
    if not value.isprintable():
        raise BadValue("holds a line break or a control character. Remove it")
    if _MANGLED_ID.fullmatch(value):
        raise BadValue(
            "was turned into a rounded number or a date by a spreadsheet. Export it again, with this column as text"
        )
    # Exports write ="007" to keep a spreadsheet from dropping the zeros.
    return value[2:-1].strip() if value[:2] == '="' and value[-1] == '"' else value


def bank_id(cell: Cell) -> str:
    return unless_placeholder(identifier(cell))


def unless_placeholder(value: str) -> str:
    return "" if (loose(value).strip("0") or "0") in SPELLINGS.no_id else value


def iban_if_any(cell: Cell) -> str:
    """Banks put other account numbers in the same place, and that is no reason to lose a payment."""
    value = re.sub(r"[\s-]", "", text(cell)).upper().removeprefix("IBAN")
    return value if _IBAN.fullmatch(value) else ""


def iban(cell: Cell) -> str:
    if value := iban_if_any(cell):
        return value
    raise BadValue("is not an IBAN. Correct it or leave it empty")


def word(cell: Cell, meanings: Mapping[str, str]) -> str:
    if meaning := meanings.get(loose(cell.shown if isinstance(cell, _Flag) else text(cell))):
        return meaning
    known = ", ".join(dict.fromkeys(meanings.values()))
    raise BadValue(f"is not one of {known}. Correct it, or translate it under `values` in a [[files]] map")


def words(cell: Cell, meanings: Mapping[str, str]) -> tuple[str, ...]:
    """Several words in one cell. `all` is every one of them."""
    value = text(cell.shown if isinstance(cell, _List) else cell)
    if loose(value) in ("all", "none", "-"):
        return tuple(dict.fromkeys(meanings.values())) if loose(value) == "all" else ()
    phrases = [phrase for phrase in re.split(r"[,;|/]", value) if phrase.strip()]
    parts = [part for phrase in phrases for part in ([phrase] if loose(phrase) in meanings else phrase.split())]
    return tuple(dict.fromkeys(word(part, meanings) for part in parts))

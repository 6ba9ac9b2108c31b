"""Loads `spellings.toml` and `presets.toml`, and says when two spellings are the same."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from anyascii import anyascii
from pydantic import BaseModel

from payecho_pipeline.domain.records import Kind

DateOrder = Literal["dmy", "mdy"]


class Preset(BaseModel, extra="forbid", frozen=True):
    """One system's table. It applies when the header holds all of `signature`."""

    name: str
    kind: Kind
    signature: tuple[str, ...] = ()
    title: re.Pattern[str] | None = None  # It must be found above the header, or in the row below it.
    columns: dict[str, tuple[str, ...]] = {}
    values: dict[str, dict[str, str]] = {}
    unread: re.Pattern[str] | None = None  # Headers that look as if they mattered, and are known not to.
    date_order: DateOrder | None = None  # Only if the system always writes dates so. The file's evidence wins.
    open_items_only: bool = False
    rows: Literal["documents", "instalments", "postings"] = "documents"
    continued_rows: bool = False  # A list within a record goes on in rows that repeat nothing else.
    grouped_by_customer: bool = False
    customer_follows_number_unless: re.Pattern[str] | None = None
    number_types: dict[re.Pattern[str], str] = {}  # By what the number has before its first slash.
    skip_where: dict[str, re.Pattern[str]] = {}  # A header, and the cells that mark a row as no record.
    reversal_where: dict[str, re.Pattern[str]] = {}
    marks_text: bool = False  # With a leading apostrophe.
    known_by_name: bool = False  # Its customers have no id, here or on their invoices.
    zero_is_no_limit: bool = False


class Telltales(BaseModel, extra="forbid", frozen=True):
    harmless: re.Pattern[str]
    of_invoices: re.Pattern[str]
    customers: dict[str, re.Pattern[str]]
    invoices: dict[str, re.Pattern[str]]
    bank: dict[str, re.Pattern[str]]
    attempts: dict[str, re.Pattern[str]]


class Spellings(BaseModel, extra="forbid", frozen=True):
    presets: tuple[Preset, ...]
    words: dict[str, dict[str, tuple[str, ...]]]
    symbols: dict[str, tuple[str, ...]]
    blanks: frozenset[str]
    no_id: frozenset[str]
    totals: re.Pattern[str]
    balances: re.Pattern[str]
    telltales: Telltales


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


def _presets() -> Iterator[dict[str, Any]]:
    """One that is `like` another has that one's keys and columns, but for those that it gives itself."""
    written = _load("presets.toml")["presets"]
    named = {each["name"]: each for each in written}
    for each in written:
        base = named[each.pop("like")] if "like" in each else {}
        yield base | each | {"columns": base.get("columns", {}) | each.get("columns", {})}


SPELLINGS = Spellings.model_validate(_load("spellings.toml") | {"presets": list(_presets())})


def loose(text: str) -> str:
    """The text without its case, accents, spaces and punctuation. `#` is kept: `Invoice #` is not `Invoice`."""
    if text.isalnum() and text.isascii():
        return text[:200].lower()
    return re.sub(r"[^a-z0-9]", "", anyascii(text[:200]).lower().replace("#", "number")) or text.strip()


def spaced(header: str) -> str:
    """Its words in lower case, as the telltales seek them."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", anyascii(header)).lower().replace("#", " number")
    return " ".join(re.findall(r"[a-z0-9]+", words))


@cache
def meanings(field: str) -> dict[str, str]:
    """Each known spelling of the field's values, made loose, with what it means."""
    return {loose(word): meaning for meaning, words in SPELLINGS.words[field].items() for word in (meaning, *words)}

"""Loads `spellings.toml`, and says when two spellings are the same."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

from anyascii import anyascii
from pydantic import BaseModel

from payecho_pipeline.ledger.records import Kind

DateOrder = Literal["dmy", "mdy"]


class Preset(BaseModel, extra="forbid", frozen=True):
    """One system's table. It applies when the header holds all of `signature`."""

    name: str
    kind: Kind
    signature: tuple[str, ...] = ()
    columns: dict[str, tuple[str, ...]] = {}
    values: dict[str, dict[str, str]] = {}
    date_order: DateOrder | None = None
    open_items_only: bool = False
    grouped_by_customer: bool = False
    number_prefixes: dict[str, str] = {}


class Spellings(BaseModel, extra="forbid", frozen=True):
    presets: tuple[Preset, ...]
    words: dict[str, dict[str, tuple[str, ...]]]
    symbols: dict[str, tuple[str, ...]]
    blanks: frozenset[str]
    no_id: frozenset[str]
    totals: re.Pattern[str]
    balances: re.Pattern[str]


SPELLINGS = Spellings(**tomllib.loads(files(__package__).joinpath("spellings.toml").read_text("utf-8")))


def loose(text: str) -> str:
    """The text without its case, accents, spaces and punctuation. `#` is kept: `Invoice #` is not `Invoice`."""
    return re.sub(r"[^a-z0-9]", "", anyascii(text[:200]).lower().replace("#", "number")) or text.strip()


@cache
def meanings(field: str) -> dict[str, str]:
    """Each known spelling of the field's values, made loose, with what it means."""
    return {loose(word): meaning for meaning, words in SPELLINGS.words[field].items() for word in (meaning, *words)}

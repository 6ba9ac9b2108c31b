"""The stages by which a change reaches the accounts. Each takes some items, and says what later stages must redo."""

from collections.abc import Callable, Collection, Mapping
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.ledger.groups import Groups
from payecho_pipeline.settings import Settings


class Stage(StrEnum):
    """In their order. The values are stored while a night is unfinished."""

    CUSTOMERS = "customers"
    RENAMED = "renamed"  # Payer keys of customers that have come or gone.
    INVOICES = "invoices"
    ALL_INVOICES = "all_invoices"  # Without a search for their lines, since the next stage takes every line.
    ALL_LINES = "all_lines"  # And every message, with those that have come since the night began.
    TEXTS = "texts"  # Bank lines, whose payer may be in their text.
    SPELLINGS = "spellings"
    CLUES = "clues"
    PAYERS = "payers"
    MESSAGES = "messages"
    LINKS = "links"
    PAIRS = "pairs"  # Bank lines with the reversals and remittance advices that compete for them.
    DATING = "dating"  # A night's imports get their day only now, when it is known whom each of their lines concerns.
    ACCOUNTS = "accounts"
    REVISIONS = "revisions"


Work = Mapping[Stage, Collection[Any]]


class Run(NamedTuple):
    connection: Connection
    settings: Settings
    day: date
    latest: date  # The latest day run for anyone.
    groups: Groups


class Method(NamedTuple):
    """How a stage is worked."""

    work: Callable[[Run, list[Any]], Work]
    label: str
    batch: int  # So many items take well under a second, for which an event may have to wait.
    side_by_side: bool = False  # One batch neither reads nor writes what another writes.
    tables: tuple[str, ...] = ()  # Those that it fills.

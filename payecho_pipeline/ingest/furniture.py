"""What reports put around their rows: titles, groups, totals, rules, repeated headers and footers."""

import re
from contextlib import suppress
from datetime import date
from itertools import compress

import numpy as np

from payecho_pipeline.ingest import dates
from payecho_pipeline.ingest.cells import BadValue, Unusable, is_blank, name, shown
from payecho_pipeline.ingest.columns import KEYS, MONEY
from payecho_pipeline.ingest.conventions import Conventions
from payecho_pipeline.ingest.spellings import SPELLINGS
from payecho_pipeline.ingest.table import Table


def skip_furniture(table: Table) -> None:
    """Only rows that failed as records are looked at, so a customer called Total is safe."""
    suspects = set(table.faults)
    if table.kind == "customers":  # Any text is a good id, so these rows never fail.
        suspects.update(
            compress(table.lines, (not re.fullmatch(r"\S*\d\S*", str(c)) for c in table.cells("customer_id")))
        )
    last = next((line for line in reversed(table.lines) if line not in suspects), 0)
    for line in sorted(suspects):
        if what := _furniture(table, line, below=line > last):
            table.skip([line], what)


def _furniture(table: Table, line: int, below: bool) -> str | None:
    row = table.row(line)
    filled = {place: shown(cell) for place, cell in enumerate(row) if not is_blank(cell)}
    texts = list(filled.values())
    columns = table.layout.columns
    if any(isinstance(cell, Unusable) for cell in row):
        return None
    if all(re.fullmatch(r"[-=_*+:\s]*", text) for text in texts):
        return "empty"
    if all(text == table.layout.headers[place] for place, text in filled.items()) and len(filled) > 1:
        return "repeated header"
    amounts = {place for field in (*MONEY, "currency") for place in columns.get(field, ())}
    mapped = {place for places in columns.values() for place in places}
    others = [text for place, text in filled.items() if place in mapped - amounts and not text.isdigit()]
    if SPELLINGS.totals.fullmatch(texts[0]) and set(others) <= {texts[0]}:
        return "total"
    if table.kind == "customers":
        return "comment" if len(texts) == 1 and (texts[0].startswith("# ") or (below and " " in texts[0])) else None
    if below and filled.keys() & mapped and filled.keys() & mapped <= amounts:
        return "total"
    keyed = any(place in filled for place in columns.get(KEYS[table.kind], ()))
    if (
        len(texts) == 1
        and (" " in texts[0] or not filled.keys() & mapped)
        and (below or not keyed or texts[0][0] == "#")
    ):
        return "heading or footer"
    return "heading or footer" if not filled.keys() & mapped else None


def customers_from_groups(table: Table) -> None:
    """QuickBooks names the customer in a row above its invoices. A sub-customer becomes `Parent:Child`."""
    labels = table.parse("customer_name", name, place=0)
    closes = {label.removeprefix("Total for "): line for line, label in zip(table.lines, labels, strict=True) if label}
    closes = {group: line for group, line in closes.items() if str(table.row(line)[0]).strip() != group}
    groups: list[str] = []
    names: list[str | None] = []
    for line, label, kind in zip(table.lines, labels, table.cells("document_type"), strict=True):
        if is_blank(kind) and not is_blank(table.row(line)[0] if label is None else label):
            groups = [group for group in groups if closes.get(group, 0) > line]
            if label is None:
                groups = []  # Its name was rejected, and its invoices must not go to the customer before it.
            elif not SPELLINGS.totals.fullmatch(label) or label in closes:
                groups.append(label)
                table.skip([line], "heading or footer")
        names.append(":".join(groups) or None)
    table.values["customer_name"] = np.array(names, object)


def stated_day(table: Table, conventions: Conventions) -> date | None:
    """The day in a title such as "As of March 10, 2026"."""
    for _, cells in table.layout.titles:
        if found := re.search(r"(?i)\bas (?:of|at|on):? (.+)", " ".join(map(shown, cells)).strip()):
            with suppress(BadValue):
                return dates.day(found[1], conventions.date_order, conventions.date_format)
    return None

"""Rows as JSON values and as CSV, the same for reports, downloads and the nightly worklist."""

import csv
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, TextIO

from pydantic_core import to_jsonable_python

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def plain(value: Any) -> Any:
    """The value in JSON's types: money as a decimal string without an exponent, and dates in ISO form."""
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return to_jsonable_python(value)


def cell(value: Any) -> str:
    """The value as a person reads it in one cell."""
    if value is None:
        return ""
    if isinstance(value, Mapping):
        return "; ".join(f"{key} {cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return "; ".join(cell(item) for item in value)
    return json.dumps(value) if isinstance(value, bool) else str(plain(value))


def write_csv(stream: TextIO, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    writer = csv.writer(stream)
    writer.writerow(columns)
    writer.writerows([_inert(row[column]) for column in columns] for row in rows)


def _inert(value: Any) -> str:
    """A spreadsheet would run text that starts like a formula."""
    text = cell(value)
    return f"'{text}" if not isinstance(value, Decimal | int | float) and _FORMULA.match(text) else text

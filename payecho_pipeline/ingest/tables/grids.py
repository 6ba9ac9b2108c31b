"""Rows of cells from CSV and JSON, each with its line, before anything is known of their meaning."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from payecho_pipeline.domain.errors import RefusedFile
from payecho_pipeline.ingest.values.cells import Cell, Unusable, to_cell
from payecho_pipeline.ingest.values.spellings import loose
from payecho_pipeline.settings.files import FileMap, Limits

Row = tuple[int, Sequence[Cell]]

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

# The default, 131,072, would refuse a whole file for one long note. `cells` limits the columns that are read.
csv.field_size_limit(max(2**24, csv.field_size_limit()))


class Grid(NamedTuple):
    """One way to see the file as a table: under one separator, or on one sheet. `rows` can be called again."""

    label: str
    rows: Callable[[], Iterator[Row]]
    is_text: bool = False
    ends_mid_line: bool = False


class Broken(Unusable):
    """The only cell of a line that could not be split into cells."""


def check_cells(count: int, limits: Limits) -> None:
    if count > limits.cells:
        raise RefusedFile(
            f"It has over {limits.cells:,} cells. Split it, or raise `cells` under [limits] in payecho.toml."
        )


def csv_grids(text: str, original: bytes, file_map: FileMap) -> list[Grid]:
    declared = re.match(r'"?sep=(.)"?[\r\n]', text)
    separators = file_map.separator or (declared[1] if declared else _SEPARATORS)
    if (content := text.encode()) == original:
        content = original  # One copy of a large file is enough.
    return [
        Grid(f"CSV with {_SEPARATORS.get(each, each)}", partial(_csv_rows, content, each), True, text[-1] not in "\r\n")
        for each in separators
    ]


def _csv_rows(content: bytes, separator: str) -> Iterator[Row]:
    """pandas would read this faster, but cannot say a row's line or how many cells it had."""
    quoted: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""):
            if quoted or '"' in line:
                quoted.append(line)
            yield line
        quoted.append("")  # A row that is still open here lacks its closing quote.

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=separator != " ")
    done = 0
    try:
        for cells in reader:
            if len(quoted) > 1:
                _check_quotes(quoted, separator, done + 1)
            quoted.clear()
            if any(cells):
                yield done + 1, cells
            done = reader.line_num
    except csv.Error:
        raise RefusedFile("A cell is too long, perhaps for lack of a closing quote. Correct it.", done + 1) from None


def _check_quotes(lines: list[str], separator: str, line: int) -> None:
    """A stray quote swallows the rows after it, up to the next quote."""
    gap = re.escape(separator)
    cell = rf'(?: *+"(?>[^"]|"")*+" *|(?! *")[^{gap}\r\n]*)'
    if not re.fullmatch(rf"{cell}(?>{gap}{cell})*+[\r\n]*", "".join(lines)):
        raise RefusedFile("A quote opens a cell and is never closed. Close or remove it, or export it again.", line)


def json_grid(text: str, limits: Limits) -> Grid:
    if text.lstrip().startswith("["):
        if not isinstance(objects := _json(text), list):
            raise RefusedFile("It is not a whole JSON list. Export it again, or write one object on each line.")
        return mapping_grid("JSON", enumerate(objects, 1), limits)
    lines = ((line, _json(row)) for line, row in enumerate(io.StringIO(text, newline=None), 1) if row.strip())
    return mapping_grid("JSON Lines", lines, limits)


def _json(text: str) -> object:
    try:
        return json.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError):
        return text


def mapping_grid(label: str, objects: Iterable[tuple[int, object]], limits: Limits, keys: Sequence[str] = ()) -> Grid:
    """The header, on line 0, is `keys` and then every other key of the objects."""
    header: list[Cell] = list(keys)
    places = {loose(key): place for place, key in enumerate(keys)}
    by_key: dict[object, int] = {}
    rows: list[Row] = [(0, header)]
    for line, item in objects:
        if not isinstance(item, Mapping):
            rows.append((line, [Broken(str(to_cell(item)), "is not one whole JSON object. Correct it")]))
            continue
        for key in item:
            if key not in by_key:
                by_key[key] = places.setdefault(loose(str(key)), len(places))
                header += [str(key)] * (len(places) - len(header))
        if len(header) > limits.columns:
            break  # The header is refused.
        cells: list[Cell] = [""] * len(header)
        for key, value in item.items():
            cell, place = to_cell(value), by_key[key]
            cells[place] = cell if cells[place] in ("", cell) else Unusable(str(cell), "is given twice. Keep one")
        rows.append((line, cells))
    return Grid(label, partial(iter, rows))

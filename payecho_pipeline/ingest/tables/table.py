"""A table's rows under a known layout, and which of them were rejected or skipped."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from payecho_pipeline.domain.records import Reject
from payecho_pipeline.ingest.tables.columns import KEYS
from payecho_pipeline.ingest.tables.grids import Broken, Grid, check_cells
from payecho_pipeline.ingest.tables.layouts import Layout
from payecho_pipeline.ingest.values.cells import BadValue, Cell, identifier, is_blank, shown
from payecho_pipeline.settings.files import Limits

Values = NDArray[np.object_]
Form = TypeVar("Form", bound=NamedTuple)

_CHUNK = 500_000


class Table:
    """A row is known by its line. `values` holds each field that has been parsed, in the order of `lines`."""

    def __init__(self, grid: Grid, layout: Layout, limits: Limits) -> None:
        self.layout = layout
        self.kind = layout.file_map.kind
        self.values: dict[str, Values] = {}
        self.faults: dict[int, tuple[str, str | None]] = {}
        self.skipped: dict[int, str] = {}
        self.fillers: set[int] = set()  # Columns that filled the gaps of another.
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.lines: list[int] = []
        self._shifted: set[int] = set()  # Their cells may be under the wrong headers.
        self._grid = self._load(grid, limits)
        self._factors: dict[int, tuple[NDArray[np.int32], list[Cell]]] = {}

    def _load(self, grid: Grid, limits: Limits) -> Values:
        width = len(self.layout.headers)
        uneven: dict[int, int] = {}

        def cells() -> Iterator[Sequence[Cell]]:
            for line, row in grid.rows():
                if line <= self.layout.header_line:
                    continue
                self.lines.append(line)
                if row and isinstance(row[0], Broken):
                    self.faults[line] = (f"The row {row[0].cause}.", shown(row[0]))
                if len(row) == width:
                    yield row
                    continue
                uneven[line] = len(row)
                if grid.is_text and not all(map(is_blank, row[width:])):
                    self._misshapen(line, len(row))
                yield [*row[:width], *[""] * (width - len(row))]

        chunks: list[Values] = [np.empty(0, object)]
        flat = chain.from_iterable(cells())
        while chunk := list(islice(flat, _CHUNK)):
            check_cells(len(self.lines) * width, limits)
            shared: dict[Cell, Cell] = {}  # Equal cells become one object, which halves a large file's memory.
            chunks.append(np.fromiter(map(shared.setdefault, chunk, chunk), object, len(chunk)))
        if grid.is_text and uneven:
            widths = Counter(uneven.values()) + Counter({width: len(self.lines) - len(uneven)})
            usual = max(width, widths.most_common(1)[0][0])
            for line, count in uneven.items():
                if count > usual or (count < width and line == self.lines[-1] and grid.ends_mid_line):
                    self._misshapen(line, count)
        return np.concatenate(chunks).reshape(len(self.lines), width)

    def _misshapen(self, line: int, count: int) -> None:
        width = len(self.layout.headers)
        self._shifted.add(line)
        remedy = "Put quotes around a value that holds the separator" if count > width else "It may have been cut off"
        self.faults[line] = (f"The row has {count} cells and the header has {width}. {remedy}.", None)

    def has(self, field: str) -> bool:
        return field in self.layout.columns

    def header(self, field: str) -> str:
        """The user's name for the column."""
        places = self.layout.columns.get(field)
        return (places and self.layout.headers[places[0]]) or field

    def column(self, place: int) -> Values:
        return self._grid[:, place]

    def cells(self, field: str) -> Values:
        return self.column(self.layout.columns[field][0])

    def row(self, line: int) -> Sequence[Cell]:
        return list(self._grid[bisect_left(self.lines, line)])

    def cell(self, line: int, field: str) -> Cell:
        return self.row(line)[self.layout.columns[field][0]] if self.has(field) else ""

    def value(self, line: int, field: str) -> Any:
        return self.values[field][bisect_left(self.lines, line)] if field in self.values else None

    def put(self, line: int, **values: object) -> None:
        for field, value in values.items():
            if field not in self.values:
                self.values[field] = np.full(len(self.lines), None)
            self.values[field][bisect_left(self.lines, line)] = value

    def _factorized(self, place: int) -> tuple[NDArray[np.int32], list[Cell]]:
        if place not in self._factors:
            # Among strings alone, pandas would compare them as C does, and stop at a NUL.
            codes, cells = pd.factorize(np.append(self.column(place), np.array([None])))
            self._factors[place] = codes[:-1].astype(np.int32), cells.tolist()
        return self._factors[place]

    def distinct(self, field: str) -> list[Cell]:
        return self._factorized(self.layout.columns[field][0])[1] if self.has(field) else []

    def forget_distinct(self) -> None:
        """To make room for the records. What is needed again is found again."""
        self._factors.clear()

    def first_line(self, field: str, cell: Cell) -> int:
        return self.lines[list(self.cells(field)).index(cell)]

    def parse(self, field: str, parser: Callable[[Cell], object], place: int | None = None) -> Values:
        """Each distinct cell is parsed once. An empty cell gives None, and so does a bad one, which rejects its row."""
        codes, cells = self._factorized(self.layout.columns[field][0] if place is None else place)
        parsed: list[object] = []
        bad: dict[int, str] = {}
        for code, cell in enumerate(cells):
            try:
                value = None if is_blank(cell) else parser(cell)
            except BadValue as error:
                value, bad[code] = None, str(error)
            parsed.append(None if type(value) is str and not value else value)
        for row in np.flatnonzero(np.isin(codes, list(bad))) if bad else ():
            self.reject(self.lines[row], field, bad[codes[row]], cells[codes[row]])
        return np.fromiter(parsed, object, len(parsed))[codes]

    def require(self, field: str, *stand_ins: str) -> None:
        given = [pd.notna(self.values[each]) for each in (field, *stand_ins) if each in self.values]
        named = next((each for each in (field, *stand_ins) if self.has(each)), field)
        for line in compress(self.lines, ~np.any(given, axis=0)) if given else self.lines:
            self.reject(line, named, "is empty. Fill it in", "")

    def reject(self, line: int, field: str, cause: str, cell: Cell | None = None) -> None:
        """A row keeps its first fault."""
        if line not in self.faults:
            value = shown(self.cell(line, field) if cell is None else cell)
            quoted = f" {value[:60]!r}" if value else ""
            self.faults[line] = (f"`{self.header(field)}`{quoted} {cause}.", value or None)

    def skip(self, lines: Iterable[int], what: str) -> None:
        """Rows that are no records, and no mistakes either."""
        for line in lines:
            self.skipped.setdefault(line, what)

    def where(self, field: str, *wanted: object) -> list[int]:
        """The lines on which the field has one of these values."""
        if field not in self.values:
            return []
        return list(compress(self.lines, map(frozenset(wanted).__contains__, self.values[field])))

    def written(self, field: str, test: Callable[[str], object]) -> list[int]:
        """The lines on which the field's cell, as it was written, passes the test."""
        passed = {cell for cell in self.distinct(field) if test(shown(cell))}
        return list(compress(self.lines, map(passed.__contains__, self.cells(field)))) if passed else []

    def marked(self, marks: Mapping[str, re.Pattern[str]]) -> Iterator[int]:
        """The lines on which the cell under one of these headers fits its pattern."""
        for header, pattern in marks.items():
            if (place := self.layout.place_of(header)) is not None:
                codes, cells = self._factorized(place)
                fitting = np.array([bool(pattern.fullmatch(shown(cell))) for cell in cells], bool)
                yield from compress(self.lines, fitting[codes])

    def rows(self, *fields: str) -> Iterator[tuple[Any, ...]]:
        """The line and these fields of each row that still stands."""
        return self._standing(self.values.get(field, repeat(None)) for field in fields)

    def as_written(self, form: type[Form]) -> Iterator[Form]:
        """Those rows as named tuples that begin with `line`. A field without a column has its default."""
        columns = (self.values.get(field, repeat(form._field_defaults.get(field))) for field in form._fields[1:])
        return map(tuple.__new__, repeat(form), self._standing(columns))  # `_make` is a Python call for each row.

    def _standing(self, columns: Iterable[Iterable[Any]]) -> Iterator[tuple[Any, ...]]:
        rows = zip(self.lines, *columns, strict=False)
        aside = self.faults.keys() | self.skipped.keys()
        return (row for row in rows if row[0] not in aside) if aside else rows

    def rejects(self) -> list[Reject]:
        lines = sorted(self.faults.keys() - self.skipped)
        return [Reject(line, *self.faults[line], self._key(line), self._legible(line)) for line in lines]

    def _legible(self, line: int) -> dict[str, object]:
        if line in self._shifted:
            return {"cells": self.row(line)}
        place = bisect_left(self.lines, line)
        return {field: values[place] for field, values in self.values.items()} | {"cells": self.row(line)}

    def _key(self, line: int) -> str | None:
        with suppress(BadValue):
            if not is_blank(cell := self.cell(line, KEYS[self.kind])):
                return identifier(cell) or None
        return None

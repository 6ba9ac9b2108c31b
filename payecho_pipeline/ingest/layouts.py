"""Finds a table's header, and which column holds which field."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import PurePath

from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ingest import money
from payecho_pipeline.ingest.cells import Cell, shown
from payecho_pipeline.ingest.columns import COLUMNS, EXTRAS, REQUIRED, STAND_INS
from payecho_pipeline.ingest.grids import Grid, Row
from payecho_pipeline.ingest.spellings import SPELLINGS, Preset, loose
from payecho_pipeline.settings.files import Column, FileMap, Limits

_HEAD = 60
_UNIT = re.compile(r"(.+?)(?: in |[\s_]*[(\[]|[\s_])\s*([^\s()\[\]]{1,3})[)\]]?")
_loose = cache(loose)  # Only for the presets' own spellings.


@dataclass(frozen=True)
class Layout:
    """`columns` gives each field's places in `headers`. `titles` are the rows above the header."""

    preset: Preset
    file_map: FileMap
    headers: Sequence[str]
    columns: dict[str, tuple[int, ...]]
    header_line: int = 0
    titles: Sequence[Row] = ()

    def missing(self) -> list[str]:
        kind = self.file_map.kind
        given = {*self.columns, *(["customer_name"] if self.preset.grouped_by_customer else [])}
        return [field for field in REQUIRED[kind] if given.isdisjoint((field, *STAND_INS.get((kind, field), ())))]


def header_unit(header: str) -> tuple[str, str]:
    """`Amount (EUR)` is the column `Amount`, in euros."""
    parts = _UNIT.fullmatch(header)
    return (parts[1], parts[2].upper()) if parts and money.currencies(parts[2]) else (header, "")


def find_layout(name: str, grids: Sequence[Grid], file_map: FileMap, limits: Limits) -> tuple[Grid, Layout, list[str]]:
    """The grid and the header row that give the most fields, with a warning for each other sheet that would do."""
    fields = COLUMNS[file_map.kind] + EXTRAS[file_map.kind]
    if unknown := [field for field in (*file_map.columns, *file_map.values) if field not in fields]:
        raise RefusedFile(f"Its [[files]] map names the field {unknown[0]!r}. Use one of: {', '.join(fields)}.")
    found = [(grid, _best_header(head, file_map), head) for grid in grids if (head := _head(grid, limits))]
    if not found:
        for grid in grids:
            next(grid.rows(), None)  # Says why, if the first row is broken.
        raise RefusedFile("It holds no rows. Export it again, or remove it.")
    grid, layout, head = max(found, key=lambda each: (*_merit(each[1]), _regularity(each[2])))
    if len(layout.headers) > limits.columns:
        raise RefusedFile(
            f"It has over {limits.columns:,} columns. Remove some, or raise `columns` under [limits] in payecho.toml."
        )
    _check(name, layout, head)
    others = [other.label for other, fit, _ in found if other is not grid and not other.is_text and not fit.missing()]
    return grid, layout, [f"{label} was not read. Save it as its own file, or set `sheet`." for label in others]


def _head(grid: Grid, limits: Limits) -> list[Row]:
    rows: list[Row] = []
    with suppress(RefusedFile):  # Quotes look broken under a wrong separator. Under the right one, they fail later.
        rows.extend((line, cells[: limits.columns + 1]) for line, cells in islice(grid.rows(), _HEAD))
    return rows


def _merit(layout: Layout) -> tuple[int, int]:
    return -len(layout.missing()), len(layout.columns)


def _regularity(head: Sequence[Row]) -> tuple[int, int]:
    """How many rows have the commonest width, and that width."""
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _best_header(head: Sequence[Row], file_map: FileMap) -> Layout:
    if not file_map.header:
        return match([""] * _regularity(head)[1], file_map)
    return max((match(cells, file_map, line, head[:place]) for place, (line, cells) in enumerate(head)), key=_merit)


def match(cells: Sequence[Cell], file_map: FileMap, line: int = 0, titles: Sequence[Row] = ()) -> Layout:
    """The layout if this row is the header. The user's map comes first, and the preset fills in the rest."""
    headers = [shown(cell) for cell in cells]
    places: dict[str, list[int]] = {}
    for place, header in enumerate(headers):
        for spelling in {loose(header), loose(header_unit(header)[0])} - {""}:
            places.setdefault(spelling, []).append(place)
    preset = next(
        each
        for each in SPELLINGS.presets
        if each.kind == file_map.kind
        and all(any(_loose(one) in places for one in header.split("|")) for header in each.signature)
    )
    columns = {
        field: tuple(place for each in _listed(wanted) for place in _places(each, places, len(headers)))
        for field, wanted in file_map.columns.items()
    }
    for field in COLUMNS[file_map.kind] + EXTRAS[file_map.kind]:
        if field in columns:
            continue
        theirs = preset.columns.get(field, ())
        spellings = [_loose(each) for each in ((theirs or (field,)) if preset.signature else (field, *theirs))]
        spellings += [_loose(field)] if field != "description" else []
        if field == "description":
            found = sorted({p for key in places for p in places[key] if {key, key.rstrip("0123456789")} & {*spellings}})
        else:
            found = next((places[each] for each in spellings if each in places), [])
            found = [place for place in found if not any(place in taken for taken in columns.values())]
        columns[field] = tuple(found)
    return Layout(preset, file_map, headers, {field: at for field, at in columns.items() if at}, line, titles)


def _listed(wanted: Column | tuple[Column, ...]) -> tuple[Column, ...]:
    return wanted if isinstance(wanted, tuple) else (wanted,) if wanted else ()


def _places(column: Column, places: dict[str, list[int]], width: int) -> list[int]:
    return places.get(loose(column), []) if isinstance(column, str) else [column - 1] if column <= width else []


def _check(name: str, layout: Layout, head: Sequence[Row]) -> None:
    line = layout.header_line or None
    for field, wanted in layout.file_map.columns.items():
        if len(layout.columns.get(field, ())) < len(_listed(wanted)):
            raise RefusedFile(
                f"Its [[files]] map takes {field} from the column {wanted!r}, which it lacks. "
                "Correct the map, or narrow the map's `pattern`.",
                line,
            )
    if layout.missing():
        raise RefusedFile(_map_to_complete(name, layout, head))
    for field, places in layout.columns.items():
        if len(places) > 1 and field not in ("description", "note", "currency"):
            raise RefusedFile(
                f"Columns {places[0] + 1} and {places[1] + 1} both give {field}. "
                f"Remove one, or choose with columns.{field} = {places[0] + 1} in a [[files]] map in payecho.toml.",
                line,
            )


def _map_to_complete(name: str, layout: Layout, head: Sequence[Row]) -> str:
    kind, missing = layout.file_map.kind, layout.missing()
    width = _regularity(head)[1]
    first = [shown(cell) for cell in next((row for _, row in head if len(row) >= width), [])]
    if len(layout.columns) > 1 and layout.file_map.header:
        first = list(layout.headers)
    headless = not layout.file_map.header or any(re.search(r"\d[-/.,]\d|\d{6}|\d \w+ \d", cell) for cell in first)
    if headless and layout.file_map.header:  # What looked like a header is a row.
        layout = match([""] * width, layout.file_map)
        missing = layout.missing()
    lines = ["[[files]]", f'kind = "{kind}"', f"pattern = {json.dumps(shown(PurePath(name).name), ensure_ascii=False)}"]
    lines += ["header = false"] * headless + ["[files.columns]"]
    for field in COLUMNS[kind] + (("money_in", "money_out") if kind == "bank" else ()):
        place = layout.columns.get(field, (None,))[0]
        known = "" if place is None else layout.headers[place] or place + 1
        entry = f"{field} = {json.dumps(known, ensure_ascii=False)}"
        stand_ins = " or ".join(STAND_INS.get((kind, field), ()))
        required = f"{entry}  # required" + (f", or else {stand_ins}" if stand_ins else "")
        lines.append(entry if known else required if field in missing else f"# {entry}")
    seen = ", ".join(f"{place} {cell[:30]!r}" for place, cell in enumerate(first[:50], 1))
    return (
        f"No column was found for {', '.join(missing)}. Its columns are: {seen}. If it does hold {kind} rows, paste "
        "this map into payecho.toml and give each field its column's name or number:\n\n" + "\n".join(lines)
    )

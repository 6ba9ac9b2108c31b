"""The steps from a grid of cells to a Reading, the same for files, events and query rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from payecho_pipeline.domain.records import RECORDS, Attempt, Invoice, Kind, Reading, Record
from payecho_pipeline.ingest.tables import bank, customers, doubts, furniture, invoices, unread
from payecho_pipeline.ingest.tables.choices import choose_columns
from payecho_pipeline.ingest.tables.columns import COLUMNS, EXTRAS, REQUIRED
from payecho_pipeline.ingest.tables.conventions import Conventions, decide
from payecho_pipeline.ingest.tables.currencies import fill_currency
from payecho_pipeline.ingest.tables.fields import parse_fields
from payecho_pipeline.ingest.tables.grids import Grid, mapping_grid
from payecho_pipeline.ingest.tables.layouts import Layout, find_layout
from payecho_pipeline.ingest.tables.saved import AppliedMap
from payecho_pipeline.ingest.tables.saved_conventions import check_saved
from payecho_pipeline.ingest.tables.table import Table
from payecho_pipeline.ingest.values.cells import shown
from payecho_pipeline.ingest.values.spellings import Preset, loose
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap, Limits


def read_table(name: str, grids: Sequence[Grid], file_map: FileMap, settings: Settings) -> Reading:
    grid, layout, warnings = find_layout(name, grids, file_map, settings.limits)
    table = Table(grid, layout, settings.limits)
    table.warnings += warnings
    choose_columns(table)
    table.skip(table.marked(layout.preset.skip_where), "other entry")
    if isinstance(file_map, AppliedMap):
        check_saved(table, file_map)
    conventions = decide(table)
    parse_fields(table, conventions, settings)
    if layout.is_grouped:
        furniture.customers_from_groups(table)
    fields = _check(table, settings, alone=False)
    if table.kind == "invoices":
        invoices.skip_not_owed(table)
    furniture.skip_furniture(table)
    if table.kind == "bank":
        bank.skip_unbooked(table)
        bank.find_direction(table)
    unread.guard(table)
    table.forget_distinct()
    records = _records(table, settings)
    _describe(table, grid)
    _count_skipped(table)
    open_items = layout.preset.open_items_only if file_map.open_items_only is None else file_map.open_items_only
    if table.kind == "invoices":
        doubts.review(table, cast("Sequence[Invoice]", records), open_items)
    return Reading(
        table.kind,
        layout.preset.name,
        records,
        fields,
        table.rejects(),
        open_items_only=open_items and table.kind == "invoices",
        covers_until=furniture.stated_day(table, conventions) if open_items else None,
        notes=table.notes,
        warnings=table.warnings,
        entity=file_map.entity,
        read_like=file_map.file if isinstance(file_map, AppliedMap) else None,
    )


def read_mappings(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> Reading:
    known = {loose(field): field for field in (*COLUMNS[kind], *(set(EXTRAS[kind]) & set(RECORDS[kind]._fields)))}
    keys = {key for row in rows if isinstance(row, Mapping) for key in row if isinstance(key, str)}
    ours = {key: known[loose(key)] for key in keys if loose(key) in known}
    headers = [field for field in known.values() if field in ours.values() or field in REQUIRED[kind]]
    objects = ({key: row[key] for key in row if key in ours} if isinstance(row, Mapping) else row for row in rows)
    limits = Limits(cells=2**62)
    grid = mapping_grid("rows", enumerate(objects, 1), limits, headers)
    columns: dict[str, tuple[int, ...]] = {field: (place,) for place, field in enumerate(headers)}
    table = Table(grid, Layout(Preset(name="rows", kind=kind), FileMap(kind=kind), headers, columns), limits)
    parse_fields(table, Conventions(), settings)
    fields = _check(table, settings, alone=True) & set(ours.values())
    records = _records(table, settings)
    ignored = sorted(shown(key) for key in keys - ours.keys())
    warnings = [f"These fields are unknown and were ignored: {', '.join(ignored[:20])}."] if ignored else []
    return Reading(kind, "PayEcho's columns", records, fields, table.rejects(), warnings=warnings + table.warnings)


def _check(table: Table, settings: Settings, alone: bool) -> frozenset[str]:
    """Rejects the rows that lack something, and returns the fields that the source gives."""
    fields = set(table.layout.columns) - {"currency"}
    if entity := table.layout.file_map.entity:
        own = table.values.get("entity", [None] * len(table.lines))
        table.values["entity"] = np.array([each or entity for each in own], object)
        fields.add("entity")
    match table.kind:
        case "invoices":
            invoices.check(table)
            fields |= invoices.derived_fields(table)
        case "bank":
            bank.check(table)
            fields |= {"amount", "account"} if table.layout.file_map.account else {"amount"}
        case "customers":
            fields |= customers.check(table)
        case "attempts":
            table.require("invoice_number", "customer_id")
            table.require("channel")
            table.require("sent_at")
    if table.kind in ("invoices", "bank") and fill_currency(table, _home_currency(table, settings), alone):
        fields.add("currency")
    return frozenset(fields.intersection((*RECORDS[table.kind]._fields, *COLUMNS[table.kind])))


def _home_currency(table: Table, settings: Settings) -> str:
    return table.layout.file_map.currency or settings.currency


def _records(table: Table, settings: Settings) -> Sequence[Record]:
    match table.kind:
        case "invoices":
            return invoices.records(table, _home_currency(table, settings))
        case "bank":
            return bank.records(table)
        case "customers":
            return customers.records(table)
        case "attempts":
            attempts = table.as_written(Attempt)
            return [each if each.invoice_number else each._replace(invoice_number="") for each in attempts]


def _describe(table: Table, grid: Grid) -> None:
    layout = table.layout
    names = [header or f"column {place}" for place, header in enumerate(layout.headers, 1)]
    notes = [grid.label + (f", header on line {layout.header_line}." if layout.header_line else ".")]
    read = {field: " + ".join(names[place] for place in places) for field, places in layout.columns.items()}
    if renamed := [f"{header} as {field}" for field, header in read.items() if header != field]:
        notes.append(f"Read {'; '.join(renamed)}.")
    if ignored := [layout.headers[place] for place in unread.places(table) if layout.headers[place]]:
        notes.append(f"Ignored the columns {', '.join(ignored[:50])}.")
    table.notes[:0] = notes


def _count_skipped(table: Table) -> None:
    if counts := Counter(table.skipped.values()):
        table.notes.append(f"Skipped rows: {', '.join(f'{what} ({count:,})' for what, count in counts.items())}.")

"""The steps from a grid of cells to a Reading, the same for files, events and query rows."""

from collections import Counter
from collections.abc import Mapping, Sequence

from payecho_pipeline.ingest import bank, furniture, invoices
from payecho_pipeline.ingest.cells import shown
from payecho_pipeline.ingest.columns import COLUMNS, EXTRAS, REQUIRED
from payecho_pipeline.ingest.conventions import Conventions, decide
from payecho_pipeline.ingest.currencies import fill_currency
from payecho_pipeline.ingest.fields import parse_fields
from payecho_pipeline.ingest.grids import Grid, mapping_grid
from payecho_pipeline.ingest.layouts import Layout, find_layout
from payecho_pipeline.ingest.spellings import Preset, loose
from payecho_pipeline.ingest.table import Table
from payecho_pipeline.ledger.records import Attempt, BankEntry, Customer, Invoice, Kind, Reading, Record
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap, Limits

_FIELDS = {
    "customers": Customer._fields,
    "invoices": Invoice._fields,
    "bank": BankEntry._fields,
    "attempts": Attempt._fields,
}


def read_table(name: str, grids: Sequence[Grid], file_map: FileMap, settings: Settings) -> Reading:
    grid, layout, warnings = find_layout(name, grids, file_map, settings.limits)
    table = Table(grid, layout, settings.limits)
    table.warnings += warnings
    _describe(table, grid)
    conventions = decide(table)
    parse_fields(table, conventions, settings)
    if layout.preset.grouped_by_customer and not table.has("customer_name"):
        furniture.customers_from_groups(table)
    fields = _check(table, settings, alone=False)
    if table.kind == "invoices":
        invoices.skip_not_owed(table)
    furniture.skip_furniture(table)
    if table.kind == "bank":
        bank.skip_unbooked(table)
        bank.find_direction(table)
    records = _records(table)
    _count_skipped(table)
    open_items = layout.preset.open_items_only if file_map.open_items_only is None else file_map.open_items_only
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
    )


def read_mappings(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> Reading:
    known = {loose(field): field for field in (*COLUMNS[kind], *(set(EXTRAS[kind]) & set(_FIELDS[kind])))}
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
    records = _records(table)
    ignored = sorted(shown(key) for key in keys - ours.keys())
    warnings = [f"These fields are unknown and were ignored: {', '.join(ignored[:20])}."] if ignored else []
    return Reading(kind, "PayEcho's columns", records, fields, table.rejects(), warnings=warnings + table.warnings)


def _check(table: Table, settings: Settings, alone: bool) -> frozenset[str]:
    """Rejects the rows that lack something, and returns the fields that the source gives."""
    fields = set(table.layout.columns).intersection(_FIELDS[table.kind]) - {"currency"}
    if table.kind == "invoices":
        invoices.check(table)
        fields |= invoices.derived_fields(table)
    elif table.kind == "bank":
        bank.check(table)
        fields |= {"amount", "account"} if table.layout.file_map.account else {"amount"}
    else:
        for field in REQUIRED[table.kind]:
            table.require(field)
    if table.kind in ("invoices", "bank") and fill_currency(table, settings, alone):
        fields.add("currency")
    return frozenset(fields)


def _records(table: Table) -> Sequence[Record]:
    match table.kind:
        case "invoices":
            return invoices.records(table)
        case "bank":
            return bank.records(table)
        case "attempts":
            return list(map(Attempt._make, table.rows(*Attempt._fields[1:])))
    for line, limit in table.rows("credit_limit"):
        if limit and limit < 0:
            table.reject(line, "credit_limit", "is negative. Correct it or leave it empty")
    customers = map(Customer._make, table.rows(*Customer._fields[1:]))
    return [each if each.opt_out else each._replace(opt_out=()) for each in customers]


def _describe(table: Table, grid: Grid) -> None:
    layout = table.layout
    names = [header or f"column {place}" for place, header in enumerate(layout.headers, 1)]
    table.notes.append(grid.label + (f", header on line {layout.header_line}." if layout.header_line else "."))
    read = {field: " + ".join(names[place] for place in places) for field, places in layout.columns.items()}
    if renamed := [f"{header} as {field}" for field, header in read.items() if header != field]:
        table.notes.append(f"Read {'; '.join(renamed)}.")
    used = {place for places in layout.columns.values() for place in places}
    if ignored := [header for place, header in enumerate(layout.headers) if header and place not in used]:
        table.notes.append(f"Ignored the columns {', '.join(ignored[:50])}.")
    rivals = {loose(each) for each in layout.preset.columns.get("amount", ())} if table.kind == "invoices" else set()
    if rival := next((header for header in ignored if loose(header) in rivals and not layout.preset.signature), None):
        table.warnings.append(
            f"Amounts come from `{table.header('amount')}`, not `{rival}`. "
            "If that is not what the customer owes, set columns.amount in a [[files]] map."
        )
    if table.kind == "invoices" and not table.has("due_on"):
        table.warnings.append("No column gives the due date, so each invoice is due on the day that it was issued.")


def _count_skipped(table: Table) -> None:
    counts = Counter(table.skipped.values())
    if counts:
        table.notes.append(f"Skipped rows: {', '.join(f'{what} ({count:,})' for what, count in counts.items())}.")
    if table.layout.preset.open_items_only and not counts["total"]:
        table.warnings.append("It has no row of totals. If it was cut off, the invoices that it lacks will be closed.")
    if payments := counts["payment or journal"]:
        table.warnings.append(
            f"Payments or journal entries that are applied to no invoice ({payments:,}) do not reduce what is chased. "
            "Apply them in the accounting system."
        )

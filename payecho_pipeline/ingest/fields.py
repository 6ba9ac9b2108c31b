"""Gives each column of a table its type."""

from collections.abc import Callable
from datetime import UTC
from decimal import Decimal
from functools import partial

import numpy as np

from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ingest import cells, dates, money
from payecho_pipeline.ingest.cells import BadValue, Cell
from payecho_pipeline.ingest.columns import DAYS, MONEY, TIMES
from payecho_pipeline.ingest.conventions import Conventions
from payecho_pipeline.ingest.spellings import loose, meanings
from payecho_pipeline.ingest.table import Table
from payecho_pipeline.settings import Settings

Parser = Callable[[Cell], object]

_PLAIN: dict[str, Parser] = {
    **dict.fromkeys(("customer_id", "invoice_number", "applies_to", "account", "attempt_id"), cells.identifier),
    **dict.fromkeys(("transaction_id", "end_to_end_id"), cells.bank_id),
    **dict.fromkeys(("name", "customer_name", "counterparty", "reference", "address"), cells.name),
    **dict.fromkeys(("email", "customer_email", "phone"), cells.name),
    **dict.fromkeys(("description", "note"), cells.text),
    **dict.fromkeys(("currency", "original_currency"), money.currency),
    "iban": cells.iban,
    "counterparty_iban": cells.iban_if_any,
}
_VOCABULARY = {"opt_out": "channel", "payment_status": "status", "disputed": "flag", "reversal": "flag"}
# These only help to decide the file's conventions.
_UNREAD = ("value_on", "running_balance")
_DASHES = ("-", "--", "\u2013", "\u2014")


def parse_fields(table: Table, conventions: Conventions, settings: Settings) -> None:
    for field, places in table.layout.columns.items():
        if field in _UNREAD or (field == "document_type" and _is_another_type(table)):
            continue
        parser = _parser(table, field, conventions, settings)
        if len(places) == 1 or field == "currency":  # German banks give the balance's currency first, and again.
            table.values[field] = table.parse(field, parser, places[-1])
        else:
            pieces = zip(*(table.parse(field, parser, place) for place in places), strict=True)
            joined = (" ".join(filter(None, row))[: cells.LONGEST_TEXT].strip() or None for row in pieces)
            table.values[field] = np.fromiter(joined, object)


def _is_another_type(table: Table) -> bool:
    """In a table of unknown origin, `Type` may be a type of anything."""
    known = vocabulary(table, "document_type")
    guessed = not table.layout.preset.signature and "document_type" not in table.layout.file_map.columns
    if guessed and not any(loose(str(cell)) in known for cell in table.distinct("document_type")):
        table.notes.append(f"`{table.header('document_type')}` names no type of document, so every row is an invoice.")
        return True
    return False


def _parser(table: Table, field: str, conventions: Conventions, settings: Settings) -> Parser:
    order, form = conventions.date_order, conventions.date_format
    if field in MONEY:
        # A credit adds to a bank account, and takes from what a customer owes.
        return partial(_amount, field, conventions.decimal_mark, 1 if table.kind == "bank" else -1)
    if field in DAYS:
        day = dates.end_day if field == "hold_until" else dates.day
        return lambda cell: None if str(cell).strip() in _DASHES else day(cell, order, form)
    if field in TIMES:
        zone = UTC if loose(table.header(field)).endswith("utc") else settings.timezone
        return lambda cell: None if str(cell).strip() in _DASHES else dates.time(cell, zone, order, form)
    if conventions.padded and _PLAIN.get(field) in (cells.name, cells.text):
        return lambda cell: _PLAIN[field](cell.strip("\0") if isinstance(cell, str) else cell)
    if field in _PLAIN:
        return _PLAIN[field]
    known = vocabulary(table, field)
    if field == "opt_out":
        return partial(cells.words, meanings=known)
    if _VOCABULARY.get(field) == "flag":
        return lambda cell: cells.word(cell, known) == "yes"
    return partial(cells.word, meanings=known)


def _amount(field: str, mark: str | None, credit: int, cell: Cell) -> Decimal | None:
    try:
        return money.amount(cell, mark, credit)
    except BadValue:
        if field == "amount" or str(cell).strip("$€£ ") not in _DASHES:
            raise
        # The accounting format shows zero as a dash. A limit of nothing is more likely no limit.
        return None if field == "credit_limit" else Decimal(0)


def vocabulary(table: Table, field: str) -> dict[str, str]:
    """The field's known words, then the preset's and the user's own."""
    known = meanings(_VOCABULARY.get(field, field))
    own = table.layout.preset.values.get(field, {}) | table.layout.file_map.values.get(field, {})
    if unknown := [meaning for meaning in own.values() if loose(meaning) not in known]:
        choices = ", ".join(dict.fromkeys(known.values()))
        raise RefusedFile(f"Its [[files]] map turns a {field} into {unknown[0]!r}. Use one of: {choices}.")
    return known | {loose(word): known[loose(meaning)] for word, meaning in own.items()}

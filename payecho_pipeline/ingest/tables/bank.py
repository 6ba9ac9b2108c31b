"""Bank entries from a table's rows."""

from decimal import Decimal
from itertools import compress

import numpy as np

from payecho_pipeline.domain.errors import Unsettled
from payecho_pipeline.domain.records import BankEntry
from payecho_pipeline.ingest.tables.fields import vocabulary
from payecho_pipeline.ingest.tables.table import Table
from payecho_pipeline.ingest.values.cells import is_blank, shown
from payecho_pipeline.ingest.values.spellings import SPELLINGS, loose, meanings

# The fields that `records` only copies.
_AS_WRITTEN = set(BankEntry._fields) - {"reversal", "original_amount", "original_currency"}


def check(table: Table) -> None:
    table.require("booked_on")
    table.require("amount", "money_in", "money_out")


def skip_unbooked(table: Table) -> None:
    for status in ("pending", "failed"):
        table.skip(table.where("booking_status", status), status)
    table.skip(
        table.written("booked_on", lambda text: meanings("booking_status").get(loose(text)) == "pending"), "pending"
    )
    for field in ("description", "counterparty", "booked_on"):  # An opening balance can look just like a receipt.
        table.skip(table.written(field, SPELLINGS.balances.fullmatch), "balance")


def find_direction(table: Table) -> None:
    """Amounts that are never negative may have their sign in a column of any name."""
    amounts = table.values.get("amount", ())
    if table.has("direction") or table.has("money_out") or table.layout.file_map.sign or not len(amounts):
        return
    if any(amount and amount < 0 for amount in amounts):
        return
    known = vocabulary(table, "direction")
    standing = [line not in table.faults and line not in table.skipped for line in table.lines]
    for place in sorted(set(range(len(table.layout.headers))) - table.layout.used):
        cells = table.column(place)
        sides = {cell: known.get(loose(str(cell))) for cell in set(compress(cells, standing)) if not is_blank(cell)}
        debits = [cell for cell, side in sides.items() if side == "out" and shown(cell) != "-"]
        header = table.layout.headers[place] or place + 1
        if debits and None not in sides.values():
            table.values["direction"] = np.fromiter(map(sides.get, cells), object)
            table.layout.columns["direction"] = (place,)
            table.notes.append(f"The sign of each amount comes from the column {header!r}.")
            return
        if debit := next((cell for cell in debits if len(shown(cell)) > 1), None):
            raise Unsettled(
                f"No amount is negative, yet the column {header!r} says {shown(debit)!r}.",
                "In a [[files]] map in payecho.toml, name that column as `direction` and translate its `values`, "
                'or set sign = "as_written".',
            )


def records(table: Table) -> list[BankEntry]:
    file_map = table.layout.file_map
    reversals = set(table.marked(table.layout.preset.reversal_where))
    if table.values.keys() <= _AS_WRITTEN and not (reversals or file_map.account or file_map.sign == "reversed"):
        return list(table.as_written(BankEntry))
    # Some banks write what goes out as negative, and some as positive. An odd one out is a reversal.
    outgoing = [amount for _, amount in table.rows("money_out") if amount]
    out_sign = 1 if sum(amount < 0 for amount in outgoing) * 2 > len(outgoing) else -1
    signed = any(amount and amount < 0 for amount in table.values.get("amount", ()))
    entries, as_written = [], table.as_written(BankEntry)
    of_money = table.rows("amount", "money_in", "money_out", "direction")
    for entry, (_, amount, money_in, money_out, direction) in zip(as_written, of_money, strict=True):
        if money_in and money_out:
            table.reject(entry.line, "money_out", f"stands beside an amount in `{table.header('money_in')}`. Keep one")
            continue
        if money_in or money_out or amount is None:
            amount = money_in or out_sign * (money_out or Decimal(0)) + 0
        elif direction == "in" and amount < 0:
            table.reject(entry.line, "amount", "is negative, though it is marked as a credit. Correct one of the two")
            continue
        elif direction == "out":
            amount = -abs(amount)
        elif direction is None and "direction" in table.values and not signed:
            table.reject(entry.line, "direction", "is empty. Say whether the row is a debit or a credit")
            continue
        amount = -amount if file_map.sign == "reversed" else amount
        foreign = entry.original_amount is not None and entry.original_currency not in (None, entry.currency)
        original = entry.original_amount.copy_sign(amount) if foreign and entry.original_amount else None
        entries.append(
            BankEntry(
                entry.line,
                entry.transaction_id,
                entry.account or file_map.account,
                entry.booked_on,
                amount,
                entry.currency,
                entry.counterparty,
                entry.counterparty_iban,
                entry.description,
                bool(entry.reversal) or entry.line in reversals,
                entry.end_to_end_id,
                original,
                entry.original_currency if original else None,
            )
        )
    return entries

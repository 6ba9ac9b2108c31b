"""Invoices and credit notes from a table's rows."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from payecho_pipeline.ingest.table import Table
from payecho_pipeline.ledger.records import Invoice

_NOT_OWED = {"bill": "bill", "payment": "payment or journal", "quote": "quote"}


def check(table: Table) -> None:
    table.require("invoice_number")
    table.require("customer_id", "customer_name")
    table.require("issued_on")
    table.require("amount" if table.has("amount") or not table.has("balance") else "balance")


def skip_not_owed(table: Table) -> None:
    _type_from_number(table)
    for meaning, what in _NOT_OWED.items():
        table.skip(table.where("document_type", meaning), what)
    if drafts := set(table.where("status", "draft")):
        unfinished = table.where("invoice_number", None, "/") + table.where("issued_on", None)
        table.skip(drafts.intersection(unfinished), "unfinished draft")


def _type_from_number(table: Table) -> None:
    if (prefixes := table.layout.preset.number_prefixes) and not table.has("document_type"):
        types = (prefixes.get(str(number).partition("/")[0]) for number in table.values["invoice_number"])
        table.values["document_type"] = np.fromiter(types, object)


def records(table: Table) -> list[Invoice]:
    """One for each invoice, however many line items repeat it."""
    invoices: dict[str, Invoice] = {}
    for invoice in _rows(table):
        first = invoices.setdefault(invoice.invoice_number, invoice)
        if first is invoice:
            continue
        same: tuple[str, ...] = (
            "customer_id" if first.customer_id else "customer_name",
            "amount",
            "currency",
            "issued_on",
        )
        # A list of open items has no line items: its repeats are instalments, which must not pass for one.
        same += ("due_on",) if table.layout.preset.open_items_only else ()
        if other := next((field for field in same if getattr(first, field) != getattr(invoice, field)), None):
            cause = f"differs from line {first.line}, which has the same invoice number"
            table.reject(invoice.line, other, f"{cause}. Give each invoice its own number, and its total on every row")
        else:
            table.skip([invoice.line], "line item or repeat")
            later = (old if new is None else new for old, new in zip(first[1:], invoice[1:], strict=True))
            invoices[invoice.invoice_number] = Invoice._make((first.line, *later))
    if table.has("balance") and (odd := [each for each in invoices.values() if 0 < each.amount < (each.balance or 0)]):
        table.warnings.append(f"{len(odd)} invoices have more open than their amount, first on line {odd[0].line}.")
    return list(invoices.values())


def _rows(table: Table) -> Iterator[Invoice]:
    reversed_sign = table.layout.file_map.sign == "reversed"
    helpers = ("document_type", "payment_status", "amount_paid", "amount_payable", "signed_amount")
    for row in table.rows(*Invoice._fields[1:-2], "customer_email", *helpers):
        line, number, customer_id, name, issued_on, due_on, amount, currency, status, paid_on, balance = row[:11]
        disputed, reference, applies_to, email, document_type, payment_status, paid, payable, signed = row[11:]
        if payment_status and status in (None, "open"):
            status = payment_status
        if by_status := status == "disputed":
            status, disputed = "open", True
        if status == "partial":  # Its date is that of a part, so it must not settle the invoice.
            status, paid_on = "open", None
        if amount is None or (not amount and balance and balance < 0):  # ERPNext gives a credit note no amount.
            amount = balance
        if balance is None and paid is not None:
            owed = amount if payable is None else payable
            balance = Decimal(0) if status == "paid" else owed - paid.copy_sign(owed)
        if reversed_sign:
            amount, balance = -amount, balance and -balance
        if amount < 0 or document_type == "credit_note" or (signed and signed < 0):
            amount, balance = -abs(amount), balance and -abs(balance)
        yield Invoice(
            *(line, number, customer_id, name, issued_on, due_on or issued_on, amount, currency),
            *(status, paid_on, balance, disputed, reference, applies_to, by_status, email),
        )


def derived_fields(table: Table) -> set[str]:
    """The fields that it gives without a column of their own."""
    derived = {
        "customer_name": "customer_name" in table.values,
        "balance": table.has("amount_paid"),
        "status": table.has("payment_status"),
    }
    return {field for field, given in derived.items() if given}

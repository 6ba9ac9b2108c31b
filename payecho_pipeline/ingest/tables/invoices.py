"""Invoices and credit notes from a table's rows."""

from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from payecho_pipeline.domain.records import Instalment, Invoice
from payecho_pipeline.ingest.tables import discounts, home_amounts, parts
from payecho_pipeline.ingest.tables.columns import STAND_INS
from payecho_pipeline.ingest.tables.table import Table

_NOT_OWED = {"bill": "bill", "payment": "payment or journal", "quote": "quote"}
_AS_WRITTEN = set(Invoice._fields) - {"disputed_amount"}  # That one also sets `disputed`.


class _Row(NamedTuple):
    """A row as its system wrote it."""

    line: int
    invoice_number: str
    customer_id: str | None
    customer_name: str | None
    customer_email: str | None
    issued_on: date
    due_on: date | None
    amount: Decimal | None
    currency: str
    status: str | None
    payment_status: str | None
    voided: bool | None
    paid_on: date | None
    last_paid_on: date | None
    balance: Decimal | None
    amount_paid: Decimal | None
    amount_payable: Decimal | None
    signed_amount: Decimal | None
    document_type: str | None
    disputed: bool | None
    disputed_amount: Decimal | None
    reference: str | None
    applies_to: str | None
    entity: str | None
    discount_percent: Decimal | None
    discount_until: date | None
    instalment_amount: Decimal | None
    first_instalment: Decimal | None
    first_due_on: date | None


def check(table: Table) -> None:
    if table.layout.preset.continued_rows:
        discounts.take_from_continued_rows(table)
    table.require("invoice_number")
    table.require("customer_id", "customer_name")
    table.require("issued_on")
    givers = ("amount", *STAND_INS["invoices", "amount"])
    table.require(next(filter(table.has, givers), "amount"))


def skip_not_owed(table: Table) -> None:
    _type_from_number(table)
    # A payment that the books have applied is in the balances already.
    table.skip(set(table.where("document_type", "payment")) & set(table.where("balance", 0)), "applied payment")
    for meaning, what in _NOT_OWED.items():
        table.skip(table.where("document_type", meaning), what)
    if drafts := {*table.where("status", "draft"), *table.where("payment_status", "draft")}:
        unfinished = table.where("invoice_number", None, "/") + table.where("issued_on", None)
        table.skip(drafts.intersection(unfinished), "unfinished draft")


def _type_from_number(table: Table) -> None:
    if (patterns := table.layout.preset.number_types) and not table.has("document_type"):
        meaning = cache(lambda prefix: next((patterns[each] for each in patterns if each.fullmatch(prefix)), None))
        types = (meaning(str(number).partition("/")[0]) for number in table.values["invoice_number"])
        table.values["document_type"] = np.fromiter(types, object)


def records(table: Table, home_currency: str) -> list[Invoice]:
    """One for each invoice, however many rows it takes."""
    discounts.settle(table)
    home_amounts.settle(table, home_currency)
    parts.reject_with_their_parts(table)
    if table.has("line_total"):
        parts.add_up_lines(table)
    firsts: dict[tuple[str | None, str], Invoice] = {}
    repeated: dict[int, list[Invoice]] = {}
    for invoice in _invoices(table):
        if (first := firsts.setdefault((invoice.entity, invoice.invoice_number), invoice)) is not invoice:
            repeated.setdefault(first.line, [first]).append(invoice)
    invoices = []
    for first in firsts.values():
        whole = parts.join(table, repeated[first.line]) if first.line in repeated else first
        if whole and not (whole.instalments or whole.disputed_amount):
            invoices.append(whole)
        elif whole and (excess := _excess(whole)):
            for row in repeated.get(first.line, [first]):
                table.reject(row.line, excess, f"comes to more than the invoice's total of {whole.amount}. Correct it")
        elif whole:
            single = len(whole.instalments) == 1 and whole.instalments[0].amount == whole.amount
            invoices.append(whole._replace(instalments=()) if single else whole)
    return invoices


def _excess(invoice: Invoice) -> str | None:
    """The field that is more than the total, if any."""
    if invoice.instalments and sum(part.amount for part in invoice.instalments) > invoice.amount:
        return "instalment_amount"
    return "disputed_amount" if invoice.disputed_amount and invoice.disputed_amount > abs(invoice.amount) else None


def _invoices(table: Table) -> Iterator[Invoice]:
    """In our own columns, most rows are an invoice as they stand."""
    if table.values.keys() - _AS_WRITTEN or not table.has("due_on") or table.layout.file_map.sign == "reversed":
        yield from _as_meant(table, table.as_written(_Row))
        return
    for each in table.as_written(Invoice):
        if each.due_on and each.amount and each.amount > 0 and each.status not in ("disputed", "partial"):
            yield each
        else:
            yield from _as_meant(table, [_Row._make(getattr(each, field, None) for field in _Row._fields)])


def _as_meant(table: Table, rows: Iterable[_Row]) -> Iterator[Invoice]:
    reversed_sign = table.layout.file_map.sign == "reversed"
    for row in rows:
        status: Any = row.status
        paid_on, balance, part = row.paid_on, row.balance, row.instalment_amount
        if row.payment_status and status in (None, "open"):
            status = row.payment_status
        if row.voided:
            status = "void"
        if by_status := status == "disputed":
            status = "open"
        if status == "partial":  # Its date is that of a part, so it must not settle the invoice.
            status, paid_on = "open", None
        amount = row.amount if row.amount is not None else part
        if amount is None or (not amount and balance and balance < 0):  # ERPNext gives a credit note no amount.
            amount = balance or Decimal(0)
        if balance is None and row.amount_paid is not None:
            owed = amount if row.amount_payable is None else row.amount_payable
            balance = Decimal(0) if status == "paid" else owed - row.amount_paid.copy_sign(owed)
        if row.last_paid_on and (status == "paid" or (status is None and balance == 0)):
            paid_on = paid_on or row.last_paid_on
        if reversed_sign:
            amount, balance, part = -amount, balance and -balance, part and -part
        if amount < 0 or row.document_type == "credit_note" or (row.signed_amount and row.signed_amount < 0):
            amount, balance, part = -abs(amount), balance and -abs(balance), None
        if part and part < 0:
            table.reject(row.line, "instalment_amount", "is negative. Correct it")
            continue
        due_on = row.due_on or row.issued_on
        schedule: tuple[Instalment, ...] = ()
        if part and row.amount is not None:
            schedule = (Instalment(due_on, part),)
        elif row.first_instalment:
            schedule = _deposit(row, amount, balance)
        yield Invoice(  # With keywords this alone would take a fifth of a file's reading.
            row.line,
            row.invoice_number,
            row.customer_id,
            row.customer_name,
            row.issued_on,
            schedule[0].due_on if schedule else due_on,
            amount,
            row.currency,
            status,
            paid_on,
            balance,
            by_status or (True if row.disputed is None and row.disputed_amount else row.disputed),
            row.reference,
            row.applies_to,
            row.entity,
            row.discount_percent,
            row.discount_until,
            row.disputed_amount,
            schedule,
            by_status,
            row.customer_email,
        )


def _deposit(row: _Row, amount: Decimal, balance: Decimal | None) -> tuple[Instalment, ...]:
    """Invoice Ninja gives what is still to be paid of a deposit, and its day."""
    if not (row.first_instalment and row.first_due_on and row.due_on and row.first_due_on < row.due_on):
        return ()
    rest = (amount if balance is None else balance) - row.first_instalment
    return (Instalment(row.first_due_on, amount - rest), Instalment(row.due_on, rest)) if 0 < rest < amount else ()


def derived_fields(table: Table) -> set[str]:
    """The fields that it gives without a column of their own."""
    postings = table.layout.preset.rows == "postings"
    derived = {
        "customer_name": "customer_name" in table.values,
        "amount": any(map(table.has, ("line_total", "instalment_amount", "signed_amount"))),
        "balance": table.has("amount_paid") or table.has("home_balance") or postings,
        "status": table.has("payment_status") or table.has("voided"),
        "paid_on": table.has("last_paid_on") or postings,
        "discount_percent": table.has("early_amount") or table.has("early_discount"),
        "discount_until": table.has("early_days"),
    }
    return {field for field, given in derived.items() if given}

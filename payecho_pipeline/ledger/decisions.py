"""What a person decides about a receipt or a payer. Each decision is recorded, and outlives every later run."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.errors import NotFound, PayEchoError
from payecho_pipeline.ledger.account import ZERO, worth
from payecho_pipeline.ledger.clues import payer_keys
from payecho_pipeline.ledger.database import Row, sql


class Signature(NamedTuple):
    by: str
    note: str | None = None


def find_receipt(connection: Connection, wanted: str) -> Row:
    """A bank line, by the `receipt` or the `transaction_id` that the reports give."""
    found = sql(connection, "select * from bank_transactions where line_key = :key", key=wanted).all()
    found = found or sql(connection, "select * from bank_transactions where transaction_id = :id", id=wanted).all()
    if not found:
        raise NotFound(f"There is no bank line {wanted!r}. `payecho report review` lists the receipts not yet placed.")
    if len(found) > 1:
        choices = ", ".join(f"{line.line_key} ({line.account}, {line.booked_on})" for line in found[:5])
        raise PayEchoError(f"Several accounts have a line {wanted!r}. Name one of these instead: {choices}.")
    return found[0]


def match_receipt(connection: Connection, receipt: str, shares: Mapping[str, Decimal | None], by: Signature) -> None:
    """Place a receipt on invoices. Those without an amount are paid in order of due date; the last gets the rest."""
    line = find_receipt(connection, receipt)
    invoices = sql(
        connection,
        """
        select i.invoice_number, i.currency, coalesce((
            select sum(a.amount) from allocations a
            where a.customer_id = i.customer_id and a.invoice_id = i.id and a.allocated_on < :booked_on
                and a.kind = 'export'
        ), 0) as shown, i.amount - coalesce((
            select sum(a.amount) from allocations a
            where a.customer_id = i.customer_id and a.invoice_id = i.id and a.allocated_on <= :booked_on
                and a.kind in ('receipt', 'return', 'fee', 'credit_note') and a.bank_transaction_id is distinct from :id
        ), 0) as unpaid
        from invoices i
        where i.invoice_number = any(:numbers) and i.amount > 0 and coalesce(i.status, '') not in ('void', 'draft')
        order by i.due_on, i.invoice_number
        """,
        numbers=list(shares),
        booked_on=line.booked_on,
        id=line.id,
    ).all()
    if missing := sorted(shares.keys() - {invoice.invoice_number for invoice in invoices}):
        raise NotFound(
            f"There is no invoice {missing[0]!r} that can be paid: it is unknown, void, a draft or a credit."
        )
    if line.amount <= 0 or not invoices:
        raise PayEchoError("A match needs a receipt, not a debit, and at least one invoice.")
    currencies = {invoice.currency for invoice in invoices}
    if len(currencies) > 1 or (total := worth(line, min(currencies))) is None:
        raise PayEchoError(
            f"The receipt is in {line.currency}, and the bank gives no amount in {' and '.join(sorted(currencies))}. "
            "Book it in the accounting system, whose next export settles the invoice, and dismiss it here."
        )
    parts = {number: amount for number, amount in shares.items() if amount is not None}
    if not all(amount.is_finite() and ZERO < amount <= total for amount in parts.values()):
        raise PayEchoError(f"Each amount must be above zero, and at most the receipt's {total}.")
    rest = total - sum(parts.values(), ZERO)
    if rest < 0:
        raise PayEchoError(f"The amounts add up to {total - rest}, but the receipt is {total}.")
    unstated = [invoice for invoice in invoices if invoice.invoice_number not in parts]
    # As in automatic matching: first what is open, then what only an export calls paid.
    rooms = [(i, i.unpaid - i.shown) for i in unstated] + [(i, i.shown) for i in unstated]
    for invoice, room in rooms + [(i, total) for i in unstated[-1:]]:
        share = max(min(rest, room), ZERO)
        parts[invoice.invoice_number] = parts.get(invoice.invoice_number, ZERO) + share
        rest -= share
    if rest:
        raise PayEchoError(
            f"{rest} of the receipt is left over. Raise an amount, or leave one out to give it the rest."
        )
    placed = [[number, f"{amount:f}"] for number, amount in parts.items() if amount]
    _decide_line(connection, "match", line, by, placed)


def unmatch_receipt(connection: Connection, receipt: str, by: Signature) -> None:
    """Send it to review, where no rule places it again. This also undoes a dismissal."""
    _decide_line(connection, "unmatch", find_receipt(connection, receipt), by)


def dismiss_receipts(connection: Connection, receipts: Sequence[str], by: Signature) -> None:
    """They pay no invoice."""
    for receipt in receipts:
        _decide_line(connection, "dismiss", find_receipt(connection, receipt), by)


def ignore_payer(connection: Connection, payer: str, by: Signature, *, ignore: bool = True) -> int:
    """Keep a payer's unplaced receipts out of review, by name or IBAN. Returns how many lines that payer has."""
    keys = [key for key in payer_keys(payer, "".join(payer.upper().split())) if key]
    lines = sql(
        connection,
        """
        insert into changes select 'bank_transactions', bank_transaction_id from transaction_clues
        where iban_key = any(:keys) or name_key = any(:keys)
        """,
        keys=keys,
    ).rowcount
    for key in keys:
        _record(connection, "ignore_payer" if ignore else "heed_payer", key, by)
    return lines


def _decide_line(connection: Connection, kind: str, line: Row, by: Signature, parts: Any = None) -> None:
    _record(connection, kind, line.line_key, by, parts and json.dumps(parts))
    sql(connection, "insert into changes values ('bank_transactions', :id)", id=line.id)


def _record(connection: Connection, kind: str, subject: str, by: Signature, parts: str | None = None) -> None:
    sql(
        connection,
        """
        insert into decisions (kind, subject, parts, decided_by, note)
        values (:kind, :subject, cast(:parts as jsonb), :by, :note)
        """,
        kind=kind,
        subject=subject,
        parts=parts,
        **by._asdict(),
    )

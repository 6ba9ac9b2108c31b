"""The columns of each kind of table."""

from payecho_pipeline.ledger.records import Kind

COLUMNS: dict[Kind, tuple[str, ...]] = {
    "customers": ("customer_id", "name", "email", "phone", "iban", "opt_out", "credit_limit", "hold_until"),
    "invoices": (
        *("invoice_number", "customer_id", "customer_name", "issued_on", "due_on", "amount", "currency"),
        *("status", "paid_on", "balance", "disputed", "reference", "applies_to"),
    ),
    "bank": (
        *("transaction_id", "account", "booked_on", "amount", "currency"),
        *("counterparty", "counterparty_iban", "description"),
    ),
    "attempts": (
        *("attempt_id", "invoice_number", "channel", "sent_at", "responded_at"),
        *("outcome", "promised_on", "address", "note"),
    ),
}

REQUIRED: dict[Kind, tuple[str, ...]] = {
    "customers": ("customer_id",),
    "invoices": ("invoice_number", "customer_id", "issued_on", "amount"),
    "bank": ("booked_on", "amount"),
    "attempts": ("invoice_number", "channel", "sent_at"),
}

# Any one of these will do in place of a required column.
STAND_INS: dict[tuple[Kind, str], tuple[str, ...]] = {
    ("invoices", "customer_id"): ("customer_name",),
    ("invoices", "amount"): ("balance",),
    ("bank", "amount"): ("money_in", "money_out"),
}

# What other systems give, from which the columns above are worked out.
EXTRAS: dict[Kind, tuple[str, ...]] = {
    "customers": (),
    "invoices": ("customer_email", "document_type", "payment_status", "amount_paid", "amount_payable", "signed_amount"),
    "bank": (
        *("money_in", "money_out", "direction", "booking_status", "running_balance", "value_on"),
        *("reversal", "end_to_end_id", "original_amount", "original_currency"),
    ),
    "attempts": (),
}

KEYS: dict[Kind, str] = {
    "customers": "customer_id",
    "invoices": "invoice_number",
    "bank": "transaction_id",
    "attempts": "attempt_id",
}

DAYS = ("issued_on", "due_on", "paid_on", "hold_until", "booked_on", "value_on", "promised_on")
TIMES = ("sent_at", "responded_at")
MONEY = (
    *("amount", "balance", "credit_limit", "amount_paid", "amount_payable", "signed_amount"),
    *("money_in", "money_out", "running_balance", "original_amount"),
)

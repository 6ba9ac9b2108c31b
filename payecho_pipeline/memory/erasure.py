"""Forgetting a customer for good. The accounting amounts stay; later imports bring nothing personal back."""

from sqlalchemy import Connection

from payecho_pipeline.ledger.attempts import complete_attempts
from payecho_pipeline.ledger.customers import find_customer
from payecho_pipeline.ledger.database import sql
from payecho_pipeline.memory.outbox import WHOLE_BANK, bank_id, doubt, withdraw

_THEIR_INVOICES = "select invoice_number from invoices where customer_id = any(:ids)"
_THEIR_ATTEMPTS = f"select id, attempt_id from reported_attempts where invoice_number in ({_THEIR_INVOICES})"


def forget(connection: Connection, customer_id: str) -> list[str]:
    """Erase what the ledger holds and queue the deletion of their bank. Returns their ids, merged ones included."""
    customer_id = find_customer(connection, customer_id).customer_id
    ids = list(
        sql(
            connection,
            """
            update customers set (forgotten, email, phone, iban) = (true, null, null, null)
            where :id in (customer_id, merged_into) returning customer_id
            """,
            id=customer_id,
        ).scalars()
    )
    complete_attempts(connection, "reported_attempts", "c.forgotten and (a.note is not null or a.address <> '')")
    for statement in (
        """
        update earlier_versions set record = record || '{"email": null, "phone": null, "iban": null}'
        where table_name = 'customers' and record ->> 'customer_id' = any(:ids)
        """,
        f"""
        update earlier_versions set record = record || '{{"note": null, "address": ""}}'
        where table_name = 'reported_attempts' and row_id in (select id from ({_THEIR_ATTEMPTS}) theirs)
        """,
        f"""
        update rejected_rows set value = null
        where key = any(:ids) or key in (select attempt_id from ({_THEIR_ATTEMPTS}) theirs)
        """,
        """
        update decisions set note = null where subject in (
            select line_key from bank_transactions join transaction_links on bank_transaction_id = id
            where customer_id = any(:ids))
        """,
        *(
            f"delete from {table} where customer_id = any(:ids)"
            for table in ("conversations", "recommendations", "worklist", "model_answers")
        ),
    ):
        sql(connection, statement, ids=ids)
    withdraw(connection, "customer_id = any(:ids)", ids=ids)
    ledger_id = sql(connection, "select id from ledger").scalar_one()
    for each in ids:
        doubt(connection, each, bank_id(ledger_id, each), WHOLE_BANK)
    return ids

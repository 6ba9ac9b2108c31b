"""Forgetting a customer for good. The accounting amounts stay; later imports bring nothing personal back."""

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Lock, sql, take_lock
from payecho_pipeline.domain.acts import OUTCOMES
from payecho_pipeline.ledger.loading.attempts import OF_THE_FORGOTTEN, complete_attempts
from payecho_pipeline.ledger.loading.customers import find_customer
from payecho_pipeline.ledger.run.texts import erase_readings
from payecho_pipeline.memory.outbox import WHOLE_BANK, bank_id, doubt, withdraw

_THEIR_INVOICES = "select invoice_key from invoices where customer_id = any(:ids)"
_THEIR_ATTEMPTS = (
    "select attempt_id from reported_attempts join attempt_owners w using (id) where w.customer_id = any(:ids)"
)
_PERSONAL = (
    ("customers", '{"email": null, "phone": null, "iban": null}', "record ->> 'customer_id' = any(:ids)"),
    (
        "reported_attempts",
        '{"note": null, "address": ""}',
        f"""(coalesce(record ->> 'invoice_key', record ->> 'invoice_number') in ({_THEIR_INVOICES})
            or record ->> 'customer_id' = any(:ids))""",
    ),
)


def forget(connection: Connection, customer_id: str) -> list[str]:
    """Erase what the ledger holds and queue the deletion of their bank. Returns their ids, merged ones included."""
    take_lock(connection, Lock.CONVERSATIONS)
    take_lock(connection, Lock.ADVICE)
    sql(  # Their only import may have been taken back, and could be put in again.
        connection,
        """
        insert into customers (customer_id, payer_key) select record ->> 'customer_id', record ->> 'payer_key'
        from withdrawn_rows where table_name = 'customers' and record ->> 'customer_id' = :id on conflict do nothing
        """,
        id=customer_id,
    )
    customer_id = find_customer(connection, customer_id).customer_id
    erase_readings(connection, customer_id)
    _forget_mail(connection, customer_id)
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
    complete_attempts(
        connection, "reported_attempts", f"{OF_THE_FORGOTTEN} and (a.note is not null or a.address <> '')"
    )
    for statement in (
        *(
            f"update {table} set record = record || '{blank}' where table_name = '{of}' and {theirs}"
            for table in ("earlier_versions", "withdrawn_rows")
            for of, blank, theirs in _PERSONAL
        ),
        f"""
        update rejected_rows set value = null
        where key = any(:ids) or key in (select attempt_id from ({_THEIR_ATTEMPTS}) theirs)
        """,
        f"""
        update activity set note = null, details = details - 'address' - 'edits'
        where (note is not null or details ? 'address' or details ? 'edits') and (customer_id = any(:ids)
            or kind = any(:contacts) and about && cast(array({_THEIR_INVOICES}) as text[]) or about && array(
            select cast(line_key as text) from bank_transactions join transaction_links on bank_transaction_id = id
            where customer_id = any(:ids)))
        """,
        *(
            f"delete from {table} where customer_id = any(:ids)"
            for table in ("conversations", "recommendations", "model_answers", "mail_drafts", "customer_edits")
        ),
    ):
        sql(connection, statement, ids=ids, contacts=list(OUTCOMES))
    withdraw(connection, "customer_id = any(:ids)", ids=ids)
    ledger_id = sql(connection, "select id from ledger").scalar_one()
    for each in ids:
        doubt(connection, each, bank_id(ledger_id, each), WHOLE_BANK)
    return ids


def _forget_mail(connection: Connection, customer_id: str) -> None:
    """Digests of their messages' ids and their addresses stay, by which a later reading of the mailbox skips them."""
    sql(
        connection,
        """
        with theirs as (select customer_id from customers where :id in (customer_id, merged_into)),
        on_file as (select unnest(mail_keys(email)) as key from customer_emails join theirs using (customer_id)),
        gone as (
            delete from stored_messages
            where filed_under in (select customer_id from theirs) or filed_under is null and (
                counterparts && array(table on_file)
                or invoices && array(select id from invoices where customer_id = :id)
                or id in (select message_row from message_decisions join theirs using (customer_id)))
            returning id, message_id, case when filed_under is not null then address end as address
        ), noted as (insert into changes select 'messages', id, null from gone)
        insert into erased_mail select erasure_digest(key) from (
            table on_file union select message_id from gone union select address from gone) keys
        where key is not null on conflict do nothing
        """,
        id=customer_id,
    )

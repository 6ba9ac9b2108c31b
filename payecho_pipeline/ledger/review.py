"""The receipts that wait for a person, each with the invoices that it most probably pays."""

from datetime import date
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql

_MOST_CANDIDATES = 8


def count_in_review(connection: Connection, day: date) -> int:
    return int(sql(connection, "select count(*) from receipts_in_review where booked_on <= :day", day=day).scalar_one())


def in_review(connection: Connection, day: date, limit: int | None = None, offset: int = 0) -> list[dict[str, Any]]:
    """Newest first. `candidates` are invoice numbers, best first; `candidate_details` says more of each."""
    rows = sql(
        connection,
        """
        with page as materialized (
            select * from receipts_in_review where booked_on <= :day
            order by booked_on desc, line_key limit :limit offset :offset
        ), leads as (
            select p.id, named as invoice_id, case when named = any(c.strong) then 4 else 1 end as weight,
                'named' as why
            from page p join transaction_clues c on c.bank_transaction_id = p.id, unnest(c.strong || c.weak) named
            union all
            select p.id, b.invoice_id, 3, 'payer'
            from page p
            join transaction_links l on l.bank_transaction_id = p.id and (l.likely or l.customer_id = l.payer_id)
            join open_balances_on(:day) b using (customer_id)
            union all
            select p.id, b.invoice_id, 2, 'amount'
            from page p join open_balances_on(:day) b on b.open_amount = p.amount and b.currency = p.currency
        ), ranked as (
            select id, invoice_id, array_agg(why order by weight desc) as why,
                row_number() over (partition by id order by sum(weight) desc, invoice_id) as place
            from leads group by id, invoice_id
        ), details as (
            select r.id, jsonb_agg(jsonb_build_object(
                'invoice_number', i.invoice_number, 'customer_id', i.customer_id, 'name', c.name, 'due_on', i.due_on,
                'open_amount', cast(i.open_amount as text), 'currency', i.currency, 'why', r.why
            ) order by r.place) as found
            from ranked r join invoices_on(:day) i using (invoice_id) join customers c using (customer_id)
            where r.place <= :most group by r.id
        )
        select p.transaction_id, p.booked_on, p.amount, p.currency, p.counterparty, p.counterparty_iban, p.description,
            p.line_key as receipt, coalesce(d.found, '[]') as candidate_details
        from page p left join details d using (id) order by p.booked_on desc, p.line_key
        """,
        day=day,
        limit=limit,
        offset=offset,
        most=_MOST_CANDIDATES,
    ).mappings()
    return [{**row, "candidates": [found["invoice_number"] for found in row["candidate_details"]]} for row in rows]

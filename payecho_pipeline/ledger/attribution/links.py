"""Which customers each bank line may concern, and which receipt a marked reversal undoes."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, copy_rows, sql

_BLIND_REVERSAL_DAYS = 60

# A key keeps identifying the receipts from before it paid for a second customer. A line that names an invoice is
# judged by the days before its own, or it would vouch for itself.
_IDENTIFIED = """case when {0}.shared_on is null or c.booked_on >= {0}.since and
    (c.booked_on < {0}.shared_on or c.booked_on = {0}.shared_on and c.claimants <> '{{}}') then {0}.customer_id end"""


def refresh_links(connection: Connection, lines: Collection[int]) -> set[str]:
    """Link the stale lines afresh. Returns every customer whom they concerned, or now concern."""
    if not (stale := list(lines)):
        return set()
    old = sql(
        connection,
        """
        with gone as (delete from transaction_links where bank_transaction_id = any(:stale) returning *)
        select distinct customer_id from gone
        """,
        stale=stale,
    ).scalars()
    # `key` is unique: `limit 1` only keeps Postgres from making joins that read every payer for each batch.
    # A name counts only where the IBAN identifies nobody.
    sql(
        connection,
        f"""
        insert into transaction_links
        select distinct concerned, id, payer, coalesce(concerned = any(likely), false)
        from (
            select c.bank_transaction_id as id, c.claimants, c.strong, known.payer,
                case when known.payer is null then i.likely || n.likely end as likely
            from transaction_clues c
            left join lateral (select * from payers where key = c.iban_key limit 1) i on true
            left join lateral (
                select * from payers where key = c.name_key and {_IDENTIFIED.format("i")} is null limit 1) n on true
            cross join lateral (select coalesce({_IDENTIFIED.format("i")}, {_IDENTIFIED.format("n")}) as payer) known
            where c.bank_transaction_id = any(:stale)
        ) line
        left join unnest(array_remove(
            array_append(case when payer is null or strong <> '{{}}' then claimants end || likely, payer), null
        )) concerned on true
        """,
        stale=stale,
    )
    sql(
        connection,
        """
        insert into transaction_links
        select distinct m.customer_id, a.bank_transaction_id, l.payer_id, false
        from advised_receipts a join messages m on m.id = a.message_row
        join transaction_links l using (bank_transaction_id)
        where a.bank_transaction_id = any(:stale) and not exists (
            select from transaction_links
            where bank_transaction_id = a.bank_transaction_id and customer_id = m.customer_id)
        """,
        stale=stale,
    )
    sql(
        connection,
        """
        insert into transaction_links
        select l.customer_id, r.debit_id, null, false
        from reversals r join transaction_links l on l.bank_transaction_id = r.receipt_id
        where r.debit_id = any(:stale) and l.customer_id is not null and not exists (
            select from transaction_links where bank_transaction_id = r.debit_id and customer_id = l.customer_id)
        """,
        stale=stale,
    )
    new = "select distinct customer_id from transaction_links where bank_transaction_id = any(:stale)"
    return {customer for customer in (*old, *sql(connection, new, stale=stale).scalars()) if customer}


def refresh_reversals(connection: Connection, stale: list[int]) -> set[int]:
    """Reversals of one amount compete for its receipts, so they are paired again together. Returns them."""
    lines = sql(
        connection,
        """
        with amounts as (
            select -d.amount as amount from bank_transactions d
            where d.reversal and d.amount < 0
                and -d.amount in (select abs(amount) from bank_transactions where id = any(:stale))
            union
            select -d.amount from reversals r join bank_transactions d on d.id = r.debit_id
            where r.receipt_id = any(:stale)
            union
            select t.amount from reversals r join bank_transactions t on t.id = r.receipt_id
            where r.debit_id = any(:stale)
        )
        select t.id, t.amount, t.currency, t.account, t.booked_on, t.end_to_end_id, c.strong, c.iban_key,
            coalesce(n.clear, case when t.counterparty is not null then c.name_key end) as payer
        from bank_transactions t join transaction_clues c on c.bank_transaction_id = t.id
        left join payer_names n on n.key = c.name_key
        where exists (select from amounts) and abs(t.amount) in (select amount from amounts)
            and (t.amount > 0 or t.reversal)
        order by t.booked_on, t.amount desc, t.transaction_id, t.line_key
        """,
        stale=stale,
    ).all()
    receipts: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    pairs = []
    for line in lines:
        earlier = receipts[abs(line.amount), line.currency]
        if line.amount > 0:
            earlier.append(line)
        elif ranked := [(kinship, at) for at, receipt in enumerate(earlier) if (kinship := _kinship(line, receipt))]:
            pairs.append((line.id, earlier.pop(max(ranked)[1]).id))
    debits = [line.id for line in lines if line.amount < 0]
    parted = "delete from reversals where debit_id = any(:ids) returning debit_id"
    debits += sql(connection, parted, ids=[*debits, *stale]).scalars()
    copy_rows(connection, "reversals", ("debit_id", "receipt_id"), pairs)
    return set(debits)


def _kinship(debit: Row, receipt: Row) -> tuple[bool | date, ...] | None:
    """How well a receipt fits a reversal; None where something contradicts it."""
    agreement = [
        None if not ours or not theirs else ours == theirs
        for ours, theirs in (
            (debit.end_to_end_id, receipt.end_to_end_id),
            (debit.strong, receipt.strong),
            (debit.iban_key, receipt.iban_key),
            (debit.payer, receipt.payer),
        )
    ]
    if debit.account and receipt.account and debit.account != receipt.account:
        return None
    decisive = next((agrees for agrees in agreement if agrees is not None), None)
    if decisive is False or (decisive is None and (debit.booked_on - receipt.booked_on).days > _BLIND_REVERSAL_DAYS):
        return None
    return tuple(map(bool, agreement))

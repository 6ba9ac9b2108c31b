"""Proof that matching has neither made nor lost money."""

from sqlalchemy import Connection

from payecho_pipeline.db.connection import plan_serially, sql
from payecho_pipeline.ledger.run.changes import ROW_IDS


def money_faults(connection: Connection, most: int = 20) -> list[str]:
    """Every placed bank line is placed in full and once; every invoice is its allocations plus what is open."""
    # It reads every row once. Left alone, the planner bets on finding faults soon, and its sums spill to disk.
    for plan in ("nestloop", "indexscan", "hashagg"):
        sql(connection, f"set local enable_{plan} = off")
    plan_serially(connection)  # Each worker would add up all the allocations.
    faults = sql(
        connection,
        f"""
        (select 'Bank line ' || t.transaction_id || ' of ' || t.amount || ' has allocations of ' || placed.amount
        from (
            select bank_transaction_id, currency, sum(amount) as amount,
                bool_or(rule in ('exchange', 'person')) as may_convert
            from allocations where bank_transaction_id is not null and kind not in ('fee', 'discount', 'withholding')
                and rule not in ('reversal', 'same_payer_and_invoice', 'returned')
            group by 1, 2
        ) placed
        join bank_transactions t on t.id = placed.bank_transaction_id
        where abs(placed.amount) is distinct from abs(case
            when placed.currency = t.currency then t.amount
            when placed.currency = t.original_currency then t.original_amount end)
            and not (may_convert and placed.currency not in (t.currency, coalesce(t.original_currency, '')))
            and not exists (select from changes, {ROW_IDS} id where table_name = 'bank_transactions' and id = t.id)
        limit :most)
        union all
        (select 'Invoice ' || i.invoice_number || ' of ' || i.amount || ' has allocations of '
            || coalesce(placed.amount, 0) || ' and ' || b.open_amount || ' open'
        from invoice_balances b join invoices i on i.id = b.invoice_id
        left join (select invoice_id, sum(amount) as amount from allocations group by 1) placed using (invoice_id)
        where b.valid_until = '9999-12-31' and b.status <> 'void'
            and i.amount <> b.open_amount + coalesce(placed.amount, 0)
            and not exists (select from changes, {ROW_IDS} id where table_name = 'invoices' and id = i.id)
        limit :most)
        """,
        most=most,
    )
    return list(faults.scalars())

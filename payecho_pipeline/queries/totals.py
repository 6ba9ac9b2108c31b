"""What is owed in each currency, for the overview and the API alike."""

from datetime import date
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.ledger.run.unfinished import night_notices
from payecho_pipeline.text import say_each

AGES = {
    "not_due": "Not yet due",
    "days_1_30": "1 to 30 days",
    "days_31_60": "31 to 60 days",
    "days_61_90": "61 to 90 days",
    "days_over_90": "Over 90 days",
}


def read_totals(connection: Connection, day: date) -> dict[str, Any]:
    """Live, but for `recovered`, which is the last run's."""
    bands, notices = (*AGES, "credit"), say_each(night_notices(connection))
    sums = ", ".join(f"coalesce(sum(amount) filter (where band = '{each}'), 0.00) as {each}" for each in bands)
    currencies = sql(
        connection,
        f"""
        select currency, {sums}, coalesce(sum(amount) filter (where band <> 'credit'), 0.00) as outstanding,
            coalesce(sum(amount) filter (where band not in ('credit', 'not_due')), 0.00) as overdue,
            min(recovered) as recovered
        from (select currency, band, sum(amount) as amount, count(*) as items from aged_items_on(:day) group by 1, 2) a
        full join (select currency, sum(recovered) as recovered from collection_months group by 1) m using (currency)
        group by 1 order by coalesce(sum(items), 0) desc, 1
        """,
        day=day,
    )
    last_run_on = sql(connection, "select run_on from ledger").scalar()
    rows = [row._asdict() for row in currencies]
    return {"day": day, "last_run_on": last_run_on, "currencies": rows, "notices": notices}

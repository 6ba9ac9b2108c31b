"""The analysts' tables, as of the latest night."""

from datetime import date

from sqlalchemy import Connection

from payecho_pipeline.advice.cash import Share, Week, expected_cash
from payecho_pipeline.db.connection import Lock, copy_rows, reading, sql, writing
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.settings import Settings

_DAYS_TO_ACT = 3


def refresh_analytics(settings: Settings) -> None:
    with writing(settings, Lock.ANALYTICS) as connection:
        day = read_clock(connection).run_on or settings.today()
        for table, figures in (("collection_months", "months_until"), ("channel_results", "channels_on")):
            sql(connection, f"delete from {table}")
            sql(connection, f"insert into {table} select * from {figures}(:day)", day=day)


def store_cash(settings: Settings) -> None:
    with writing(settings, Lock.ANALYTICS) as connection:
        with reading(settings) as snapshot:  # Its many reads must see one moment of the ledger.
            cash = expected_cash(snapshot, settings, read_clock(snapshot).run_on or settings.today(), settings.cores)
        for table, columns, rows in (
            ("expected_cash", Week._fields, cash.weeks),
            ("cash_bases", Share._fields, cash.bases),
        ):
            sql(connection, f"delete from {table}")
            copy_rows(connection, table, columns, rows)


def score_advice(settings: Settings) -> None:
    """How often advice was followed, and what came after. These are counts: they do not show what caused a payment."""
    with writing(settings, Lock.ANALYTICS) as connection:
        _count_open_days(connection, settings, read_clock(connection).run_on or settings.today())


def _count_open_days(connection: Connection, settings: Settings, day: date) -> None:
    sql(connection, "delete from scorecard where window_still_open")
    sql(
        connection,
        """
        insert into scorecard
        select r.day, r.action, response, count(*), count(*) filter (where paid), r.day + :window + :to_act >= :day
        from recommendations r, lateral (
            select case
                when count(*) = 0 then 'no_contact'
                when bool_or(a.channel = r.channel) then 'advised_channel' else 'other_contact' end as response
            from verdicts_on(:day) a where a.customer_id = r.customer_id and a.is_reminder and a.sent_on between r.day
                and case when r.action = 'wait' then least(r.day + :to_act, r.follow_up_on - 1) else r.day + :to_act end
        ) logged, lateral (
            select coalesce(sum(m.amount), 0) > 0 as paid from money_received m
            where m.customer_id = r.customer_id and m.due_on < r.day
                and m.received_on between r.day + 1 and least(r.day + :window, :day)
        ) money
        where r.day <= :day and r.day > coalesce((select max(advice_day) from scorecard), '-infinity')
            and not exists (  -- The same advice on the next day is not new advice.
                select from recommendations before
                where before.customer_id = r.customer_id and before.day = r.day - 1 and before.action = r.action
                    and before.channel is not distinct from r.channel)
        group by 1, 2, 3
        """,
        day=day,
        window=settings.rules.attempt_days,
        to_act=_DAYS_TO_ACT,
    )

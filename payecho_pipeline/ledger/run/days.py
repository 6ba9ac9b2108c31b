"""The ledger's day moves on: what that brings due, and how a night begins and ends."""

import hashlib
from datetime import date
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.run.changes import all_work, take_changes
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.ledger.run.exchange_rates import note_rates
from payecho_pipeline.ledger.run.stages import Run, Stage, Work
from payecho_pipeline.ledger.run.unfinished import add_work
from payecho_pipeline.settings import Settings

# Raise this when a release changes what these rules produce: the next run then works every ledger out again.
_RULES_VERSION = 5


class Days(NamedTuple):
    day: date  # Of this run.
    latest: date  # The latest run for anyone.


def advance(connection: Connection, day: date) -> Days:
    """What was dated ahead, and has now been reached, counts as changed."""
    before = sql(connection, "select run_on, touched_on from ledger").one()
    day = max(day, before.run_on or day)
    latest = max(day, before.touched_on or day)
    if before.touched_on and latest > before.touched_on:
        sql(
            connection,
            """
            insert into changes select 'invoices', id, customer_id from invoices where issued_on between :a + 1 and :b
            union all select 'bank_transactions', id, null from bank_transactions where booked_on between :a + 1 and :b
            """,
            a=before.touched_on,
            b=latest,
        )
    sql(connection, "update ledger set touched_on = :latest where touched_on is distinct from :latest", latest=latest)
    return Days(day, latest)


def begin_night(connection: Connection, settings: Settings, day: date) -> date:
    """Take on all that waits, and what a night that was cut short has left. Returns the night's day.

    It needs no lock, but must see one moment of the ledger: a file that arrives later waits for the next night.
    """
    rules = settings.rules.model_dump_json(include=set(LedgerRules.model_fields))
    digest = hashlib.sha256(f"{_RULES_VERSION} {settings.timezone} {rules}".encode()).hexdigest()
    last = "select coalesce((select rules_digest from unfinished_night), rules_digest) from ledger"
    was = sql(connection, last).scalar()
    begun = sql(
        connection,
        """
        insert into unfinished_night as night (day, rules_digest, imports)
        values (:day, :digest, array(select id from imports where dated_on is null))
        on conflict (only_row) do update
        set day = greatest(night.day, :day), rules_digest = :digest, imports = night.imports || excluded.imports
        returning day
        """,
        day=day,
        digest=digest,
    )
    work = dict(take_changes(connection, "true"))
    # Before the first night, only events can have left anything.
    if was != digest and (was or sql(connection, "select exists (select from standings)").scalar()):
        add_work(connection, all_work(connection))
        work[Stage.ALL_INVOICES] = work.pop(Stage.INVOICES)
    add_work(connection, work | {Stage.DATING: [True]})
    return begun.scalar_one()  # type: ignore[no-any-return]


def date_imports(run: Run, _: object) -> Work:
    dating = "update imports set dated_on = day from unfinished_night where dated_on is null and id = any(imports)"
    sql(run.connection, dating)
    return due_anyway(run, run.day)


def end_night(connection: Connection) -> None:
    sql(
        connection,
        """
        with ended as (delete from unfinished_night returning *)
        update ledger set run_on = day, rules_digest = ended.rules_digest from ended
        """,
    )


def due_anyway(run: Run, new_day: date | None = None) -> Work:
    """Those whose day has come, or whose money day has crossed a deadline, as an upload can make it do for anyone."""
    connection, clock = run.connection, read_clock(run.connection, settling=True)
    judged_on = "greatest(settled_on, cast(:day as date))"
    cases = sql(connection, f"select distinct paid_into, {judged_on} as day from standings", day=new_day).all()
    found = sql(
        connection,
        f"""
        select customer_id from standings s
        join unnest(cast(:accounts as text[]), cast(:days as date[]), cast(:money as date[])) k (account, day, money)
            on k.account is not distinct from paid_into and k.day = {judged_on}
        where revisit_on <= :day or next_deadline < money or last_deadline >= money
        """,
        day=new_day,
        accounts=[case.paid_into for case in cases],
        days=[case.day for case in cases],
        money=[clock.money_day_of(case.paid_into, case.day, run.settings.rules) for case in cases],
    )
    return {Stage.ACCOUNTS: {*found.scalars(), *note_rates(connection, run.settings, run.latest)}}

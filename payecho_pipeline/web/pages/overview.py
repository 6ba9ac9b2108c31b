"""The overview: what is owed, what works, and whether the figures can be trusted today."""

import time

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from payecho_pipeline.advice.policy import payments_are_stale
from payecho_pipeline.advice.worklist import read_worklist
from payecho_pipeline.ledger.clock import read_clock
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.records import KINDS
from payecho_pipeline.ledger.review import count_in_review
from payecho_pipeline.memory.outbox import Backlog, backlog
from payecho_pipeline.web.inputs import Configured
from payecho_pipeline.web.rendering import page
from payecho_pipeline.web.totals import AGES, read_totals

router = APIRouter()

_LONG_BACKLOG, _RECOUNT_SECONDS = 50_000, 60
_FEEDS = """
    select kind, m.name, m.origin, m.loaded_at from unnest(cast(:kinds as text[])) k (kind) left join lateral (
        select name, origin, loaded_at from imports where kind = k.kind and state = 'loaded' order by id desc limit 1
    ) m on true
"""
_ADVICE = """
    select count(*) as rows, count(*) filter (where source = 'model') as by_model,
        count(*) filter (where memory = 'unavailable') as without_memory
    from recommendations where day = :day and action = 'contact'
"""
_WAITING = """
    select (select count(*) from rejects) as rejects,
        (select count(*) from conversations where closed_at is null and escalation is not null) as escalations,
        (select count(*) from conversation_turns where offer_state = 'open') as offers
"""


@router.get("/")
def show(request: Request, settings: Configured, currency: str = "") -> Response:
    day = settings.today()
    actions = read_worklist(settings, day, limit=0).actions
    with reading(settings) as connection:
        clock, totals = read_clock(connection), read_totals(connection, day)["currencies"]
        shown = next((row for row in totals if row["currency"] == currency), totals[0] if totals else None)
        months = "select * from collection_months where currency = :currency order by month"
        return page(
            request,
            "overview.html",
            ages=AGES,
            totals=totals,
            shown=shown,
            months=sql(connection, months, currency=shown["currency"]).all() if shown else [],
            channels=sql(connection, "select * from channel_results order by contacts desc, channel").all(),
            actions=actions,
            receipts=count_in_review(connection, day),
            waiting=sql(connection, _WAITING).one(),
            feeds=sql(connection, _FEEDS, kinds=list(KINDS)).all(),
            clock=clock,
            stale=payments_are_stale(clock.money_day(day), day, settings),
            backlog=_backlog(request, connection),
            advice=sql(connection, _ADVICE, day=clock.run_on).one(),
        )


def _backlog(request: Request, connection: Connection) -> Backlog:
    """Counting a long one takes more time than the rest of the page, and a minute hardly changes it."""
    counted: Backlog | None
    counted, counted_at = getattr(request.app.state, "backlog", (None, 0))
    if counted is None or counted.pending < _LONG_BACKLOG or time.monotonic() - counted_at > _RECOUNT_SECONDS:
        counted = backlog(connection)
        request.app.state.backlog = counted, time.monotonic()
    return counted

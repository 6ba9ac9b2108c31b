"""The overview: what is owed, what has changed, what works, and whether the figures can be trusted today."""

from collections import Counter

from fastapi import APIRouter, Request, Response

from payecho_pipeline.advice.policy import payments_are_stale
from payecho_pipeline.db.connection import reading
from payecho_pipeline.ledger.loading.coverage import lines_ahead
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.queries.news import Kind, day_before, names_of, read_news
from payecho_pipeline.queries.overview import MOST_COUNTED, read_advice, read_overview
from payecho_pipeline.queries.review import count_in_review, lasting_differences
from payecho_pipeline.queries.totals import AGES, read_totals
from payecho_pipeline.text import say_each
from payecho_pipeline.web.inputs import Configured, Paged
from payecho_pipeline.web.rendering import PAGE_ROWS, page

router = APIRouter()

_NEWS_SHOWN = 4


@router.get("/")
def show(request: Request, settings: Configured, currency: str = "") -> Response:
    day = settings.today()
    with reading(settings) as connection:
        owed = read_totals(connection, day)
        advice, clock, totals = read_advice(connection, settings, day), read_clock(connection), owed["currencies"]
        shown = next((row for row in totals if row["currency"] == currency), totals[0] if totals else None)
        news = read_news(connection, settings, day, advice)
        return page(
            request,
            "overview.html",
            ages=AGES,
            totals=totals,
            shown=shown,
            actions=Counter(row.action for row in advice),
            receipts=count_in_review(connection, day),
            differences=lasting_differences(connection, settings, day, 1),
            clock=clock,
            late_accounts=clock.late_accounts(day, settings.rules),
            notices=[*owed["notices"], *say_each(lines_ahead(connection, day))],
            stale=payments_are_stale(clock.money_day(day), day, settings),
            **read_overview(connection, shown and shown["currency"], clock.run_on)._asdict(),
            most_counted=MOST_COUNTED,
            since=day_before(settings, day),
            news=news,
            news_shown=_NEWS_SHOWN,
            names=names_of(connection, [item for each in news.values() for item in each.items[:_NEWS_SHOWN]]),
        )


@router.get("/news/{kind}")
def show_news(request: Request, settings: Configured, kind: Kind, number: Paged = 1) -> Response:
    day = settings.today()
    with reading(settings) as connection:
        news = read_news(connection, settings, day, read_advice(connection, settings, day))[kind]
        items = news.items[(number - 1) * PAGE_ROWS :][:PAGE_ROWS]
        names = names_of(connection, items)
    return page(
        request,
        "news.html",
        kind=kind,
        news=news,
        items=items,
        names=names,
        number=number,
        since=day_before(settings, day),
    )

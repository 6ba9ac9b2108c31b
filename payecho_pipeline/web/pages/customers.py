"""The list of customers, and each one's page."""

from collections.abc import Iterator
from itertools import groupby
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from payecho_pipeline.advice import briefing
from payecho_pipeline.advice.channels import barred
from payecho_pipeline.advice.context import Context, customer_context
from payecho_pipeline.advice.credit import advise_credit
from payecho_pipeline.advice.worklist import read_worklist
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.web.inputs import CUSTOMER, Configured, MoreCredit, Paged, Text
from payecho_pipeline.web.pages.conversations import open_offers
from payecho_pipeline.web.rendering import PAGE_ROWS, page

router = APIRouter()

_CUSTOMERS = """
    select customer_id, name, email, count(*) over () as total from customers
    where merged_into is null and (:search = ''
        or strpos(lower(concat_ws(' ', customer_id, name, email) collate "default"), lower(:search)) > 0
        or customer_id = (select customer_id from invoices where invoice_number = :search))
    order by payer_key collate "C", customer_id limit :limit offset :offset
"""
_OWED = """
    select customer_id, currency, total - credit as outstanding, total - credit - not_due as overdue, -credit as credit
    from ageing_on(:day) where customer_id = any(:ids) order by currency
"""
_UNSYNCED = """
    select narrative, last_error, count(*) over () as total from outcomes
    where customer_id = :id and not synced_to_memory order by occurred_at desc limit 10
"""
_TURNS = """
    select * from (
        select t.*, c.started_at, c.escalation, c.closed_at, c.resolution
        from conversations c join conversation_turns t on t.conversation_id = c.id
        where c.customer_id = :id order by t.id desc limit 50
    ) latest order by id
"""


class View(MoreCredit):
    brief: bool = False


@router.get("/customers")
def show_all(request: Request, settings: Configured, search: Text = "", number: Paged = 1) -> Response:
    with reading(settings) as connection:
        rows = sql(connection, _CUSTOMERS, search=search, limit=PAGE_ROWS, offset=(number - 1) * PAGE_ROWS).all()
        owed = sql(connection, _OWED, day=settings.today(), ids=[row.customer_id for row in rows]).all()
    return page(request, "customers.html", rows=rows, owed=owed, search=search, number=number)


@router.get(CUSTOMER)
def show(request: Request, settings: Configured, customer_id: str, view: Annotated[View, Query()]) -> Response:
    context = customer_context(settings, customer_id)
    customer_id = context.profile.customer_id
    advised = read_worklist(settings, context.day, customer_id=customer_id).rows
    briefed = briefing.briefing(settings, customer_id) if view.brief else None
    with reading(settings) as connection:
        return page(
            request,
            "customer.html",
            view=view,
            context=context,
            row=advised[0] if advised else None,
            owed=sql(connection, _OWED, day=context.day, ids=[customer_id]).all(),
            barred=barred(context),
            credit=advise_credit(context, view.more, view.currency),
            timeline=list(_timeline(context)),
            unsynced=sql(connection, _UNSYNCED, id=customer_id).all(),
            turns=sql(connection, _TURNS, id=customer_id).all(),
            offers=open_offers(connection, customer_id),
            briefing=briefed,
        )


def _timeline(context: Context) -> Iterator[dict[str, Any]]:
    """The recent activity, with one entry for a message about several invoices."""
    told = ("day", "kind", "channel", "outcome", "note", "amount", "currency")
    for entry, parts in groupby(context.recent_activity(), lambda each: {name: each[name] for name in told}):
        numbers = [part["invoice_number"] for part in parts]
        for group in [numbers[::-1]] if entry["kind"] == "attempt" else ([number] for number in numbers):
            yield entry | {"invoices": list(dict.fromkeys(filter(None, group)))}

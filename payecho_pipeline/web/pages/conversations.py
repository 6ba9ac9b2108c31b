"""What customers wrote that needs a person: escalations, and promises and opt-outs to confirm."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response
from pydantic import BaseModel
from sqlalchemy import Connection, Row

from payecho_pipeline.advice.conversations import close_conversation
from payecho_pipeline.intake import forms
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.records import Channel
from payecho_pipeline.web.inputs import BLANK_IS_NONE, Configured, Paged, RowId, Text, change
from payecho_pipeline.web.rendering import PAGE_ROWS, go_back, page

router = APIRouter()

_ESCALATIONS = """
    select c.*, p.name, count(*) over () as total, (
        select message from conversation_turns where conversation_id = c.id and received_at <= c.escalated_at
        order by id desc limit 1) as message
    from conversations c join customers p using (customer_id)
    where c.closed_at is null and c.escalation is not null order by c.escalated_at limit :limit offset :offset
"""


class Verdict(BaseModel):
    turn_id: RowId
    verdict: Literal["confirm", "decline"]
    channel: Channel | None = None
    promised_on: Annotated[date | None, BLANK_IS_NONE] = None
    back: str = "/conversations"


class Closing(BaseModel):
    customer_id: Text
    resolution: Text = ""
    back: str = "/conversations"


def open_offers(connection: Connection, customer_id: str | None = None) -> Sequence[Row[Any]]:
    """The oldest first, each with the channel of that customer's last reminder."""
    return sql(
        connection,
        """
        select t.id, t.message, t.received_at, t.offer, c.customer_id, p.name, count(*) over () as total, (
            select channel from recovery_attempts where customer_id = c.customer_id order by sent_at desc limit 1)
        from conversation_turns t join conversations c on c.id = t.conversation_id join customers p using (customer_id)
        where t.offer_state = 'open' and c.customer_id = coalesce(:id, c.customer_id) order by t.id limit :limit
        """,
        id=customer_id,
        limit=PAGE_ROWS,
    ).all()


@router.get("/conversations")
def show(request: Request, settings: Configured, number: Paged = 1) -> Response:
    with reading(settings) as connection:
        escalations = sql(connection, _ESCALATIONS, limit=PAGE_ROWS, offset=(number - 1) * PAGE_ROWS).all()
        offers = open_offers(connection)
    return page(request, "conversations.html", escalations=escalations, offers=offers, number=number)


@router.post("/forms/offer")
def decide_offer(request: Request, settings: Configured, form: Annotated[Verdict, Form()]) -> Response:
    with change(settings) as connection:
        if form.verdict == "confirm":
            fresh = forms.confirm_offer(connection, settings, form.turn_id, form.channel, form.promised_on)
        else:
            fresh = forms.decline_offer(connection, form.turn_id)
    done = "Confirmed, and logged in the ledger." if form.verdict == "confirm" else "Declined. The ledger is unchanged."
    return go_back(request, form.back, done if fresh else "That had already been confirmed or declined.")


@router.post("/forms/close")
def close(request: Request, settings: Configured, form: Annotated[Closing, Form()]) -> Response:
    close_conversation(settings, form.customer_id, form.resolution)
    return go_back(request, form.back, "Closed the conversation.")

"""The JSON routes."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer

from payecho_pipeline.advice.context import HISTORY_QUERY, customer_context
from payecho_pipeline.advice.credit import advise_credit
from payecho_pipeline.commands import events
from payecho_pipeline.commands.contacts import Contact, log_promise
from payecho_pipeline.commands.conversations import close_conversation
from payecho_pipeline.conversations import briefing, replies
from payecho_pipeline.db.connection import reading, schema_version
from payecho_pipeline.domain.acts import Promised
from payecho_pipeline.domain.records import Kind
from payecho_pipeline.queries.totals import read_totals
from payecho_pipeline.queries.worklist import read_worklist
from payecho_pipeline.text import say_each
from payecho_pipeline.web import schemas
from payecho_pipeline.web.inputs import (
    CUSTOMER,
    PATIENCE_SECONDS,
    Configured,
    CustomerId,
    ExactRoute,
    MoreCredit,
    signed_by,
)

MOST_RECORDS = 1000
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": meaning}
    for status, meaning in {
        400: "The body cannot be read.",
        401: "The token is missing or wrong.",
        403: "A POST with the dashboard's cookie lacks its CSRF token, or the role.",
        404: "There is no such customer or conversation.",
        422: "A field is missing or wrong. `detail` names it.",
        503: "Postgres is down, or a run holds the ledger. Try again after `Retry-After` seconds.",
    }.items()
}
_PROBLEMS[413] = {"description": "The body is too large."}

public = APIRouter(responses={503: _PROBLEMS[503]})
# The gate checks the token. HTTPBearer only puts it into the description.
_BEARER = [Depends(HTTPBearer(auto_error=False))]
router = APIRouter(route_class=ExactRoute, responses=_PROBLEMS, dependencies=_BEARER)
feeds = APIRouter(route_class=ExactRoute, responses=_PROBLEMS, dependencies=_BEARER)  # They leave no signed act.


@public.get("/health", response_model=schemas.Health)
def health(settings: Configured) -> Any:
    """Whether Postgres answers."""
    with reading(settings) as connection:
        schema_version(connection)
    return {"status": "ok"}


@router.get(f"{CUSTOMER}/context", response_model=schemas.CustomerContext)
def get_context(settings: Configured, customer_id: CustomerId, recall: bool = True) -> Any:
    """What the recommendation reads about a customer. With `recall=false`, Hindsight is not asked."""
    context = customer_context(settings, customer_id, query=HISTORY_QUERY if recall else None)
    return {
        "customer_id": context.profile.customer_id,
        "name": context.profile.name,
        "day": context.day,
        "open_invoices": context.open_invoices(),
        "recent_activity": context.recent_activity(),
        "recalled_history": [memory._asdict() for memory in context.recalled.memories],
        "memory": context.recalled.state,
        "notices": say_each(context.night_notices),
    }


@router.get(f"{CUSTOMER}/credit", response_model=schemas.CreditAdvice)
def get_credit_advice(settings: Configured, customer_id: CustomerId, asked: Annotated[MoreCredit, Query()]) -> Any:
    """Whether the customer's history should affect new credit."""
    return advise_credit(customer_context(settings, customer_id, query=None), asked.more, asked.currency).worded()


@router.get(f"{CUSTOMER}/briefing", response_model=schemas.Briefing)
def get_briefing(settings: Configured, customer_id: CustomerId) -> Any:
    """What a colleague should know before replying. It is for the team only, and can take 20 seconds."""
    return briefing.briefing(settings, customer_id)._asdict()


@router.post(f"{CUSTOMER}/close-conversation", status_code=204)
def post_closing(
    request: Request, settings: Configured, customer_id: CustomerId, closing: schemas.Closing | None = None
) -> None:
    """Close the customer's conversation, which ends its escalation. The resolution goes into their memory."""
    close_conversation(settings, signed_by(request, closing.resolution if closing else None), customer_id)


@router.post(f"{CUSTOMER}/promises", status_code=201, response_model=schemas.Logged)
def post_promise(request: Request, settings: Configured, customer_id: CustomerId, said: schemas.Promise) -> Any:
    """Log a promise to pay or, with several steps, a payment plan. `payecho undo` takes it back."""
    plan = [Promised(step.promised_on, step.promised_amount) for step in said.steps]
    promise = Contact("promise", customer_id, said.invoices, [said.channel], reminded=said.reminded, plan=plan)
    return {"activity_id": log_promise(settings, signed_by(request, said.note), promise)}


@feeds.post("/chat", response_model=schemas.Reply)
def post_message(settings: Configured, sent: schemas.Message) -> Any:
    """Answer one message from a customer. Nothing in it changes the ledger."""
    return replies.reply(settings, sent.customer_id, sent.message)._asdict()


@feeds.post(
    "/events/{kind}",
    response_model=schemas.Delivery,
    responses={422: {"model": schemas.RefusedDelivery, "description": "The body is malformed, or no record is good."}},
)
def post_events(
    settings: Configured, kind: Kind, records: Annotated[list[schemas.Record], Body(max_length=MOST_RECORDS)]
) -> Any:
    """Load records as a file's would be, and match at once. Safe to repeat, reorder or send concurrently."""
    receipts = events.post_events(settings, kind, records, patience_seconds=PATIENCE_SECONDS)
    results = [receipt._asdict() for receipt in receipts]
    rejected = sum(receipt.status == "rejected" for receipt in receipts)
    if rejected and rejected == len(receipts):
        return JSONResponse({"detail": receipts[0].reason, "results": results}, 422)
    return {"results": results, "rejected": rejected}


@router.get("/api/worklist", response_model=schemas.Worklist)
def get_worklist(settings: Configured, query: Annotated[schemas.WorklistQuery, Query()]) -> Any:
    """Today's work, the most valuable first."""
    day = settings.today()
    found = read_worklist(settings, day, **query.model_dump())
    return {"day": day, "total": found.total, "rows": found.rows, "notices": found.notices}


@router.get("/api/totals", response_model=schemas.Totals)
def get_totals(settings: Configured) -> Any:
    """What is owed now, in each currency."""
    with reading(settings) as connection:
        return read_totals(connection, settings.today())

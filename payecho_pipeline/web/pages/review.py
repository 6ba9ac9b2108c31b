"""Review: receipts that no rule could place, and rows that were set aside."""

from decimal import Decimal
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.ledger import decisions
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.ledger.review import count_in_review, in_review
from payecho_pipeline.web.inputs import BLANK_IS_NONE, Amount, Configured, Paged, PageNumber, Text, change
from payecho_pipeline.web.rendering import PAGE_ROWS, go_back, page
from payecho_pipeline.wording import listed, money

router = APIRouter()

_REJECTS = "select *, count(*) over () as total from rejects order by import_id desc, line limit :limit offset :offset"
_DECIDED = """
    select d.*, t.booked_on, t.amount, t.currency, t.counterparty
    from latest_decisions d join bank_transactions t on t.line_key = d.subject
    where d.kind in ('match', 'dismiss') order by d.id desc limit 10
"""


class Decision(BaseModel):
    receipt: Text
    decision: Literal["place", "dismiss", "undo"]
    chosen: list[Text] = []
    candidate: list[Text] = []
    share: list[Annotated[Amount | None, BLANK_IS_NONE]] = []  # One for each candidate.
    other: list[Text] = []
    other_share: list[Annotated[Amount | None, BLANK_IS_NONE]] = []
    back: str = "/review"

    def shares(self) -> dict[str, Decimal | None]:
        """An invoice is meant if it is ticked, given an amount or typed in."""
        amounts = dict(zip(self.candidate, self.share, strict=False))
        amounts |= dict(zip(self.other, self.other_share, strict=False))
        if amounts.get(""):
            raise PayEchoError("An amount has no invoice number beside it.")
        meant = [*self.chosen, *self.other, *(number for number, amount in amounts.items() if amount)]
        return {number: amounts.get(number) for number in meant if number}


@router.get("/review")
def show(
    request: Request, settings: Configured, number: Paged = 1, rejects_page: Annotated[PageNumber, Query()] = 1
) -> Response:
    day = settings.today()
    with reading(settings) as connection:
        return page(
            request,
            "review.html",
            number=number,
            total=count_in_review(connection, day),
            receipts=in_review(connection, day, PAGE_ROWS, (number - 1) * PAGE_ROWS),
            rejects_page=rejects_page,
            rejects=sql(connection, _REJECTS, limit=PAGE_ROWS, offset=(rejects_page - 1) * PAGE_ROWS).all(),
            decided=sql(connection, _DECIDED).all(),
            decimal=Decimal,
        )


@router.post("/forms/receipt")
def decide(request: Request, settings: Configured, form: Annotated[Decision, Form()]) -> Response:
    with change(settings) as connection:
        notice = _apply(connection, form, decisions.Signature(request.state.visitor.name))
    return go_back(request, form.back, notice)


def _apply(connection: Connection, form: Decision, by: decisions.Signature) -> str:
    line = decisions.find_receipt(connection, form.receipt)
    amount = money(line.amount, line.currency)
    waiting = bool(sql(connection, "select from receipts_in_review where id = :id", id=line.id).rowcount)
    # A second click, or a page that a colleague or a run has overtaken, must not move money again.
    if waiting == (form.decision == "undo"):
        return f"The receipt of {amount} {'is already in' if waiting else 'has already left'} review."
    if form.decision == "undo":
        decisions.unmatch_receipt(connection, line.line_key, by)
        return f"The receipt of {amount} is back in review."
    if form.decision == "dismiss":
        decisions.dismiss_receipts(connection, [line.line_key], by)
        return f"Dismissed the receipt of {amount}."
    decisions.match_receipt(connection, line.line_key, shares := form.shares(), by)
    return f"Placed {amount} on {listed(list(shares))}."

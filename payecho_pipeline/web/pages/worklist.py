"""The worklist, and the form that logs what was done about a customer."""

import io
from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, StringConstraints

from payecho_pipeline.advice.worklist import CSV_COLUMNS, read_worklist
from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.intake import forms
from payecho_pipeline.ledger.customers import find_customer
from payecho_pipeline.ledger.records import Channel
from payecho_pipeline.spreadsheet import write_csv
from payecho_pipeline.web.inputs import BLANK_IS_NONE, Configured, PageNumber, Text, WorklistFilter, change
from payecho_pipeline.web.rendering import PAGE_ROWS, go_back, page
from payecho_pipeline.wording import CHANNEL_NAMES, one_line

router = APIRouter()
Day = Annotated[date | None, BLANK_IS_NONE]


class View(WorklistFilter):
    page: PageNumber = 1


class Entry(BaseModel):
    customer_id: Text
    form_id: Text
    what: Literal["contact", "promise", "dispute", "hold", "lift"]
    invoices: list[Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]] = []  # Each may hold several, a line each.
    channel: Channel = "email"
    result: Annotated[Literal["refused", "undeliverable", "opted_out", "dispute_resolved"] | None, BLANK_IS_NONE] = None
    promised_on: Day = None
    hold_until: Day = None
    note: Text = ""
    back: str = "/worklist"

    def contact(self) -> forms.Contact:
        numbers = [number for field in self.invoices for number in field.splitlines()]
        outcome = {"promise": "promised", "dispute": "disputed"}.get(self.what, self.result)
        promised_on = self.promised_on if self.what == "promise" else None
        return forms.Contact(self.customer_id, numbers, self.channel, outcome, promised_on, self.note)


@router.get("/worklist")
def show(request: Request, settings: Configured, view: Annotated[View, Query()]) -> Response:
    wanted, offset = view.model_dump(exclude={"page"}), (view.page - 1) * PAGE_ROWS
    found = read_worklist(settings, settings.today(), **wanted, limit=PAGE_ROWS, offset=offset)
    return page(request, "worklist.html", view=view, found=found)


@router.get("/worklist.csv")
def export(settings: Configured, wanted: Annotated[WorklistFilter, Query()]) -> Response:
    day, stream = settings.today(), io.StringIO()
    write_csv(stream, CSV_COLUMNS, read_worklist(settings, day, **wanted.model_dump()).rows)
    headers = {"Content-Disposition": f'attachment; filename="worklist-{day}.csv"'}
    return Response(stream.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")


@router.post("/forms/log")
def log(request: Request, settings: Configured, entry: Annotated[Entry, Form()]) -> Response:
    if entry.what == "hold" and entry.hold_until is None:
        raise PayEchoError("Give the hold's last day.")
    with change(settings) as connection:
        customer = find_customer(connection, entry.customer_id)
        if entry.what in ("hold", "lift"):
            forms.hold(connection, settings, entry.customer_id, entry.hold_until if entry.what == "hold" else None)
        else:
            forms.log_contact(connection, settings, entry.contact(), entry.form_id)
    done = {"hold": "Placed a hold", "lift": "Lifted the team's hold"}.get(entry.what)
    done = done or f"Logged a {entry.what} by {CHANNEL_NAMES[entry.channel]}"
    # The row has probably moved down the list, so the notice says what it now shows.
    rows = read_worklist(settings, settings.today(), customer_id=customer.customer_id).rows
    now = "".join(f" Now: {row['action']}. {row['reason']}" for row in rows)
    return go_back(request, entry.back, f"{done} for {one_line(customer.name or customer.customer_id, 80)}.{now}")

"""The list of customers, and each one's page."""

from typing import Annotated, get_args

from babel import Locale
from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field

from payecho_pipeline.advice.channels import barred
from payecho_pipeline.advice.context import customer_context
from payecho_pipeline.advice.credit import advise_credit
from payecho_pipeline.commands.profiles import edit_customers
from payecho_pipeline.conversations import briefing
from payecho_pipeline.conversations.questions import answer_to
from payecho_pipeline.db.connection import reading
from payecho_pipeline.domain.acts import EDITABLE, CustomerField
from payecho_pipeline.queries.activity import customer_activity, summary_of
from payecho_pipeline.queries.conversations import latest_turns, open_offers
from payecho_pipeline.queries.customers import holds_on, list_customers, owed_by, timeline, unsynced_memories
from payecho_pipeline.queries.facts import read_facts
from payecho_pipeline.queries.invoices import lately_settled
from payecho_pipeline.queries.messages import messages_of
from payecho_pipeline.queries.search import customers_found, invoices_found
from payecho_pipeline.queries.team import possible_owners
from payecho_pipeline.queries.worklist import read_worklist
from payecho_pipeline.text.catalogue import LANGUAGES
from payecho_pipeline.web.inputs import CUSTOMER, WITH_FORMS, Configured, MoreCredit, Paged, RowId, Signed, Text
from payecho_pipeline.web.rendering import PAGE_ROWS, go_back, page

router = APIRouter()
_ACTS_SHOWN, _INVOICES_FOUND = 50, 5


class View(MoreCredit):
    brief: bool = False
    ask: Text = ""
    edit: RowId | None = None
    all_acts: bool = False


class Details(Signed):
    customer_id: Text
    shown: list[Text] = Field(min_length=4, max_length=4)  # What the page had in each of the fields below.
    email: Text = ""
    phone: Text = ""
    language: str = Field("", pattern=f"^({'|'.join(LANGUAGES)})?$")
    owner: Text = ""

    def changed(self) -> dict[CustomerField, str]:
        """Only these, or the form would put back what an export has changed since the page was drawn."""
        shown = zip(get_args(CustomerField), self.shown, strict=True)
        return {name: getattr(self, name) for name, value in shown if getattr(self, name) != value}


@router.post("/forms/details")
def edit(request: Request, settings: Configured, form: Annotated[Details, Form()]) -> Response:
    done = edit_customers(settings, form.signature(request), [form.customer_id], form.changed())
    return go_back(request, form.back, summary_of(settings, done) or "Nothing was changed.")


@router.get("/customers")
def show_all(request: Request, settings: Configured, search: Text = "", number: Paged = 1) -> Response:
    search, day = search.strip(), settings.today()
    with reading(settings) as connection:
        found = customers_found(connection, search, day) if search else None
        rows = list_customers(connection, found, PAGE_ROWS, (number - 1) * PAGE_ROWS)
        owed = owed_by(connection, [row.customer_id for row in rows], day)
        invoices = invoices_found(connection, search, day, _INVOICES_FOUND) if search else []
    return page(request, "customers.html", rows=rows, owed=owed, invoices=invoices, search=search, number=number)


@router.get(CUSTOMER, dependencies=WITH_FORMS)
def show(request: Request, settings: Configured, customer_id: str, view: Annotated[View, Query()]) -> Response:
    context = customer_context(settings, customer_id)
    customer_id = context.profile.customer_id
    advised = read_worklist(settings, context.day, customer_id=customer_id)
    briefed = briefing.briefing(settings, customer_id) if view.brief else None
    answers = answer_to(settings, customer_id, view.ask) if view.ask else []
    with reading(settings) as connection:
        acts = customer_activity(connection, customer_id, None if view.all_acts else _ACTS_SHOWN)
        mail = messages_of(connection, customer_id, None if view.all_acts else _ACTS_SHOWN)
        return page(
            request,
            "customer.html",
            has_earlier_acts=_ACTS_SHOWN in (len(acts), len(mail)) and not view.all_acts,
            view=view,
            context=context,
            row=advised.rows[0] if advised.rows else None,
            notices=advised.notices,
            owed=owed_by(connection, [customer_id], context.day),
            barred=barred(context),
            credit=advise_credit(context, view.more, view.currency),
            timeline=timeline(context, acts, mail),
            edited=next((act for act in acts if act["id"] == view.edit and act["kind"] in EDITABLE), None),
            editable=EDITABLE,
            unsynced=unsynced_memories(connection, customer_id),
            turns=latest_turns(connection, customer_id),
            offers=open_offers(connection, context.day, PAGE_ROWS, customer_id),
            holds=holds_on(connection, customer_id, context.day),
            settled=lately_settled(connection, customer_id, context.day),
            owners=possible_owners(connection),
            languages={code: Locale(code).english_name for code in LANGUAGES},
            briefing=briefed,
            answers=answers,
            said=read_facts(connection, settings, context.day, [customer_id]) if context.heard.facts else [],
        )

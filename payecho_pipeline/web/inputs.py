"""The types of what a request may hold, shared by the API and the pages."""

import hashlib
import json
from collections.abc import Callable, Coroutine
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, BeforeValidator, Field, StringConstraints
from starlette.convertors import PathConvertor, register_url_convertor

from payecho_pipeline.domain.acts import Signature
from payecho_pipeline.domain.records import Channel
from payecho_pipeline.queries.activity import latest_activity
from payecho_pipeline.settings import Currency, Settings

PATIENCE_SECONDS = 15  # Then a request gets a 503, and its sender tries again.
_FORM_SECONDS = 90  # A form cannot be queued, so it waits out even the load of a million rows.


class _CustomerInPath(PathConvertor):
    def convert(self, value: str) -> str:
        """The gate leaves the path encoded. No id ends in a space, which is how a link can name `..`."""
        return unquote(value).rstrip(" ")


register_url_convertor("customer", _CustomerInPath())
CUSTOMER = "/customers/{customer_id:customer}"


async def _settings(request: Request) -> Any:
    return request.app.state.settings


Configured = Annotated[Settings, Depends(_settings)]
CustomerId = Annotated[str, Path(description="Your own id for the customer, percent-encoded.")]
Text = Annotated[str, StringConstraints(max_length=2000, pattern=r"^[^\x00]*$", strip_whitespace=True)]
Amount = Annotated[Decimal, Field(gt=0, lt=10**18, decimal_places=8)]
RowId = Annotated[int, Field(ge=1, lt=2**63)]
PageNumber = Annotated[int, Field(ge=1, le=10**6)]
BLANK_IS_NONE = BeforeValidator(lambda value: None if value == "" else value)  # A browser sends empty fields too.
Day = Annotated[date | None, BLANK_IS_NONE]

Action = Literal["contact", "wait", "escalate"]
Caution = Literal[
    "dispute",
    "unplaced_receipt",
    "no_contact_details",
    "stale_payments",
    "books_disagree",
    "mail_undelivered",
    "mailbox_unreachable",
    "edited_draft",
    "night_unfinished",
]


class WorklistFilter(BaseModel):
    action: Annotated[Action | None, BLANK_IS_NONE] = None
    channel: Annotated[Channel | None, BLANK_IS_NONE] = None
    warning: Annotated[Caution | None, BLANK_IS_NONE] = None
    owner: Text = Field("", description="Only this owner's customers or, with `-`, those without one.")
    search: Text = Field("", description="Part of a customer's id or name, or of an invoice number.")


class MoreCredit(BaseModel):
    more: Annotated[Amount | None, BLANK_IS_NONE] = Field(None, description="New credit that is being considered.")
    currency: Annotated[Currency | None, BLANK_IS_NONE] = Field(None, description="Default: what they mostly owe in.")


def _seen(request: Request, settings: Configured) -> None:
    request.state.seen = latest_activity(settings)


WITH_FORMS = [Depends(_seen)]
Paged = Annotated[PageNumber, Query(alias="page")]


class Signed(BaseModel):
    """What every form of the dashboard sends."""

    form_id: Text = ""
    seen: Annotated[int | None, Field(ge=0, lt=2**63), BLANK_IS_NONE] = None
    back: str = "/"

    def signature(self, request: Request, note: str | None = None, replaces: int | None = None) -> Signature:
        key = hashlib.sha256(self.model_dump_json().encode()).hexdigest() if self.form_id else None
        return signed_by(request, note)._replace(seen=self.seen, form_key=key, replaces=replaces)


def signed_by(request: Request, note: str | None = None) -> Signature:
    return Signature(request.state.visitor.name, note, patience_seconds=_FORM_SECONDS)


class _ExactRequest(Request):
    async def json(self) -> Any:
        return json.loads(await self.body(), parse_float=Decimal, parse_constant=Decimal)


class ExactRoute(APIRoute):
    """Reads JSON numbers as decimals, because a float would round money."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def exactly(request: Request) -> Response:
            return await handle(_ExactRequest(request.scope, request.receive))

        return exactly

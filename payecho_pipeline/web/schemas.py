"""The shapes of the API's bodies and answers, from which its OpenAPI description is made."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PlainSerializer, WithJsonSchema

from payecho_pipeline.conversations.replies import MAX_MESSAGE
from payecho_pipeline.conversations.routing import Intent
from payecho_pipeline.domain.facts import NextStep
from payecho_pipeline.domain.records import Channel, Outcome
from payecho_pipeline.ingest import COLUMNS
from payecho_pipeline.ingest.tables.columns import REQUIRED
from payecho_pipeline.memory.recall import MemoryState
from payecho_pipeline.text.spreadsheet import plain
from payecho_pipeline.web.inputs import Action, Amount, Caution, Text, WorklistFilter

Money = Annotated[Decimal, PlainSerializer(plain), WithJsonSchema({"type": "string", "pattern": r"^-?\d+(\.\d+)?$"})]
Credit = Literal["review", "watch", "insufficient_history", "no_concern"]
_RECORDS = [
    {
        "title": kind,
        "description": f"A record needs {', '.join(REQUIRED[kind])}. Its values are read as a file's are.",
        "type": "object",
        "properties": {column: {"type": ["string", "number", "boolean", "array", "null"]} for column in columns},
    }
    for kind, columns in COLUMNS.items()
]
Record = Annotated[dict[str, Any], WithJsonSchema({"anyOf": _RECORDS})]


class Problem(BaseModel):
    detail: str


class Health(BaseModel):
    status: Literal["ok"]


class OpenInvoice(BaseModel):
    invoice_number: str
    customer_id: str
    currency: str
    amount: Money
    open_amount: Money
    status: Literal["open"]
    issued_on: date
    due_on: date
    paid_on: date | None
    days_overdue: int
    disputed: bool
    expected_on: date
    entity: str | None


class Activity(BaseModel):
    day: date
    kind: Literal["attempt", "answer", "receipt", "return", "refund"]
    invoice_number: str | None
    channel: Channel | None
    outcome: Outcome | None
    answered_on: date | None
    note: str | None
    amount: Money | None
    currency: str | None


class Memory(BaseModel):
    document_id: str
    occurred_on: date
    text: str


class CustomerContext(BaseModel):
    customer_id: str
    name: str | None
    day: date
    open_invoices: list[OpenInvoice]
    recent_activity: list[Activity]
    recalled_history: list[Memory]
    memory: MemoryState
    notices: list[str] = Field(description="An unfinished night, during which the account may be incomplete.")


class CreditAdvice(BaseModel):
    credit: Credit
    reasons: list[str]


class Briefing(BaseModel):
    text: str
    source: Literal["reflect", "ledger"]


class RecordResult(BaseModel):
    status: Literal["loaded", "unchanged", "waiting", "rejected"]
    reason: str | None


class Delivery(BaseModel):
    results: list[RecordResult] = Field(description="One for each record, in the order sent.")
    rejected: int


class RefusedDelivery(Problem):
    results: list[RecordResult] = []


class WorklistQuery(WorklistFilter):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**9)


class WorklistRow(BaseModel):
    customer_id: str
    name: str | None
    action: Action
    rule: str
    next_step: NextStep | None
    channel: Channel | None
    address: str | None
    follow_up_on: date
    overdue: dict[str, Money]
    to_chase: dict[str, Money]
    invoices: list[str]
    days_overdue: int
    credit: Credit
    credit_reason: str
    warnings: list[Caution]
    reason: str
    draft: str | None
    evidence: list[str]
    source: Literal["model", "rules"]
    memory: MemoryState
    notes: list[str]
    note: str | None = Field(description="The team's latest note on this customer.")
    facts: list[str] = Field(description="The ids of the facts that it rests on.")
    subject: str | None
    owner: str | None
    precedent: str | None = Field(description="What followed the last time that this happened.")


class Worklist(BaseModel):
    day: date
    total: int = Field(description="The rows that pass the filters, on all pages.")
    rows: list[WorklistRow]
    notices: list[str] = Field(description="An unfinished night, a failing mailbox, and outdated edited drafts.")


class CurrencyTotals(BaseModel):
    currency: str
    outstanding: Money
    overdue: Money
    not_due: Money
    days_1_30: Money
    days_31_60: Money
    days_61_90: Money
    days_over_90: Money
    credit: Money = Field(description="Customers' credit, negative. It is not taken off `outstanding`.")
    recovered: Money | None = Field(description="Paid after its due date, in the twelve months to `last_run_on`.")


class Totals(BaseModel):
    day: date
    last_run_on: date | None
    currencies: list[CurrencyTotals]
    notices: list[str] = Field(description="An unfinished night, during which the totals are incomplete.")


class Step(BaseModel, extra="forbid"):
    promised_on: date
    promised_amount: Amount | None = Field(None, description="Default: all that is left.")


class Promise(BaseModel, extra="forbid"):
    steps: list[Step] = Field(min_length=1, max_length=120)
    invoices: list[Text] = Field([], description="Default: all that is overdue.")
    channel: Channel = "phone"
    reminded: bool = Field(False, description="They said it in a reminder that is not logged otherwise.")
    note: Text | None = None


class Logged(BaseModel):
    activity_id: int


class Message(BaseModel, extra="forbid"):
    customer_id: str
    message: str = Field(json_schema_extra={"minLength": 1, "maxLength": MAX_MESSAGE})


class Reply(BaseModel):
    intent: Intent
    action: Literal["ASSIST", "ESCALATE"]
    response: str
    source: str
    memory: MemoryState
    evidence: list[str] = Field(description="Only what the customer may see.")
    offer: dict[str, Any] | None = Field(description="A promise or an opt-out that waits for a person to confirm it.")


class Closing(BaseModel, extra="forbid"):
    resolution: Text | None = None

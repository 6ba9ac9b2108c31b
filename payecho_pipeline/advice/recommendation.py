"""One customer's recommendation: the plan, with whatever parts of the model's answer passed the checks."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb
from sqlalchemy import Connection

from payecho_pipeline.advice.answers import Checked, check_answer
from payecho_pipeline.advice.channels import address_for, share
from payecho_pipeline.advice.context import Context, Outlook
from payecho_pipeline.advice.credit import advise_credit
from payecho_pipeline.advice.drafts import draft
from payecho_pipeline.advice.policy import Plan, follow_up_on
from payecho_pipeline.advice.question import PROMPT_VERSION, digest, situation
from payecho_pipeline.ledger.database import copy_rows, sql
from payecho_pipeline.settings import Settings
from payecho_pipeline.spreadsheet import plain
from payecho_pipeline.wording import CHANNEL_NAMES

_JSON = ("overdue", "to_chase", "memories", "answer")
_BEARS_ON_ADVICE = {"rules", "channels", "country", "company", "exchange_rates"}


class Recommendation(NamedTuple):
    """A row of `recommendations` and of `worklist`."""

    day: date
    customer_id: str
    name: str | None
    action: str
    rule: str
    channel: str | None
    address: str | None
    follow_up_on: date
    overdue: dict[str, Decimal]
    to_chase: dict[str, Decimal]
    invoices: list[str]
    days_overdue: int
    priority: float
    credit: str
    credit_reason: str
    warnings: list[str]
    reason: str
    draft: str | None
    evidence: list[str]
    source: str
    memory: str
    memories: list[dict[str, Any]]
    model: str | None
    prompt_version: str | None
    model_parts: list[str]
    notes: list[str]
    answer: Mapping[str, Any] | None
    situation: str
    basis: str
    finished: bool


def ledger_basis(settings: Settings, outlook: Outlook) -> str:
    """All that a row depends on besides its own customer, whose revision goes before it."""
    return " " + digest(outlook.money_day, outlook.last_balances, settings.model_dump_json(include=_BEARS_ON_ADVICE))


def situation_digest(context: Context, plan: Plan) -> str:
    return digest(situation(context, plan), sorted(plan.chances))


def recommend(
    context: Context,
    plan: Plan,
    basis: str,
    answer: Mapping[str, Any] | None = None,
    *,
    model: str | None = None,
    notes: Sequence[str] = (),
    finished: bool = True,
) -> Recommendation:
    checked = Checked() if answer is None else check_answer(answer, context, plan)
    decision, recalled = plan.decision, context.recalled
    channel = (checked.channel or next(iter(plan.chances))) if decision.action == "contact" else None
    credit = advise_credit(context)
    return Recommendation(
        day=context.day,
        customer_id=context.profile.customer_id,
        name=context.profile.name,
        action=decision.action,
        rule=decision.rule,
        channel=channel,
        address=channel and address_for(context, channel),
        follow_up_on=follow_up_on(context, decision, checked.follow_up_days or plan.follow_up_days),
        overdue=plan.overdue,
        to_chase=plan.to_chase,
        invoices=[invoice.invoice_number for invoice in plan.invoices],
        days_overdue=max(((context.day - invoice.due_on).days for invoice in plan.invoices), default=0),
        priority=plan.priority,
        credit=credit.credit,
        credit_reason=" ".join(credit.reasons),
        warnings=plan.warnings,
        reason=_reason(context, plan, channel, checked),
        draft=channel and draft(context, plan, channel, checked.request),
        evidence=[*plan.evidence, *(memory.text for memory in checked.cited)],
        source="model" if checked.parts else "rules",
        memory=recalled.state,
        memories=[memory._asdict() | {"cited": memory in checked.cited} for memory in recalled.memories],
        model=None if answer is None else model,
        prompt_version=None if answer is None else PROMPT_VERSION,
        model_parts=checked.parts,
        notes=list(dict.fromkeys([*filter(None, [recalled.problem]), *notes, *checked.faults])),
        answer=answer,
        situation=situation_digest(context, plan),
        basis=f"{context.profile.revision}{basis}",
        finished=finished,
    )


def store(connection: Connection, table: str, day: date, ids: Sequence[str], rows: Sequence[Recommendation]) -> None:
    """Replace these customers' rows for the day. One who is no longer overdue is given none."""
    sql(connection, f"delete from {table} where day = :day and customer_id = any(:ids)", day=day, ids=ids)
    as_json = (
        row._replace(**{name: Jsonb(plain(value)) for name in _JSON if (value := getattr(row, name)) is not None})  # type: ignore[arg-type]
        for row in rows
        if row.overdue
    )
    copy_rows(connection, table, Recommendation._fields, as_json)


def _reason(context: Context, plan: Plan, channel: str | None, checked: Checked) -> str:
    """The sentence about history always comes from the evidence, whoever chose the channel."""
    told = [plan.decision.why]
    if channel:
        new = not (context.has_history or context.attempts or context.recalled.memories)
        told.append("No history with this customer is on record." if new else plan.history)
        usual = context.outlook.rates.channels.get(channel)
        if channel not in plan.open_channels:
            told.append(f"A remembered note speaks of {CHANNEL_NAMES[channel]}.")
        elif usual and usual[1] and all(attempt.channel != channel for attempt in context.attempts):
            told.append(f"Other customers paid after {share(channel, *usual)}.")
    return " ".join(filter(None, [*told, checked.reason]))

"""What someone should know before replying to a customer. It is for the team, so it has notes and credit advice."""

import re
from typing import Literal, NamedTuple

from payecho_pipeline.advice import checks
from payecho_pipeline.advice.context import Context, customer_context
from payecho_pipeline.advice.credit import advise_credit, totals
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.memory.hindsight import HindsightError, Server
from payecho_pipeline.memory.outbox import bank_id
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import counted, long_date, one_line, quoted, sums

_ASKED = (
    "What should a colleague know before replying to this customer? "
    "Say briefly how they pay, how to reach them, and what went wrong before."
)
_LONGEST = 1500
_GRAVE = checks.words(r"disput\w+|refus\w+|promis\w+|returned|written off|legal|insolven\w+|bankrupt\w*|fraud\w*")


class Briefing(NamedTuple):
    text: str
    source: Literal["reflect", "ledger"]


class _NoReflection(Exception):
    pass


def briefing(settings: Settings, customer_id: str) -> Briefing:
    """The ledger's lines come first whichever the source: memory holds nothing that is still open."""
    context = customer_context(settings, customer_id)
    lines = _standing(context)
    try:
        return Briefing("\n".join([*lines, f"Hindsight's reading of their history: {_reflect(context)}"]), "reflect")
    except _NoReflection as why:
        lines += [f"- {memory.text}" for memory in context.recalled.memories]
        return Briefing("\n".join([*lines, f"Built from the ledger and recall, without reflect. {why}"]), "ledger")


def _standing(context: Context) -> list[str]:
    plan, credit = plan_for(context), advise_credit(context)
    lines = ["Nothing is open."]
    if context.invoices:
        open_items = f"{sums(totals(context.invoices))} is open on {counted(len(context.invoices), 'invoice')}"
        lines = [f"{open_items}; {sums(plan.overdue)} is overdue, and {sums(plan.to_chase)} is to chase."]
    if plan.overdue or context.profile.escalation:
        lines.append(f"Today's action is {plan.decision.action}. {plan.decision.why}")
    evidence = " ".join(sentence for sentence in plan.evidence if sentence not in credit.reasons)
    lines += [evidence, f"Credit: {credit.credit.replace('_', ' ')}. {' '.join(credit.reasons)}"]
    with reading(context.settings) as connection:
        last = sql(
            connection,
            """
            select message, received_at from conversation_turns t join conversations c on c.id = t.conversation_id
            where customer_id = :id order by t.id desc limit 1
            """,
            id=context.profile.customer_id,
        ).first()
    if last:
        day = long_date(last.received_at.astimezone(context.settings.timezone).date())
        lines.append(f"They last wrote on {day}: {quoted(last.message)}")
    return lines


def _reflect(context: Context) -> str:
    settings, customer_id = context.settings, context.profile.customer_id
    if context.recalled.state != "used":
        raise _NoReflection(context.recalled.problem or "There is no remembered history to reflect on.")
    with reading(settings) as connection:
        bank = bank_id(sql(connection, "select id from ledger").scalar_one(), customer_id)
        held = sql(
            connection,
            "select narrative, confirmed_hash, synced_to_memory from outcomes where customer_id = :id",
            id=customer_id,
        ).all()
    # Unlike recall, a reflection cannot be filtered afterwards.
    if any(row.confirmed_hash and not row.synced_to_memory for row in held):
        raise _NoReflection("A correction of their memories has not reached Hindsight yet.")
    try:
        with Server(settings) as server:
            text = one_line(server.run(server.reflect(bank, _ASKED, settings.reflect_timeout_seconds)), _LONGEST)
    except HindsightError as error:
        raise _NoReflection(
            "This Hindsight has no model to reflect with." if error.status == 400 else str(error)
        ) from error
    if not text or not _claims(text) <= _claims(" ".join(row.narrative or "" for row in held)):
        raise _NoReflection("Hindsight's answer held figures or events that the ledger does not have.")
    return text


def _claims(text: str) -> set[str]:
    """Figures of three digits or more, and grave events. Small numbers may be counts that reflect worked out."""
    figures = (re.sub(r"\.0+$|,", "", figure) for figure in re.findall(r"\d[\d,]{2,}(?:\.\d+)?", text))
    return {*(figure for figure in figures if len(figure) > 2), *(word.lower()[:5] for word in _GRAVE.findall(text))}

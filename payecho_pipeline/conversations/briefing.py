"""What someone should know before replying to a customer. It is for the team, so it has notes and credit advice."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from payecho_pipeline.advice.context import Context, customer_context
from payecho_pipeline.advice.credit import advise_credit, totals
from payecho_pipeline.advice.policy import LISTED_WITHOUT_DEBT, plan_for
from payecho_pipeline.db.connection import reading, sql
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.facts.words import words
from payecho_pipeline.memory.hindsight import HindsightError, Server
from payecho_pipeline.memory.outbox import bank_id
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say, say_each
from payecho_pipeline.text.formats import one_line

_ASKED = say(Phrase("prompt.reflect"))
_LONGEST, _MOST_PROMISES = 1500, 5
_GRAVE = words(r"disput\w+|refus\w+|promis\w+|returned|written off|legal|insolven\w+|bankrupt\w*|fraud\w*")


class Briefing(NamedTuple):
    text: str
    source: Literal["reflect", "ledger"]
    paragraphs: list[str]  # The same, for a page.


class _NoReflection(Exception):
    """Its argument is the Phrase that says why."""


def briefing(settings: Settings, customer_id: str) -> Briefing:
    """The ledger's lines come first whichever the source: memory holds nothing that is still open."""
    context = customer_context(settings, customer_id)
    lines = say_each(_standing(context))
    try:
        lines.append(say(Phrase("briefing.reflection", {"text": _reflect(context)})))
        return Briefing("\n".join(lines), "reflect", lines)
    except _NoReflection as lack:
        memories = [memory.text for memory in context.recalled.memories]
        why = say(Phrase("briefing.without_reflect", {"why": lack.args[0]}))
        text = "\n".join([*lines, *(f"- {memory}" for memory in memories), why])
        return Briefing(text, "ledger", [*lines, *memories, why])


def _standing(context: Context) -> Iterator[Phrase]:
    yield from context.night_notices
    plan, credit = plan_for(context), advise_credit(context)
    owed = {"open": totals(context.invoices), "overdue": plan.overdue, "to_chase": plan.to_chase}
    yield Phrase("briefing.owed", {"count": len(context.invoices), **owed})
    if plan.overdue or plan.decision.rule in LISTED_WITHOUT_DEBT:
        yield Phrase("briefing.action", {"action": plan.decision.action, "why": plan.decision.why})
    if plan.decision.rule != "nothing_to_chase":  # Which tells of them itself.
        yield from _promises(context)
    yield Phrase("briefing.evidence", {"evidence": [each for each in plan.evidence if each not in credit.reasons]})
    yield Phrase("briefing.credit", credit._asdict())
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
        day = last.received_at.astimezone(context.settings.timezone).date()
        yield Phrase("briefing.last_message", {"day": day, "message": last.message})


def _promises(context: Context) -> Iterator[Phrase]:
    promised = [each for each in context.invoices if each.invoice_id in context.promises]
    for invoice in promised[:_MOST_PROMISES]:
        told = context.promises[invoice.invoice_id][0]._asdict()
        yield Phrase("briefing.promise", told | {"number": invoice.invoice_number, "currency": invoice.currency})


def _reflect(context: Context) -> str:
    settings, customer_id = context.settings, context.profile.customer_id
    if context.recalled.state != "used":
        raise _NoReflection(context.recalled.problem or Phrase("briefing.because.no_history"))
    with reading(settings) as connection:
        bank = bank_id(sql(connection, "select id from ledger").scalar_one(), customer_id)
        query = "select narrative, confirmed_hash, synced_to_memory from outcomes where customer_id = :id"
        held = sql(connection, query, id=customer_id).all()
    # Unlike recall, a reflection cannot be filtered afterwards.
    if any(row.confirmed_hash and not row.synced_to_memory for row in held):
        raise _NoReflection(Phrase("briefing.because.correction_pending"))
    try:
        with Server(settings) as server:
            text = one_line(server.run(server.reflect(bank, _ASKED, settings.reflect_timeout_seconds)), _LONGEST)
    except HindsightError as error:
        failed = Phrase("note.hindsight.failed", {"error": str(error)})
        raise _NoReflection(Phrase("briefing.because.no_model") if error.status == 400 else failed) from error
    if not text or not _claims(text) <= _claims(" ".join(row.narrative or "" for row in held)):
        raise _NoReflection(Phrase("briefing.because.unfounded"))
    return text


def _claims(text: str) -> set[str]:
    """Figures of three digits or more, and grave events. Small numbers may be counts that reflect worked out."""
    figures = (re.sub(r"\.0+$|,", "", figure) for figure in re.findall(r"\d[\d,]{2,}(?:\.\d+)?", text))
    return {*(figure for figure in figures if len(figure) > 2), *(word.lower()[:5] for word in _GRAVE.findall(text))}

"""A customer's statement and letter, as the ledger stands now."""

from sqlalchemy import Connection

from payecho_pipeline.advice.context import Context, read_with_notices
from payecho_pipeline.advice.drafts import draft
from payecho_pipeline.advice.llm.answers import check_answer
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.advice.recheck import current_advice
from payecho_pipeline.advice.statement import statement_of
from payecho_pipeline.advice.transfers import transfers_for
from payecho_pipeline.db.connection import reading
from payecho_pipeline.documents.letter import letter_pdf
from payecho_pipeline.documents.sheet import Pdf
from payecho_pipeline.documents.statement import statement_pdf
from payecho_pipeline.domain.errors import Overtaken
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say_each


def read_statement(settings: Settings, customer_id: str) -> Pdf:
    with reading(settings) as connection:
        context = _context(connection, settings, customer_id)
    return statement_pdf(context, statement_of(context, plan_for(context)))


def read_letter(settings: Settings, customer_id: str) -> Pdf:
    """Only while the advice is a contact, so that a page left open cannot chase someone who has paid since."""
    with reading(settings) as connection:
        context = _context(connection, settings, customer_id)
        rows = current_advice(connection, settings, context.outlook, [context.profile.customer_id])
    plan, name = plan_for(context), context.profile.name or context.profile.customer_id
    if plan.decision.action != "contact":
        raise Overtaken(f"There is no letter, since the advice is not to contact {name} today. Their page says why.")
    if "letter" not in plan.chances:
        raise Overtaken(f"Letters to {name} are not permitted. Their page says why.")
    written = {
        part: sentence
        for row in rows
        for part, sentence in check_answer(row.answer or {}, context, plan).sentences.items()
        if sentence in (row.draft or "")
    }
    return letter_pdf(
        context, draft(context, plan, "letter", written, with_transfers=False), transfers_for(context, plan)
    )


def _context(connection: Connection, settings: Settings, customer_id: str) -> Context:
    context = read_with_notices(connection, settings, customer_id, settings.today())
    if context.night_notices:
        raise Overtaken(" ".join([*say_each(context.night_notices), "No letter or statement is made meanwhile."]))
    return context

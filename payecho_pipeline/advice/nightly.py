"""A day's recommendations. Every row is written from the rules first, then improved while the time budget lasts."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

from psycopg.types.json import Jsonb
from sqlalchemy import Connection

from payecho_pipeline.advice.context import Context, Outlook, read_contexts, read_outlook
from payecho_pipeline.advice.llm.answers import check_answer
from payecho_pipeline.advice.llm.question import news_mark, question_about
from payecho_pipeline.advice.policy import Plan, plan_for
from payecho_pipeline.advice.precedents import situation_query
from payecho_pipeline.advice.recommendation import Recommendation, read_bases, recommend, store
from payecho_pipeline.db.connection import Lock, reading, sql, writing
from payecho_pipeline.db.shards import EVERYONE, Shard
from payecho_pipeline.domain.cores import on_cores
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.domain.progress import Progress, cut
from payecho_pipeline.language_model import Model, ModelUnavailable
from payecho_pipeline.ledger.run.unfinished import require_finished
from payecho_pipeline.memory.recall import Recalled, Recaller
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)

BATCH = 1000
_BATCH_TO_ADVISE = 400  # Smaller, so that a long worklist has enough batches to share out among the cores.
_NOT_REACHED = Phrase("note.not_reached")


def candidates(settings: Settings) -> str:
    """The query for whoever may be on the worklist of `:day`."""
    ahead = settings.rules.remind_before_days
    return f"""
        select customer_id from (
            select customer_id from open_balances_on(:day) where due_on <= :day + {ahead or -1}
            union select customer_id from fact_scopes where applies and kind in ('needs', 'serious')
            union select customer_id from conversations where escalation is not null and closed_at is null) listed
    """


@dataclass
class Advised:
    customers: int = 0
    model_calls: int = 0
    answers_reused: int = 0


def advise(settings: Settings, day: date, shard: Shard = EVERYONE, seconds: float | None = None) -> Advised:
    """The latest day is refreshed. An earlier day keeps what was issued, and only gets what it lacks."""
    require_finished(settings)
    deadline = time.monotonic() + (settings.advice_budget_seconds if seconds is None else seconds)
    with reading(settings) as connection:
        outlook = read_outlook(connection, settings, day)
        issued = f"select customer_id from recommendations where day = :day and {shard.condition}"
        wanted = f"{candidates(settings)} where {shard.condition} {'union' if outlook.latest else 'except'} {issued}"
        ids = sql(connection, f"{wanted} order by 1", day=day).scalars().all()
    progress, batches = Progress("Applying the rules", len(ids)), cut(ids, _BATCH_TO_ADVISE)
    for done in on_cores(partial(_apply_rules, settings, outlook), batches, settings.cores):
        progress.advance(done)

    with reading(settings) as connection:
        waiting = sql(connection, f"{issued} and not finished order by priority desc, 1", day=day).scalars().all()
    result = Advised(len(ids))
    model, progress = Model(settings), Progress("Asking memory and the model", len(waiting))
    with Recaller(settings) as recaller:
        for customer_id in waiting:
            if time.monotonic() >= deadline:
                log.warning(
                    "The time budget for advice is spent. %d rows keep the rules' wording.",
                    len(waiting) - progress.done,
                )
                break
            _improve(settings, customer_id, outlook, recaller, model, result)
            progress.advance()
    with writing(settings, Lock.ADVICE) as connection:
        sql(
            connection,
            f"update recommendations set finished = true where day = :day and not finished and {shard.condition}",
            day=day,
        )
    result.model_calls = model.calls
    return result


def _apply_rules(settings: Settings, outlook: Outlook, ids: list[str]) -> int:
    with reading(settings) as connection:
        contexts = read_contexts(connection, settings, ids, outlook)
        bases = read_bases(connection, settings, outlook, ids)
    rows = [_first_row(context, bases[context.profile.customer_id]) for context in contexts]
    with writing(settings, Lock.ADVICE) as connection:
        store(connection, outlook.day, ids, rows)
    return len(ids)


def _is_asked_about(context: Context, plan: Plan) -> bool:
    is_wanted = plan.decision.action == "contact" or context.settings.explain_all
    return is_wanted and (bool(plan.overdue) or plan.decision.rule == "request")


def _is_recalled(context: Context, plan: Plan) -> bool:
    """Whoever takes over a hard case needs its history most."""
    return plan.decision.action == "escalate" or _is_asked_about(context, plan)


def _first_row(context: Context, basis: str) -> Recommendation:
    settings, plan = context.settings, plan_for(context)
    if not _is_recalled(context, plan):
        return recommend(context, plan, basis)
    lacking = Recalled("unavailable", problem=_NOT_REACHED if settings.uses_hindsight else Phrase("note.hindsight.off"))
    unasked = _NOT_REACHED if settings.uses_ollama else Phrase("note.ollama.off")
    notes = [unasked] if _is_asked_about(context, plan) else []
    finished = not (settings.uses_hindsight or settings.uses_ollama)
    return recommend(replace(context, recalled=lacking), plan, basis, notes=notes, finished=finished)


def _improve(
    settings: Settings, customer_id: str, outlook: Outlook, recaller: Recaller, model: Model, result: Advised
) -> None:
    with reading(settings) as connection:
        contexts = read_contexts(connection, settings, [customer_id], outlook)
        basis = read_bases(connection, settings, outlook, [customer_id])[customer_id]
        last = sql(connection, "select * from model_answers where customer_id = :id", id=customer_id).first()
    rows, fresh = [], None
    for context in contexts:  # None, if they were merged away meanwhile.
        plan = plan_for(context)
        answer: dict[str, Any] | None = None
        notes = []
        if _is_recalled(context, plan):
            context = context.recalling(recaller, situation_query(context, plan))
        if _is_asked_about(context, plan) and (question := question_about(context, plan)).schema["required"]:
            asked = news_mark(context, plan)
            is_same = settings.uses_ollama and last and last.answer and last.question_digest == asked
            if last and is_same and not check_answer(last.answer, context, plan).is_outdated:
                answer = last.answer
                result.answers_reused += 1
            else:
                try:
                    answer, fresh = model.ask(question), asked
                except ModelUnavailable as error:
                    notes = list(error.args)
        rows.append(recommend(context, plan, basis, answer, model=settings.model, notes=notes))
    with writing(settings, Lock.ADVICE) as connection:
        # `forget` removes the row. What was recalled before that must not be written after it.
        still = "select from recommendations where day = :day and customer_id = :id for update"
        if sql(connection, still, day=outlook.day, id=customer_id).rowcount:
            store(connection, outlook.day, [customer_id], rows)
            if fresh and rows[0].answer:
                _keep_answer(connection, customer_id, fresh, rows[0].answer)


def _keep_answer(connection: Connection, customer_id: str, asked: str, answer: Any) -> None:
    sql(
        connection,
        """
        insert into model_answers values (:id, :asked, :answer)
        on conflict (customer_id) do update set question_digest = :asked, answer = :answer
        """,
        id=customer_id,
        asked=asked,
        answer=Jsonb(answer),
    )

"""A day's recommendations. Every row is written from the rules first, then improved while the time budget lasts."""

import logging
import time
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from psycopg.types.json import Jsonb
from sqlalchemy import Connection

from payecho_pipeline.advice.context import Context, Outlook, read_contexts, read_outlook
from payecho_pipeline.advice.model import Model, ModelUnavailable
from payecho_pipeline.advice.policy import Plan, plan_for
from payecho_pipeline.advice.question import digest, question_about
from payecho_pipeline.advice.recommendation import Recommendation, ledger_basis, recommend, store
from payecho_pipeline.ledger.database import connect, reading, sql
from payecho_pipeline.ledger.shards import EVERYONE, Shard
from payecho_pipeline.memory.recall import Recalled, Recaller
from payecho_pipeline.progress import Progress, in_batches
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)

BATCH = 1000
OVERDUE_CUSTOMERS = "select distinct customer_id from open_balances_on(:day) where due_on < :day"
_NOT_REACHED = "The night's time budget ended before this row's turn with memory and the model."


@dataclass
class Advised:
    customers: int = 0
    model_calls: int = 0
    answers_reused: int = 0


def advise(settings: Settings, day: date, shard: Shard = EVERYONE, seconds: float | None = None) -> Advised:
    """The latest day is refreshed. An earlier day keeps what was issued, and only gets what it lacks."""
    deadline = time.monotonic() + (settings.advice_budget_seconds if seconds is None else seconds)
    with reading(settings) as connection:
        outlook = read_outlook(connection, day)
        issued = f"select customer_id from recommendations where day = :day and {shard.condition}"
        wanted = f"{OVERDUE_CUSTOMERS} and {shard.condition} {'union' if outlook.latest else 'except'} {issued}"
        ids = sql(connection, f"{wanted} order by 1", day=day).scalars().all()
    basis = ledger_basis(settings, outlook)
    for batch in in_batches(ids, BATCH, "Applying the rules"):
        with reading(settings) as connection:
            contexts = read_contexts(connection, settings, batch, outlook)
        with connect(settings).begin() as connection:
            _store(connection, day, batch, [_first_row(context, basis) for context in contexts])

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
            _improve(settings, customer_id, outlook, basis, recaller, model, result)
            progress.advance()
    with connect(settings).begin() as connection:
        sql(
            connection,
            f"update recommendations set finished = true where day = :day and not finished and {shard.condition}",
            day=day,
        )
    result.model_calls = model.calls
    return result


def _is_asked_about(context: Context, plan: Plan) -> bool:
    return plan.decision.action == "contact" or context.settings.explain_all


def _first_row(context: Context, basis: str) -> Recommendation:
    settings, plan = context.settings, plan_for(context)
    if not _is_asked_about(context, plan):
        return recommend(context, plan, basis)
    lacking = Recalled("unavailable", problem=_NOT_REACHED if settings.uses_hindsight else "Hindsight is off.")
    notes = [_NOT_REACHED if settings.uses_ollama else "Ollama is off."]
    finished = not (settings.uses_hindsight or settings.uses_ollama)
    return recommend(replace(context, recalled=lacking), plan, basis, notes=notes, finished=finished)


def _improve(
    settings: Settings,
    customer_id: str,
    outlook: Outlook,
    basis: str,
    recaller: Recaller,
    model: Model,
    result: Advised,
) -> None:
    with reading(settings) as connection:
        contexts = read_contexts(connection, settings, [customer_id], outlook)
        last = sql(connection, "select * from model_answers where customer_id = :id", id=customer_id).first()
    rows, fresh = [], None
    for context in contexts:  # None, if they were merged away meanwhile.
        plan = plan_for(context)
        answer: dict[str, Any] | None = None
        notes = []
        if plan.overdue and _is_asked_about(context, plan):
            context = context.recalling(recaller)
            question = question_about(context, plan)
            asked = digest(settings.model, question)
            if last and last.question_digest == asked and settings.uses_ollama:
                answer = last.answer
                result.answers_reused += 1
            else:
                try:
                    answer, fresh = model.ask(question), asked
                except ModelUnavailable as error:
                    notes = [str(error)]
        rows.append(recommend(context, plan, basis, answer, model=settings.model, notes=notes))
    with connect(settings).begin() as connection:
        # `forget` removes the row. What was recalled before that must not be written after it.
        still = "select from recommendations where day = :day and customer_id = :id for update"
        _take_turn(connection, outlook.day)
        if sql(connection, still, day=outlook.day, id=customer_id).rowcount:
            store(connection, "recommendations", outlook.day, [customer_id], rows)
            if fresh:
                _keep_answer(connection, customer_id, fresh, rows[0].answer)


def _store(connection: Connection, day: date, ids: list[str], rows: list[Recommendation]) -> None:
    _take_turn(connection, day)
    store(connection, "recommendations", day, ids, rows)


def _take_turn(connection: Connection, day: date) -> None:
    """Two runs of one day may overlap: the later write of a row wins."""
    sql(connection, "select pg_advisory_xact_lock(hashtext('payecho advice'), :day)", day=day.toordinal())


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

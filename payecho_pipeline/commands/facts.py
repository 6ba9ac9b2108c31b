"""Reading what customers said, and what a person decides about a fact."""

import logging
import time
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from sqlalchemy import Connection

from payecho_pipeline.commands.acts import command
from payecho_pipeline.commands.events import at_length
from payecho_pipeline.commands.transaction import changing
from payecho_pipeline.db.connection import Row, reading, sql, writing
from payecho_pipeline.domain.acts import Act
from payecho_pipeline.domain.errors import NotFound, PayEchoError
from payecho_pipeline.domain.facts import CHOICES
from payecho_pipeline.domain.progress import Progress
from payecho_pipeline.facts.by_model import PROMPT_VERSION, read_by_model
from payecho_pipeline.facts.rules import read_by_rules
from payecho_pipeline.language_model import Model, ModelUnavailable
from payecho_pipeline.ledger.run.changes import note_changed
from payecho_pipeline.ledger.run.texts import UNREAD, Reader, read_with_rules, store_reading, utterance_of
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)
_MODEL_READS_DAYS = 365


@dataclass
class FactsRead:
    customers_with_news: int = 0
    read_by_model: int = 0
    left_for_model: int = 0


def read_facts(settings: Settings, day: date) -> FactsRead:
    """The rules read everything. The model then reads while its time lasts. The next run works out what follows."""
    with at_length(settings), writing(settings) as connection:
        changed = read_with_rules(connection, settings.timezone, None)
        note_changed(connection, changed)
    result = FactsRead(len(changed))
    if settings.uses_ollama and settings.facts_budget_seconds:
        try:
            _read_with_model(settings, day, result)
        except ModelUnavailable:
            log.warning("The model reads the rest of what customers said in a later run.")
    return result


def _read_with_model(settings: Settings, day: date, result: FactsRead) -> None:
    deadline, model = time.monotonic() + settings.facts_budget_seconds, Model(settings)
    with reading(settings) as connection:
        if not sql(connection, "select exists (select from text_readings)").scalar():
            return
        digest = model.digest()
        reader = Reader("model", f"{PROMPT_VERSION} {digest}", digest)
        unread = sql(
            connection,
            f"""
            with owed as (
                select customer_id, sum(open_amount * coalesce(rate, 1)) as worth from invoices_on(:day)
                left join unnest(cast(:codes as text[]), cast(:rates as numeric[])) r (currency, rate) using (currency)
                where open_amount > 0 group by 1)
            select t.* from texts t join owed using (customer_id) where said_at > :since and {UNREAD}
            order by said_at < :lately, worth desc, said_at desc
            """,
            day=day,
            codes=list(settings.exchange_rates),
            rates=list(settings.exchange_rates.values()),
            since=day - timedelta(_MODEL_READS_DAYS),
            lately=day - timedelta(settings.rules.far_promise_days),
            reader=reader.name,
            version=reader.version,
        ).all()
    result.left_for_model, progress = len(unread), Progress("The model is reading what customers said", len(unread))
    for text in unread:
        if time.monotonic() >= deadline:
            log.warning("The time for reading is spent. The model reads %d texts later.", result.left_for_model)
            return
        words = utterance_of(text, settings.timezone)
        try:
            found = read_by_model(model, words, read_by_rules(words))
        except ModelUnavailable:
            if model.outage:
                raise
            found = None
        progress.advance()
        if found is None:
            continue
        with writing(settings) as connection:
            still = "select from text_readings where text_id = :id"  # `forget` may have come meanwhile.
            if sql(connection, still, id=text.text_id).rowcount and store_reading(
                connection, reader, {text.text_id: found}
            ):
                note_changed(connection, [text.customer_id])
        result.read_by_model, result.left_for_model = result.read_by_model + 1, result.left_for_model - 1


def record_trial(settings: Settings, digest: str, passed: bool) -> None:
    """What this model has already read now applies by itself, or no longer does."""
    with changing(settings, news=False) as connection:
        sql(
            connection,
            """
            insert into model_trials values (:digest, :model, :passed, now())
            on conflict (digest) do update set model = :model, passed = :passed, tried_at = now()
            """,
            digest=digest,
            model=settings.model,
            passed=passed,
        )
        theirs = "select distinct customer_id from texts join read_facts using (text_id) where model_digest = :digest"
        note_changed(connection, sql(connection, theirs, digest=digest).scalars().all())


@command(news=True)
def confirm_fact(connection: Connection, _settings: Settings, fact_id: str, value: str | None = None) -> Act:
    """With a `value`, it is corrected too."""
    fact = _find(connection, fact_id)
    value = _checked(fact, value.strip().lower()) if value else None
    if fact.kind == "promise" and not (value or fact.value):
        raise PayEchoError("They named no day. Give the day by which they will pay.")
    act = _act("confirm_fact", fact)
    kept = value or (fact.value if fact.read_by == "person" else None)
    is_corrected = kept and (kept != fact.value or fact.read_by == "person")
    return act._replace(details={**act.details, "value": kept}) if is_corrected else act


@command()
def reject_fact(connection: Connection, _settings: Settings, fact_id: str) -> Act:
    """They did not say that."""
    return _act("reject_fact", _find(connection, fact_id))


@command()
def end_fact(connection: Connection, _settings: Settings, fact_id: str) -> Act:
    """It was so, and no longer is. It stays in their memory."""
    fact = _find(connection, fact_id)
    if fact.kind in ("promise", "dispute"):
        raise PayEchoError("A promise ends by itself, and a dispute when you log that it is resolved.")
    return _act("end_fact", fact)


def _find(connection: Connection, fact_id: str) -> Row:
    found = sql(connection, "select * from facts where fact_id = :id", id=fact_id).first()
    if not found:
        raise NotFound(f"There is no fact {fact_id!r}. `payecho report facts` lists them.")
    if found.decision == "logged":
        raise PayEchoError("It was confirmed from their conversation. Undo or edit that on their timeline.")
    return found


def _act(kind: Literal["confirm_fact", "reject_fact", "end_fact"], fact: Row) -> Act:
    details: dict[str, object] = {"fact": fact.kind}
    if fact.origin == "chat" and fact.kind in ("promise", "opt_out"):  # It also settles the conversation's offer.
        details["turn"] = int(fact.text_id.removeprefix("turn-"))
    return Act(kind, fact.customer_id, [fact.fact_id], details)


def _checked(fact: Row, value: str) -> str:
    if fact.kind in ("promise", "away"):
        try:
            day = date.fromisoformat(value)
        except ValueError:
            raise PayEchoError(f"{value!r} is no day. Write it as in 2026-03-31.") from None
        if not -1 <= (day - fact.said_at.date()).days <= 3653:
            raise PayEchoError("The day must not be before they said it, nor over ten years after.")
        return day.isoformat()
    if choices := CHOICES.get(fact.kind):
        if value not in choices:
            raise PayEchoError(f"{value!r} is none of the values of this fact, such as {', '.join(choices[:8])}.")
        return value
    if value == fact.value:
        return value
    raise PayEchoError("This fact has no value to correct. Confirm it as it is, or reject it.")

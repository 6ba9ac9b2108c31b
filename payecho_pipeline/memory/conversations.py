"""A finished conversation as one memory: what was reported, what we suggested, and how it ended."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import Row, sql
from payecho_pipeline.memory.outbox import want, withdraw
from payecho_pipeline.memory.stories import Story
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import listed, long_date, quoted

TOPICS = {
    "PAYMENT": "a payment",
    "LOGIN": "logging in",
    "ACCOUNT": "their account",
    "SUBSCRIPTION": "their subscription",
    "TECHNICAL": "a technical problem",
}
_IDLE = "closed_at is null and escalated_at is null and last_turn_at < now() - :minutes * interval '1 minute'"


def remember_conversations(connection: Connection, settings: Settings, ids: Sequence[str]) -> None:
    finished = sql(
        connection,
        """
        select c.*, ledger.id as ledger_id, array_agg(t.intent order by t.id) as intents,
            (array_agg(t.message order by t.intent = 'OTHER', t.id))[1] as reported,
            (array_agg(t.message order by t.id desc))[1] as last_message,
            array_remove(array_agg(t.suggestion order by t.id), null) as suggestions
        from ledger, conversations c join customers using (customer_id)
        join conversation_turns t on t.conversation_id = c.id and t.received_at <= coalesce(c.escalated_at, 'infinity')
        where customer_id = any(:ids) and not forgotten and coalesce(closed_at, escalated_at) is not null
        group by c.id, ledger.id
        """,
        ids=ids,
    ).all()
    if finished:
        want(connection, finished[0].ledger_id, [_story(conversation, settings) for conversation in finished])
    withdraw(
        connection,
        """
        customer_id = any(:ids) and kind = 'conversation' and not exists (
            select from conversations c
            where c.customer_id = outcomes.customer_id and 'conversation-' || c.id = outcomes.document_id)
        """,
        ids=ids,
    )


def any_idle(connection: Connection, settings: Settings) -> bool:
    query = f"select exists (select from conversations where {_IDLE})"
    return bool(sql(connection, query, minutes=settings.conversation_idle_minutes).scalar())


def finish_idle(connection: Connection, settings: Settings, customer_id: str | None = None) -> None:
    ended = sql(
        connection,
        f"""
        update conversations set closed_at = last_turn_at, ending = 'idle'
        where {_IDLE} and customer_id = coalesce(:customer_id, customer_id) returning customer_id
        """,
        minutes=settings.conversation_idle_minutes,
        customer_id=customer_id,
    )
    if ids := ended.scalars().all():
        remember_conversations(connection, settings, ids)


def _story(conversation: Row, settings: Settings) -> Story:
    def day(moment: Any) -> str:
        return long_date(moment.astimezone(settings.timezone).date())

    topics = [TOPICS[intent] for intent in dict.fromkeys(conversation.intents) if intent in TOPICS]
    about = f" about {listed(topics)}" if topics else ""
    text = f"On {day(conversation.started_at)} they wrote to us{about}, and said: {quoted(conversation.reported, 240)}."
    if conversation.suggestions:
        text += f" We suggested: {quoted(conversation.suggestions[-1], 240)}."
    if conversation.escalated_at:
        if conversation.last_message != conversation.reported:
            text += f" They then said: {quoted(conversation.last_message, 160)}."
        text += f" It went to a person, because of {conversation.escalation}."
    if conversation.resolution:
        text += f" It was closed on {day(conversation.closed_at)} as {quoted(conversation.resolution)}."
    elif conversation.ending == "closed":
        text += f" It was closed on {day(conversation.closed_at)}, with no resolution recorded."
    elif conversation.ending == "idle":
        text += " They did not write again, so it is not known whether that helped."
    metadata = {"outcome": conversation.ending or "escalated", "intent": " ".join(dict.fromkeys(conversation.intents))}
    ended_at = conversation.closed_at or conversation.escalated_at
    return Story(conversation.customer_id, f"conversation-{conversation.id}", "conversation", ended_at, text, metadata)

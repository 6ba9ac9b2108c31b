"""Conversations with customers, kept verbatim in Postgres: their turns, escalations and endings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb
from sqlalchemy import Connection

from payecho_pipeline.advice.routing import Route
from payecho_pipeline.errors import NotFound
from payecho_pipeline.ledger.customers import find_customer
from payecho_pipeline.ledger.database import Row, connect, sql
from payecho_pipeline.memory.conversations import finish_idle, remember_conversations
from payecho_pipeline.settings import Settings
from payecho_pipeline.spreadsheet import plain
from payecho_pipeline.wording import one_line

_EARLIER_TURNS = 4
_RESOLUTION_LENGTH = 400


class Turn(NamedTuple):
    id: int
    conversation_id: int
    customer_id: str
    with_a_person: bool  # It was escalated before this turn, and is still open.
    earlier: Sequence[Row]  # The customer's last turns, oldest first, whichever conversation they were in.


def begin_turn(settings: Settings, customer_id: str, message: str, route: Route) -> Turn:
    """Store the message and any escalation first, so that neither depends on what happens next."""
    with connect(settings).begin() as connection:
        customer_id = find_customer(connection, customer_id).customer_id
        _take_turn(connection, customer_id)
        finish_idle(connection, settings, customer_id)
        earlier = sql(
            connection,
            """
            select t.message, t.response, t.intent, t.received_at, c.closed_at is null as ongoing, c.resolution
            from conversation_turns t join conversations c on c.id = t.conversation_id
            where c.customer_id = :id order by t.id desc limit :most
            """,
            id=customer_id,
            most=_EARLIER_TURNS,
        ).all()
        ongoing = "select * from conversations where customer_id = :id and closed_at is null order by escalated_at"
        started = "insert into conversations (customer_id) values (:id) returning *"
        conversation = (
            sql(connection, ongoing, id=customer_id).first() or sql(connection, started, id=customer_id).one()
        )
        turn_id = sql(
            connection,
            """
            insert into conversation_turns (conversation_id, message, intent) values (:id, :message, :intent)
            returning id
            """,
            id=conversation.id,
            message=message,
            intent=route.intent,
        ).scalar_one()
        sql(connection, "update conversations set last_turn_at = now() where id = :id", id=conversation.id)
        if route.escalation and not conversation.escalated_at:
            escalate = "update conversations set escalated_at = now(), escalation = :why where id = :id"
            sql(connection, escalate, id=conversation.id, why=route.escalation)
            remember_conversations(connection, settings, [customer_id])
    return Turn(turn_id, conversation.id, customer_id, bool(conversation.escalated_at), earlier[::-1])


def end_turn(
    settings: Settings, turn: Turn, response: str, suggestion: str | None, source: str, evidence: list[str], offer: Any
) -> None:
    with connect(settings).begin() as connection:
        sql(
            connection,
            """
            update conversation_turns set response = :response, suggestion = :suggestion, source = :source,
                evidence = :evidence, offer = :offer, offer_state = :state
            where id = :id
            """,
            id=turn.id,
            response=response,
            suggestion=suggestion,
            source=source,
            evidence=Jsonb(evidence),
            offer=offer and Jsonb(plain(offer)),
            state=offer and "open",
        )


def close_conversation(settings: Settings, customer_id: str, resolution: str | None = None) -> None:
    """Close what is open. With nothing open, a resolution goes to the customer's last conversation."""
    resolution = one_line(resolution or "", _RESOLUTION_LENGTH) or None
    with connect(settings).begin() as connection:
        customer_id = find_customer(connection, customer_id).customer_id
        _take_turn(connection, customer_id)
        closed = sql(
            connection,
            """
            update conversations set closed_at = coalesce(closed_at, now()), ending = 'closed',
                resolution = coalesce(:resolution, resolution)
            where customer_id = :id and (closed_at is null or id = (
                select max(id) from conversations where customer_id = :id having bool_and(closed_at is not null)))
            """,
            id=customer_id,
            resolution=resolution,
        )
        if not closed.rowcount:
            raise NotFound(f"Customer {customer_id!r} has no conversation to close.")
        remember_conversations(connection, settings, [customer_id])


def _take_turn(connection: Connection, customer_id: str) -> None:
    sql(connection, "select pg_advisory_xact_lock(hashtext('payecho conversation'), hashtext(:id))", id=customer_id)

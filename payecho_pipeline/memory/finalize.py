"""The one function that matches and finalizes, for a night, an event or a person's decision."""

from datetime import date

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import sql
from payecho_pipeline.ledger.settling import settle
from payecho_pipeline.memory.conversations import remember_conversations
from payecho_pipeline.memory.outbox import want_exactly
from payecho_pipeline.memory.stories import stories_of
from payecho_pipeline.settings import Settings


def finalize(connection: Connection, settings: Settings, day: date, *, everyone: bool = False) -> int:
    """Bring allocations, verdicts and the outbox up to date, under the write lock. Counts the customers."""
    ledger_id = sql(connection, "select id from ledger").scalar_one()
    customers = 0
    for batch in settle(connection, settings, day, everyone=everyone):
        ids = [settled.account.customer_id for settled in batch]
        stories = (story for settled in batch for story in stories_of(settled, settings.timezone))
        want_exactly(connection, ledger_id, ids, stories)
        remember_conversations(connection, settings, ids)
        customers += len(batch)
    return customers

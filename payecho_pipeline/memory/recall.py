"""Recalling a customer's history. Hindsight picks and orders the memories; the ledger vouches for each."""

import logging
from contextlib import ExitStack
from datetime import date, datetime
from typing import Literal, NamedTuple

from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.memory.hindsight import HindsightError, Server
from payecho_pipeline.memory.outbox import bank_id
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import one_line

log = logging.getLogger(__name__)

MemoryState = Literal["used", "empty", "unavailable", "not_needed"]
_QUERY_CHARACTERS = 400  # The server refuses a query of over 500 tokens.


class Memory(NamedTuple):
    document_id: str
    occurred_on: date
    text: str


class Recalled(NamedTuple):
    state: MemoryState
    memories: tuple[Memory, ...] = ()
    problem: str | None = None


NOT_NEEDED = Recalled("not_needed")


class Recaller(ExitStack):
    """After an outage it asks no more, so a night pays for one timeout and not for one a customer."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._server: Server | None = None
        self._outage = None if settings.uses_hindsight else "Hindsight is off."

    def recall(self, customer_id: str, query: str, day: date) -> Recalled:
        if self._outage:
            return Recalled("unavailable", problem=self._outage)
        settings = self._settings
        self._server = self._server or self.enter_context(Server(settings))
        with reading(settings) as connection:
            bank = bank_id(sql(connection, "select id from ledger").scalar_one(), customer_id)
        words = one_line(query, _QUERY_CHARACTERS).encode()[:_QUERY_CHARACTERS].decode(errors="ignore")
        if not any(letter.isalnum() for letter in words):
            words = "history"
        try:
            found = self._server.run(self._server.recall(bank, words, settings.recall_timeout_seconds))
        except HindsightError as error:
            if error.status == 404:
                return self._without_a_bank(customer_id)
            if not error.about_the_request:
                self._outage = str(error)
                log.warning("Going on without memory. %s", error)
            return Recalled("unavailable", problem=str(error))

        # A server may extract several facts from one story. The story itself is what the ledger can vouch for.
        versions = dict.fromkeys((fact.document_id, (fact.metadata or {}).get("hash")) for fact in found)
        with reading(settings) as connection:
            current: dict[tuple[str, str | None], tuple[datetime, str]] = {
                (document_id, wanted): (occurred_at, narrative)
                for document_id, wanted, occurred_at, narrative in sql(
                    connection,
                    """
                    select document_id, wanted_hash, occurred_at, narrative from outcomes
                    where customer_id = :id and document_id = any(:documents) and narrative is not null
                    """,
                    id=customer_id,
                    documents=[document_id for document_id, _ in versions if document_id],
                )
            }
        memories, room = [], settings.recall_characters
        for version in filter(current.__contains__, versions):
            occurred_at, narrative = current[version]
            occurred_on = occurred_at.astimezone(settings.timezone).date()
            if occurred_on <= day and room >= len(narrative):
                memories.append(Memory(version[0], occurred_on, narrative))
                room -= len(narrative)
            elif occurred_on <= day and not memories:
                memories.append(Memory(version[0], occurred_on, one_line(narrative, room)))
                break
        return Recalled("used" if memories else "empty", tuple(memories))

    def _without_a_bank(self, customer_id: str) -> Recalled:
        held = "select exists (select from outcomes where customer_id = :id and confirmed_hash = wanted_hash)"
        with reading(self._settings) as connection:
            if sql(connection, held, id=customer_id).scalar():
                problem = "Hindsight has lost this customer's bank. Run `payecho memory audit --repair`."
                return Recalled("unavailable", problem=problem)
        return Recalled("empty")

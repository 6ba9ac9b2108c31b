"""The outbox: what each customer's bank should hold. It changes in the same transaction as the facts."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import Connection

from payecho_pipeline.db.connection import bare_rows, copy_rows, sql, stage
from payecho_pipeline.memory.stories import Story

IN_DOUBT = "?"
WHOLE_BANK = "*"
PARKED_AT = 3
PENDING = "(not synced_to_memory or recheck_at is not null)"
DUE = f"({PENDING} and case when synced_to_memory then recheck_at else coalesce(retry_at, now()) end <= now())"
_COLUMNS = (*Story._fields, "bank_id", "wanted_hash")
_AFRESH = "changed_at = now(), failures = 0, refusals = 0, retry_at = null, last_error = null"


class Backlog(NamedTuple):
    pending: int
    parked: int
    oldest: datetime | None
    last_error: str | None


def bank_prefix(ledger_id: str) -> str:
    return f"payecho-{ledger_id}-"


@lru_cache(maxsize=1000)
def bank_id(ledger_id: str, customer_id: str) -> str:
    """A hash, because a bank id may hold no slash and at most 192 bytes, and `A/1` is not `a/1`."""
    return bank_prefix(ledger_id) + hashlib.sha256(customer_id.encode()).hexdigest()[:24]


def text_hash(narrative: str) -> str:
    """The same hash as Hindsight keeps of a document's text, so that an audit need not fetch the texts."""
    return hashlib.sha256(narrative.encode()).hexdigest()


def want_exactly(connection: Connection, ledger_id: str, ids: Sequence[str], stories: Iterable[Story]) -> None:
    """These customers' contacts and invoices should be remembered as these stories, and no others."""
    known = {
        (customer_id, document_id): wanted
        for customer_id, document_id, wanted in bare_rows(
            connection,
            """
            select customer_id, document_id, wanted_hash from outcomes
            where customer_id = any(:ids) and kind <> 'conversation'
            """,
            ids=ids,
        )
    }
    new, changed = [], []
    for story in stories:
        if (key := (story.customer_id, story.document_id)) not in known:
            new.append(story)
        elif known.pop(key) != text_hash(story.narrative):
            changed.append(story)
    copy_rows(connection, "outcomes", _COLUMNS, (_row(ledger_id, story) for story in new), typed=True)
    want(connection, ledger_id, changed)
    if gone := [key for key, wanted in known.items() if wanted]:
        withdraw(
            connection,
            "(customer_id, document_id) in (select * from unnest(cast(:a as identifier[]), cast(:b as identifier[])))",
            a=[key[0] for key in gone],
            b=[key[1] for key in gone],
        )


def want(connection: Connection, ledger_id: str, stories: Sequence[Story]) -> None:
    if not stories:
        return
    stage(connection, "outcomes", _COLUMNS, (_row(ledger_id, story) for story in stories))
    sql(
        connection,
        f"""
        insert into outcomes ({", ".join(_COLUMNS)}) select * from staged
        on conflict (customer_id, document_id) do update
        set {", ".join(f"{column} = excluded.{column}" for column in _COLUMNS)}, {_AFRESH}
        where outcomes.wanted_hash is distinct from excluded.wanted_hash
        """,
    )


def withdraw(connection: Connection, condition: str, **parameters: Any) -> None:
    """These memories should no longer exist. One that was never sent leaves no trace."""
    cleared = f"narrative = null, metadata = null, details = null, wanted_hash = null, {_AFRESH}"
    sql(connection, f"update outcomes set {cleared} where narrative is not null and {condition}", **parameters)
    unsent = "narrative is null and confirmed_hash is null and recheck_at is null"
    sql(connection, f"delete from outcomes where {unsent} and {condition}", **parameters)


def doubt(connection: Connection, customer_id: str, bank: str, document_id: str) -> None:
    """Have the document written again or, if the ledger has no such story, deleted."""
    sql(
        connection,
        f"""
        insert into outcomes (customer_id, document_id, bank_id, kind, occurred_at, confirmed_hash)
        values (:customer_id, :document_id, :bank, 'extra', now(), :doubt)
        on conflict (customer_id, document_id) do update set confirmed_hash = :doubt, {_AFRESH}
        """,
        customer_id=customer_id,
        document_id=document_id,
        bank=bank,
        doubt=IN_DOUBT,
    )


def backlog(connection: Connection) -> Backlog:
    counts = f"count(*), count(*) filter (where refusals >= {PARKED_AT}), min(changed_at), max(last_error)"
    return Backlog(*sql(connection, f"select {counts} from outcomes where not synced_to_memory").one())


def anything_due(connection: Connection) -> bool:
    rested = "not exists (select from memory_pause where until > now())"
    return bool(sql(connection, f"select {rested} and exists (select from outcomes where {DUE})").scalar())


def _row(ledger_id: str, story: Story) -> tuple[Any, ...]:
    *told, metadata, details = story
    return (
        *told,
        to_json(metadata).decode(),
        None if details is None else to_json(details).decode(),
        bank_id(ledger_id, story.customer_id),
        text_hash(story.narrative),
    )

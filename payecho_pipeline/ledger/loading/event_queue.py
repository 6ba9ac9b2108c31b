"""Events that were accepted while a run had the ledger, until they are loaded."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.domain.records import RECORDS, Kind, Reading
from payecho_pipeline.ledger.loading.event_runs import Event

_COLUMNS = ("kind", "layout", "fields", "warnings", "record", "digest", "earlier_twins")


def enqueue(connection: Connection, events: Sequence[Event]) -> None:
    def row(event: Event) -> tuple[Any, ...]:
        reading, record = event.reading, json.dumps(event.record._asdict(), default=str)
        return reading.kind, reading.layout, list(reading.fields), list(reading.warnings), record, *event[1:]

    copy_rows(connection, "queued_events", _COLUMNS, map(row, events))


def any_queued(connection: Connection) -> bool:
    return bool(sql(connection, "select exists (select from queued_events)").scalar())


def take_queued(connection: Connection) -> list[Event]:
    """In the order in which they came."""
    query = "with taken as (delete from queued_events returning *) select * from taken order by id"
    return [
        Event(
            Reading(
                row.kind,
                row.layout,
                [_adapter(row.kind).validate_python(row.record)],
                frozenset(row.fields),
                warnings=row.warnings,
            ),
            row.digest,
            row.earlier_twins,
        )
        for row in sql(connection, query).all()
    ]


@cache
def _adapter(kind: Kind) -> TypeAdapter[Any]:
    return TypeAdapter(RECORDS[kind])

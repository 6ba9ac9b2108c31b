"""Events: records that arrive one at a time, and count as a run of today for those they touch."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from psycopg.errors import LockNotAvailable
from sqlalchemy.exc import OperationalError

from payecho_pipeline import ingest
from payecho_pipeline.commands.transaction import changing
from payecho_pipeline.db.connection import Lock, is_held, reading, unlocked, writing
from payecho_pipeline.domain.collector import collector_paused
from payecho_pipeline.domain.records import BankEntry, Kind
from payecho_pipeline.ledger.loading.event_queue import any_queued, enqueue, take_queued
from payecho_pipeline.ledger.loading.event_runs import Event
from payecho_pipeline.ledger.loading.events import Delivered, load_events
from payecho_pipeline.settings import Settings

_SECONDS_FOR_A_TURN = 1
_QUEUED = Delivered("waiting", "The ledger is busy. The record is kept, and loads by itself right after.")


def post_events(
    settings: Settings, kind: Kind, rows: Sequence[Mapping[str, object]], *, patience_seconds: int = 0
) -> list[Delivered]:
    """Load each row through the same validation and ledger functions as a file's.

    A sender with `patience_seconds` does not wait for a run: what cannot have its turn at once is queued.
    """
    read = list(_read(settings, kind, rows))
    events = [each for each in read if isinstance(each, Event)]
    delivered = iter(_deliver_or_queue(settings, events, patience_seconds) if events else ())
    return [next(delivered) if isinstance(each, Event) else each for each in read]


@contextmanager
def at_length(settings: Settings, *, patience_seconds: int = 0) -> Iterator[None]:
    """Around a transaction that may hold the ledger for long. Events are queued meanwhile, and delivered after it."""
    try:
        with writing(settings, Lock.AT_LENGTH, patience_seconds=patience_seconds) as connection:
            if any_queued(connection):  # They came before this work.
                _deliver(settings, [], patience_seconds)
            yield
    except OperationalError:
        patience_seconds = _SECONDS_FOR_A_TURN  # It may have waited in vain already.
        raise
    finally:
        with suppress(OperationalError):  # They stay queued, and must not hide what became of the work itself.
            deliver_queued(settings, patience_seconds)


def deliver_queued(settings: Settings, patience_seconds: int = 0) -> None:
    with reading(settings) as connection:
        is_needed = any_queued(connection) and not is_held(connection, Lock.AT_LENGTH)  # Its holder will do it.
    if is_needed:
        _deliver(settings, [], patience_seconds)


def _read(settings: Settings, kind: Kind, rows: Sequence[Mapping[str, object]]) -> Iterator[Event | Delivered]:
    twins: Counter[str] = Counter()
    for read in ingest.read_each(kind, rows, settings):
        if not read.records:
            yield Delivered("rejected", " ".join(r.reason for r in read.rejects) or "The record is empty.")
            continue
        content = repr((read.records[0], sorted(read.fields)))
        # Only a bank line without an id can truly happen twice.
        earlier = twins[content]
        twins[content] += isinstance(read.records[0], BankEntry) and read.records[0].transaction_id is None
        yield Event(read, hashlib.sha256(f"{content}{earlier}".encode()).hexdigest(), earlier)


def _deliver_or_queue(settings: Settings, events: Sequence[Event], patience_seconds: int) -> list[Delivered]:
    """A run may begin while it waits, so it looks for one after each second."""
    for waited in range(1, patience_seconds + 1):
        try:
            return _deliver(settings, events, _SECONDS_FOR_A_TURN)
        except OperationalError as error:
            if not isinstance(error.orig, LockNotAvailable):
                raise
            if _queue_behind_a_run(settings, events):
                return [_QUEUED] * len(events)
            if waited == patience_seconds:
                raise
    return _deliver(settings, events, 0)


def _queue_behind_a_run(settings: Settings, events: Sequence[Event]) -> bool:
    with unlocked(settings) as connection:
        if not is_held(connection, Lock.NIGHT, Lock.AT_LENGTH):
            return False
        enqueue(connection, events)
    with reading(settings) as connection:
        has_ended = not is_held(connection, Lock.NIGHT, Lock.AT_LENGTH)
    if has_ended:  # It may have looked for the last time.
        deliver_queued(settings)
    return True


def _deliver(settings: Settings, events: Sequence[Event], patience_seconds: int) -> list[Delivered]:
    with collector_paused(), changing(settings, news=True, patience_seconds=patience_seconds) as connection:
        load_events(connection, take_queued(connection), settings.rules, answered=False)
        return load_events(connection, events, settings.rules, answered=True)

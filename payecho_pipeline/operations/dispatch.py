"""Sending shards to workers. One whose worker falls silent is sent again.

Left to Redis, that would happen after a fixed time, whether the worker is dead or alive.
"""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from celery import states
from celery.exceptions import WorkerLostError

from payecho_pipeline.db.shards import Shard
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.operations.broker import broker_errors, celery_app, live_workers
from payecho_pipeline.operations.shard_work import ShardWork
from payecho_pipeline.operations.worker import TASK, shared_settings
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)
_TRIES = 3
_POLL_SECONDS = 0.5


class Watched:
    """Stands in for Celery's result, which stays pending for ever when its worker is killed."""

    _news: tuple[str, Any]

    def __init__(self, name: str, send: Callable[[], Any], workers: Callable[[], object], patience: float) -> None:
        self._name, self._send, self._workers, self._patience = name, send, workers, patience
        self._tries = 0
        self._start()

    def ready(self) -> bool:
        """Or given up, because no worker is left."""
        state, beat = self._news
        if self._result is None or state == states.SUCCESS:
            return True
        with suppress(*broker_errors()):  # No news, then.
            state, beat = self._result.state, self._result.info
        if (state, beat) != self._news:
            if state == states.STARTED != self._news[0]:
                log.info("%s has begun %s.", beat.get("worker"), self._name)
            self._news, self._heard_at = (state, beat), time.monotonic()
        if state not in states.READY_STATES:
            if time.monotonic() - self._heard_at < self._patience:
                return False
            if state == states.PENDING and self._workers():  # They are busy with other shards.
                self._heard_at = time.monotonic()
                return False
        elif not isinstance(beat, WorkerLostError):
            return True
        self.revoke()
        if self._tries == _TRIES:
            raise PayEchoError(
                f"{_TRIES} workers were lost during {self._name}. See their logs, and whether they lack memory."
            )
        log.warning("The worker for %s is lost, so it runs again.", self._name)
        self._start()
        return False

    def counts(self) -> dict[str, Any] | None:
        """Once it is ready. None if no worker did it."""
        state, outcome = self._news
        if self._result is not None and state != states.SUCCESS:
            raise PayEchoError(f"A worker failed in {self._name}: {outcome}")
        return None if self._result is None else dict(outcome)

    def revoke(self) -> None:
        """In the backend, for a worker that starts later and finds the shard still queued."""
        if self._result is not None and self._news[0] != states.SUCCESS:
            with suppress(*broker_errors()):
                self._result.backend.mark_as_revoked(self._result.id)

    def _start(self) -> None:
        self._result = None
        with suppress(*broker_errors()):
            self._result = self._send() if self._workers() else None
        self._tries += 1
        self._news = states.PENDING, None
        self._heard_at = time.monotonic()


@contextmanager
def dispatching(settings: Settings) -> Iterator[Callable[[ShardWork], dict[str, Any]]]:
    """For one run. Its steps take turns, so the first shard's step sends them all, and each waits for its own."""
    sent: dict[tuple[str, Shard], Watched] = {}

    def send(work: ShardWork) -> Any:
        return app.send_task(TASK, (work.model_dump(mode="json"), shared_settings(settings)))

    def do(work: ShardWork) -> dict[str, Any]:
        for shard in (Shard(number, work.shard.of) for number in range(work.shard.of)):
            if (work.task, shard) not in sent:
                each, workers = work.model_copy(update={"shard": shard}), partial(live_workers, settings, enough=1)
                sent[work.task, shard] = Watched(
                    str(each), partial(send, each), workers, settings.worker_silence_seconds
                )
        while not {key: watched.ready() for key, watched in sent.items()}[work.task, work.shard]:
            time.sleep(_POLL_SECONDS)
        if (counts := sent[work.task, work.shard].counts()) is not None:
            return counts
        log.warning("No worker answers, so %s runs here. See `payecho doctor`.", work)
        return work.do(settings)

    with celery_app(settings) as app:
        try:
            yield do
        finally:
            for watched in sent.values():
                watched.revoke()

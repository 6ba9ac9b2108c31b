"""A Celery worker for a run's shards."""

import json
import os
import socket
import threading
from contextlib import suppress
from itertools import count
from typing import Any

from celery import Task, states
from celery.exceptions import Ignore

from payecho_pipeline.operations.broker import broker_errors, celery_app
from payecho_pipeline.operations.shard_work import ShardWork
from payecho_pipeline.settings import Settings, load_settings

TASK = "payecho.shard"
_BEAT_SECONDS = 2
# What shapes the job or the advice. Addresses, secrets and thread counts are each machine's own.
_SHARED = {
    *("company", "timezone", "country", "currency", "exchange_rates", "channels", "rules", "shards"),
    *("model", "explain_all", "advice_budget_seconds", "recall_characters", "conversation_idle_minutes"),
    *("fact_extraction", "retain_budget_seconds", "retain_recheck_seconds"),
}


def shared_settings(settings: Settings) -> dict[str, str]:
    """As variables. A worker with another number of shards, or other rules, would go wrong without a word."""
    values = settings.model_dump(mode="json", include=_SHARED, exclude_none=True)
    values["channels"] = " ".join(settings.channels) or " "
    return {f"PAYECHO_{key.upper()}": v if isinstance(v, str) else json.dumps(v) for key, v in values.items()}


def _work(task: Task, work: dict[str, Any], shared: dict[str, str]) -> dict[str, Any]:
    """With the run's settings, and saying all the while that this worker is alive."""
    task_id, worker, done = task.request.id, task.request.hostname, threading.Event()
    if task.AsyncResult(task_id).state == states.REVOKED:
        raise Ignore
    os.environ.update(shared)

    def beat() -> None:
        for number in count():
            with suppress(*broker_errors()):
                task.update_state(task_id, states.STARTED, {"worker": worker, "beat": number})
            if done.wait(_BEAT_SECONDS):
                return

    heart = threading.Thread(target=beat)
    heart.start()
    try:
        return ShardWork.model_validate(work).do(load_settings()) | {"worker": worker}
    finally:
        done.set()
        heart.join()  # A late beat would overwrite the result.


def run_worker(settings: Settings, concurrency: int) -> None:
    """Until a signal. Needs the running services' variables in the environment."""
    app = celery_app(settings)
    app.task(_work, name=TASK, bind=True, shared=False)
    name = f"payecho-{os.getpid()}@{socket.gethostname()}"
    # A new process for each shard, so that none inherits an earlier run's settings.
    options = [f"--concurrency={concurrency}", "--max-tasks-per-child=1", f"--hostname={name}", "--loglevel=WARNING"]
    app.worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle", *options])

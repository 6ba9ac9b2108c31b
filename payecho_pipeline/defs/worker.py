"""A Celery worker for the shards' steps."""

import json
import os
import socket
import threading
from contextlib import suppress
from itertools import count
from typing import Any

from celery import Task, states
from celery.exceptions import Ignore
from dagster._core.execution.retries import RetryMode
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from dagster_celery.tasks import create_task

from payecho_pipeline.operations.broker import broker_errors, broker_options
from payecho_pipeline.settings import Settings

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


class Step(Task):  # type: ignore[misc]
    """Takes the run's settings to the worker, which keeps saying that it is alive."""

    shared_settings: dict[str, str] | None = None  # None: the step runs here.

    def apply_async(self, *arguments: Any, **options: Any) -> Any:
        if self.shared_settings is None:
            return self.apply(*arguments)
        return super().apply_async(*arguments, **options, headers={"payecho": self.shared_settings})

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.request.is_eager:
            return self.run(*arguments, **keywords)
        if self.AsyncResult(self.request.id).state == states.REVOKED:
            raise Ignore
        os.environ.update(self.request.headers["payecho"])
        done = threading.Event()
        heart = threading.Thread(target=self._beat, args=(self.request.id, done))
        heart.start()
        try:
            return self.run(*arguments, **keywords)
        finally:
            done.set()
            heart.join()  # A late beat would overwrite the result.

    def _beat(self, task_id: str, done: threading.Event) -> None:
        for beat in count():
            with suppress(*broker_errors()):
                self.update_state(task_id, states.STARTED, {"beat": beat})
            if done.wait(_BEAT_SECONDS):
                return


def executor_for(settings: Settings, kind: Any = CeleryExecutor) -> Any:
    url = settings.celery_broker_url
    return kind(RetryMode.DISABLED, broker=url, backend=url, config_source=broker_options())


def run_worker(settings: Settings, concurrency: int) -> None:
    """Until a signal. Needs Dagster's variables in the environment."""
    app = make_app(executor_for(settings).app_args())
    create_task(app, base=Step, shared=False)
    name = f"payecho-{os.getpid()}@{socket.gethostname()}"
    # A new process for each step, since Dagster keeps the job that it built from an earlier step's settings.
    options = [f"--concurrency={concurrency}", "--max-tasks-per-child=1", f"--hostname={name}", "--loglevel=WARNING"]
    app.worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle", *options])

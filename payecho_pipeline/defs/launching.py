"""Running the nightly job once, from the command line, so that it shows in Dagster's history like any other run."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import date
from pathlib import Path
from typing import Any

import dagster as dg

from payecho_pipeline.defs import build_definitions
from payecho_pipeline.defs.history import night_failure
from payecho_pipeline.defs.jobs import nightly
from payecho_pipeline.defs.runs import FIRST_DAY
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.operations.alerts import send_alerts
from payecho_pipeline.operations.postgres_loss import postgres_loss
from payecho_pipeline.settings import Settings

# PayEcho's own log lines tell the progress; Dagster's go to its event log.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run_nightly(settings: Settings, day: date) -> None:
    """Needs Dagster's variables in the environment."""
    if not FIRST_DAY <= day <= settings.today():
        raise PayEchoError(f"A run's day must lie between {FIRST_DAY} and today, {settings.today()}.")
    with _keeping_sigterm(), _without_raw_errors(), dg.DagsterInstance.get() as instance:
        job = build_definitions(settings).resolve_job_def(nightly.name)
        result = job.execute_in_process(
            _QUIET, instance, day.isoformat(), raise_on_error=False, resources={"settings": settings}
        )
        send_alerts(settings, night_failure(instance))
    for event in result.get_step_failure_events():
        error = event.step_failure_data.error
        if loss := postgres_loss(_recorded_causes(error)):
            raise PayEchoError(loss)
        if error and error.cls_name == dg.DagsterExecutionInterruptedError.__name__:
            break
        cause = (error.cause or error).message.strip() if error else "no cause was recorded"
        raise PayEchoError(f"The step {event.step_key} failed: {cause}\nDagster's UI has the run's log: `payecho dev`.")
    if not result.success:
        raise PayEchoError("The run was interrupted. Run it again: it goes on where it stopped.")


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """After each step Dagster gives SIGTERM the handler of SIGINT, which a shell's background job ignores."""
    on_term = signal.getsignal(signal.SIGTERM)
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_term)


@contextmanager
def _without_raw_errors() -> Iterator[None]:
    """Dagster writes a line to `sys.stderr` for each event that it cannot store. Log handlers keep their stream."""
    with Path(os.devnull).open("w") as nowhere, redirect_stderr(nowhere):
        yield


def _recorded_causes(error: Any) -> Iterator[str]:
    while error:
        yield error.message
        error = error.cause or error.context

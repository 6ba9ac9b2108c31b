"""Commands for a server: the service, its workers, its health and its backups."""

import logging
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from payecho_pipeline.cli.arguments import running
from payecho_pipeline.cli.output import Format, print_rows
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.settings import Settings, load_settings

if TYPE_CHECKING:
    from payecho_pipeline.operations.doctor import Finding

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def service(
    dagster_host: Annotated[str, typer.Option(help="Dagster's UI has no sign-in: keep it private.")] = "127.0.0.1",
    dagster_port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Dagster's UI.")] = 3000,
) -> None:
    """Run Dagster's daemon and UI and the dashboard under systemd or in a container. Exits 1 when one of them ends."""
    from payecho_pipeline.cli.children import run_together
    from payecho_pipeline.db.connection import connect

    with running(hindsight=True, ollama=True) as settings:
        connect(settings)
        code = ["-m", "payecho_pipeline.definitions", "--log-level", "warning", "--code-server-log-level", "warning"]
        programs = {
            "payecho_pipeline.stack.dagster_daemon": ["run", *code],
            "dagster_webserver": [*code, "-h", dagster_host, "-p", str(dagster_port)],
            "payecho_pipeline": ["serve"],
        }
        run_together(settings, programs)


@app.command()
def worker(concurrency: Annotated[int, typer.Option(min=1, help="How many shards to work on at once.")] = 1) -> None:
    """Retain and recommend for the main machine's runs, until Ctrl-C."""
    from payecho_pipeline import stack
    from payecho_pipeline.db.connection import connect
    from payecho_pipeline.operations.broker import require_celery

    wanted = load_settings()
    # Unset, they would mean an empty ledger and a Hindsight of this worker's own.
    for name in ("celery_broker_url", "database_url", "hindsight_url"):
        if not getattr(wanted, name):
            raise PayEchoError(f"A worker needs PAYECHO_{name.upper()}. Set it to what the main machine uses.")
    require_celery()
    from payecho_pipeline.operations.worker import run_worker

    with running(hindsight=True, ollama=True) as settings:
        connect(settings).dispose()  # Refuses a newer schema, and leaves no connection for the forks to share.
        os.environ.update(stack.environment(settings))
        log.info("Waiting for shards.")
        run_worker(settings, concurrency)


@app.command()
def doctor(form: Format = "table") -> None:
    """Check the settings, services, model, migrations, feeds and backlog. Exits 1 on a fault."""
    findings = _examine()
    print_rows(findings[0]._fields, (finding._asdict() for finding in findings), form)
    if any(finding.state == "fault" for finding in findings):
        raise typer.Exit(1)


@app.command()
def backup(file: Annotated[Path, typer.Argument(dir_okay=False, help="The zip file to write.")]) -> None:
    """Save the ledger and payecho.toml. The memory can be rebuilt from them."""
    from payecho_pipeline.operations.backup import write_backup

    with running() as settings:
        write_backup(settings, file)
    log.info("Saved to %s. It holds customers' data, and any password in payecho.toml.", file)


@app.command()
def restore(file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A backup.")]) -> None:
    """Fill an empty ledger from a backup, and rebuild the memory."""
    from payecho_pipeline.operations.backup import opened_backup, restore_ledger, settings_from

    with ExitStack() as held:
        with opened_backup(file) as archive, settings_from(archive, load_settings().home) as placed:
            restore_ledger(held.enter_context(running()), archive)
        log.info("The ledger is restored.%s", f" The backup's settings are in {placed}." if placed else "")
        _rebuild_memory(held.enter_context(running(hindsight=True)))


def _examine() -> list["Finding"]:
    from payecho_pipeline import stack
    from payecho_pipeline.operations.doctor import Finding, examine

    try:
        wanted = load_settings()
    except PayEchoError as error:
        return [Finding("settings", "fault", str(error))]
    started: Settings | PayEchoError
    with ExitStack() as held:
        try:
            started = held.enter_context(stack.services(wanted, hindsight=True, ollama=True))
        except PayEchoError as error:
            started = error
        return [Finding("settings", "ok", f"The home is {wanted.home}."), *examine(wanted, started, stack.has_model)]


def _rebuild_memory(settings: Settings) -> None:
    from payecho_pipeline.memory.audit import audit, queue_repairs
    from payecho_pipeline.memory.retain import drain

    drained = drain(settings, ignore_backoff=True)
    if drained.stopped_by or drained.failed:
        log.warning("The memory is not rebuilt yet. With Hindsight running, run `payecho memory audit --repair`.")
        return
    queue_repairs(settings, audit(settings))  # What a surviving Hindsight learned after the backup.
    drain(settings, ignore_backoff=True)
    log.info("The memory is rebuilt: %s documents.", f"{drained.retained:,}")

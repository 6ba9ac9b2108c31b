"""The checks of `payecho doctor`. Each returns what it found, or raises the fault with its remedy."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import httpx
from sqlalchemy.exc import DBAPIError

from payecho_pipeline.advice.samples import template_faults
from payecho_pipeline.commands.inbox import inbox_files
from payecho_pipeline.db.connection import Lock, is_held, reading, schema_version, sql
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.records import KINDS
from payecho_pipeline.ingest.mailbox.folders import drafts_folder, folders_to_read
from payecho_pipeline.ingest.mailbox.session import signed_in
from payecho_pipeline.ingest.sources.source_rows import read_columns
from payecho_pipeline.ledger.loading.outages import outages
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.ledger.run.unfinished import require_finished, unfinished_day
from payecho_pipeline.memory.hindsight import HindsightError, Server
from payecho_pipeline.memory.outbox import backlog, bank_prefix
from payecho_pipeline.operations.broker import live_workers, require_celery
from payecho_pipeline.operations.faults import stale_feed, stale_mailbox, stuck_backlog
from payecho_pipeline.settings import OFF, Settings
from payecho_pipeline.text.formats import one_line
from payecho_pipeline.text.templates import company_files


class Finding(NamedTuple):
    check: str
    state: str  # ok, fault, off or skipped
    detail: str


def examine(
    wanted: Settings, running: Settings | PayEchoError, has_model: Callable[[Settings], bool]
) -> Iterator[Finding]:
    """`running` has the services' addresses, or is why Postgres is not there. Then all else is still checked."""
    if isinstance(running, PayEchoError):
        ledger, running = Finding("postgres", "fault", str(running)), wanted
    else:
        ledger = _check("postgres", _ledger, running)
    yield ledger
    services: dict[str, Callable[..., str]] = {"hindsight": _hindsight, "ollama": partial(_ollama, has_model=has_model)}
    for name, check in services.items():
        asked, found = getattr(wanted, f"{name}_url"), getattr(running, f"{name}_url")
        if asked == OFF:
            yield Finding(name, "off", f"PAYECHO_{name.upper()}_URL is off.")
        elif found is None:
            yield Finding(name, "skipped", "The embedded one starts only after Postgres.")
        elif found == OFF:
            yield Finding(name, "fault", f"It did not start. See the lines above, and {wanted.home}/logs/{name}.log.")
        else:
            yield _check(name, check, running)
    yield _check("inbox", _inbox, running)
    yield _check("documents", _documents, running)
    for source in running.sources:
        yield _check(f"source {source.name}", lambda _, s=source: f"Gives {', '.join(read_columns(s))}.", running)
    if running.mail.account:
        yield _check("mailbox", _mailbox, running)
    if running.celery_broker_url:
        yield _check("workers", _workers, running)
    for name, check in {"nights": _nights, "feeds": _feeds, "backlog": _backlog, "alerts": _alerts}.items():
        if ledger.state != "ok":
            yield Finding(name, "skipped", "It needs Postgres.")
        elif name == "backlog" and wanted.hindsight_url == OFF:
            yield Finding(name, "off", "Memories wait in Postgres until Hindsight is on.")
        elif name == "alerts" and not running.alert_webhook_url:
            yield Finding(name, "off", "Set PAYECHO_ALERT_WEBHOOK_URL to be told of faults.")
        else:
            yield _check(name, check, running)


def _check(name: str, check: Callable[..., str], settings: Settings) -> Finding:
    try:
        return Finding(name, "ok", check(settings))
    except PayEchoError as error:
        return Finding(name, "fault", str(error))
    except DBAPIError as error:
        remedy = "Check the server, and that PayEcho's role owns the schema `payecho` or may create it."
        return Finding(name, "fault", f"{one_line(str(error.orig), 300)} {remedy}")


def _ledger(settings: Settings) -> str:
    with reading(settings) as connection:
        version = sql(connection, "show server_version").scalar()
        return f"Version {version}. The ledger is migrated, at schema {schema_version(connection)}."


def _hindsight(settings: Settings) -> str:
    try:
        with Server(settings.model_copy(update={"retain_timeout_seconds": 10})) as server:
            server.run(server.banks(bank_prefix("none")))  # Its health check needs no key.
    except HindsightError as error:
        setting = "PAYECHO_HINDSIGHT_API_KEY" if error.status in (401, 403) else "the server and PAYECHO_HINDSIGHT_URL"
        raise PayEchoError(f"{error} Check {setting}.") from error
    return "It answers, and lets PayEcho in."


def _ollama(settings: Settings, has_model: Callable[[Settings], bool]) -> str:
    if has_model(settings):
        return f"It has the model {settings.model}."
    from ollama import Client, ResponseError

    try:
        with Client(settings.ollama_url, timeout=10) as client:
            client.list()
    except (ConnectionError, httpx.HTTPError, ResponseError, ValueError) as error:
        raise PayEchoError("It does not answer. Check the server and PAYECHO_OLLAMA_URL.") from error
    raise PayEchoError(f"It lacks the model {settings.model}. Run `payecho model pull`.")


def _inbox(settings: Settings) -> str:
    return f"Files: {', '.join(f'{len(inbox_files(settings, kind)):,} {kind}' for kind in KINDS)}."


def _documents(settings: Settings) -> str:
    from payecho_pipeline.documents.lettering import company_font  # Slow to import.

    faults = template_faults(settings)
    try:
        company_font(settings)
    except PayEchoError as error:
        faults.append(str(error))
    if not settings.company and any(account.iban and not account.holder for account in settings.pay_to):
        faults.append("An account under [[pay_to]] has no holder, so it gets no QR code. Set `holder` or `company`.")
    if faults:
        raise PayEchoError("\n".join(faults))
    accounts = f"{len(settings.pay_to)}" if settings.pay_to else "none, so drafts do not say where to pay ([[pay_to]])"
    return f"Your own templates: {len(company_files(settings.home))}. Accounts: {accounts}."


def _mailbox(settings: Settings) -> str:
    with signed_in(settings) as client:
        found = f"Reads {', '.join(each.name for each in folders_to_read(client, settings.mail))}."
        if settings.mail.place_drafts:
            found += f" Drafts go to {drafts_folder(client, settings.mail).name}."
    return found


def _workers(settings: Settings) -> str:
    require_celery()
    if not (names := live_workers(settings)):
        raise PayEchoError("None answers. Check Redis and PAYECHO_CELERY_BROKER_URL, and start `payecho worker`.")
    return f"Shards: {settings.shards}. Workers: {', '.join(names)}."


def _nights(settings: Settings) -> str:
    with reading(settings) as connection:
        last, unfinished = read_clock(connection).run_on, unfinished_day(connection)
        if unfinished and is_held(connection, Lock.NIGHT):
            return f"The night of {unfinished} is running."
    if unfinished:
        require_finished(settings)
    if last and last < settings.today() - timedelta(1):
        raise PayEchoError(f"The last night run was {last}. Start `payecho service`, or run `payecho run`.")
    return f"The last night run was {last}." if last else "None has run yet."


def _feeds(settings: Settings) -> str:
    with reading(settings) as connection:
        faults = [f"The last run could not read {name}. {reason}" for name, reason in outages(connection).items()]
        faults += filter(None, [stale_feed(connection, settings), stale_mailbox(connection, settings)])
        rejects = sql(connection, "select count(*) from rejects").scalar_one()
    if faults:
        raise PayEchoError("\n".join(faults))
    return f"None is stale. Set aside: {rejects:,}{' (`payecho report rejects`)' if rejects else ''}."


def _backlog(settings: Settings) -> str:
    with reading(settings) as connection:
        if fault := stuck_backlog(connection):
            raise PayEchoError(fault)
        return f"Memories waiting: {backlog(connection).pending:,}."


def _alerts(settings: Settings) -> str:
    with reading(settings) as connection:
        if unsent := sql(connection, "select subject from alerts where not sent order by 1").scalars().all():
            raise PayEchoError(f"The webhook has not taken {', '.join(unsent)}. Check PAYECHO_ALERT_WEBHOOK_URL.")
        night = sql(connection, "select message from alerts where subject = 'failed_night' and not is_over").scalar()
    if night:
        raise PayEchoError(night)
    return "None waits to be sent."

"""Loading one file, and taking it back. Each content loads once, and a bad file stops no other."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache, partial
from importlib.metadata import version
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline import ingest
from payecho_pipeline.commands.acts import command, undoing
from payecho_pipeline.commands.events import at_length
from payecho_pipeline.commands.messages import awaits_invoices, read_mail_file
from payecho_pipeline.commands.transaction import changing
from payecho_pipeline.db.connection import reading, sql, writing
from payecho_pipeline.domain.acts import Act, Signature
from payecho_pipeline.domain.collector import collector_paused
from payecho_pipeline.domain.errors import PayEchoError, RefusedFile, Unsettled
from payecho_pipeline.domain.mail import Message
from payecho_pipeline.domain.records import FileKind, Reading, Reject
from payecho_pipeline.ledger.activity import append
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline.ledger.loading.coverage import note_arrival
from payecho_pipeline.ledger.loading.imports import Imported, Source
from payecho_pipeline.ledger.loading.withdrawal import customers_in
from payecho_pipeline.queries.saved_maps import saved_maps
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import SavedMap

log = logging.getLogger(__name__)
_REJECTS_SHOWN = 5
_BEARS_ON_READING: dict[str, Any] = {
    "files": True,
    "limits": True,
    "currency": True,
    "timezone": True,
    "mail": {"addresses"},
}


class File(NamedTuple):
    kind: FileKind
    name: str
    address: str
    size: int
    read: Callable[[], bytes]
    stamp: str | None = None  # Changes when the file does.
    age_seconds: float | None = None
    written_at: datetime | None = None


@cache
def _release() -> str:
    return version("payecho")


def settings_digest(settings: Settings, saved: Sequence[SavedMap]) -> str:
    """A refused file deserves another try once the settings, the saved maps or the release have changed."""
    bearing = settings.model_dump_json(include=_BEARS_ON_READING) + _release()
    bearing += "".join(each.model_dump_json() for each in saved)
    return hashlib.sha256(bearing.encode()).hexdigest()[:16]


def is_known(connection: Connection, tried_with: str, kind: FileKind, digest: str, *, insist: bool = False) -> bool:
    """`tried_with` is a `settings_digest`. With `insist` a person asks for this very file, so only a load counts."""
    known = """
        select from imports where digest = :digest and kind = :kind and origin = 'file' and (state = 'loaded' or
            not :insist and (state <> 'refused' or settings_digest = :settings and not replaced))
    """
    found = sql(connection, known, digest=digest, kind=kind, insist=insist, settings=tried_with)
    return bool(found.rowcount)


def read_content(
    kind: FileKind, name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap]
) -> Reading | list[Message | Reject]:
    return (
        read_mail_file(content, settings) if kind == "mail" else ingest.read_file(kind, name, content, settings, saved)
    )


def load_file(
    settings: Settings,
    file: File,
    signature: Signature | None = None,
    *,
    news: bool = False,
    confirmed: str | None = None,
) -> Imported | None:
    """None if this content was imported before. It waits for the next run, unless it is `news`.

    With a `signature` a person asks for this very file. `confirmed` is the digest of a held file that they accept.
    """
    if file.kind == "mail" and awaits_invoices(settings):
        raise PayEchoError("Mail is matched to customers as it loads, so load your invoices first.")
    content, fault, insist = b"", None, signature is not None
    try:
        ingest.check_size(file.size, settings)
        content = file.read()
    except RefusedFile as refusal:
        fault = refusal
    except OSError as error:
        fault = RefusedFile(f"It cannot be read ({error.strerror or error}). Check that it is there and may be read.")
    digest = hashlib.sha256(f"{file.address} {file.size} {fault}".encode() if fault else content).hexdigest()

    with reading(settings) as connection:
        saved = saved_maps(connection)
        tried_with = settings_digest(settings, saved)
        known = is_known(connection, tried_with, file.kind, digest, insist=insist)
    source = Source(file.kind, "file", file.name, digest, file.address, tried_with, signature.by if signature else None)
    read = None
    if not known and not fault:
        log.info("Reading %s/%s", file.kind, file.name)
        try:
            read = read_content(file.kind, file.name, content, settings, saved)
        except RefusedFile as refusal:
            fault = refusal
    del content

    imported = None
    transaction = partial(changing, news=True) if news else writing
    patience = signature.patience_seconds if signature else 0
    with (
        at_length(settings, patience_seconds=patience),
        collector_paused(),
        transaction(settings, patience_seconds=patience) as connection,
    ):
        # Another run may have been first.
        if known or is_known(connection, tried_with, file.kind, digest, insist=insist):
            imports.clear_refusals(connection, source)
            if note_arrival(connection, digest, file.name, file.address, file.written_at, source.brought_by):
                log.info("%s/%s came again unchanged, so it still holds today.", file.kind, file.name)
        elif read is not None:
            if isinstance(read, Reading):
                imported = imports.load(connection, source, read, settings.rules, confirmed=digest == confirmed)
            else:
                imported = imports.load_mail(connection, settings, source, read)
            if signature and imported and imported.state == "loaded":
                details = {"imports": [imported.import_id], "file": f"{file.kind}/{file.name}"}
                append(connection, Act("upload", details=details), signature._replace(form_key=None))
        elif fault:
            imported = imports.set_aside(connection, source, "refused", _reason(fault), fault.line)
        if file.stamp:
            sql(
                connection,
                """
                insert into inbox_files values (:address, :stamp, :digest)
                on conflict (address) do update set stamp = :stamp, digest = :digest
                """,
                address=file.address,
                stamp=file.stamp,
                digest=digest,
            )
    if imported:
        announce(f"{file.kind}/{file.name}", imported, read.warnings if isinstance(read, Reading) else ())
    return imported


def _reason(fault: RefusedFile) -> str:
    """It is shown on one line, where a map to paste would lose its form."""
    if isinstance(fault, Unsettled) and "\n" in fault.setting:
        return f"{fault.cause} Choose its columns under Uploads, or complete the map that `payecho preview` prints."
    return str(fault)


@command(lengthy=True)
def withdraw_import(connection: Connection, settings: Settings, *wanted: str) -> list[Act]:
    return [act for each in dict.fromkeys(wanted) for act in _withdrawing(connection, settings, each)]


def _withdrawing(connection: Connection, settings: Settings, wanted: str) -> list[Act]:
    """Where a person brought it in, that act is undone."""
    taken = imports.find_import(connection, wanted, "loaded")
    brought = """
        select max(id) from acts where kind <> 'withdrawal' and not undone and details -> 'imports' @> to_jsonb(:id)
    """
    if act := sql(connection, brought, id=taken.id).scalar():
        return undoing(connection, settings, act)
    details = {"imports": [taken.id], "file": f"{taken.kind}/{taken.name}"}
    return [Act("withdrawal", None, customers_in(connection, taken.id), details)]


def announce(name: str, imported: Imported, warnings: Sequence[str] = ()) -> None:
    if imported.state == "loaded":
        counts = f"{imported.records:,} read, {imported.changed:,} new or changed, {len(imported.rejects):,} set aside"
        log.info("%s: %s (import %d)", name, counts, imported.import_id)
    else:
        log.warning("%s was %s (import %d)", name, imported.state, imported.import_id)
    for reject in imported.rejects[:_REJECTS_SHOWN]:
        log.warning("%s%s: %s", name, f", line {reject.line}" if reject.line else "", reject.reason)
    if len(imported.rejects) > _REJECTS_SHOWN:
        log.warning("`payecho report rejects` lists the rest.")
    for warning in warnings:
        log.warning("%s: %s", name, warning)

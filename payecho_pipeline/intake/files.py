"""Loading one file: each content once, and a bad file set aside without stopping any other."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline import ingest
from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ledger import imports
from payecho_pipeline.ledger.database import reading, sql, writing
from payecho_pipeline.ledger.imports import Imported, Source
from payecho_pipeline.ledger.records import Kind
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)
_REJECTS_SHOWN = 5
_BEARS_ON_READING = {"files", "limits", "currency", "timezone"}


class File(NamedTuple):
    kind: Kind
    name: str
    address: str
    size: int
    read: Callable[[], bytes]
    stamp: str | None = None  # Changes when the file does.
    age_seconds: float | None = None


def settings_digest(settings: Settings) -> str:
    """A refused file deserves another try once the settings or the release have changed."""
    bearing = settings.model_dump_json(include=_BEARS_ON_READING) + version("payecho")
    return hashlib.sha256(bearing.encode()).hexdigest()[:16]


def is_known(connection: Connection, settings: Settings, kind: Kind, digest: str, *, insist: bool = False) -> bool:
    """With `insist`, a person asks for this very file, so only having loaded it counts."""
    known = """
        select from imports where digest = :digest and kind = :kind and origin = 'file' and (state = 'loaded' or
            not :insist and (state <> 'refused' or settings_digest = :settings and not replaced))
    """
    found = sql(connection, known, digest=digest, kind=kind, insist=insist, settings=settings_digest(settings))
    return bool(found.rowcount)


def load_file(settings: Settings, file: File, *, insist: bool = False, confirmed: str | None = None) -> Imported | None:
    """None if this content was imported before. `confirmed` is the digest of a held file that a person accepts."""
    content, fault = b"", None
    try:
        ingest.check_size(file.size, settings)
        content = file.read()
    except RefusedFile as refusal:
        fault = refusal
    except OSError as error:
        fault = RefusedFile(f"It cannot be read ({error.strerror or error}). Check that it is there and may be read.")
    digest = hashlib.sha256(f"{file.address} {file.size} {fault}".encode() if fault else content).hexdigest()
    source = Source(file.kind, "file", file.name, digest, file.address, settings_digest(settings))

    with reading(settings) as connection:
        known = is_known(connection, settings, file.kind, digest, insist=insist)
    read = None
    if not known and not fault:
        log.info("Reading %s/%s", file.kind, file.name)
        try:
            read = ingest.read_file(file.kind, file.name, content, settings)
        except RefusedFile as refusal:
            fault = refusal
    del content

    imported = None
    with writing(settings) as connection:
        if known or is_known(
            connection, settings, file.kind, digest, insist=insist
        ):  # Another run may have been first.
            imports.clear_refusals(connection, source)
        elif read:
            imported = imports.load(connection, source, read, settings.rules, confirmed=digest == confirmed)
        elif fault:
            imported = imports.set_aside(connection, source, "refused", str(fault), fault.line)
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
        announce(f"{file.kind}/{file.name}", imported, read.warnings if read else ())
    return imported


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

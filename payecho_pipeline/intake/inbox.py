"""The inbox: a folder for each kind of record, on this machine or at any address that fsspec can open."""

import logging
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.intake.files import File, is_known, load_file
from payecho_pipeline.intake.outages import note_outages
from payecho_pipeline.intake.remote import Unreachable, opened, read_remote
from payecho_pipeline.ledger.database import reading, sql, writing
from payecho_pipeline.ledger.imports import Imported, find_import
from payecho_pipeline.ledger.records import Kind
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)

# What editors, browsers and copy programs leave beside a file, or call it until it is whole.
_NOT_DATA_PREFIXES = (".", "~$")
_NOT_DATA_SUFFIXES = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "~", "thumbs.db", "desktop.ini")


def local_file(kind: Kind, path: Path) -> File:
    path = path.resolve()
    return File(kind, _storable(path.name), _storable(str(path)), path.stat().st_size, path.read_bytes)


def inbox_files(settings: Settings, kind: Kind) -> list[File]:
    """In name order, subfolders included."""
    with opened(settings) as (system, root):
        folder = f"{root.rstrip('/')}/{kind}"
        # Else fsspec takes a connection that broke for an empty folder. Object stores raise, and know no such option.
        strict = {"on_error": "raise"} if settings.inbox_url and not system.async_impl else {}
        found = system.find(folder, detail=True, **strict) if system.isdir(folder) else {}
        read = partial(read_remote, settings) if settings.inbox_url else system.cat_file
        return [
            _described(kind, folder, path, info, partial(read, path))
            for path, info in sorted(found.items())
            if _is_data(PurePosixPath(path).relative_to(folder)) and (info["type"] == "file" or system.isfile(path))
        ]


def new_files(settings: Settings, kind: Kind, files: list[File] | None = None) -> list[File]:
    """Those that have changed since they were last read, and refused ones that deserve another try."""
    files = inbox_files(settings, kind) if files is None else files
    with reading(settings) as connection:
        query = "select address, stamp, digest from inbox_files where address = any(:addresses)"
        seen = {row[:2]: row.digest for row in sql(connection, query, addresses=[file.address for file in files])}
        return [
            file
            for file in files
            if not (digest := seen.get((file.address, file.stamp))) or not is_known(connection, settings, kind, digest)
        ]


def is_quiet(file: File, settings: Settings) -> bool:
    """Whether it has stopped growing. A time in the future says nothing, so it must not hold a file up for ever."""
    return file.age_seconds is None or abs(file.age_seconds) >= settings.inbox_quiet_seconds


def load_inbox(settings: Settings, kind: Kind, *, only_quiet: bool = False) -> list[Imported]:
    """What cannot be reached is listed in `rejects`, and tried again by the next run."""
    try:
        files = inbox_files(settings, kind)
    except Unreachable as error:
        with writing(settings) as connection:
            note_outages(connection, kind, "file", {"*": str(error)})
        return []
    loaded, failed = [], {}
    for file in new_files(settings, kind, files):
        if only_quiet and not is_quiet(file, settings):
            break
        try:
            if imported := load_file(settings, file):
                loaded.append(imported)
        except Unreachable as error:
            failed[file.name] = str(error)
            break  # Files load in name order: loaded after the next one, this one would count as the newer.
    with writing(settings) as connection:
        note_outages(connection, kind, "file", failed)
        # Taking a refused file out of the inbox is one way of dealing with it.
        sql(
            connection,
            """
            update imports set replaced = true
            where kind = :kind and origin = 'file' and state in ('refused', 'held') and not replaced
                and address in (select address from inbox_files) and address <> all(:present)
            """,
            kind=kind,
            present=[file.address for file in files],
        )
    return loaded


def confirm_held(settings: Settings, wanted: str) -> Imported:
    """Load a file that was held because it would close so many invoices."""
    with reading(settings) as connection:
        held = find_import(connection, wanted, "held")
    if held.replaced:
        raise PayEchoError(f"{held.name} has since been replaced or removed. Import the file that is right.")
    file = next((file for file in inbox_files(settings, held.kind) if file.address == held.address), None)
    if file is None and not Path(held.address).is_file():
        raise PayEchoError(f"{held.name} is no longer at {held.address}. Import it again, then confirm it.")
    file = file or local_file(held.kind, Path(held.address))
    imported = load_file(settings, file, insist=True, confirmed=held.digest)
    if imported is None or imported.state != "loaded":
        raise PayEchoError(f"{held.name} has changed since it was held. See `payecho report rejects`.")
    return imported


def _is_data(name: PurePosixPath) -> bool:
    hidden = any(part.startswith(_NOT_DATA_PREFIXES) for part in name.parts)
    return not hidden and not name.name.lower().endswith(_NOT_DATA_SUFFIXES)


def _described(kind: Kind, folder: str, path: str, info: dict[str, Any], read: Callable[[], bytes]) -> File:
    name = PurePosixPath(path).relative_to(folder)
    modified = next((info[key] for key in ("mtime", "LastModified", "last_modified", "updated") if info.get(key)), None)
    moment = modified.timestamp() if isinstance(modified, datetime) else modified
    # A copy that keeps the original's time still shows in the time of the last change to the file's status.
    changed = max(moment, info.get("created", 0)) if isinstance(moment, float) and "ino" in info else moment
    age = time.time() - changed if isinstance(changed, int | float) else None
    stamp = f"{info['size']} {changed} {info.get('ETag', '')}"
    return File(kind, _storable(str(name)), _storable(path), info["size"], read, stamp, age)


def _storable(name: str) -> str:
    """A file's name need not be valid UTF-8."""
    return name.encode(errors="backslashreplace").decode()

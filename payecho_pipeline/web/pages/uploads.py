"""Uploading a file: it waits outside the inbox until a person has seen how it reads."""

import re
import secrets
import shutil
import time
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from payecho_pipeline import ingest
from payecho_pipeline.errors import NotFound, PayEchoError, RefusedFile
from payecho_pipeline.intake.files import load_file
from payecho_pipeline.intake.inbox import confirm_held, local_file
from payecho_pipeline.ledger.imports import Imported
from payecho_pipeline.ledger.records import Kind
from payecho_pipeline.settings import Settings
from payecho_pipeline.web.inputs import Configured, RowId, change
from payecho_pipeline.web.rendering import go_back, page

router = APIRouter()
_KEPT_SECONDS = 24 * 3600
_NAME_BYTES = 200


@router.post("/forms/upload")
def preview(request: Request, settings: Configured, kind: Annotated[Kind, Form()], file: UploadFile) -> Response:
    name, content = _file_name(file.filename or ""), file.file.read()
    try:
        reading = ingest.read_file(kind, name, content, settings)
    except RefusedFile as error:
        raise PayEchoError(f"{name}{f', line {error.line},' if error.line else ''} is refused. {error}") from error
    _discard_unconfirmed(settings)
    ticket = f"{datetime.now(settings.timezone):%Y%m%d-%H%M%S}-{secrets.token_hex(8)}"
    folder = settings.home / "uploads" / kind / ticket
    folder.mkdir(parents=True)
    (folder / name).write_bytes(content)
    return page(request, "preview.html", name=name, ticket=ticket, reading=reading, columns=ingest.COLUMNS[kind])


@router.post("/forms/load")
def load(
    request: Request,
    settings: Configured,
    kind: Annotated[Kind, Form()],
    ticket: Annotated[str, Form(pattern=r"^[0-9a-f-]{32}$")],
) -> Response:
    # In a folder of its own it overwrites nothing, and keeps the name that picks its [[files]] map.
    folder = settings.home / "inbox" / kind / "uploads" / ticket
    with change(settings):  # Loading would wait for a run however long it took.
        folder.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # A second click finds it moved.
            shutil.move(settings.home / "uploads" / kind / ticket, folder)
    if (path := next(folder.glob("*"), None)) is None:
        raise NotFound("This upload is no longer kept. Upload the file again.")
    return _matched(request, settings, load_file(settings, local_file(kind, path), insist=True))


@router.post("/forms/confirm-held")
def confirm(request: Request, settings: Configured, import_id: Annotated[RowId, Form()]) -> Response:
    return _matched(request, settings, confirm_held(settings, str(import_id)))


def _matched(request: Request, settings: Settings, imported: Imported | None) -> Response:
    with change(settings):
        pass  # Leaving it matches what was loaded.
    if imported is None:
        notice = "This file had already been loaded, so nothing changed."
    elif imported.state == "loaded":
        counts = f"{imported.records:,} read, {imported.changed:,} new or changed"
        notice = f"Loaded the file: {counts}, {len(imported.rejects):,} set aside."
    else:
        notice = f"The file was {imported.state}, and is listed under Set aside with the reason."
    return go_back(request, "/review", notice)


def _file_name(sent: str) -> str:
    """The last part of what the browser sent, as a name that any file system accepts."""
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", sent)[-1])
    return name.encode(errors="replace")[-_NAME_BYTES:].decode(errors="ignore").strip(". ") or "upload"


def _discard_unconfirmed(settings: Settings) -> None:
    for folder in (settings.home / "uploads").glob("*/*"):
        with suppress(FileNotFoundError):
            if folder.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(folder)

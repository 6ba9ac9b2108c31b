"""Keeps today's worklist worked out, so that the first page after midnight or a new statement does not wait for it."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from fastapi import FastAPI

from payecho_pipeline.commands.events import deliver_queued
from payecho_pipeline.db.connection import Lock, is_held, reading
from payecho_pipeline.queries.worklist import awaits_advice, read_worklist
from payecho_pipeline.settings import Settings
from payecho_pipeline.web.problems import EXPECTED
from payecho_pipeline.web.rendering import compile_templates

log = logging.getLogger(__name__)
_EVERY_SECONDS = 15
_AHEAD = timedelta(minutes=10)


@asynccontextmanager
async def keeping_warm(app: FastAPI) -> AsyncIterator[None]:
    stopped = threading.Event()
    threading.Thread(target=_keep_warm, args=(app.state.settings, stopped), daemon=True).start()
    yield
    stopped.set()


def warm(settings: Settings) -> None:
    with reading(settings) as connection:
        if is_held(connection, Lock.NIGHT) or awaits_advice(connection):
            return  # The run needs the cores, and is about to change the rows again.
    for day in sorted({settings.today(), (settings.now() + _AHEAD).date()}):
        read_worklist(settings, day, limit=0)


def _keep_warm(settings: Settings, stopped: threading.Event) -> None:
    compile_templates()
    while not stopped.is_set():
        try:
            deliver_queued(settings)  # The run that they waited for may have been killed.
            warm(settings)
        except EXPECTED as error:  # Whoever opens a page is told.
            log.debug("The worklist cannot be read: %s", error)
        stopped.wait(_EVERY_SECONDS)

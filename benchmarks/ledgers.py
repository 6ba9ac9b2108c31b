"""Throwaway ledgers for the benchmarks."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from payecho_pipeline import stack
from payecho_pipeline.settings import Settings


@contextmanager
def new_home(**services: bool) -> Iterator[Settings]:
    """An empty home with its own services, and none of the user's settings."""
    with tempfile.TemporaryDirectory() as folder:
        wanted = Settings.model_construct(home=Path(folder), model=stack.SMALL_MODEL)
        with stack.services(wanted, **services) as settings:
            if settings.uses_ollama and not stack.has_model(settings):
                stack.pull_model(settings)
            yield settings

"""Progress of long work, as log lines: they read as well in Dagster's run log as in a terminal."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

log = logging.getLogger(__name__)
_EVERY_SECONDS = 5
Item = TypeVar("Item")


class Progress:
    def __init__(self, label: str, total: int) -> None:
        self.label, self.total, self.done = label, total, 0
        self._shown_at = time.monotonic()

    def advance(self, count: int = 1) -> None:
        self.done += count
        if time.monotonic() - self._shown_at >= _EVERY_SECONDS:
            self._shown_at = time.monotonic()
            log.info("%s: %s of %s", self.label, f"{self.done:,}", f"{max(self.total, self.done):,}")


def cut(items: Sequence[Item], size: int) -> list[list[Item]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def in_batches(items: Sequence[Item], size: int, label: str) -> Iterator[list[Item]]:
    progress = Progress(label, len(items))
    for batch in cut(items, size):
        yield batch
        progress.advance(len(batch))

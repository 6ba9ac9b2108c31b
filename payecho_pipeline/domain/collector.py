"""Python's garbage collector, during work that makes many records."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """For the rest of the process. By default a large night spends much of its time looking for cycles."""
    gc.set_threshold(100_000)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Records hold no cycles, and searching a million of them again and again takes a quarter of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()

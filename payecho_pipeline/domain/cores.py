"""Working through many batches on several cores."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from payecho_pipeline.domain.collector import collector_paused

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_FEW_BATCHES = 10  # They are done before another process has started.
_IDLE_SECONDS = 15  # Long enough for a process to serve a night's next stage. It also ends those of a killed night.


def on_cores(work: Callable[[Batch], Result], batches: Sequence[Batch], cores: int) -> Iterator[Result]:
    """The results in order. `work` may run in another process, so it opens its own connections."""
    if cores == 1 or len(batches) < _FEW_BATCHES:
        return (_uncollected(work, batch) for batch in batches)
    from joblib import Parallel, delayed

    os.environ["PYTHONSAFEPATH"] = "1"  # Or a file in the working folder could stand in for a module.
    pool = Parallel(
        cores,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=_leave_interrupts_to_the_parent,
    )
    results: Iterator[Result] = pool(delayed(_uncollected)(work, batch) for batch in batches)
    return results


def _uncollected(work: Callable[[Batch], Result], batch: Batch) -> Result:
    with collector_paused():
        return work(batch)


def _leave_interrupts_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

"""Working through many batches on several cores."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import TypeVar

from payecho_pipeline.domain.collector import collect_rarely, collector_paused
from payecho_pipeline.domain.errors import PayEchoError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_FEW_BATCHES = 10  # They are done before another process has started.
_IDLE_SECONDS = 40  # Long enough for a process to serve a night's next stage.


def on_cores(work: Callable[[Batch], Result], batches: Sequence[Batch], cores: int) -> Iterator[Result]:
    """The results in order. `work` may run in another process, so it opens its own connections."""
    if cores == 1 or len(batches) < _FEW_BATCHES:
        yield from (_uncollected(work, batch) for batch in batches)
        return
    from joblib import Parallel, delayed

    os.environ["PYTHONSAFEPATH"] = "1"  # Or a file in the working folder could stand in for a module.
    pool = Parallel(
        cores,
        return_as="generator",
        batch_size=1,
        max_nbytes=None,
        idle_worker_timeout=_IDLE_SECONDS,
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )
    try:
        yield from pool(delayed(_uncollected)(work, batch) for batch in batches)
    except BrokenExecutor as error:
        raise PayEchoError(
            "One of the run's processes was killed, perhaps for lack of memory. Run it again: it goes on where it "
            "stopped. A lower PAYECHO_CORES takes less memory."
        ) from error


def _uncollected(work: Callable[[Batch], Result], batch: Batch) -> Result:
    with collector_paused():
        return work(batch)


def _start_worker(parent: int) -> None:
    """The parent answers an interrupt. If it is killed, this process goes too."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

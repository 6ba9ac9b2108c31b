"""What goes on beside a timed command: events that keep arriving, and a watch on the memory."""

import os
import random
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from itertools import count
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.bank_texts import sepa
from payecho_pipeline.domain.records import KINDS, Kind

_SECONDS_BETWEEN_EVENTS = 5


def event(kind: Kind, number: int, invoices: int, day: date, chance: random.Random) -> dict[str, Any]:
    """About a company of `benchmarks.company` with so many invoices."""
    recent, customer = f"INV-{100_000 + invoices - chance.randint(1, invoices // 25)}", chance.randrange(invoices // 20)
    amount = {"amount": f"{chance.randint(5_000, 500_000) / 100:.2f}", "currency": "EUR"}
    days = {"issued_on": str(day), "due_on": str(day + timedelta(30))}
    text = sepa("", recent, day, chance).description
    return {
        "customers": {"customer_id": f"C{customer}", "phone": f"+1556{number:07}"},
        "invoices": {"invoice_number": f"EV-{7_000_000 + number}", "customer_id": f"C{customer}", **days, **amount},
        "bank": {"transaction_id": f"EV{number}", "booked_on": str(day), "description": text, **amount},
        "attempts": {"attempt_id": f"EV{number}", "invoice_number": recent, "channel": "email", "sent_at": str(day)},
    }[kind]


@contextmanager
def _repeating(action: Callable[[], None], seconds: float) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def events_arriving(client: httpx.Client, invoices: int, day: date) -> Iterator[None]:
    """Each kind in turn. Prints how they fared."""
    chance, numbers, taken, answers = random.Random(1), count(), [], Counter[str]()

    def send() -> None:
        kind = KINDS[(number := next(numbers)) % len(KINDS)]
        started = time.perf_counter()
        answer = client.post(f"/events/{kind}", json=[event(kind, number, invoices, day, chance)])
        taken.append(time.perf_counter() - started)
        reason = answer.json()["results"][0]["reason"] or "" if answer.is_success else ""
        answers["refused" if not answer.is_success else "queued" if "busy" in reason else "loaded at once"] += 1

    with _repeating(send, _SECONDS_BETWEEN_EVENTS):
        yield
    p95 = statistics.quantiles(taken, n=20, method="inclusive")[-1]
    print(
        f"  events: {dict(answers)}; median {statistics.median(taken):.2f} s, p95 {p95:.2f} s, most {max(taken):.2f} s"
    )


@contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """The greatest sums over the Python processes that this one has started. Postgres is not among them."""
    peaks = {"GB": 0.0, "GB without the server": 0.0}

    def look() -> None:
        every = server = 0.0
        for child in psutil.Process(os.getpid()).children(recursive=True):
            with suppress(psutil.Error):
                if "python" in Path((command := child.cmdline() or [""])[0]).name:
                    size = child.memory_info().rss / 1e9
                    every += size
                    server += size if "serve" in command else 0
        peaks["GB"] = max(peaks["GB"], every)
        peaks["GB without the server"] = max(peaks["GB without the server"], every - server)

    with _repeating(look, 0.5):
        yield peaks

"""How fast the outbox fills a real Hindsight, with ten memories for each customer.

python -m benchmarks.sync [--customers 5000]
"""

import argparse
import time
from datetime import date
from statistics import median

from hindsight_client import Hindsight

from benchmarks.ledgers import new_home
from payecho_pipeline.memory.retain import drain
from payecho_pipeline.settings import OFF
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.rows import invoice

MEMORIES, FEW, ROUNDS = 10, 50, 3


def add_customers(books: Books, label: str, count: int) -> None:
    live = books.settings
    books.configure(hindsight_url=OFF)
    rows = (
        invoice(f"{label}-{customer}-{n}", f"{100 + customer + n}.00", f"{label}-{customer}", paid_on=n + 1)
        for customer in range(count)
        for n in range(MEMORIES)
    )
    books.night(date(2026, 3, 20), *rows, customers=None)
    books.settings = live


def by_outbox(books: Books, label: str, count: int) -> float:
    """Milliseconds for each memory."""
    add_customers(books, label, count)
    started = time.perf_counter()
    retained = drain(books.settings).retained
    assert retained == count * MEMORIES
    return (time.perf_counter() - started) / retained * 1000


def row_by_row(books: Books, label: str) -> float:
    stories = books.query("select * from outcomes where starts_with(customer_id, :label)", label=f"{label}-")
    with Hindsight(books.settings.hindsight_url, books.settings.hindsight_api_key) as client:
        started = time.perf_counter()
        for story in stories:
            client.retain(
                f"plain-{story.bank_id}",
                story.narrative,
                story.occurred_at,
                document_id=story.document_id,
                metadata=story.metadata,
            )
        return (time.perf_counter() - started) / len(stories) * 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=5000)
    many = parser.parse_args().customers
    with new_home(hindsight=True) as settings:
        books = Books(settings)
        by_outbox(books, "warm", 5)
        rounds = [(by_outbox(books, f"few{n}", FEW), row_by_row(books, f"few{n}")) for n in range(ROUNDS)]
        few, plain = (median(times) for times in zip(*rounds, strict=True))
        print(
            f"{FEW} customers: {few:.1f} ms a memory; row by row {plain:.1f} ms: {plain / few:.2f} times as fast",
            flush=True,
        )
        large = by_outbox(books, "many", many)
        print(f"{many:,} customers: {large:.1f} ms a memory, {large / few - 1:+.0%}")

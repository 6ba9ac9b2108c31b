"""Whole nights on four awkward ledgers, each at two sizes. Twice the size should take at most twice the time.

python -m benchmarks.growth [customer] [text] [names] [lookalikes] [--scale 1] [--runs 3]

All of it is generated.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from datetime import date, timedelta
from itertools import chain
from typing import Any, NamedTuple

from benchmarks.bank_texts import sepa
from benchmarks.company import company_names
from benchmarks.ledgers import new_home
from payecho_pipeline.settings import OFF
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.rows import attempt, files, invoice, line

DAY = date(2026, 6, 29)
Files = dict[str, str]


def one_customer(invoices: int, chance: random.Random) -> Files:
    """Two years of a retail chain. A quarter of its receipts name nothing, and 2% of its invoices are credited."""
    rows: list[dict[str, Any]] = []
    for n in range(invoices):
        number, cents = f"INV-{100_000 + n}", chance.randint(5_000, 500_000)
        issued = DAY - timedelta(730 - n * 730 // invoices)
        days = {"issued_on": str(issued), "due_on": str(issued + timedelta(30))}
        rows.append(invoice(number, f"{cents / 100:.2f}", **days))
        if chance.random() < 0.02:
            rows.append(invoice(f"CN-{n}", "-20.00", applies_to=chance.choice([number, ""]), **days))
            cents -= 2000
        paid_on = issued + timedelta(chance.randint(20, 50))
        if (paid_on - issued).days > 40 and issued + timedelta(37) <= DAY:
            rows.append(attempt(f"A{n}", number, str(issued + timedelta(37))))
        if paid_on <= DAY:
            payer, text = sepa("OAK JOINERY LTD", number if chance.random() < 0.75 else "", paid_on, chance)
            rows.append(line(f"T{n}", str(paid_on), f"{cents / 100:.2f}", text, payer))
    return files(*rows)


def long_texts(characters: int, chance: random.Random) -> Files:
    """200 receipts. Their texts are lists of invoices, bank prose, or one piece over and over."""
    numbers = [f"INV-{100_000 + n}" for n in range(2000)]
    shapes: list[Callable[[], str]] = [
        lambda: f"{chance.choice(numbers)}, ",
        lambda: f"{sepa('OAK JOINERY LTD', chance.choice(numbers), DAY, chance).description} ",
        *(lambda piece=piece: piece for piece in ("1", "1 ", "a/", "100,", "100/", "0 ", "01.02.2026 ", "INV-")),
    ]
    texts = (
        "".join(shapes[n % len(shapes)]() for _ in range(characters // 40 if n % len(shapes) == 1 else characters))
        for n in range(200)
    )
    receipts = (line(f"T{n}", 10, "99.00", text[:characters].strip(), "") for n, text in enumerate(texts))
    return files(*(invoice(number, "100.00") for number in numbers), *receipts)


def _paid_by_each(names: list[str], chance: random.Random) -> Files:
    """Each has one invoice and pays it without a reference. Half of the statements drop a letter of the name."""

    def spelt(name: str) -> str:
        at = chance.choice([at for at, letter in enumerate(name) if letter.isalpha()])
        return chance.choice([name, name[:at] + name[at + 1 :]]).upper()

    rows = chain.from_iterable(
        (invoice(f"F-{n}", f"{100 + n % 900}.00", f"C{n}"), line(f"T{n}", 10, f"{100 + n % 900}.00", "", spelt(name)))
        for n, name in enumerate(names)
    )
    return files(*rows, customers="customer_id,name\n" + "".join(f"C{n},{name}\n" for n, name in enumerate(names)))


def numbered_branches(customers: int, chance: random.Random) -> Files:
    return _paid_by_each([f"Northern Retail Store {n} Ltd" for n in range(customers)], chance)


def lookalikes(customers: int, chance: random.Random) -> Files:
    return _paid_by_each([f"Northern Retail Group {name}" for name in company_names(customers, chance)], chance)


class Case(NamedTuple):
    generate: Callable[[int, random.Random], Files]
    size: int
    unit: str


CASES = {
    "customer": Case(one_customer, 50_000, "invoices of one customer"),
    "text": Case(long_texts, 10_000, "characters in each text"),
    "names": Case(numbered_branches, 20_000, "customers who differ by a number"),
    "lookalikes": Case(lookalikes, 20_000, "customers who differ by a few letters"),
}


def night(generated: Files) -> float:
    with new_home() as settings:
        books = Books(settings.model_copy(update={"hindsight_url": OFF, "ollama_url": OFF}))
        books.run(DAY - timedelta(800))  # Start-up would flatter the ratio.
        started = time.perf_counter()
        books.run(DAY, **generated)
        return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    for case in map(CASES.__getitem__, given.cases):
        sizes = [round(case.size * given.scale / part) for part in (2, 1)]
        ledgers = [case.generate(size, random.Random(1)) for size in sizes]
        runs = [[night(each) for each in ledgers] for _ in range(given.runs)]  # In turn, as a machine's speed wanders.
        half, whole = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{sizes[0]:,} and {sizes[1]:,} {case.unit}: {half:.1f} s and {whole:.1f} s, {whole / half:.1f} times",
            flush=True,
        )

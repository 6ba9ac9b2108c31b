"""A seeded company of any size: two years of invoices, with their bank lines and reminders.

python -m benchmarks.company HOME --invoices 500000
"""

import argparse
import csv
import random
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.bank_texts import sepa
from payecho_pipeline.domain.records import CHANNELS

DAYS = 730
INVOICES_A_CUSTOMER = 20
HEADERS = {
    "customers": "customer_id name email phone credit_limit",
    "invoices": "invoice_number customer_id issued_on due_on amount currency",
    "bank": "transaction_id booked_on amount currency counterparty counterparty_iban description",
    "attempts": "attempt_id invoice_number channel sent_at responded_at outcome promised_on",
}
_SYLLABLES = [
    "al",
    "ber",
    "cor",
    "dan",
    "el",
    "fen",
    "gar",
    "hol",
    "ist",
    "jun",
    "kel",
    "lor",
    "mar",
    "nor",
    "os",
    "pen",
    "quin",
    "ros",
    "sal",
    "tor",
    "ul",
    "ven",
    "wil",
    "yar",
    "zan",
    "bro",
    "cla",
    "dri",
]
_TRADES = [
    "Tools",
    "Foods",
    "Print",
    "Cycles",
    "Dental",
    "Logistics",
    "Garden",
    "Hotels",
    "Marine",
    "Textiles",
    "Motors",
    "Timber",
    "Labs",
    "Studio",
]


def company_names(count: int, chance: random.Random) -> list[str]:
    names: dict[str, None] = {}
    while len(names) < count:
        names[f"{''.join(chance.choices(_SYLLABLES, k=3)).title()} {chance.choice(_TRADES)}"] = None
    return [f"{name} {chance.choice(['Ltd', 'GmbH', 'Inc', 'BV'])}" for name in names]


def write_company(
    home: Path, invoices: int, last_day: date, *, seed: int = 1, held_back: Path | None = None, sepa_text: bool = False
) -> None:
    """Fill the home's inbox. `held_back` gets 1% more records, dated the day after `last_day`.

    With `sepa_text` the bank lines read as a bank writes them, among dates, customer numbers and end-to-end ids.
    """
    extra = round(DAYS / 100) if held_back else 0
    with ExitStack() as files:
        writers = {}
        for later, folder in enumerate(filter(None, (home / "inbox", held_back))):
            for kind, header in HEADERS.items():
                (folder / kind).mkdir(parents=True, exist_ok=True)
                stream = files.enter_context((folder / kind / f"{later + 1}.csv").open("w", newline=""))
                writers[kind, bool(later)] = csv.writer(stream)
                writers[kind, bool(later)].writerow(header.split())
        for kind, day, row in _records(invoices, last_day, extra, seed, sepa_text):
            if day <= last_day + timedelta(extra):
                dated = [min(day, last_day + timedelta(1)) if value is day else value for value in row]
                writers[kind, day > last_day].writerow(dated)


def _records(
    invoices: int, last_day: date, extra: int, seed: int, sepa_text: bool
) -> Iterator[tuple[str, date, list[Any]]]:
    chance, wording = random.Random(seed), random.Random(-seed - 1)
    first_day = last_day - timedelta(DAYS - 1)
    names = company_names(max(invoices // INVOICES_A_CUSTOMER, 1), chance)
    habits = [(chance.gauss(4, 10), chance.choice(CHANNELS)) for _ in names]
    for number, name in enumerate(names):
        yield "customers", first_day, [f"C{number}", name, f"ap@c{number}.example", f"+1555{number:07}", 50_000]
    for number in range(invoices + invoices * extra // DAYS):
        customer, invoice = chance.randrange(len(names)), f"INV-{100_000 + number}"
        issued_on = first_day + timedelta(number * DAYS // invoices)
        due_on, amount = issued_on + timedelta(30), f"{chance.randint(5_000, 500_000) / 100:.2f}"
        yield "invoices", issued_on, [invoice, f"C{customer}", issued_on, due_on, amount, "EUR"]

        usual, favourite = habits[customer]
        delay = max(round(chance.gauss(usual, 8)), -25) if chance.random() < 0.995 else 10_000
        if delay > 7:
            channel, sent_on = chance.choice(CHANNELS), due_on + timedelta(7)
            delay = min(delay, 7 + chance.randint(1, 6)) if channel == favourite else delay
            promise = channel == "phone" and chance.random() < 0.4
            answer = ["", "promised", sent_on + timedelta(10)] if promise else ["", "", ""]
            yield "attempts", sent_on, [f"A{number}", invoice, channel, sent_on, *answer]
        paid_on = due_on + timedelta(delay)
        plain = {invoice: f"Invoice {invoice}", invoice[4:]: f"inv {invoice[4:]} thanks", "": "Payment"}
        reference = chance.choices(list(plain), [55, 20, 25])[0]
        payer, text = names[customer].upper(), plain[reference]
        if sepa_text:
            payer, text = sepa(payer, reference, paid_on, wording)
        yield "bank", paid_on, [f"T{number}", paid_on, amount, "EUR", payer, payer and f"DE{customer:020}", text]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    parser.add_argument("--invoices", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    write_company(given.home, given.invoices, datetime.now(UTC).date(), seed=given.seed, sepa_text=True)

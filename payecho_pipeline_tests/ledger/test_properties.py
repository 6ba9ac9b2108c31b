"""Seeded, deliberately tangled ledgers: few amounts, few payers, and every kind of line."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from payecho_pipeline.ledger.rules.receipts import Receipts
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.ledger.test_matching import entry, load_entries
from payecho_pipeline_tests.rows import attempt, files, invoice, line

NAMES = {"OAK": "Oak Joinery Ltd", "PINE": "Pine Bakery", "YEW": "Yew Marine", "YEWS": "Yew Marine Inc"}
AMOUNTS = ("100.00", "100.00", "250.00", "350.00", "98.50", "40.00", "90.00", "60.00")
IBANS = ("", "", "DE89370400440532013000", "GB82WEST12345698765432", "NL91ABNA0417164300")


def tangle(chance):
    def some_day():
        return str(date(2026, 3, 1) + timedelta(chance.randrange(28)))

    numbers = [f"F-{n}" for n in range(101, 121)]
    rows = []
    for number in numbers:
        said = [
            {},
            {},
            {},
            {"paid_on": some_day()},
            {"balance": "20.00"},
            {"discount_percent": "10", "discount_until": some_day()},
            {"status": chance.choice(["paid", "void", "written_off"])},
        ]
        issued = (
            {"issued_on": chance.choice(["2026-01-30", some_day()]), "due_on": "2026-03-28"}
            if chance.random() < 0.3
            else {}
        )
        rows.append(
            invoice(number, chance.choice(AMOUNTS), chance.choice(list(NAMES)), **issued, **chance.choice(said))
        )
    rows += [
        invoice(f"C-{n}", "-40.00", chance.choice(list(NAMES)), applies_to=chance.choice(["", *numbers]))
        for n in (1, 2)
    ]
    for n in range(36):
        named = chance.sample([*numbers, "C-1", "C-2", "F-101/02"], chance.choice([0, 1, 1, 2]))
        text = " ".join(chance.choice([number, number[2:]]) for number in named)
        payer = chance.choice([*NAMES.values(), "YEW", "PAYHUB", ""]).upper()
        rows.append(
            line(f"T{n}", some_day(), chance.choice(AMOUNTS), text, payer, counterparty_iban=chance.choice(IBANS))
        )
        if chance.random() < 0.2:
            rows.append(
                rows[-1] | {"transaction_id": f"D{n}", "amount": f"-{rows[-1]['amount']}", "booked_on": some_day()}
            )
            rows[-1]["description"] += chance.choice(["", " returned"])
        elif chance.random() < 0.15:
            rows[-1] |= {"counterparty": "", "description": f"BGC {payer} REF {text}"}
    for n in range(20):
        outcome = chance.choice(["", "", "", "promised", "disputed", "refused"])
        rows.append(
            attempt(f"A{n}", chance.choice(numbers), some_day(), chance.choice(["email", "phone"]), outcome=outcome)
        )
    chance.shuffle(rows)
    return rows


def customer_list(chance):
    ibans = [*IBANS[1:4], ""]
    chance.shuffle(ibans)
    rows = (
        f"{key},{name}{chance.choice(['', '', ' Works'])},{iban},{chance.choice(['', '', 'OAK', 'YEW'])},"
        f"{chance.choice(['', '', '10'])}\n"
        for (key, name), iban in zip(NAMES.items(), ibans, strict=True)
    )
    return "customer_id,name,iban,parent_id,withholding_percent\n" + "".join(rows)


def everything(books):
    hidden = ("file", "line", "bank_id", "candidates")
    names = ("invoices", "attempts", "outcomes", "review", "ageing", "allocations", "worklist", "differences")
    found = {name: [{k: v for k, v in row.items() if k not in hidden} for row in books.report(name)] for name in names}
    return {name: sorted(rows, key=repr) for name, rows in found.items()}


@pytest.mark.parametrize("seed", range(4))
def test_a_plain_receipt_is_placed_as_all_the_rules_would_place_it(books, monkeypatch, seed):
    chance, is_plain, plain = random.Random(seed), Receipts._is_plain, []

    def noting(*arguments):
        plain.append(is_plain(*arguments))
        return plain[-1]

    rows = tangle(chance)
    for row in [row for row in rows if "issued_on" in row and Decimal(row["amount"]) > 0]:
        number, payer = row["invoice_number"], chance.choice([NAMES[row["customer_id"]], "", *NAMES.values()])
        rows.append(
            line(f"P{number}", chance.randint(1, 20), row["amount"], chance.choice([number, number[2:]]), payer)
        )
    monkeypatch.setattr(Receipts, "_is_plain", noting)
    books.night(31, *rows, customers=customer_list(chance))
    quickly = everything(books)
    monkeypatch.setattr(Receipts, "_is_plain", lambda *_: False)
    books.forget_derived()
    books.run(31)
    assert everything(books) == quickly
    assert any(plain)


@pytest.mark.parametrize("seed", range(4))
def test_an_incremental_night_gives_exactly_what_a_full_recomputation_gives(books, seed):
    chance = random.Random(seed)
    rows = tangle(chance)
    for part, day in enumerate((6, 12, 12, 19, 26, 31)):
        restated = [row | {"balance": "10.00", "customer_id": "PINE"} for row in rows[: part * 3] if "issued_on" in row]
        load_entries(books, entry(f"R{part}", chance.randint(1, 28), f"-{chance.choice(AMOUNTS)}", reversal=True))
        books.drop("invoices", files(*restated, invoice("F-0", "1.00"))["invoices"])
        books.night(day, *rows[part::6], customers=customer_list(chance) if part % 2 else None)
        if part in (3, 5):
            incremental = everything(books)
            books.forget_derived()
            books.run(day)
            assert everything(books) == incremental


@pytest.mark.parametrize("seed", range(4))
def test_files_that_do_not_restate_each_other_load_in_any_order_and_twice_changes_nothing(new_ledger, seed):
    chance = random.Random(seed)
    rows, customers = tangle(chance), customer_list(chance)
    at_once, piecemeal = Books(new_ledger()), Books(new_ledger())
    at_once.night(31, *rows, customers=customers)
    others = [row for row in rows if "issued_on" not in row]  # Which invoices one export lists is information.
    parts = [files(*others[start::4], customers=None) for start in range(4)]
    parts += [{"customers": customers}, {"invoices": files(*rows)["invoices"]}]
    for part in chance.sample(parts, len(parts)):
        piecemeal.run(31, **part)
    expected = everything(at_once)
    assert everything(piecemeal) == expected
    at_once.night(31, *rows[::-1], customers=customers + "\n")
    assert everything(at_once) == expected
    assert [row["changed"] for row in at_once.report("imports")[4:]] == [0] * 4


@pytest.mark.parametrize("seed", range(4))
def test_every_cent_received_is_placed_once_waits_in_review_or_went_back(books, seed):
    rows = tangle(random.Random(seed))
    books.night(31, *rows, customers=customer_list(random.Random(seed)))
    received = {
        row["transaction_id"]: Decimal(row["amount"]) for row in rows if row.get("transaction_id", "D")[0] == "T"
    }
    found = dict.fromkeys(received, 0)
    no_cash = ("fee", "discount", "withholding")
    whole = [row for row in books.report("review") if not row["excess"]]
    for row in whole + [row for row in books.report("allocations") if row["kind"] not in no_cash]:
        if row["transaction_id"] in found:
            found[row["transaction_id"]] += Decimal(row["amount"])
    sent_back = sorted(-Decimal(row["amount"]) for row in rows if row.get("transaction_id", "T")[0] == "D")
    for transaction, amount in received.items():
        if not found[transaction]:
            sent_back.remove(amount)
            found[transaction] = amount
    assert found == received
    assert all(0 <= Decimal(row["open_amount"]) <= Decimal(row["amount"]) for row in books.report("invoices"))

from datetime import date
from decimal import Decimal

import pytest

from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ledger.attribution.names import Directory, name_key, payer_key
from payecho_pipeline.ledger.attribution.phrases import phrases_of
from payecho_pipeline.ledger.attribution.references import Named, invoices_named, names_of
from payecho_pipeline.ledger.rules.sums import only_choice

DAY = date(2026, 3, 10)
INVOICES = {
    "INV-0042": None,
    "INV-1042": "PO 77",
    "INV-1043": "PO 77",
    "CN-1042": None,
    "RE/2026/007": "RF18539007547034",
    "0000611365": None,
    "INV-175": None,
    "INV-1-7": None,
    "INV-17": "Spring retainer",
}


def named(text):
    known = {}
    for number, reference in INVOICES.items():
        for name in names_of(number, number, reference):
            known.setdefault(name.name, []).append(Named(*name[1:], "C", DAY, Decimal(1), None, "EUR", True))
    found = invoices_named(phrases_of(text), known, DAY, Rules())
    return {each.invoice_id: "strong" if each.strong else "weak" for each in found}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("inv42", {"INV-0042": "strong"}),
        ("Inv. 000042, thanks", {"INV-0042": "strong"}),
        ("INV-1042", {"INV-1042": "strong"}),
        ("INV-10420 XINV-42 420", {}),
        ("1042", {}),
        ("invoice 1043", {"INV-1043": "weak"}),
        ("po 77", {}),
        ("re 2026 7", {"RE/2026/007": "strong"}),
        ("RE2026007", {"RE/2026/007": "strong"}),
        ("RF18 5390 0754 7034", {"RE/2026/007": "strong"}),
        ("611365", {"0000611365": "weak"}),
        ("SPRING RETAINER", {"INV-17": "weak"}),
        ("paid 17.03.2026, EUR 42,17", {}),
        ("INV-17 5 March", {"INV-17": "strong"}),
        ("INV-10 43", {"INV-1043": "weak"}),
        ("PAYMENT-611365", {"0000611365": "weak"}),
        ("INV-42+INV-1043", {"INV-0042": "strong", "INV-1043": "strong"}),
    ],
)
def test_a_text_names_invoices_by_whole_tokens(text, expected):
    assert named(text) == expected


CUSTOMERS = {
    "A": "Müller & Söhne GmbH",
    "B": "Oak Joinery Ltd",
    "C": "Oak Joinery Inc",
    "D": "Northern Refrigeration Services Ltd",
    "E": "Corner Store 12",
    "F": "東京商事",
}


@pytest.mark.parametrize(
    ("spelling", "clear", "similar"),
    [
        ("MULLER AND SOHNE", "A", ["A"]),
        ("OAK JOINERY LTD.", "B", ["B"]),
        ("OAK JOINERY", None, ["B", "C"]),
        ("NORTHERN REFRIGERATION SE", "D", ["D"]),
        ("NORTHERN REFRIGERATOIN SERVICES", "D", ["D"]),
        ("NORTHERN", None, ["D"]),
        ("CORNER STORE 13", None, []),
        ("東京商事", "F", ["F"]),
        ("CITY TAX OFFICE", None, []),
    ],
)
def test_a_payer_is_known_only_by_one_clearly_matching_name(spelling, clear, similar):
    customers = [(customer, name_key(name), payer_key(name)) for customer, name in CUSTOMERS.items()]
    ((_, found),) = Directory(customers).compare([name_key(spelling)], Rules())
    assert found == (clear, similar)


def only_set(amounts, total, most_sums):
    found = only_choice([[Decimal(0), amount] for amount in amounts], total, most_sums)
    return found and [place for place, amount in enumerate(found) if amount]


def test_a_set_of_invoices_counts_only_if_no_other_set_has_that_sum():
    amounts = [Decimal(n) for n in (10, 20, 30, 45)]
    assert only_set(amounts, Decimal(65), 100) == [1, 3]
    assert only_set(amounts, Decimal(75), 100) is None
    assert only_set(amounts, Decimal(11), 100) is None


def test_the_search_for_a_set_gives_up_at_its_bound():
    amounts = [Decimal(10**9 + 3**n) for n in range(18)]
    total = sum(amounts[::2])
    assert only_set(amounts, total, 200_000) == list(range(0, 18, 2))
    assert only_set(amounts, total, 50) is None

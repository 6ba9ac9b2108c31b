"""Payers in the text, shorthand numbers, and returns."""

import pytest

from payecho_pipeline.commands.receipts import match_receipt
from payecho_pipeline.ledger.attribution.phrases import shorthand_in
from payecho_pipeline.ledger.attribution.text_payers import payer_in, runs_of
from payecho_pipeline_tests.rows import invoice, line


@pytest.mark.parametrize(
    ("text", "payer"),
    [
        ("FASTER PAYMENTS RECEIPT REF.MARCH FROM OAK JOINERY LTD", "oak joinery ltd"),
        ("OAK JOINERY , 7731 , FP 05/03/26 1012 , 40000012", "oak joinery"),
        ("ORIG CO NAME:OAK JOINERY ORIG ID:1234 DESC DATE:MAR 05", "oak joinery"),
        ("BGC OAK JOINERY SUPPLIES LTD", "oak joinery supplies ltd"),
        ("BACS APEX 4411", "apex"),
        ("TOP APEX PREDATOR", None),
        ("INTEREST", None),
    ],
)
def test_the_payer_is_the_name_that_stands_as_one_in_the_text(text, payer):
    found = payer_in(runs_of(text), {"oak joinery", "apex"})
    assert found == payer or (payer is None and found not in ("oak joinery", "apex"))


def test_a_payer_in_the_text_pays_by_amount_also_when_the_customer_is_named_later(books):
    rows = invoice("F-1", "100.00"), invoice("F-2", "100.00", "PINE"), line("T1", 5, "100.00", "BGC OAK JOINERY", "")
    books.night(10, *rows, customers=None)
    assert books.open_amounts() == {"F-1": "100.00", "F-2": "100.00"}
    books.night(11)
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "100.00"}


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("704042/43/44", "704042 704043 704044"),
        ("INV-1001-1004 thanks", "INV-1001 INV-1002 INV-1003 INV-1004"),
        ("RE0098-100", "RE0098 RE0099 RE0100"),
        ("1001-9999", ""),
        ("EUR 1001,50", "1001 1050"),  # Which is why the amount must bear it out.
    ],
)
def test_shorthand_is_spelt_out(text, numbers):
    assert shorthand_in(text) == numbers.split()


def test_shorthand_counts_only_where_the_amount_bears_it_out(books):
    rows = [invoice(f"F-{n}", "100.00") for n in (*range(1001, 1005), *range(2001, 2004))]
    books.night(20, *rows, line("T1", 5, "300.00", "F-1001-1003"), line("T2", 6, "100.00", "F-2001/02/03"))
    assert [n for n, left in books.open_amounts().items() if left != "0.00"] == ["F-1004", "F-2002", "F-2003"]


def test_an_excess_that_is_exactly_another_invoice_waits_in_review_and_holds_it_back(books):
    books.night(20, invoice("F-1", "100.00"), invoice("F-2", "70.00"), line("T1", 5, "170.00", "F-1"))
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "70.00"}
    assert (books.column("review", "excess"), books.advice()["to_chase"]) == ({"T1": "70.00"}, {"EUR": "0.00"})
    books.do(match_receipt, "T1", {"F-1": None, "F-2": None}, from_review=True)
    assert (books.report("review"), books.report("ageing")) == ([], [])


def test_the_excess_of_a_reference_that_was_cut_short_is_no_credit(books):
    rows = invoice("F-1", "100.00"), invoice("F-2", "70.00"), invoice("F-3", "41.00")
    books.night(20, *rows, line("T1", 5, "211.00", "F-1 F-"))
    assert (books.column("review", "excess"), books.advice()["to_chase"]) == ({"T1": "111.00"}, {"EUR": "0.00"})


def test_a_return_with_a_charge_that_two_receipts_fit_waits_for_a_person(books):
    rows = invoice("F-1", "100.00"), invoice("F-2", "105.00"), line("T1", 5, "100.00"), line("T2", 4, "105.00")
    books.night(20, *rows, line("D1", 9, "-107.50", "UNPAID DIRECT DEBIT"))
    assert books.column("review", "amount") == {"D1": "-107.50"}


@pytest.mark.parametrize(
    ("debit", "reopened"),
    [
        (line("D1", 9, "-107.50", "Rücklastschrift F-1", ""), {"F-1": "100.00"}),
        (line("D1", 9, "-100.00", "UNPAID DIRECT DEBIT"), {"F-1": "100.00"}),
        (line("D1", 9, "-230.00", "Returned item F-2", ""), {"F-2": "230.00"}),
        (line("D1", 9, "-107.50", "Order F-1", "TIMBER YARD"), {}),
        (line("D1", 9, "-7.50", "Fee for unpaid F-1", ""), {}),
    ],
    ids=["with a charge", "by payer and amount", "one item of a batch", "no return", "only the charge"],
)
def test_a_return_reopens_what_it_names_or_what_that_amount_paid(books, debit, reopened):
    rows = invoice("F-1", "100.00"), invoice("F-2", "230.00", "PINE"), invoice("F-3", "41.00")
    books.night(20, *rows, line("T1", 5, "100.00", "F-1"), line("T2", 5, "271.00", "F-2 F-3", "COLLECTION"), debit)
    assert {number: left for number, left in books.open_amounts().items() if left != "0.00"} == reopened


def test_a_return_reopens_what_only_an_export_showed_paid_and_the_books_then_differ(books):
    books.night(5, invoice("F-1", "100.00", balance="0.00"))
    books.night(10, line("D1", 9, "-100.00", "Unpaid DD F-1"))
    assert books.open_amounts() == {"F-1": "100.00"}
    assert [row["cause"] for row in books.report("differences")] == ["payment_returned"]


def test_a_return_that_fits_nothing_waits_for_a_person(books):
    books.night(20, invoice("F-1", "100.00"), line("T1", 5, "100.00", "F-1"), line("D1", 9, "-180.00", "UNPAID", ""))
    assert books.column("review", "amount") == {"D1": "-180.00"}
    books.do(match_receipt, "D1", {"F-1": None})
    assert (books.open_amounts(), books.report("review")) == ({"F-1": "100.00"}, [])

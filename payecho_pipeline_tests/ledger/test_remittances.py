"""A remittance advice places the receipt of its total, and no other."""

import pytest

from payecho_pipeline.commands.acts import undo
from payecho_pipeline.commands.files import withdraw_import
from payecho_pipeline_tests.rows import email, invoice, line

INVOICES = invoice("F-1", "400.00"), invoice("F-2", "400.00"), invoice("P-1", "400.00", "PINE")


def advice(name="m", rows="F-2  400.00", total="400.00", sent=10, **more):
    return email(name, sent, f"{rows}\nTotal EUR  {total}", subject="Remittance advice", **more)


def paid(books):
    return [number for number, amount in books.open_amounts().items() if amount == "0.00"]


@pytest.mark.parametrize(
    ("more", "settled"),
    [
        ([line("T1", 12, "400.00")], ["F-2"]),
        ([line("T1", 20, "400.00", payer="SHARED SERVICES")], ["F-2"]),
        ([line("T1", 12, "400.00"), line("T2", 11, "400.00", payer="SHARED SERVICES")], ["F-2"]),
        ([line("T1", 12, "400.00"), advice("copy", sent=11)], ["F-2"]),
        ([line("T1", 21, "400.00")], []),
        ([line("T1", 12, "400.01")], []),
        ([line("T1", 12, "400.00", payer="PINE BAKERY")], ["P-1"]),
        ([line("T1", 12, "400.00", "F-1")], ["F-1"]),
        ([line("T1", 12, "400.00", payer="ONE"), line("T2", 13, "400.00", payer="OTHER")], []),
        ([line("T1", 12, "400.00", payer="ONE"), advice("p", "P-1  400.00", sender="ap@pine.example")], []),
        ([line("T1", 12, "400.00"), line("T2", 13, "-400.00", "Returned F-2")], []),
    ],
)
def test_which_receipt_it_places(books, more, settled):
    books.night(25, *INVOICES, advice(), *more)
    assert paid(books) == settled


def test_digits_that_fit_another_customers_balance_do_not_take_its_receipt_too(books):
    theirs = invoice("P-2001", "500.00", "PINE"), line("T0", 3, "100.00", "P-2001", "PINE BAKERY")
    books.night(25, *INVOICES, *theirs, advice(), line("T1", 12, "400.00", "Payment run 2001", "SHARED SERVICES"))
    assert paid(books) == ["F-2"] and books.report("review") == []


@pytest.mark.parametrize(
    ("rows", "total", "left"),
    [
        ("F-1  400.00  100.00\nF-2  400.00  400.00", "500.00", {"F-1": "300.00", "F-2": "0.00"}),
        ("F-2  400.00\nC-1  -50.00", "350.00", {"F-1": "400.00", "F-2": "0.00"}),
        ("F-1  400.00\nP-1  400.00", "800.00", {"F-1": "0.00", "F-2": "400.00"}),
    ],
)
def test_it_splits_the_receipt_as_it_says_and_only_over_their_invoices(books, rows, total, left):
    books.night(25, *INVOICES, invoice("C-1", "-50.00"), advice(rows=rows, total=total), line("T1", 12, total))
    assert books.open_amounts() == left | {"P-1": "400.00"}


def test_a_strangers_advice_places_nothing(books):
    books.night(25, *INVOICES, advice(sender="x@gmail.com"), line("T1", 12, "400.00"))
    assert (paid(books), len(books.report("review"))) == ([], 1)


def test_it_may_come_after_the_money_and_can_be_taken_back(books):
    books.night(9, *INVOICES, line("T1", 9, "400.00", payer="SHARED SERVICES"))
    books.night(10, advice())
    assert [(row["invoice_number"], row["rule"]) for row in books.report("allocations")] == [("F-2", "remittance")]
    taken = books.do(withdraw_import, "004.eml")
    assert (paid(books), len(books.report("review"))) == ([], 1)
    books.do(undo, taken)
    assert (paid(books), books.report("review")) == (["F-2"], [])


def test_its_invoices_are_left_alone_until_the_statements_could_show_the_money_and_only_once(books):
    books.night(20, *INVOICES, advice(), line("Z1", 16, "-1.00", payer="BANK"))
    assert books.advice()["invoices"] == ["F-1"]
    books.night(20, advice("again", sent=16), line("Z2", 17, "-1.00", payer="BANK"))
    assert books.advice()["invoices"] == ["F-1", "F-2"]

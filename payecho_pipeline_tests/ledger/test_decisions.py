from decimal import Decimal

import pytest

from payecho_pipeline.commands import receipts
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline_tests.rows import invoice, line


def recompute(books, day):
    books.forget_derived()
    books.night(day)


def test_a_split_between_two_customers_outlives_a_full_recomputation(books):
    books.night(
        10, invoice("F-1", "100.00"), invoice("F-2", "50.00", "PINE"), line("T1", 5, "120.00", payer="TIMBER HOLDING")
    )
    books.do(receipts.match_receipt, "T1", {"F-1": None, "F-2": Decimal("50.00")})
    assert books.open_amounts() == {"F-1": "30.00", "F-2": "0.00"}
    recompute(books, 11)
    assert (books.open_amounts(), books.report("review")) == ({"F-1": "30.00", "F-2": "0.00"}, [])


def test_a_match_teaches_the_iban_and_places_that_payers_other_receipts(books):
    via = {"payer": "TIMBER HOLDING", "counterparty_iban": "DE89370400440532013000"}
    books.night(
        10,
        invoice("F-1", "100.00"),
        invoice("F-2", "50.00"),
        line("T1", 5, "100.00", **via),
        line("T2", 6, "50.00", **via),
    )
    books.do(receipts.match_receipt, "T1", {"F-1": None})
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00"}


def test_an_unmatched_receipt_stays_in_review_and_its_memory_goes(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 5, "100.00", "F-1"))
    books.do(receipts.unmatch_receipt, "T1")
    recompute(books, 11)
    assert (books.open_amounts(), list(books.column("review", "amount")), books.narratives()) == (
        {"F-1": "100.00"},
        ["T1"],
        [],
    )


def test_a_dismissed_receipt_holds_nothing_back(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 9, "30.00"))
    assert books.advice()["to_chase"] == {"EUR": "70.00"}
    books.do(receipts.dismiss_receipts, ["T1"])
    assert (books.advice()["to_chase"], books.report("review")) == ({"EUR": "100.00"}, [])
    assert [(row["kind"], row["subject"]) for row in books.report("decisions")] == [("dismiss", "T1")]


def test_an_ignored_payer_stays_out_of_review_until_that_is_undone(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 5, "30.00", payer="City Tax Office"))
    books.do(receipts.ignore_payer, "CITY TAX OFFICE")
    books.night(12, line("T2", 11, "31.00", payer="City tax office"))
    assert books.report("review") == []
    books.do(receipts.ignore_payer, "city tax office", ignore=False)
    assert len(books.report("review")) == 2


def test_a_match_whose_invoice_is_voided_returns_to_review(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 5, "30.00"))
    books.do(receipts.match_receipt, "T1", {"F-1": None})
    books.night(11, invoice("F-1", "100.00", status="void"))
    assert list(books.column("review", "amount")) == ["T1"]


@pytest.mark.parametrize(
    ("shares", "complaint"),
    [
        ({"F-9": None}, "no invoice 'F-9'"),
        ({"F-1": None, "F-2": None}, "in EUR and USD"),
        ({"F-1": Decimal(31)}, "at most the receipt's 30.00"),
        ({"F-1": Decimal(20)}, "10.00 of the receipt is left over"),
    ],
)
def test_a_match_that_cannot_be_right_is_refused_with_its_cause(books, shares, complaint):
    books.night(10, invoice("F-1", "100.00"), invoice("F-2", "30.00", currency="USD"), line("T1", 5, "30.00"))
    with pytest.raises(PayEchoError, match=complaint):
        books.do(receipts.match_receipt, "T1", shares)


def test_a_match_without_amounts_pays_what_the_export_leaves_open(books):
    books.night(5, invoice("F-1", "100.00", balance="40.00"), invoice("F-2", "100.00"))
    books.night(10, line("T1", 9, "140.00", payer="TIMBER HOLDING"))
    books.do(receipts.match_receipt, "T1", {"F-1": None, "F-2": None})
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00"}


def test_an_ignored_payers_stray_digits_settle_nothing(books):
    books.do(receipts.ignore_payer, "Tax Office")
    books.night(10, invoice("INV-1001", "100.00"), line("T1", 5, "100.00", "refund 1001", "TAX OFFICE"))
    assert (books.open_amounts(), books.report("review")) == ({"INV-1001": "100.00"}, [])

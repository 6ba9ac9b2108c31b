from datetime import date
from decimal import Decimal

import pytest

from payecho_pipeline.db.connection import sql, writing
from payecho_pipeline.domain.records import BankEntry, Reading
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline.ledger.run.integrity import money_faults
from payecho_pipeline_tests.rows import attempt, invoice, line

IBAN = "DE89370400440532013000"


def load_entries(books, *entries):
    """What only a bank's own format can say: reversals, original amounts and batches."""
    source = imports.Source("bank", "file", "statement.xml", repr(entries))
    with writing(books.settings) as connection:
        imports.load(
            connection, source, Reading("bank", "test", entries, frozenset(BankEntry._fields)), books.settings.rules
        )


def entry(name, day, amount, text=None, **more):
    return BankEntry(
        1, name, "ACC", date(2026, 3, day), Decimal(amount), more.pop("currency", "EUR"), description=text, **more
    )


def test_each_allocation_records_its_rule_and_its_source_line(books):
    books.night(
        20,
        *(invoice(f"F-{n}", amount) for n, amount in enumerate(("100.00", "230.00", "41.00", "17.00", "600.00"), 501)),
        line("T1", 5, "130.00", "f501"),
        line("T2", 6, "230.00"),
        line("T3", 7, "58.00"),
        line("T4", 8, "590.00", "505"),
    )
    fields = ("transaction_id", "invoice_number", "kind", "rule", "amount", "line")
    assert [tuple(row[name] for name in fields) for row in books.report("allocations")] == [
        ("T1", "F-501", "receipt", "reference", "100.00", 2),
        ("T1", None, "receipt", "excess", "30.00", 2),
        ("T2", "F-502", "receipt", "payer_and_amount", "230.00", 3),
        ("T3", "F-503", "receipt", "payer_and_set", "41.00", 4),
        ("T3", "F-504", "receipt", "payer_and_set", "17.00", 4),
        ("T4", "F-505", "fee", "weak_reference", "10.00", 5),
        ("T4", "F-505", "receipt", "weak_reference", "590.00", 5),
    ]


@pytest.mark.parametrize(
    ("amount", "paid", "left"),
    [
        ("2000.00", "1975.00", "0.00"),
        ("2000.00", "1974.99", "25.01"),
        ("500.00", "490.00", "0.00"),
        ("500.00", "489.99", "10.01"),
    ],
)
def test_a_shortfall_is_a_fee_up_to_both_caps(books, amount, paid, left):
    books.night(20, invoice("F-1", amount), line("T1", 5, paid, "F-1"))
    assert books.open_amounts() == {"F-1": left}


def test_an_amount_alone_goes_to_review_with_the_invoice_as_a_candidate(books):
    books.night(20, invoice("F-1", "310.00"), invoice("F-2", "5.00"), line("T1", 5, "310.00", payer="SOMEONE ELSE"))
    assert books.column("review", "candidates") == {"T1": ["F-1"]}
    assert books.advice()["to_chase"] == {"EUR": "315.00"}


def test_another_customers_invoice_is_paid_only_with_exactly_what_is_open(books):
    books.night(
        20,
        invoice("F-1", "1000.00"),
        invoice("F-2", "600.00", "PINE"),
        line("T1", 4, "400.00", "F-1"),
        line("T2", 9, "600.00", "F-1", payer="PINE BAKERY"),
    )
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "600.00"}


def test_a_late_statement_hands_a_receipt_back_to_its_own_payer(books):
    books.night(
        10, invoice("F-1", "600.00"), invoice("F-2", "600.00", "PINE"), line("T2", 9, "600.00", "F-1", "PINE BAKERY")
    )
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "600.00"}
    books.night(11, line("T1", 4, "600.00", "F-1"))
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00"}


@pytest.mark.parametrize(("text", "amount"), [("F-101 F-102", "70.00"), ("F-101/02", "70.00"), ("F-103/02", "60.00")])
def test_a_receipt_that_a_group_takes_by_name_is_not_also_its_payers(books, text, amount):
    customers = "customer_id,name,parent_id\nOAK,Oak Joinery,\nPINE,Pine Bakery,OAK\nYEW,Yew Marine,"
    theirs = [invoice("F-101", "30.00"), invoice("F-102", "60.00", "PINE"), invoice("F-103", "5.00")]
    earlier = [line("T1", 3, "20.00", "F-101"), line("T2", 3, "5.00", "F-103")]
    books.night(4, *theirs, *earlier, invoice("F-900", amount, "YEW"), customers=customers)
    books.night(9, line("T3", 8, amount, text, "YEW MARINE"))
    assert (books.open_amounts()["F-102"], books.open_amounts()["F-900"]) == ("0.00", amount)


def test_a_parent_company_pays_two_customers_invoices_in_one_transfer(books):
    books.night(
        20,
        invoice("F-1", "10.00"),
        invoice("F-2", "70.00", "PINE"),
        line("T1", 5, "80.00", "F-1 F-2", "TIMBER HOLDING"),
    )
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00"}


def test_an_iban_that_paid_for_two_customers_identifies_neither(books):
    via = {"payer": "PAYMENTS BV", "counterparty_iban": IBAN}
    books.night(
        20,
        *(invoice(f"F-{n}", f"{n}0.00") for n in (1, 2, 3)),
        invoice("F-4", "40.00", "PINE"),
        line("T1", 3, "10.00", "F-1", **via),
        line("T2", 4, "20.00", **via),
        line("T3", 5, "40.00", "F-4", **via),
        line("T4", 6, "30.00", **via),
    )
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00", "F-3": "30.00", "F-4": "0.00"}


def test_a_spelling_is_learned_only_if_it_resembles_the_name(books):
    books.night(
        20,
        *(invoice(f"F-{n}", f"{n}0.00") for n in (1, 2, 3, 4)),
        line("T1", 3, "10.00", "F-1", "OAK JOINERY TRADING ACCOUNT"),
        line("T2", 4, "20.00", "", "OAK JOINERY TRADING ACCOUNT"),
        line("T3", 5, "30.00", "F-3", "CARDS DIRECT"),
        line("T4", 6, "40.00", "", "CARDS DIRECT"),
    )
    assert list(books.column("review", "amount")) == ["T4"]


def test_a_receipt_from_a_similar_name_is_held_back_but_not_placed(books):
    books.night(20, invoice("F-1", "100.00"), invoice("F-2", "9.00"), line("T1", 5, "100.00", payer="OAK"))
    assert (books.column("review", "candidates"), books.advice()["to_chase"]) == (
        {"T1": ["F-1", "F-2"]},
        {"EUR": "9.00"},
    )


def test_a_receipt_waits_for_an_invoice_that_arrives_later(books):
    books.night(10, line("T1", 5, "40.00", "F-9", payer=""))
    assert len(books.report("review")) == 1
    books.night(11, invoice("F-9", "40.00"))
    assert (books.report("review"), books.column("invoices", "paid_on")) == ([], {"F-9": "2026-03-05"})


def test_the_original_amount_pays_an_invoice_in_another_currency(books):
    load_entries(books, entry("T1", 5, "917.20", "F-1", original_amount=Decimal("1000.00"), original_currency="USD"))
    books.night(20, invoice("F-1", "1000.00", currency="USD"))
    assert books.open_amounts() == {"F-1": "0.00"}


def test_a_marked_reversal_needs_no_text_and_takes_the_fee_back_too(books):
    load_entries(books, entry("T1", 5, "990.00", "F-1"), entry("T2", 9, "-990.00", reversal=True))
    books.night(20, invoice("F-1", "1000.00"), attempt("A1", "F-1", 4))
    assert (books.open_amounts(7), books.open_amounts(9)) == ({"F-1": "0.00"}, {"F-1": "1000.00"})
    assert books.outcomes() == {"A1": "payment_returned"}


def test_a_reversal_undoes_its_own_payment_not_the_latest_of_that_amount(books):
    load_entries(
        books,
        entry("T1", 5, "50.00", "F-1", end_to_end_id="E1"),
        entry("T2", 6, "50.00", "F-2", end_to_end_id="E2"),
        entry("T3", 9, "-50.00", reversal=True, end_to_end_id="E1"),
    )
    books.night(20, invoice("F-1", "50.00"), invoice("F-2", "50.00", "PINE"))
    assert books.open_amounts() == {"F-1": "50.00", "F-2": "0.00"}


def test_a_returned_receipt_leaves_review_and_holds_nothing_back(books):
    load_entries(books, entry("T1", 5, "7.00", counterparty="OAK JOINERY"), entry("T2", 6, "-7.00", reversal=True))
    books.night(20, invoice("F-1", "50.00"))
    assert (books.report("review"), books.advice()["to_chase"]) == ([], {"EUR": "50.00"})


def test_sending_back_a_double_payment_leaves_the_invoice_paid(books):
    books.night(
        20,
        invoice("F-1", "50.00"),
        *(line(f"T{n}", n, f"{sign}50.00", "F-1") for n, sign in ((3, ""), (4, ""), (9, "-"))),
    )
    assert (books.open_amounts(), books.report("ageing")) == ({"F-1": "0.00"}, [])


def test_a_batch_is_split_per_payer_and_its_sum_does_not_count_again(books):
    parts = (entry(None, 5, "10.00", "F-1"), entry(None, 5, "70.00", "F-2"))
    load_entries(books, entry("B1", 5, "80.00", parts=parts))
    load_entries(books, entry("B1", 5, "80.00", "2 items"))
    books.night(20, invoice("F-1", "10.00"), invoice("F-2", "70.00", "PINE"))
    assert books.query("select sum(amount) from bank_transactions") == [(Decimal("80.00"),)]
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "0.00"}


def test_an_id_that_the_bank_uses_again_a_month_later_is_another_payment(books):
    books.night(10, invoice("F-1", "100.00"), line("1", "2026-02-05", "40.00", "F-1"))
    books.night(11, line("1", 5, "40.00", "F-1"))
    books.night(12, line("1", 5, "40.00", "F-1"), line("2", 6, "-3.00"))
    assert books.open_amounts() == {"F-1": "20.00"}


def test_a_hold_ends_when_an_export_with_balances_arrives_a_week_after_the_receipt(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 9, "30.00"))
    books.night(15, invoice("F-1", "100.00", balance="100.00"))
    assert books.advice()["to_chase"] == {"EUR": "70.00"}
    books.night(16, invoice("F-1", "100.00", balance="70.00"))
    assert (books.advice()["to_chase"], "unplaced_receipt" in books.advice()["warnings"]) == ({"EUR": "70.00"}, False)


def test_money_that_several_settled_invoices_could_be_dates_none_of_them(books):
    settled = [invoice(f"F-{n}", "500.00", balance="0.00") for n in (1, 2)]
    receipts = [line(f"T{n}", 16 + n, "500.00") for n in (1, 2, 3)]
    books.night(
        20, *settled, invoice("F-3", "500.00", balance="500.00"), invoice("F-4", "9.00", balance="9.00"), *receipts[:2]
    )
    assert set(books.column("invoices", "paid_on").values()) == {None}
    assert (books.report("review"), books.open_amounts()["F-3"]) == ([], "500.00")
    books.night(21, receipts[2])
    assert books.open_amounts()["F-3"] == "0.00"


def test_a_payment_that_the_export_dated_a_day_early_is_neither_credit_nor_safe_from_return(books):
    books.night(10, invoice("F-1", "80.00", paid_on=5), line("T1", 6, "80.00", "F-1"), attempt("A1", "F-1", 3))
    assert (books.report("ageing"), books.outcomes()) == ([], {"A1": "paid"})
    books.night(12, line("T2", 11, "-80.00", "Return F-1"))
    assert (books.open_amounts(), books.outcomes()) == ({"F-1": "80.00"}, {"A1": "payment_returned"})


def test_a_receipt_after_a_write_off_pays_the_invoice(books):
    books.night(5, invoice("F-1", "80.00", status="written_off"))
    books.night(10, line("T1", 9, "80.00", "F-1"))
    assert [books.column("invoices", "status", day)["F-1"] for day in (4, 5, 9)] == ["open", "written_off", "paid"]


def test_a_credit_note_counts_only_for_its_balance(books):
    books.night(10, invoice("F-1", "100.00"), invoice("C-1", "-60.00", balance="-25.00"))
    assert books.advice()["to_chase"] == {"EUR": "75.00"}


def test_the_conservation_check_notices_money_that_appears(books):
    books.night(10, invoice("F-1", "100.00"), line("T1", 5, "30.00", "F-1"))
    with writing(books.settings) as connection:
        sql(connection, "insert into allocations select * from allocations")
        assert money_faults(connection) == [
            "Bank line T1 of 30.00 has allocations of 60.00",
            "Invoice F-1 of 100.00 has allocations of 60.00 and 70.00 open",
        ]


def test_an_unnamed_receipt_is_compared_with_what_is_open_not_with_the_original_amount(books):
    books.night(5, invoice("F-1", "100.00", balance="40.00"), invoice("F-2", "70.00"), invoice("F-3", "30.00"))
    books.night(12, line("T1", 10, "100.00"))
    assert books.open_amounts() == {"F-1": "40.00", "F-2": "0.00", "F-3": "0.00"}


def test_an_inexact_transfer_for_two_customers_holds_both_invoices_back(books):
    books.night(12, invoice("F-1", "1000.00"), invoice("F-2", "1000.00", "PINE"), line("T1", 10, "1995.00", "F-1 F-2"))
    assert (books.column("worklist", "action"), len(books.report("review"))) == ({"OAK": "wait", "PINE": "wait"}, 1)


def test_digits_that_did_not_count_do_not_make_an_iban_shared(books):
    via = {"payer": "A BOOKKEEPER", "counterparty_iban": IBAN}
    theirs = invoice("INV-55", "100.00", "PINE"), invoice("INV-56", "70.00", "PINE")
    receipts = line("T1", 5, "100.00", "order 55", **via), line("T2", 6, "70.00", "order 56", **via)
    own = invoice("F-1", "100.00"), invoice("F-2", "70.00")
    books.night(12, *own, *theirs, *receipts, customers=f"customer_id,iban\nOAK,{IBAN}\n")
    assert list(books.column("worklist", "action")) == ["PINE"]


def test_invoices_that_returns_reopened_no_longer_pass_for_settled(books):
    rows = [invoice(f"F-{n}", "100.00", paid_on=6) for n in (1, 2)]
    rows += [line(f"{n}{day}", day, f"{sign}100.00", f"F-{n}") for n in (1, 2) for day, sign in ((6, ""), (9, "-"))]
    books.night(12, *rows, line("T1", 10, "100.00"))
    assert (list(books.column("review", "amount")), books.advice()["to_chase"]) == (["T1"], {"EUR": "100.00"})


def test_the_return_of_money_that_the_export_had_counted_reopens_the_invoice_that_it_names(books):
    books.night(6, *(invoice(f"F-{n}", "100.00", balance="0.00") for n in (1, 2)), line("T1", 5, "100.00"))
    books.night(12, line("T2", 9, "-100.00", "Return F-2"))
    assert books.open_amounts() == {"F-1": "0.00", "F-2": "100.00"}


def test_a_credit_note_on_an_invoice_that_was_paid_before_is_credit(books):
    note = invoice("C-1", "-100.00", issued_on=10, due_on=10, applies_to="F-1")
    books.night(12, invoice("F-1", "100.00", paid_on=1), invoice("F-2", "130.00"), note)
    assert (books.column("invoices", "paid_on")["F-1"], books.advice()["to_chase"]) == ("2026-03-01", {"EUR": "30.00"})


def test_the_date_of_a_part_payment_settles_nothing(books):
    books.night(12, invoice("F-1", "100.00", status="Partially paid", paid_on=5))
    assert books.column("invoices", "status") == {"F-1": "open"}

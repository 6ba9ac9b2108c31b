import pytest

from payecho_pipeline_tests.rows import attempt, invoice, line

RENT = {"amount": "-9.00", "payer": "LANDLORD"}


def promise(name, sent, by, number="F-1"):
    return attempt(name, number, sent, "phone", outcome="promised", promised_on=by)


@pytest.mark.parametrize(("booked", "outcome"), [(3, "paid"), (17, "paid"), (18, "no_response"), (2, "no_response")])
def test_a_payment_goes_to_an_attempt_of_the_fourteen_days_before(books, booked, outcome):
    books.night(
        25, invoice("F-1", "90.00"), attempt("A1", "F-1", 3), line("T1", booked, "90.00", "F-1"), line("R", 24, **RENT)
    )
    assert books.outcomes() == {"A1": outcome}


def test_an_attempt_lapses_when_a_later_one_gets_the_payment(books):
    sent = attempt("A1", "F-1", 3, responded_at=4), attempt("A2", "F-1", 5), attempt("A3", "F-1", 8, "sms")
    books.night(10, invoice("F-1", "90.00"), *sent, line("T1", 9, "40.00", "F-1"))
    assert books.outcomes() == {"A1": "responded", "A2": "no_response", "A3": "partially_paid"}
    books.night(12, line("T2", 11, "50.00", "F-1"))
    assert books.outcomes()["A3"] == "paid"


def test_a_running_promise_gets_the_payment_before_a_later_reminder(books):
    books.night(
        12, invoice("F-1", "90.00"), promise("A1", 3, 20), attempt("A2", "F-1", 9), line("T1", 11, "90.00", "F-1")
    )
    assert books.outcomes() == {"A1": "paid", "A2": None}


def test_no_deadline_passes_before_the_money_day_does(books):
    books.night(25, invoice("F-1", "90.00"), promise("A1", 3, 10), line("R1", 12, **RENT))
    assert books.outcomes() == {"A1": "promised"}
    books.night(25, line("R2", 13, **RENT))
    assert (books.outcomes(), books.outcomes(12)) == ({"A1": "promise_broken"}, {"A1": "promised"})


def test_a_first_statement_that_ends_earlier_takes_back_a_verdict(books):
    books.night(25, invoice("F-1", "90.00"), promise("A1", 3, 10))
    assert len(books.narratives()) == 1
    books.night(25, line("R1", 8, **RENT))
    assert (books.outcomes(), books.narratives()) == ({"A1": "promised"}, [])


def test_the_day_on_which_an_export_shows_a_payment_breaks_no_promise(books):
    books.night(9, invoice("F-1", "90.00", balance="90.00"), promise("A1", 3, 10))
    books.night(20, invoice("F-1", "90.00", balance="0.00"))
    assert books.outcomes() == {"A1": "paid"}
    assert not any("late" in story for story in books.narratives())


def test_a_promise_is_broken_by_an_export_that_still_shows_the_debt_after_it(books):
    books.night(14, invoice("F-1", "90.00", balance="90.00"), promise("A1", 3, 10))
    books.night(20, invoice("F-1", "90.00", balance="0.00"))
    assert books.outcomes() == {"A1": "promise_broken"}


def test_a_promise_to_pay_what_was_then_credited_is_not_broken(books):
    books.night(
        25,
        invoice("F-1", "90.00"),
        invoice("C-1", "-90.00", issued_on=8, due_on=8, applies_to="F-1"),
        promise("A1", 3, 10),
    )
    assert books.outcomes() == {"A1": "responded"}


def test_a_reported_outcome_stands_and_settles_nothing(books):
    sent = attempt("A1", "F-1", 3, outcome="paid"), attempt("A2", "F-2", 4, outcome="refused")
    books.night(10, invoice("F-1", "90.00"), invoice("F-2", "5.00"), *sent, line("T1", 6, "5.00", "F-2"))
    assert (books.outcomes(), books.open_amounts()["F-1"]) == ({"A1": "paid", "A2": "refused"}, "90.00")


def test_nothing_dated_after_the_run_counts_until_its_day_comes(books):
    rows = (
        invoice("F-1", "90.00"),
        invoice("F-2", "5.00", paid_on=15),
        attempt("A1", "F-1", 8, responded_at=12, outcome="disputed"),
    )
    books.night(10, *rows, line("T1", 14, "40.00", "F-1"))
    assert (books.open_amounts(), books.outcomes(), books.narratives()) == (
        {"F-1": "90.00", "F-2": "5.00"},
        {"A1": None},
        [],
    )
    books.night(15)
    assert (books.open_amounts(), books.outcomes()) == ({"F-1": "50.00", "F-2": "0.00"}, {"A1": "disputed"})


def test_a_dispute_lasts_until_the_later_word_of_the_export_or_an_attempt(books):
    books.night(5, invoice("F-1", "90.00", disputed="yes"))
    books.night(8, attempt("A1", "F-1", 7, outcome="dispute_resolved"), attempt("A2", "F-1", 10, outcome="disputed"))
    books.night(12, invoice("F-1", "90.00", disputed="no"))
    assert [books.column("invoices", "disputed", day)["F-1"] for day in (4, 5, 7, 10, 12)] == [
        False,
        True,
        False,
        True,
        False,
    ]


def test_a_replaced_promise_stays_replaced_when_the_newer_one_is_reported_broken(books):
    books.night(
        25, invoice("F-1", "90.00"), promise("A1", 4, 12), promise("A2", 10, 18) | {"outcome": "promise_broken"}
    )
    assert books.outcomes() == {"A1": "responded", "A2": "promise_broken"}
    assert books.outcomes(15)["A2"] == "promised"


@pytest.mark.parametrize(
    ("first", "later", "action"),
    [
        ({"disputed": "yes"}, {"disputed": ""}, "contact"),
        ({"disputed": "yes"}, {"status": "open"}, "escalate"),
        ({"status": "disputed"}, {"status": "open"}, "contact"),
        ({"status": "disputed"}, {"reference": "PO 7"}, "escalate"),
        ({"status": "open"}, {"status": "disputed"}, "escalate"),
    ],
)
def test_an_export_ends_a_dispute_only_through_a_column_that_can_tell_of_it(books, first, later, action):
    books.night(5, invoice("F-1", "90.00", **first))
    books.night(6, invoice("F-1", "90.00", **later))
    assert books.advice()["action"] == action


def test_a_part_that_was_paid_before_the_invoice_was_first_seen_is_no_attempts_doing(books):
    books.night(10, invoice("F-1", "90.00", balance="60.00"), attempt("A1", "F-1", 9))
    assert books.outcomes() == {"A1": None}

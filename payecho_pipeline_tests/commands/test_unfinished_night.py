"""Whoever reads a ledger that a night has not finished is told so, and nobody is chased from it."""

import csv
import io
import logging
from unittest import mock

import pytest

from payecho_pipeline.advice.nightly import advise
from payecho_pipeline.commands import night
from payecho_pipeline.commands.drafts import refresh_drafts
from payecho_pipeline.db.connection import Lock, reading, writing
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.queries.reports import awaits_a_run
from payecho_pipeline.settings.mail import Mail
from payecho_pipeline_tests.cli.command import payecho
from payecho_pipeline_tests.commands.test_batched_night import DAY, Killed, before_stage
from payecho_pipeline_tests.rows import invoice, line
from payecho_pipeline_tests.web.site import Person, ago, open_company, program

pytestmark = pytest.mark.usefixtures("no_night_is_small")


def dying_before_matching():
    return before_stage("accounts", mock.Mock(side_effect=Killed))


@pytest.fixture
def cut_short(books):
    """The night died with Birch's payment loaded, and not yet matched."""
    open_company(books)
    with dying_before_matching(), pytest.raises(Killed):
        books.run(bank=f"transaction_id,booked_on,amount,description\nT2,{ago(0)},250.00,INV-3\n")
    return books


def notices(settings):
    """What each page and route says of the night."""
    person, api = Person(settings), program(settings)
    pages = [
        person.open(each).xpath("//p[@class='notice warn']/text()") for each in ("/", "/worklist", "/customers/BIRCH")
    ]
    routes = [api.get(each).json()["notices"] for each in ("/api/worklist", "/api/totals", "/customers/BIRCH/context")]
    routes.append(api.get("/customers/BIRCH/briefing").json()["text"].splitlines())
    return ["".join(text for text in each if "night" in text) for each in (*pages, *routes)]


def test_pages_and_routes_say_that_it_was_cut_short_or_is_running(cut_short):
    assert all(f"The night of {ago(0)} was cut short" in each for each in notices(cut_short.settings))
    with writing(cut_short.settings, Lock.NIGHT):
        assert all(f"The night of {ago(0)} is running" in each for each in notices(cut_short.settings))
    cut_short.run()
    assert set(notices(cut_short.settings)) == {""}


def test_each_row_of_an_exported_worklist_warns_of_it(cut_short):
    def warned():
        sheet = Person(cut_short.settings).client.get("/worklist.csv").content.decode("utf-8-sig")
        return {row["customer_id"]: "night_unfinished" in row["warnings"] for row in csv.DictReader(io.StringIO(sheet))}

    assert warned() == {"ALDER": True, "BIRCH": True}
    cut_short.run()
    assert warned() == {"ALDER": False}


@pytest.mark.parametrize("document", ["letter", "statement"])
def test_no_document_for_a_customer_is_made_until_it_is_finished(cut_short, document):
    client, address = Person(cut_short.settings).client, f"/documents/{document}/customers/ALDER"
    refusal = client.get(address)
    assert (refusal.status_code, "was cut short" in refusal.text) == (409, True)
    cut_short.run()
    assert client.get(address).content.startswith(b"%PDF")


def test_a_customer_whom_a_first_night_has_not_reached_is_not_told_that_nothing_is_open(books):
    def answer():
        asked = {"customer_id": "OAK", "message": "Which invoice should we pay?"}
        return program(books.settings).post("/chat", json=asked).json()["response"]

    with dying_before_matching(), pytest.raises(Killed):
        books.night(31, invoice("F-1", "10.00"))
    assert answer().endswith("please ask again later for your balance.")
    books.run(31)
    assert "Our records show F-1" in answer()


def test_reports_and_the_doctor_say_so_once(cut_short):
    for report in ("worklist", "invoices"):
        assert payecho(cut_short.settings, "report", report).stderr.count("was cut short") == 1
    assert "was cut short" in payecho(cut_short.settings, "doctor", "--format", "json", status=1).stdout
    with writing(cut_short.settings, Lock.NIGHT):
        assert "is running" in payecho(cut_short.settings, "doctor", "--format", "json").stdout


def test_no_advice_is_issued_and_no_draft_added_until_it_is_finished(cut_short):
    cut_short.configure(mail=Mail(addresses=["ar@fern.example"]))
    with pytest.raises(PayEchoError, match="was cut short"):
        advise(cut_short.settings, cut_short.settings.today())
    assert refresh_drafts(cut_short.settings).placed == 0
    with mock.patch.object(night, "log", spec=logging.Logger) as log:
        cut_short.run()
    assert "Going on" in log.info.call_args.args[0]
    assert (cut_short.open_amounts()["INV-3"], awaits_a_run(cut_short.settings)) == ("0.00", False)
    assert refresh_drafts(cut_short.settings).placed == 1
    assert cut_short.query("select customer_id from mail_drafts") == [("ALDER",)]


def test_a_first_statement_that_is_stale_does_not_look_fresh_meanwhile(books):
    with dying_before_matching(), pytest.raises(Killed):
        books.night(31, invoice("F-1", "10.00"), line("T1", 4, "1.00", "F-1"))
    with reading(books.settings) as connection:
        assert read_clock(connection).money_day(DAY) == DAY.replace(day=4)

"""A night takes minutes. Events, forms, backups, reports and messages go on meanwhile."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from unittest import mock

import pytest
from sqlalchemy.exc import DBAPIError

from payecho_pipeline.commands import effects, night
from payecho_pipeline.commands.acts import undo
from payecho_pipeline.commands.conversations import close_conversation
from payecho_pipeline.commands.events import at_length, post_events
from payecho_pipeline.commands.files import withdraw_import
from payecho_pipeline.commands.inbox import load_inbox
from payecho_pipeline.conversations.replies import reply
from payecho_pipeline.db.connection import Lock, reading, sql, take_lock, writing
from payecho_pipeline.ledger.run.clock import read_clock
from payecho_pipeline.operations import backup
from payecho_pipeline.queries.reports import awaits_a_run
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.rows import attempt, files, invoice, line

PAID = 600
pytestmark = pytest.mark.usefixtures("no_night_is_small")


@pytest.fixture
def unmatched(books):
    """Many invoices are open, and the statement that pays all but one is loaded and waits for the night."""
    books.night(9, *(invoice(f"F-{n}", "10.00") for n in range(1000, 1001 + PAID)))
    books.drop("bank", files(*(line(f"T{n}", 10, "10.00", f"F-{n}") for n in range(1000, 1000 + PAID)))["bank"])
    load_inbox(books.settings, "bank")
    return books


@contextmanager
def night_before_matching(books):
    """It has linked the lines and dated the statement. Yields a function that lets it end."""
    written, may_end = threading.Event(), threading.Event()

    work_stage = night._work_stage

    def pause(settings, stage, items):
        if stage == "accounts":
            written.set()
            assert may_end.wait(120), "Something waited for the night."
        work_stage(settings, stage, items)

    def finish():
        may_end.set()
        running.result()

    with mock.patch.object(night, "_work_stage", pause), ThreadPoolExecutor() as pool:
        running = pool.submit(night.close_books, books.settings, date(2026, 3, 10))
        try:
            assert written.wait(120)
            yield finish
        finally:
            finish()


def still_open(books):
    return sum(amount != "0.00" for amount in books.open_amounts().values())


def test_a_backup_that_a_night_overtakes_restores_with_the_matching_still_to_do(unmatched, new_ledger, tmp_path):
    tables = backup._tables
    with night_before_matching(unmatched) as finish:

        def tables_and_then_the_night_ends(connection):
            found = tables(connection)
            finish()
            return found

        with mock.patch.object(backup, "_tables", tables_and_then_the_night_ends):
            backup.write_backup(unmatched.settings, tmp_path / "backup.zip")
    restored = Books(new_ledger())
    with backup.opened_backup(tmp_path / "backup.zip") as archive:
        backup.restore_ledger(restored.settings, archive)
    assert (still_open(restored), awaits_a_run(restored.settings)) == (PAID + 1, True)
    restored.run(10)
    assert still_open(restored) == 1


def test_reports_are_read_during_a_night_and_show_the_ledger_before_it(unmatched):
    with night_before_matching(unmatched):
        assert (still_open(unmatched), awaits_a_run(unmatched.settings)) == (PAID + 1, True)
        assert unmatched.advice()["to_chase"] == {"EUR": "6010.00"}
    assert unmatched.advice()["to_chase"] == {"EUR": "10.00"}


def test_the_day_to_which_payments_are_known_moves_only_when_every_account_has_them(books):
    def money_day():
        with reading(books.settings) as connection:
            return read_clock(connection).money_day(date(2026, 3, 10))

    books.night(5, invoice("F-1", "10.00"), line("T0", 4, "1.00", "F-1"))
    books.drop("bank", files(line("T1", 10, "9.00", "F-1"))["bank"])
    load_inbox(books.settings, "bank")
    with night_before_matching(books):
        assert money_day() == date(2026, 3, 4)
    assert money_day() == date(2026, 3, 10)


def test_an_event_and_a_form_count_at_once_during_a_night(unmatched):
    with night_before_matching(unmatched):
        paid = line("LAST", 10, "10.00", f"F-{1000 + PAID}")
        assert post_events(unmatched.settings, "bank", [paid], patience_seconds=5) == [("loaded", None)]
        assert still_open(unmatched) == 0
        assert unmatched.do(withdraw_import, str(unmatched.report("imports")[-1]["id"]))
    assert still_open(unmatched) == 1


def test_events_are_queued_behind_a_file_and_load_in_order_right_after_it(books):
    books.night(9, invoice("F-1", "10.00"))
    parts = {"instalment_amount": "5.00", "due_on": "2026-03-02"}
    stranger = invoice("F-1", "77.00", "PINE", issued_on="2026-02-02", due_on="2026-03-02")
    requests = [
        ("invoices", [invoice("F-2", "20.00", **parts), stranger, {"amount": "x"}]),
        ("bank", [line("", 10, "4.00", "F-1")] * 2),
        ("attempts", [attempt("A1", "F-2", "2026-03-05T10:00:00+02:00")]),
        ("customers", [{"customer_id": "OAK", "opt_out": ["sms"], "credit_limit": Decimal("1.50")}]),
    ]
    with at_length(books.settings), writing(books.settings):
        told = [post_events(books.settings, kind, rows, patience_seconds=5) for kind, rows in requests]
        assert awaits_a_run(books.settings)
    assert [each.status for own in told for each in own] == ["waiting"] * 2 + ["rejected"] + ["waiting"] * 4
    assert books.open_amounts() == {"F-1": "2.00", "F-2": "20.00"}
    assert books.query("select opt_out, credit_limit from customers where customer_id = 'OAK'") == [(["sms"], 1.5)]
    assert [row["value"] for row in books.report("rejects")] == ["F-1"]
    assert [books.post(kind, rows[0]) for kind, rows in requests] == [["unchanged"]] * 4


def test_an_event_is_queued_while_an_import_is_taken_back_or_restored(books, monkeypatch):
    books.night(9, invoice("F-1", "10.00"), attempt("A1", "F-1", "2026-03-05"))
    told, set_withdrawn = [], effects.set_withdrawn

    def with_a_payment_arriving(*arguments):
        paid = line(f"T{len(told)}", 10, "4.00", "F-1")
        told.extend(post_events(books.settings, "bank", [paid], patience_seconds=2))
        set_withdrawn(*arguments)

    monkeypatch.setattr(effects, "set_withdrawn", with_a_payment_arriving)
    withdrawal = books.do(withdraw_import, str(books.query("select id from imports where kind = 'attempts'")[0][0]))
    assert books.open_amounts() == {"F-1": "6.00"}
    books.do(undo, withdrawal)
    assert books.open_amounts() == {"F-1": "2.00"}
    assert [each.status for each in told] == ["waiting"] * 2


def test_a_take_back_that_waited_in_vain_does_not_wait_again_for_the_queued_events(books):
    books.night(9, invoice("F-1", "10.00"))
    with writing(books.settings), pytest.raises(DBAPIError), at_length(books.settings, patience_seconds=20):
        post_events(books.settings, "bank", [line("T1", 10, "4.00", "F-1")], patience_seconds=1)
        given_up = time.monotonic()
        with writing(books.settings, patience_seconds=1):
            pass
    assert time.monotonic() - given_up < 15
    assert books.open_amounts() == {"F-1": "10.00"}
    books.night(10)
    assert books.open_amounts() == {"F-1": "6.00"}


def test_a_customer_with_an_idle_conversation_writes_during_a_night_and_a_person_closes_it(unmatched):
    reply(unmatched.settings, "OAK", "My payment failed.")
    unmatched.do(close_conversation, "OAK")
    reply(unmatched.settings, "OAK", "I cannot log in.")
    with writing(unmatched.settings) as connection:
        sql(connection, "update conversations set last_turn_at = now() - interval '1 day'")
    with night_before_matching(unmatched):
        assert reply(unmatched.settings, "OAK", "Our lawyer will be in touch.").action == "ESCALATE"
        unmatched.do(close_conversation, "OAK", note="Agreed a plan")
    told = unmatched.query(
        "select metadata ->> 'outcome' from outcomes where kind = 'conversation' order by document_id"
    )
    assert [outcome for (outcome,) in told] == ["closed", "idle", "closed"]


def test_locks_are_taken_in_one_order(books):
    with pytest.raises(RuntimeError, match="deadlock"), writing(books.settings, Lock.CONVERSATIONS) as connection:
        take_lock(connection, Lock.LEDGER)


def test_a_read_cannot_write(books):
    with pytest.raises(DBAPIError, match="read-only"), reading(books.settings) as connection:
        sql(connection, "delete from changes")

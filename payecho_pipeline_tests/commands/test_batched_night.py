"""However a night is cut into batches, interrupted or killed, it ends with the same ledger."""

import os
import random
import sys
from contextlib import suppress
from datetime import date
from itertools import count
from unittest import mock

import psutil
import pytest

from benchmarks.company import write_company
from benchmarks.workers import started, wait_for
from payecho_pipeline.advice import cash, nightly
from payecho_pipeline.commands import batches, night
from payecho_pipeline.commands.inbox import load_inbox
from payecho_pipeline.db.connection import reading
from payecho_pipeline.domain.cores import on_cores
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.records import KINDS
from payecho_pipeline.memory.finalize import METHODS
from payecho_pipeline.queries.reports import awaits_a_run
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.ledger.test_matching import entry, load_entries
from payecho_pipeline_tests.ledger.test_properties import AMOUNTS, customer_list, everything, tangle
from payecho_pipeline_tests.operations.conftest import variables
from payecho_pipeline_tests.rows import invoice, line

DAY = date(2026, 3, 31)
pytestmark = pytest.mark.usefixtures("no_night_is_small")


class Killed(BaseException):
    pass


def tiny_batches():
    return mock.patch.dict(
        METHODS, {stage: method._replace(batch=min(method.batch, 5)) for stage, method in METHODS.items()}
    )


def dying_in_batch(fatal):
    """Just before its commit."""
    numbers, add_work = count(1), batches.add_work

    def add_and_die(*arguments):
        add_work(*arguments)
        if next(numbers) == fatal:
            raise Killed

    return mock.patch.object(batches, "add_work", add_and_die)


@pytest.mark.parametrize("seed", range(3))
def test_a_night_in_tiny_batches_that_keeps_dying_gives_what_one_in_a_piece_gives(new_ledger, seed):
    results = []
    for is_cut_up in (False, True):
        chance, books = random.Random(seed), Books(new_ledger(cores=1))
        rows = tangle(chance)
        load_entries(
            books, *(entry(f"R{n}", 20 + n, f"-{amount}", reversal=True) for n, amount in enumerate(AMOUNTS[:3]))
        )
        books.night(15, *rows[::2], customers=customer_list(chance))
        later = {"customers": customer_list(chance)}
        if is_cut_up:
            with tiny_batches():
                for _ in range(2):
                    with dying_in_batch(chance.randint(1, 30)), pytest.raises(Killed):
                        books.night(31, *rows[1::2], **later)
                    assert awaits_a_run(books.settings)
                books.run(31)
        else:
            books.night(31, *rows[1::2], **later)
        results.append(everything(books))
    assert results[1] == results[0]


@pytest.mark.parametrize("seed", range(3))
def test_events_between_a_nights_batches_leave_what_a_full_recomputation_gives(books, seed):
    chance = random.Random(seed)
    rows, today = tangle(chance), books.settings.today()
    events = [("bank", row) for row in rows[::6] if "booked_on" in row]
    events += [("invoices", invoice("F-101", "100.00", "PINE", due_on="2026-03-02"))]
    events += [("customers", {"customer_id": "HUB", "name": "Payhub Ltd", "parent_id": "OAK"})]
    chance.shuffle(events)

    def between(_):
        if events and chance.random() < 0.15:
            books.post(*events.pop())

    books.configure(cores=1)
    with tiny_batches(), mock.patch.object(night, "deliver_queued", between):
        books.night(today, *(row for n, row in enumerate(rows) if n % 6), customers=customer_list(chance))
    interrupted = everything(books)
    assert books.query("select from imports where origin = 'event'")
    books.forget_derived()
    books.run(today)
    assert everything(books) == interrupted


def test_no_advice_is_issued_until_a_night_that_was_cut_short_is_finished(books):
    books.night(9, invoice("F-1", "10.00"))
    with dying_in_batch(2), pytest.raises(Killed):
        books.night(31, line("T1", 30, "10.00", "F-1"))
    with pytest.raises(PayEchoError, match="The night of 2026-03-31 was cut short"):
        nightly.advise(books.settings, DAY)
    books.run(10)
    assert (books.open_amounts(), awaits_a_run(books.settings)) == ({"F-1": "0.00"}, False)


def before_stage(wanted, action):
    work_stage = night._work_stage

    def interrupted(settings, stage, items):
        if stage == wanted:
            action()
        work_stage(settings, stage, items)

    return mock.patch.object(night, "_work_stage", interrupted)


def test_a_payment_that_comes_before_its_invoice_is_indexed_in_a_full_recomputation_finds_it(books):
    books.night(9, invoice("F-1", "10.00"))
    books.forget_derived()
    with before_stage("all_invoices", lambda: books.post("bank", line("T1", 10, "20.00", "F-2", payer=""))):
        books.night(10, invoice("F-2", "20.00"))
    assert books.open_amounts() == {"F-1": "10.00", "F-2": "0.00"}


def test_an_event_in_the_middle_of_a_night_does_not_give_a_new_invoices_payment_to_an_old_one(books):
    books.night(9, invoice("F-1", "10.00"))

    def change_and_look():
        books.post("customers", {"customer_id": "OAK", "phone": "+15550199"})
        assert (books.query("select from allocations"), books.narratives()) == ([], [])

    with before_stage("dating", change_and_look):
        books.night(10, invoice("F-2", "10.00"), line("T1", 10, "10.00", "F-2"))
    assert books.open_amounts() == {"F-1": "10.00", "F-2": "0.00"}


def test_an_account_that_pays_for_two_customers_identifies_one_only_while_they_are_a_group(books):
    iban = "DE89370400440532013000"
    rows = [invoice("F-1", "10.00"), invoice("F-2", "20.00", "PINE"), invoice("F-3", "30.00")]
    paid = {"T1": (3, "10.00", "F-1"), "T2": (4, "20.00", "F-2"), "T3": (5, "30.00", "")}
    rows += [line(name, *told, payer="", counterparty_iban=iban) for name, told in paid.items()]
    books.night(9, *rows)
    for number, (parent, still_open) in enumerate((("", "30.00"), ("OAK", "0.00"), ("", "30.00"))):
        books.run(9, customers=f"customer_id,parent_id,phone\nOAK,,+155501{number}\nPINE,{parent},\n")
        assert books.open_amounts()["F-3"] == still_open


NIGHT = """
from datetime import date
from payecho_pipeline.commands import batches, night
from payecho_pipeline.memory.finalize import METHODS
from payecho_pipeline.settings import Settings
METHODS.update({stage: method._replace(batch=1) for stage, method in METHODS.items() if stage == "accounts"})
night.close_books(Settings(cores=2), date(2026, 3, 31))
"""


def test_a_night_on_two_cores_that_is_killed_leaves_no_process_and_gives_the_same_ledger(new_ledger, tmp_path):
    results = []
    for is_killed in (False, True):
        books = Books(new_ledger(cores=1))
        write_company(books.settings.home, 2000, DAY, sepa_text=True)
        for kind in KINDS:
            load_inbox(books.settings, kind)
        if is_killed:
            with started([sys.executable, "-c", NIGHT], tmp_path, variables(books.settings)) as run:
                wait_for(lambda books=books: len(books.query("select from standings")) > 10, 60)
                helpers = run.children()
                run.kill()
                run.wait()
            assert len(helpers) >= 2
            assert awaits_a_run(books.settings)
        books.run(DAY)
        results.append(everything(books))
    assert results[1] == results[0]
    for helper in helpers:
        with suppress(psutil.NoSuchProcess):
            wait_for(lambda helper=helper: helper.status() == psutil.STATUS_ZOMBIE, 60)


def test_a_helper_that_dies_is_reported_with_a_remedy():
    with pytest.raises(PayEchoError, match="Run it again"):
        list(on_cores(os._exit, [1] * 10, 2))


def test_advice_and_cash_on_two_cores_are_those_of_one(books, monkeypatch):
    write_company(books.settings.home, 2000, DAY)
    for kind in KINDS:
        load_inbox(books.settings, kind)
    night.close_books(books.settings, DAY)
    with reading(books.settings) as connection:
        in_one_piece = cash.expected_cash(connection, books.settings, DAY)
    monkeypatch.setattr(nightly, "_BATCH_TO_ADVISE", 2)
    monkeypatch.setattr(cash, "BATCH", 2)
    results = []
    for cores in (1, 2):
        books.configure(cores=cores)
        assert nightly.advise(books.settings, DAY).customers > 20
        advice = books.query("select customer_id, action, channel, priority, draft from recommendations order by 1")
        with reading(books.settings) as connection:
            results.append((advice, cash.expected_cash(connection, books.settings, DAY, cores)))
    assert results[1] == results[0]
    weeks, bases = results[1][1]
    assert sorted(bases) == sorted(in_one_piece.bases)
    for week, whole in zip(weeks, in_one_piece.weeks, strict=True):
        assert (week.expected, week.promised, week.falling_due) == (whole.expected, whole.promised, whole.falling_due)
        assert abs(week.cumulative_low - whole.cumulative_low) < week.cumulative / 10

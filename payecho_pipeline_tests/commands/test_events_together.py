"""A request's events load together, with the result of sending them one by one."""

import random
from decimal import Decimal
from unittest import mock

import pytest
from sqlalchemy import event

from payecho_pipeline import ingest
from payecho_pipeline.commands.acts import undo
from payecho_pipeline.commands.files import withdraw_import
from payecho_pipeline.db.connection import connect, sql
from payecho_pipeline.domain.progress import cut
from payecho_pipeline.ledger.loading import imports
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.ledger.test_properties import NAMES, customer_list, everything, tangle
from payecho_pipeline_tests.rows import day, files, invoice, line

MARKS = {"invoices": "issued_on", "bank": "booked_on", "attempts": "channel"}


def as_events(rows):
    """With the same keys, as one sender's are."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return [{key: day(row.get(key, "")) for key in keys} for row in rows]


def stored(books):
    """Without ids, which a deleted import leaves gaps in."""
    found = everything(books)
    found["imports"] = books.query(
        """
        select kind, digest, layout, records, changed, has_balances, has_payment_dates, covers_until, dated_on,
            array(select table_name || cast(fields as text) from import_rows where import_id = m.id order by 1),
            (select count(*) from earlier_versions where replaced_by = m.id)
        from imports m order by id
        """
    )
    for table in ("customers", "invoices", "bank_transactions", "reported_attempts"):
        row = "cast(to_jsonb(t) - 'id' - 'import_id' as text)"
        found[table] = books.query(
            f"select {row}, digest from {table} t left join imports m on m.id = import_id order by 1"
        )
    return found


@pytest.mark.parametrize("seed", range(2))
def test_one_request_gives_what_a_request_for_each_record_gives(new_ledger, seed):
    chance = random.Random(seed)
    rows, customers = tangle(chance), customer_list(chance)
    requests = {
        "customers": [{"customer_id": key, "phone": f"+1555{n}"} for n, key in enumerate([*NAMES, "ELM", "OAK"])]
    }
    for kind, mark in MARKS.items():
        own = [row for row in rows if mark in row][:12]
        requests[kind] = as_events([*own, own[0], own[1] | {"amount": "7.00"}, own[2] | {mark: "no such thing"}])
    stranger = {"invoice_number": "F-0", "customer_id": "ASH", "amount": "3.00", "issued_on": "2026-01-05"}
    requests["invoices"][3:3] = [
        requests["invoices"][0] | each for each in (stranger, stranger | {"invoice_number": "N"})
    ]
    requests["bank"] += [row | {"transaction_id": ""} for row in requests["bank"][3:6] + requests["bank"][10:12]]
    results = []
    for size in (1, 100):
        books = Books(new_ledger())
        books.night(20, invoice("F-0", "1.00"), *rows[::5], customers=customers)
        statuses = [
            status
            for kind, events in requests.items()
            for start in range(0, len(events), size)
            for status in books.post(kind, *events[start : start + size])
        ]
        results.append((statuses, stored(books)))
    assert results[1] == results[0]
    assert set(results[0][0]) == {"loaded", "unchanged", "waiting", "rejected"}


@pytest.mark.parametrize("seed", range(2))
def test_customers_known_only_by_name_are_found_and_joined_as_if_by_one_request_for_each(new_ledger, seed):
    chance = random.Random(seed)
    names = ["Larch Ltd", "LARCH LTD", "Yew Tools", "Twin Foods", "Fir Print", "Rowan Labs", "Hazel Inn", "Box Cars"]

    def billed(number, **customer):
        email = chance.choice(["", "", "", f"ap@{number}.example"])
        return invoice(f"F-{number}", "10.00") | {"customer_id": "", "customer_email": email} | customer

    def listed():
        return {"customer_id": chance.choice([*"ABCDEFG", "Fir Print"]), "name": chance.choice([*names, *"UVWXYZ"])}

    with_id = [listed() for _ in range(8)]
    requests = [
        ("invoices", [billed(n, customer_name=chance.choice(names)) for n in range(1, 13)]),
        ("customers", [listed() for _ in range(8)]),
        (
            "invoices",
            [
                billed(20 + n, customer_id=each["customer_id"] * (n > 2), customer_name=each["name"])
                for n, each in enumerate(with_id)
            ],
        ),
    ]
    results = []
    for size in (1, 100):
        books = Books(new_ledger())
        books.post("customers", *({"customer_id": twin, "name": "Twin Foods"} for twin in "AB"))
        statuses = [
            status
            for kind, events in requests
            for some in cut(as_events(events), size)
            for status in books.post(kind, *some)
        ]
        merges = "select about, digest from acts join imports m on m.id = cast(details ->> 'import' as bigint)"
        results.append((statuses, books.query(f"{merges} order by acts.id"), stored(books)))
    assert results[1] == results[0]
    assert results[0][1]


def test_a_merge_that_an_undo_left_due_happens_with_the_next_request(books):
    books.post("invoices", *as_events([invoice("F-1", "10.00", "", customer_name="Larch Ltd")]))
    withdrawal = books.do(withdraw_import, str(books.query("select import_id from invoices")[0][0]))
    books.post("customers", {"customer_id": "C1", "name": "Larch Ltd"})
    books.do(undo, withdrawal)
    books.post("customers", {"customer_id": "X", "name": "Xeno"}, {"customer_id": "Y", "name": "Yew"})
    assert books.query("select customer_id from invoices") == [("C1",)]


def test_of_invoices_that_call_one_customer_by_name_and_by_id_only_the_first_with_an_email_changes_them(books):
    books.post("customers", {"customer_id": "Acme", "name": "Acme Holdings"})
    told = [{"customer_name": "Acme Holdings"}] * 2 + [
        {"customer_name": "Acme", "customer_email": "ap@acme.example"}
    ] * 2
    books.post("invoices", *as_events([invoice(f"F-{n}", "10.00", "", **each) for n, each in enumerate(told)]))
    changers = "select invoice_number from earlier_versions join invoices i on i.import_id = replaced_by"
    assert books.query(changers) == [("F-2",)]


def test_a_customer_known_only_by_name_does_not_make_other_events_load_one_by_one(books):
    by_name = [invoice(f"F-{n}", "10.00") | {"customer_id": "", "customer_name": f"Shop {n}"} for n in range(30)]
    listed = [{"customer_id": f"C{n}", "name": f"Store {n}"} for n in range(30)]
    listed[10]["name"] = "Shop 10"
    with mock.patch.object(imports, "load", wraps=imports.load) as alone:
        assert {*books.post("invoices", *as_events(by_name)), *books.post("customers", *listed)} == {"loaded"}
    assert alone.call_count == 1
    assert books.query("select customer_id from invoices where invoice_number = 'F-10'") == [("C10",)]


def test_two_hundred_events_take_few_locks_and_each_can_be_taken_back(books, monkeypatch):
    books.run(9, **files(invoice("F-0", "1.00")))
    locks, conclude = [], imports._conclude

    def counting(connection, *arguments):
        locks.append(sql(connection, "select count(*) from pg_locks where pid = pg_backend_pid()").scalar())
        conclude(connection, *arguments)

    monkeypatch.setattr(imports, "_conclude", counting)
    assert set(books.post("invoices", *as_events([invoice(f"F-{n}", "10.00", "NEW") for n in range(1, 201)]))) == {
        "loaded"
    }
    assert max(locks) < 150
    ((first,),) = books.query("select import_id from invoices where invoice_number = 'F-1'")
    books.do(withdraw_import, str(first))
    assert set(books.open_amounts()) == {f"F-{n}" for n in range(201)} - {"F-1"}


def test_ten_times_the_events_for_one_customer_take_no_more_statements(books):
    books.run(9, **files(invoice("F-0", "1.00")))

    def statements(numbers):
        sent = []

        def note(connection, cursor, statement, parameters, context, is_many):
            sent.extend(parameters if is_many else [parameters])

        event.listen(engine := connect(books.settings), "before_cursor_execute", note)
        assert set(books.post("invoices", *as_events([invoice(f"F-{n}", "10.00") for n in numbers]))) == {"loaded"}
        event.remove(engine, "before_cursor_execute", note)
        return len(sent)

    assert statements(range(1, 21)) >= statements(range(21, 221))


@pytest.mark.parametrize("kind", MARKS)
def test_rows_that_are_read_together_give_what_each_gives_alone(settings, kind):
    chance = random.Random(1)
    rows = as_events([row for _ in range(3) for row in tangle(chance) if MARKS[kind] in row])
    odd = [{"amount": "$5"}, {"amount": Decimal("1.005")}, {"currency": ""}, {"currency": "USD"}, {"amount": "1,000"}]
    rows = [row | chance.choice(odd) if chance.random() < 0.1 else row for row in rows]
    assert ingest.read_each(kind, rows, settings) == [ingest.read_rows(kind, [row], settings) for row in rows]


def test_events_are_no_statement_so_day_and_amount_alone_join_none_with_a_known_line(books):
    books.night(9, invoice("F-1", "10.00"), *(line("", 5, f"{n}.00", "Rent") for n in range(1, 6)))
    told = [line(f"E{n}", 5, f"{n}.00", "Rent for the other shed") for n in range(1, 6)]
    assert books.post("bank", *told) == ["loaded"] * 5
    assert books.query("select count(*) from bank_transactions") == [(10,)]

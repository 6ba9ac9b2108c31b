"""Each quick way gives what the plain way gives."""

import random
import re
from datetime import date
from decimal import Decimal
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import fuzz

from payecho_pipeline.db.connection import reading, sql, writing
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.ingest.tables import bank, invoices
from payecho_pipeline.ingest.values.cells import shown
from payecho_pipeline.ingest.values.spellings import loose
from payecho_pipeline.ledger.attribution import phrases
from payecho_pipeline.ledger.attribution.invoice_names import first_names_from
from payecho_pipeline.ledger.attribution.names import Directory, name_key, payer_key
from payecho_pipeline.ledger.attribution.phrases import Phrase, outline_of, outlines_in, phrases_in, phrases_of
from payecho_pipeline.ledger.loading.withdrawal import set_withdrawn
from payecho_pipeline.ledger.rules.sums import only_choice
from payecho_pipeline.ledger.run.integrity import money_faults
from payecho_pipeline_tests.ingest.reading import read
from payecho_pipeline_tests.rows import invoice, line

PIECES = ["INV", "in", "v", "A0", "0", "00", "7", "07", "10", "2026"]
PIECES += ["1,000.50", "26.07.24", "PO-12", "inv-3", "RF18", "ß", "٣"]
TEXTS = st.lists(
    st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " ", " ", "-", "/", "_", "."])), max_size=12
).map(lambda parts: "".join(piece + gap for piece, gap in parts))


def every_phrase(text):
    def unpadded(token):
        return ".".join(run.lstrip("0") or "0" for run in re.findall(r"[0-9]+|[^0-9]+", token))

    text = text.upper()
    matches, figures = list(re.finditer(r"[^\W_]+", text)), list(phrases._NO_INVOICE_DIGITS.finditer(text))
    for start, match in enumerate(matches):
        figure = match[0].isdigit() and any(each.start() <= match.start() < each.end() for each in figures)
        for end in range(start + 1, min(start + 8, len(matches)) + 1):
            tokens = [each[0] for each in matches[start:end]]
            apart, joined = ".".join(map(unpadded, tokens)), unpadded("".join(tokens))
            yield Phrase(start, end, apart, figure)
            if joined != apart:
                yield Phrase(start, end, joined, figure, glued=True)


@settings(max_examples=400)
@given(st.lists(TEXTS, min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_growing_phrases_along_the_names_finds_all_that_are_names(texts, chance):
    plain = [list(every_phrase(text)) for text in texts]
    names = sorted({each.name for own in plain for each in own if chance.random() < 0.15})
    known = {False: names, True: [name for name in names if chance.random() < 0.5]}

    def complete(beginnings, strong):
        firsts = {each: [name for name in known[strong] if name.startswith(each)] for each in beginnings}
        return {each: own[: 1 + (own[0] == each)] for each, own in firsts.items() if own}

    for text, found, expected in zip(texts, phrases_in(texts, complete), plain, strict=True):
        assert phrases_of(text) == expected
        assert [p for p in found if p.name in known[p.figure]] == [p for p in expected if p.name in known[p.figure]]


@settings(max_examples=400)
@given(TEXTS)
def test_a_lines_outlines_are_those_of_all_its_phrases(text):
    assert outlines_in([text]) == {outline_of(each.name) for each in every_phrase(text)}


CELLS = {
    "invoices": {
        "invoice_number": ["F-1", "F-2", "F-3", "F-4", "F-5", ""],
        "customer_id": ["OAK", "ASH"],
        "issued_on": ["2026-01-05"],
        "amount": ["10.00", "7.50", "0", "-4.00", "", "x"],
        "due_on": ["2026-02-04", "2026-03-04", ""],
        "status": ["", "open", "paid", "partial", "disputed", "void", "draft"],
        "paid_on": ["", "2026-02-10"],
        "balance": ["", "0", "2.00", "-1.00"],
        "disputed": ["", "yes", "no"],
        "disputed_amount": ["", "1.00"],
        "entity": ["", "North"],
    },
    "bank": {
        "transaction_id": ["T1", "T2", ""],
        "booked_on": ["2026-01-05", "soon"],
        "description": ["", "F-1", "Opening balance"],
        "amount": ["10.00", "0", "-4.00", ""],
        "account": ["", "Main"],
        "currency": ["", "EUR", "USD"],
        "end_to_end_id": ["", "E1"],
        "reversal": ["", "yes"],
        "direction": ["", "debit", "credit"],
    },
}


@pytest.mark.parametrize(("kind", "reader"), [("invoices", invoices), ("bank", bank)])
def test_rows_that_are_taken_as_written_are_what_working_them_out_gives(kind, reader):
    chance, cells = random.Random(1), CELLS[kind]
    for _ in range(150):
        columns = [column for place, column in enumerate(cells) if place < 4 or chance.random() < 0.6]
        rows = [columns, *([chance.choice(cells[column]) for column in columns] for _ in range(5))]
        text = "".join(",".join(row) + "\n" for row in rows)
        own = chance.choice([{}, {}, {"sign": "reversed"}, {"account": "Spare"} if kind == "bank" else {}])
        with mock.patch.object(reader, "_AS_WRITTEN", set()):
            expected = read(kind, text, **own)
        assert repr(read(kind, text, **own)) == repr(expected)


def test_the_index_gives_the_first_name_with_each_beginning_and_what_may_follow_a_whole_one(books):
    shared = [invoice(number, "1.00") for number in ("A-7", "B-7", "B-7-1")]
    books.night(9, *shared, invoice("F-12", "1.00"), invoice("F-123", "1.00"), invoice("F-東", "1.00"))
    with reading(books.settings) as connection:
        assert first_names_from(connection, ["F.1", "F.12", "F.123", "F.2", "F.東", "7", "G"], strong=False) == {
            "F.1": ["F.12"],
            "F.12": ["F.12", "F.123"],
            "F.123": ["F.123"],
            "F.東": ["F.東"],
            "7": ["7", "7."],
        }


@given(st.text(st.characters(max_codepoint=127), max_size=20))
def test_a_name_in_ascii_has_the_key_that_it_has_beside_an_accent(name):
    assert name_key(f"{name} e") == name_key(f"{name} é")


@given(st.text("aZ09", min_size=1, max_size=20))
def test_a_plain_word_is_as_loose_as_it_is_beside_punctuation(word):
    assert loose(word) == loose(f"{word}.")


@given(st.text(st.characters(categories=("L", "N", "P")), max_size=20))
def test_printable_text_is_shown_as_it_is_beside_a_line_break(text):
    assert shown(text) == shown(f"{text}\n")


def plainly_compared(spelling, customers, rules):
    short = payer_key(spelling)
    owners = {c for c, full, _ in customers if full == spelling} or {c for c, _, key in customers if key == short}
    if not owners and len(spelling) >= 16:
        owners = {c for c, _, key in customers if key.startswith(short)}
    if owners:
        return min(owners) if len(owners) == 1 else None, sorted(owners)[:3]
    scores = [
        (-fuzz.token_sort_ratio(short, key), customer)
        for customer, _, key in customers
        if re.findall(r"\d+", key) == re.findall(r"\d+", spelling)
    ]
    ranked = sorted(each for each in scores if -each[0] >= rules.similar_name_score)
    close = list(dict.fromkeys(customer for score, customer in ranked if score - ranked[0][0] < 5))
    if len(close) == 1 and -ranked[0][0] >= rules.clear_name_score:
        return close[0], close
    similar = close or sorted(c for c, _, key in customers if key.startswith(f"{short} "))
    return None, similar if len(similar) <= 3 else []


@pytest.mark.parametrize("seed", range(20))
def test_the_directory_compares_as_a_look_at_every_customer_does(seed):
    chance, rules = random.Random(seed), Rules()

    def some_name():
        words = ["Northern", "Northen", "Oak", "Oaks", "Store", "Stores", "Marine", "12", "13"]
        return " ".join(chance.sample(words, chance.randint(1, 4))) + chance.choice(["", " Ltd"])

    customers = [(f"C{chance.randrange(50)}", name_key(n), payer_key(n)) for n in (some_name() for _ in range(40))]
    spellings = list({name_key(some_name()[: chance.randint(8, 40)]) for _ in range(60)})
    found = dict(Directory(customers).compare(spellings, rules))
    assert found == {spelling: plainly_compared(spelling, customers, rules) for spelling in spellings}
    without = dict(Directory(customers[3:]).compare(spellings, rules))
    near = Directory((key, None, key) for _, _, key in customers[:3]).bears_on(spellings, rules)
    assert {spelling for spelling in spellings if found[spelling] != without[spelling]} <= near


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=4), st.integers(-8, 8))
def test_amounts_without_a_choice_add_up_as_those_with_one_do(amounts, total):
    options = [[Decimal(amount)] for amount in amounts]
    searched = only_choice([*options, [Decimal(0), Decimal(1000)]], Decimal(total), 100)
    assert only_choice(options, Decimal(total), 100) == (searched and searched[:-1])


def test_lists_reach_postgres_whole(books):
    texts, numbers = ['a"b', "c\\d", "", "NULL", "{e,f}", " g\n", "東京", "\\"], [-(2**63), 0, 2**63 - 1]
    with reading(books.settings) as connection:
        for some in (texts, texts[2:-1]):
            query = "select cast(:texts as text[]), :numbers"
            assert sql(connection, query, texts=some, numbers=numbers).one() == (some, numbers)


def test_days_reach_postgres_whole(books):
    with reading(books.settings) as connection:
        for day in (date.min, date(999, 2, 3), date(2026, 3, 1), date.max):
            assert sql(connection, "select :day, cast(:days as date[])", day=day, days=[day]).one() == (day, [day])


def test_taking_an_import_back_reads_what_the_imports_said_a_few_times_and_not_for_each_row(books):
    books.night(9, *(invoice(f"F-{number}", "2.00") for number in range(100)))
    scans = "select seq_scan + idx_scan from pg_stat_xact_user_tables where relname = 'import_rows'"
    with writing(books.settings) as connection:
        before = sql(connection, scans).scalar()
        set_withdrawn(connection, sql(connection, "select max(import_id) from invoices").scalar(), True)
        assert sql(connection, "select count(*) from invoices").scalar() == 0
        assert sql(connection, scans).scalar() - before < 20


def test_the_money_check_reads_each_table_a_few_times_though_statistics_are_stale(books):
    books.night(9, invoice("F-1", "1.00"))
    with writing(books.settings) as connection:
        sql(connection, "analyze allocations, invoice_balances, invoices, bank_transactions")
    numbers = [f"F-{number}" for number in range(100, 200)]
    books.night(10, *(row for n in numbers for row in (invoice(n, "2.00"), line(f"T{n}", 10, "2.00", n))))
    scans = "select sum(seq_scan + coalesce(idx_scan, 0)) from pg_stat_xact_user_tables"
    with reading(books.settings) as connection:
        before = sql(connection, scans).scalar()
        assert money_faults(connection) == []
        assert sql(connection, scans).scalar() - before < 20

from datetime import date
from typing import Any

import pytest

from payecho_pipeline_tests.ingest.reading import read, refusal, sample, show

ENTRY = "line transaction_id booked_on amount currency counterparty description reversal"
STATEMENTS = ("camt053.xml", "mt940.sta", "ofx.qfx", "bai2.txt")


def test_camt_gives_booked_entries_and_names_the_payer_of_a_reversal() -> None:
    reading = read("bank", sample("camt053.xml"))
    assert show(reading.records, ENTRY) == [
        "6|B-2026-0001|2026-03-10|300.00|EUR||INV-1 RF18539007547034|false",
        "23||2026-03-11|-40.00|EUR|Alder Tools|INV-0|true",
    ]
    assert (reading.covers_until, reading.warnings) == (date(2026, 3, 13), [])


def test_a_camt_batch_is_split_per_payer() -> None:
    batch: Any = read("bank", sample("camt053.xml")).records[0]
    fields = "transaction_id amount counterparty counterparty_iban description end_to_end_id original_amount"
    assert show(batch.parts, fields) == [
        "|100.00|Alder Tools|DE00200000000000000002|INV-1|E2E-1|110.00",
        "|200.00|Bäckerei Birke||RF18539007547034||",
    ]


def test_a_batch_that_does_not_add_up_stays_whole() -> None:
    reading = read("bank", sample("camt053.xml").replace(">200.00<", ">201.00<"))
    assert show(reading.records[:1], "amount parts") == ["300.00|"]
    assert "not split" in reading.warnings[0]


def test_xml_is_read_in_the_encoding_that_it_declares() -> None:
    text = sample("camt053.xml").replace("UTF-8", "ISO-8859-2").replace("Alder Tools", "Łódź Narzędzia")
    assert show(read("bank", text.encode("iso-8859-2")).records[1:], "counterparty") == ["Łódź Narzędzia"]


def test_mt940_unwraps_its_text_and_signs_a_reversed_credit() -> None:
    reading = read("bank", sample("mt940.sta"))
    assert show(reading.records, ENTRY) == [
        "6|B2026010200001|2026-01-02|100.50|EUR|Alder Tools|Rechnungen 2026 INV-1001 INV-1002|false",
        "10||2026-01-05|-40|EUR|Birch Foods|INV-1003|true",
        "13||2026-01-05|5|EUR||Thank you|false",
    ]
    assert show(reading.records, "counterparty_iban end_to_end_id original_amount original_currency") == [
        "DE00200000000000000002|E2E-1|110|USD",
        "NL00BANK0000000003|||",
        "NL00BANK0000000004|||",
    ]
    assert (reading.covers_until, reading.warnings) == (date(2026, 1, 6), [])


@pytest.mark.parametrize(("old", "new"), [("100,50", "100.50"), ("\n", "  \n"), ("C5,NTRF", "C5,N   ")])
def test_mt940_dialects_read_alike(old: str, new: str) -> None:
    assert read("bank", sample("mt940.sta").replace(old, new)).records == read("bank", sample("mt940.sta")).records


def test_mt942_skips_expected_entries_and_covers_no_whole_day() -> None:
    reading = read("bank", ":20:1\n:25:1\n:34F:PLN0\n:61:260105C5,NTRFA\n:61:260105EC9,NTRFB\n:90C:1PLN5,\n")
    assert show(reading.records, "amount currency") == ["5|PLN"]
    assert (reading.layout, reading.covers_until) == ("MT942", None)


def test_an_mt940_amount_that_is_cut_off_refuses_the_file() -> None:
    assert "cut off" in refusal("bank", ":20:1\n:25:1\n:60F:C260104EUR0,\n:61:260105C12")


def test_ofx_keeps_the_banks_own_day_and_drops_a_running_number() -> None:
    reading = read("bank", sample("ofx.qfx"))
    assert show(reading.records, ENTRY) == [
        "10|202603100001|2026-03-10|100.50|USD|Café A&B|INV-1 & INV-2|false",
        "11||2026-03-11|-7.25|USD|Fee|Fee|false",
    ]
    assert reading.covers_until == date(2026, 3, 13)


def test_an_id_on_two_different_entries_is_not_trusted() -> None:
    reading = read("bank", sample("ofx.qfx").replace("<FITID>2<", "<FITID>202603100001<"))
    assert show(reading.records, "transaction_id amount") == ["|100.50", "|-7.25"]


def test_a_banks_error_reply_is_not_an_empty_statement() -> None:
    assert "Try later" in refusal(
        "bank", sample("ofx.qfx").replace("0<SEVERITY>INFO", "2000<SEVERITY>ERROR<MESSAGE>Try later")
    )


def test_bai2_reads_crowded_lines_own_codes_and_currencies_without_cents() -> None:
    reading = read("bank", sample("bai2.txt"))
    assert show(reading.records, ENTRY) == [
        "4|B20260310001|2026-03-10|100.50|USD|ALDER TOOLS|ORIG CO NAME:ALDER TOOLS ORIG ID:1 INV-1|false",
        "6||2026-03-10|-40.00|USD||RETURNED ITEM|true",
        "8||2026-03-10|5000|JPY||INV-2|false",
    ]
    assert not reading.warnings


def test_a_bai2_code_without_a_direction_is_set_aside() -> None:
    assert show(read("bank", sample("bai2.txt").replace("16,930", "16,720")).rejects, "line") == ["8"]


@pytest.mark.parametrize(("name", "closing"), [("camt053.xml", "250.00"), ("mt940.sta", "75,50"), ("bai2.txt", "7050")])
def test_balances_that_disagree_only_warn(name: str, closing: str) -> None:
    reading = read("bank", sample(name).replace(closing, f"1{closing}"))
    assert reading.records
    assert "entries add up to" in reading.warnings[0]


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_that_is_cut_off_is_refused(name: str) -> None:
    assert "cut off" in refusal("bank", "".join(sample(name).splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_saved_on_windows_reads_the_same(name: str) -> None:
    saved = sample(name).replace("\n", "\r\n").encode("utf-16")
    assert read("bank", saved).records == read("bank", sample(name)).records


@pytest.mark.parametrize("name", STATEMENTS)
def test_a_statement_among_the_invoices_is_refused(name: str) -> None:
    assert "as `bank`" in refusal("invoices", sample(name))

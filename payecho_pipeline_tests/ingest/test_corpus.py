"""Other people's files, which are not in the repository. PAYECHO_TEST_CORPUS names the folder that holds them."""

import csv
import os
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from payecho_pipeline_tests.ingest.reading import read, refusal

CORPUS = Path(os.environ.get("PAYECHO_TEST_CORPUS", ""))
pytestmark = pytest.mark.skipif(not CORPUS.name, reason="PAYECHO_TEST_CORPUS does not name the folder of public files")


def expectations() -> list[dict[str, str]]:
    return list(csv.DictReader((CORPUS / "statements/expected.csv").read_text().splitlines())) if CORPUS.name else []


@pytest.mark.parametrize("expected", expectations(), ids=lambda row: row["path"])
def test_a_public_statement_gives_its_count_and_sums_or_is_refused(expected: dict[str, str]) -> None:
    content = (CORPUS / "statements" / expected["path"]).read_bytes()
    if expected["expect"] == "refuse":
        assert "unknown format" not in refusal("bank", content)
        return
    entries: Any = read("bank", content).records
    assert len(entries) == int(expected["booked_entries"])
    if expected["currency"] != "MIXED":
        assert sum(max(entry.amount, 0) for entry in entries) == Decimal(expected["sum_credits"])
        assert sum(max(-entry.amount, 0) for entry in entries) == Decimal(expected["sum_debits"])
        assert {entry.currency for entry in entries} <= {expected["currency"]}


@pytest.mark.parametrize(
    ("name", "file_map", "total"),
    [
        ("capitalone", {}, "0"),
        ("gls", {}, "-98.76"),
        ("n26-fr", {}, "0"),
        ("schwab-checking", {}, "-215.27"),
        ("ubs-ch-fr_trimmed", {}, "30"),
        ("payoneer", {"date_format": "%m/%d/%Y"}, "20"),
        ("chase", {"header": False, "columns": {"booked_on": 2, "description": 3, "amount": 4}}, "6922.11"),
        ("nationwide", {"header": False, "columns": {"booked_on": 1, "money_out": 4, "money_in": 5}}, "360.23"),
    ],
)
def test_a_public_bank_table_loads_or_names_its_setting(name: str, file_map: dict[str, Any], total: str) -> None:
    content = (CORPUS / "bank_csv" / f"{name}.csv").read_bytes()
    if file_map:
        assert next(iter(file_map)) in refusal("bank", content)
    reading: Any = read("bank", content, **file_map)
    assert (sum(entry.amount for entry in reading.records), reading.rejects) == (Decimal(total), [])


@pytest.mark.parametrize(("name", "count"), [("ibm-receivables.csv", 2466), ("xero-connector-invoices.csv", 117)])
def test_a_public_invoice_table_loads_whole(name: str, count: int) -> None:
    reading = read("invoices", (CORPUS / name).read_bytes())
    assert (len(reading.records), reading.rejects) == (count, [])

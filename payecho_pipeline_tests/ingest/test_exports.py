from datetime import date

import pytest

from payecho_pipeline_tests.ingest.reading import read, sample, show

EXPORTS = {
    "xero.csv": [
        "INV-1||Alder Tools|2026-02-02|2026-02-16|1200.0000|1000.0000|GBP|open|",
        "CN-1||Alder Tools|2026-02-03|2026-02-03|-50.0000|-50.0000|GBP|open|",
        "INV-2||Birch Foods|2026-02-04|2026-02-18|80.0000|0.0000|GBP|void|",
    ],
    "quickbooks-open.csv": [
        "1001||Alder Tools:Depot|2026-01-15|2026-02-14|1000.00|1000.00|USD||",
        "1003||Alder Tools|2026-01-16|2026-01-16|-20.00|-20.00|USD||",
        "1002||Total Fitness|2026-01-26|2026-02-25|250.00|250.00|USD||",
    ],
    "quickbooks-ageing.csv": [
        "1001||Alder Tools|2026-01-15|2026-02-14|1000.00|400.00|USD||",
        "1004||Birch Foods|2026-03-02|2026-04-01|75.00|75.00|USD||",
    ],
    "stripe.csv": [
        "A-0001|cus_1|Alder Tools|2026-02-02|2026-03-04|100.00|0|EUR|paid|2026-03-01",
        "A-0002|cus_1|Alder Tools|2026-02-03|2026-02-03|200.00|150.00|EUR|open|",
        "B-0001|cus_2|Birch Foods|2026-02-05|2026-03-07|70.00|70.00|USD|written_off|",
    ],
    "zoho.csv": [
        "INV-000001|4600000000000070001|Alder Tools|2026-02-02|2026-03-04|100.00|0.00|INR|paid|",
        "INV-000002|4600000000000070002|Birch Foods|2026-02-03|2026-03-05|90.00|35.00|INR|open|",
    ],
    "odoo.csv": [
        "INV/2026/00001||Alder Tools|2026-02-02|2026-03-04|110.00|55.00|USD|open|",
        "INV/2026/00002||Alder Tools|2026-02-03|2026-03-05|70.00|0.00|EUR|paid|",
        "RINV/2026/00001||Alder Tools|2026-02-04|2026-02-04|-20.00|-20.00|EUR|open|",
        "INV/2026/00003||Birch Foods|2026-02-06|2026-03-08|5.00|5.00|EUR|void|",
    ],
    "erpnext.csv": [
        "SINV-1|Alder Tools||2026-02-02|2026-02-16|500|400|EUR||",
        "SINV-RET-1|Alder Tools||2026-02-04|2026-02-04|-25|-25|EUR||",
    ],
    "ibm.csv": ["0000000042|0001-ABCDE||2026-01-02|2026-02-01|12.34||USD||2026-02-03"],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_each_systems_export_loads_with_no_setting(name: str) -> None:
    reading = read("invoices", sample(name))
    fields = "invoice_number customer_id customer_name issued_on due_on amount balance currency status paid_on"
    assert show(reading.records, fields) == EXPORTS[name]
    assert not reading.rejects
    assert reading.open_items_only == name.startswith(("quickbooks", "erpnext"))


def test_a_list_of_open_balances_gives_its_day_and_no_amount() -> None:
    reading = read("invoices", sample("quickbooks-open.csv"))
    assert reading.covers_until == date(2026, 3, 10)
    assert reading.fields == {"invoice_number", "customer_name", "issued_on", "due_on", "balance"}
    assert "applied to no invoice" in reading.warnings[0]


def test_a_list_of_open_items_without_its_totals_may_be_cut_off() -> None:
    assert "cut off" in read("invoices", sample("quickbooks-ageing.csv").partition("Total for")[0]).warnings[0]


def test_skipped_bills_and_line_items_are_counted() -> None:
    assert "Skipped rows: bill (1), line item or repeat (1)." in read("invoices", sample("xero.csv")).notes


def test_the_files_own_dates_outweigh_its_preset() -> None:
    reading = read("invoices", sample("ibm.csv").replace("2/3/2026", "13/3/2026"))
    assert show(reading.records, "issued_on") == ["2026-02-01"]


def test_equal_instalments_do_not_pass_for_one_invoice() -> None:
    instalment = "02-02-2026,Customer,Alder Tools,Sales Invoice,SINV-1,16-03-2026,500,0,500,EUR\n"
    assert show(read("invoices", sample("erpnext.csv") + instalment).rejects, "line key") == ["7|SINV-1"]

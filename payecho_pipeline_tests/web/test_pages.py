import csv
from datetime import date, datetime, time, timedelta
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import pytest

from payecho_pipeline.advice import recheck
from payecho_pipeline.commands.analytics import refresh_analytics
from payecho_pipeline.commands.night import close_books
from payecho_pipeline.settings import Settings
from payecho_pipeline.web import warming
from payecho_pipeline.web.links import draft_link
from payecho_pipeline.web.warming import warm
from payecho_pipeline_tests import rows
from payecho_pipeline_tests.web.site import Person, ago, invoice, program, told

MARKUP = '=1+1 <i>"Tom" & Co</i>'


def test_every_page_of_an_empty_ledger_says_what_to_do(settings):
    person = Person(settings)
    for address in ("/", "/worklist", "/review", "/conversations", "/customers"):
        assert person.open(address).xpath("//*[@class='empty']/p")


def test_the_overview_shows_totals_the_trend_channels_and_the_backlog(company, person):
    company.run(
        attempts=f"invoice_number,channel,sent_at\nINV-3,letter,{ago(3)}",
        bank=f"booked_on,amount,description\n{ago(0)},250.00,INV-3",
    )
    refresh_analytics(company.settings)
    page = person.open("/")
    assert page.xpath("//dl[@data-currency='USD']//span[@class='amount']/text()") == ["1,400.00 "] * 2 + ["250.00 "]
    assert len(page.xpath("//*[@class='trend']/div")) == 12
    assert "100%" in page.xpath("string(//tr[th='Letter'])")
    assert "2 outcomes to sync" in page.text_content()


def test_any_customer_id_leads_to_that_customer_and_no_other(books):
    ids = ["a", "a/context", "a%2Fcontext", "A/1 b", "100%", "Müller 株式会社", "x?y#z+", "..", "/a//", "a\\b"]
    books.post("invoices", *(invoice(f"N-{n}", customer_id) for n, customer_id in enumerate(ids)))
    person, api = Person(books.settings), program(books.settings)
    links = {link.text_content(): link.get("href") for link in person.open("/customers").xpath("//a[@class='name']")}
    for n, customer_id in enumerate(ids):
        assert person.open(links[customer_id]).xpath("string(//h1)") == customer_id
        assert api.get(f"{links[customer_id]}/context").json()["open_invoices"][0]["invoice_number"] == f"N-{n}"
        assert person.submit(links[customer_id], "log").url.raw_path.decode() == links[customer_id]
    assert sorted(row["customer_id"] for row in books.report("attempts")) == sorted(ids)
    assert api.get("/customers/A/1 b/context").json()["customer_id"] == "A/1 b"


def test_names_notes_and_messages_stay_text_in_pages_links_and_csv(company, person, api):
    company.post("customers", {"customer_id": "BIRCH", "name": MARKUP, "email": "a@b.example?bcc=c@d.example"})
    company.post("attempts", {"invoice_number": "INV-3", "channel": "email", "sent_at": ago(9), "note": MARKUP})
    company.post("bank", {"booked_on": ago(0), "amount": "7.00", "counterparty": "<i>x</i>", "description": MARKUP})
    api.post("/chat", json={"customer_id": "ALDER", "message": f"We dispute this. {MARKUP}"})
    for address in (
        "/worklist",
        "/review",
        "/conversations",
        "/customers",
        "/customers/BIRCH",
        "/customers/ALDER?brief=1",
    ):
        page = person.open(address)
        assert MARKUP in page.text_content() and not page.xpath("//i")
    mail = parse_qs(urlsplit(person.open("/worklist").xpath("//a[.='Open in mail']/@href")[0]).query)
    assert mail.keys() == {"subject", "body"} and MARKUP in mail["body"][0]
    rows = csv.DictReader(person.client.get("/worklist.csv?search=tom").content.decode("utf-8-sig").splitlines())
    assert [row["name"] for row in rows] == [f"'{MARKUP}"]


@pytest.mark.parametrize(
    ("channel", "address", "link"),
    [
        ("whatsapp", "+44 (0)20 7946 0001", "whatsapp://send?phone=442079460001&text=A%26B"),
        ("whatsapp", "020 7946 0001", None),
        ("sms", "(202) 555-0101", "sms:2025550101?&body=A%26B"),
        ("phone", "202 555 0101 ext. 4", None),
        ("letter", None, None),
    ],
)
def test_a_draft_links_only_to_a_number_that_cannot_be_mistaken(channel, address, link):
    assert draft_link({"channel": channel, "address": address, "draft": "A&B"}) == link


def test_paging_keeps_the_filters_and_shows_every_row_once(books):
    rows = "".join(f"N{n},C{n},{ago(9)},{100 + n}\n" for n in range(30))
    books.run(invoices=f"invoice_number,customer_id,issued_on,amount\n{rows}X,OTHER,{ago(9)},1")
    person = Person(books.settings)
    first = person.open("/worklist?search=c&channel=&warning=")
    second = person.open(first.xpath("//a[@rel='next']/@href")[0])
    shown = first.xpath("//@data-customer") + second.xpath("//@data-customer")
    assert shown == [f"C{n}" for n in reversed(range(30))]


def test_a_customer_is_found_by_name_or_by_an_invoice(person):
    for search in ("birch+f", "INV-3"):
        assert person.open(f"/customers?search={search}").xpath("//*[@id='customers']//a//text()") == ["Birch Foods"]


def test_a_bad_query_gets_a_page_that_names_the_field(person):
    for address, field in [
        ("/worklist?page=0", "page"),
        ("/customers?search=%00", "search"),
        ("/customers/ALDER?more=1e99", "more"),
    ]:
        answer = person.client.get(address)
        assert answer.status_code == 422 and told(answer).startswith(field.capitalize())


def test_tomorrows_worklist_is_ready_at_midnight(company, person, monkeypatch):
    midnight = datetime.combine(company.settings.today() + timedelta(1), time.min, company.settings.timezone)
    monkeypatch.setattr(Settings, "now", lambda _: midnight - timedelta(minutes=5))
    warm(company.settings)
    monkeypatch.setattr(Settings, "now", lambda _: midnight)
    monkeypatch.setattr(recheck, "read_contexts", mock.Mock(side_effect=AssertionError("It was worked out again.")))
    assert "21 days overdue" in person.open("/worklist").text_content()


def test_the_worklist_is_not_worked_out_between_a_nights_books_and_its_advice(books, monkeypatch):
    books.night(9, rows.invoice("F-1", "1.00"))
    monkeypatch.setattr(warming, "read_worklist", read := mock.Mock())
    close_books(books.settings, date(2026, 3, 10))
    warm(books.settings)
    assert not read.called
    books.run(10)
    warm(books.settings)
    assert read.called

import socket

import pytest
from fastapi.testclient import TestClient

from payecho_pipeline.db.connection import writing
from payecho_pipeline.settings import Settings
from payecho_pipeline.web import create_app
from payecho_pipeline.web.links import local_link
from payecho_pipeline.web.tokens import api_token
from payecho_pipeline_tests.web.site import invoice, program, told


@pytest.fixture
def offline(tmp_path):
    """Settings whose Postgres refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield Settings(home=tmp_path, database_url=f"postgresql://u:secret@127.0.0.1:{closed.getsockname()[1]}/x")


def test_the_token_is_generated_once_and_only_its_owner_can_read_it(tmp_path):
    settings = Settings(home=tmp_path / "new")
    assert api_token(settings) == api_token(settings) == (settings.home / "api-token").read_text().strip()
    assert (settings.home / "api-token").stat().st_mode & 0o777 == 0o600
    assert api_token(Settings(home=settings.home, api_token="mine")) == "mine"


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer wrong", "Bearer é".encode()])
def test_nothing_but_health_and_the_login_opens_without_the_token(offline, header):
    client = TestClient(create_app(offline), headers={b"Authorization": header})
    pages = ["/", "/worklist", "/worklist.csv", "/review", "/customers/A", "/customers/A/context", "/openapi.json"]
    posts = ["/events/bank", "/chat", "/forms/log", "/forms/upload"]
    assert {client.get(path).status_code for path in pages} | {client.post(path).status_code for path in posts} == {401}
    assert client.get("/login").status_code == 200


def test_a_person_signs_in_and_arrives_where_they_were_going(settings):
    client = TestClient(create_app(settings), headers={"Accept": "text/html"})
    login = client.get("/worklist?action=wait")
    assert login.url.path == "/login"
    wrong = client.post("/login", data={"token": "wrong"})
    assert (wrong.status_code, told(wrong)) == (401, "That is not the token.")
    arrived = client.post("/login", data={"token": api_token(settings), "back": login.url.params["back"]})
    assert (arrived.status_code, arrived.url.raw_path) == (200, b"/worklist?action=wait")
    assert arrived.headers["content-security-policy"].startswith("default-src 'none'")


@pytest.mark.parametrize("back", ["//other.example", "/\\other.example", "https://other.example", "/\t/other.example"])
def test_signing_in_never_leads_to_another_site(back):
    assert local_link(back) == "/"


def test_the_cookie_is_out_of_scripts_reach_and_secure_behind_a_tls_proxy(settings):
    client, given = TestClient(create_app(settings), follow_redirects=False), {"token": api_token(settings)}
    for scheme in ("http", "https"):
        answer = client.post("/login", data=given | {"back": "//other.example"}, headers={"X-Forwarded-Proto": scheme})
        cookie = answer.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=lax" in cookie and api_token(settings) not in cookie
        assert ("; Secure" in cookie) == (scheme == "https") and answer.headers["location"] == "/"


def test_a_new_token_or_signing_out_ends_the_session(company, person):
    changed = TestClient(create_app(company.settings.model_copy(update={"api_token": "new"})))
    changed.cookies = person.client.cookies
    assert changed.get("/api/totals").status_code == 401
    person.send(person.open("/").xpath("//form[@action='/logout']")[0])
    assert person.client.get("/").url.path == "/login"


def test_the_cookie_alone_changes_nothing(company, person):
    assert person.submit("/worklist", "log", csrf="").status_code == 403
    assert person.submit("/worklist", "log", csrf="é").status_code == 403
    assert person.client.post("/events/invoices", json=[invoice("X", "ALDER")]).status_code == 403
    assert company.report("attempts") == [] and "X" not in company.column("invoices", "status")


def test_with_postgres_down_the_app_starts_and_asks_senders_to_retry(offline, caplog):
    api = program(offline)
    answers = [api.get(path) for path in ("/health", "/", "/worklist", "/review", "/customers/A/context")]
    answers += [api.post("/events/invoices", json=[invoice("X", "A")]), api.get("/", headers={"Accept": "text/html"})]
    answers += [api.post("/chat", json={"customer_id": "A", "message": "Hello"})]
    assert {(answer.status_code, answer.headers["retry-after"]) for answer in answers} == {(503, "10")}
    assert "secret" not in caplog.text and api_token(offline) not in caplog.text


def test_an_event_that_meets_a_long_command_gets_a_503_and_loads_on_its_retry(settings, monkeypatch):
    monkeypatch.setattr("payecho_pipeline.web.api.PATIENCE_SECONDS", 2)
    api = program(settings)
    with writing(settings):
        assert api.post("/events/invoices", json=[invoice("X", "A")]).status_code == 503
        assert api.get("/worklist").status_code == 200
    assert api.post("/events/invoices", json=[invoice("X", "A")]).json()["results"][0]["status"] == "loaded"

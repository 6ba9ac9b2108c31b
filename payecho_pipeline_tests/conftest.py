"""Real services for the tests: one Postgres for the whole run, with a fresh database for each test."""

import gc
import os
import signal
from pathlib import Path

import hypothesis
import psycopg
import pytest
import pytest_timeout

from payecho_pipeline import stack
from payecho_pipeline.settings import OFF, Settings
from payecho_pipeline_tests.books import Books
from payecho_pipeline_tests.databases import Databases
from payecho_pipeline_tests.fakes import ScriptedModel, serving

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

SERVICES_TIMEOUT = 900


def pytest_configure():
    """A background job ignores SIGINT. Dagster would copy that to SIGTERM, and every child would inherit both."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs these tests, so the services start once. Whichever test comes first also downloads them."""
    for item in items:
        if item.get_closest_marker("services"):
            item.add_marker(pytest.mark.timeout(SERVICES_TIMEOUT))
            item.add_marker(pytest.mark.xdist_group("services"))


def pytest_collection_finish():
    gc.freeze()  # Or every full collection would walk all that the libraries have loaded.


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """A failure cancels the timeout, just when a fixture is most likely to wait for something that hangs."""
    if (limit := pytest_timeout.get_env_settings(item.config)).timeout:
        item.ihook.pytest_timeout_cancel_timer(item=item)
        item.ihook.pytest_timeout_set_timer(item=item, settings=limit)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_of_the_developer(tmp_path_factory):
    """A developer's own `.env` must never point a test at a real ledger."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("PAYECHO_", "DAGSTER_")) and name not in ("PAYECHO_CACHE", "PAYECHO_TEST_CORPUS"):
                patch.delenv(name)
        if corpus := os.environ.get("PAYECHO_TEST_CORPUS"):
            patch.setenv("PAYECHO_TEST_CORPUS", str(Path(corpus).resolve()))
        patch.setenv("PAYECHO_HOME", str(tmp_path_factory.mktemp("unused-home")))
        patch.setenv("PAYECHO_MODEL_THREADS", "1")  # Its threads spin for each other while other tests hold the cores.
        patch.chdir(tmp_path_factory.mktemp("working"))
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with stack.services(Settings(home=tmp_path_factory.mktemp("services"))) as running:
        with psycopg.connect(running.database_url, autocommit=True) as connection:
            connection.execute("alter system set fsync = off")
            connection.execute("alter system set autovacuum = off")
            connection.execute("select pg_reload_conf()")
        yield running


@pytest.fixture(scope="session")
def databases(postgres):
    return Databases(postgres)


@pytest.fixture(scope="session")
def new_ledger(databases, tmp_path_factory):
    """Makes the settings of an empty ledger, with Hindsight and Ollama off."""

    def make(**more):
        defaults = {"home": tmp_path_factory.mktemp("home"), "hindsight_url": OFF, "ollama_url": OFF}
        return Settings(**defaults | more, database_url=databases.take())

    return make


@pytest.fixture
def settings(new_ledger, databases):
    made = new_ledger()
    yield made
    databases.give_back(made.database_url)


@pytest.fixture
def books(settings):
    return Books(settings)


@pytest.fixture(scope="session")
def services(postgres):
    """The settings that point a ledger at the real Hindsight, and at a small model in the real Ollama."""
    wanted = Settings(home=postgres.home, model=stack.SMALL_MODEL)
    with stack.services(wanted, hindsight=True, ollama=True) as running:
        assert running.uses_hindsight and running.uses_ollama, "A service did not start: the log above says why."
        if not stack.has_model(running):
            stack.pull_model(running)
        yield running.model_dump(include={"hindsight_url", "hindsight_api_key", "ollama_url", "model"})


@pytest.fixture
def live_books(new_ledger, services):
    return Books(new_ledger(**services))


@pytest.fixture
def model(books):
    """A scripted model behind the `books` ledger."""
    scripted = ScriptedModel()
    with serving(scripted) as url:
        books.configure(ollama_url=url)
        yield scripted


@pytest.fixture
def no_night_is_small(monkeypatch):
    """So that even a few rows go through a night's batches."""
    monkeypatch.setattr("payecho_pipeline.commands.night._SMALL_NIGHT_BYTES", 0)


@pytest.fixture
def corpus():
    if not (folder := os.environ.get("PAYECHO_TEST_CORPUS")):
        pytest.skip("PAYECHO_TEST_CORPUS does not name the folder of public sample files.")
    return Path(folder)

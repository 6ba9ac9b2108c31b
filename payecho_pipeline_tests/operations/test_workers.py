"""`benchmarks/workers.py` shows the same with the real Hindsight, and compares the results."""

import os
import re
import shutil
from contextlib import ExitStack
from unittest import mock

import pytest
from celery.exceptions import WorkerLostError

from benchmarks.workers import PAYECHO, kill, started, wait_for
from payecho_pipeline.db.connection import Lock, writing
from payecho_pipeline.defs import build_definitions
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.operations.broker import live_workers
from payecho_pipeline.operations.dispatch import Watched
from payecho_pipeline.operations.worker import shared_settings
from payecho_pipeline.settings import Settings
from payecho_pipeline_tests.operations.conftest import variables
from payecho_pipeline_tests.operations.samples import INVOICES, free_port

BEGUN = "select from payecho_dagster.event_logs where event ~ 'has begun shard . of `recommend'"
BLOCKED = "select from pg_stat_activity where wait_event = 'advisory' and datname = current_database()"


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not on the PATH.")
def test_a_killed_workers_step_runs_again_here_when_no_worker_is_left(books, tmp_path):
    books.drop("invoices", INVOICES)
    port = free_port()
    books.configure(celery_broker_url=f"redis://127.0.0.1:{port}")
    shared = variables(books.settings) | {"PAYECHO_CELERY_BROKER_URL": books.settings.celery_broker_url}
    own = {"PAYECHO_SHARDS": "2", "PAYECHO_CHANNELS": "letter", "PAYECHO_WORKER_SILENCE_SECONDS": "10"}
    with ExitStack() as held:
        held.enter_context(started(["redis-server", "--bind", "127.0.0.1", "--port", str(port)], tmp_path, {}))
        home = tmp_path / "worker"
        worker = held.enter_context(started([*PAYECHO, "worker"], home, shared | {"PAYECHO_HOME": str(home)}))
        wait_for(lambda: live_workers(books.settings, 1), 120)
        with writing(books.settings, Lock.ADVICE):
            run = held.enter_context(started([*PAYECHO, "run", "--as-of", "2024-03-01"], tmp_path, shared | own))
            wait_for(lambda: books.query(BLOCKED) or run.poll() is not None, 300)
            assert run.poll() is None, "The run never waited for the lock."
            wait_for(lambda: books.query(BEGUN), 60)
            kill(worker)
        assert run.wait(180) == 0

    assert books.query("select customer_id, channel from recommendations") == [("C1", "letter")]
    assert (books.settings.home / "reports" / "worklist-2024-03-01.csv").exists()
    logged = [text for (text,) in books.query("select event from payecho_dagster.event_logs order by id")]
    begun = {
        task for text in logged for task in re.findall(rf"payecho-{worker.pid}@\S+ has begun shard . of `(\w+)", text)
    }
    assert "recommend" in begun
    assert sum("is lost, so it runs again" in text for text in logged) >= 1
    assert sum("`recommend` runs here" in text for text in logged) == 2
    assert not any("`retain` runs here" in text for text in logged)


def watch(state, info=None):
    sent = []

    def send():
        sent.append(True)
        return mock.Mock(state=state, info=info)

    return Watched("step", send, workers=lambda: ["one"], patience=0), sent


def test_a_workers_own_failure_fails_the_step_with_its_cause():
    step, sent = watch("FAILURE", ValueError("no such table"))
    assert (step.ready(), sent) == (True, [True])
    with pytest.raises(PayEchoError, match="no such table"):
        step.counts()


def test_a_step_that_waits_for_a_busy_worker_is_not_sent_again():
    step, sent = watch("PENDING")
    assert [step.ready() for _ in range(5)] == [False] * 5
    assert sent == [True]


def test_a_step_that_keeps_killing_its_workers_fails_the_run():
    step, sent = watch("FAILURE", WorkerLostError())
    with pytest.raises(PayEchoError, match="3 workers were lost"):
        any(step.ready() for _ in range(5))
    assert sent == [True] * 3


def test_a_worker_takes_the_runs_rules_and_keeps_its_own_ollama(settings):
    main = Settings(
        shards=4,
        company="007",
        timezone="Europe/Berlin",
        channels=["sms", "letter"],
        rules={"fee_amount": "1.50"},
        exchange_rates={"EUR": "1.1"},
        ollama_url="http://main",
        api_token="s3cret",
    )
    with mock.patch.dict(
        os.environ, {"PAYECHO_OLLAMA_URL": "http://own", "PAYECHO_SHARDS": "1"} | shared_settings(main)
    ):
        assert Settings().model_dump() == main.model_dump() | {"ollama_url": "http://own", "api_token": None}


def test_a_worker_refuses_to_start_a_hindsight_of_its_own(settings, payecho):
    with pytest.raises(PayEchoError, match="PAYECHO_HINDSIGHT_URL"):
        payecho(settings, "worker", PAYECHO_CELERY_BROKER_URL="redis://127.0.0.1", PAYECHO_HINDSIGHT_URL="")


def test_sources_and_a_remote_inbox_are_upstream_in_the_lineage_without_their_secrets():
    source = {"name": "erp", "kind": "invoices", "url": "postgresql://me:s3cret@erp/erp", "query": "select 's3cret'"}
    definitions = build_definitions(Settings(sources=[source], inbox_url="sftp://me:s3cret@files/inbox"))
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    upstream = {dep.asset_key.to_user_string() for dep in specs["invoices"].deps}
    assert upstream == {"customers", "inbox/invoices", "source/erp"}
    assert specs["inbox/invoices"].kinds == {"sftp"}
    assert "s3cret" not in repr(specs)

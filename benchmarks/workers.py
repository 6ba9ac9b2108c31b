"""One night in process, and the same night on two workers of which one is killed with -9 while it retains.

python -m benchmarks.workers    (needs `redis-server` on the PATH)
"""

import argparse
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.company import write_company
from payecho_pipeline import stack
from payecho_pipeline.db.connection import reading, sql
from payecho_pipeline.memory.audit import audit
from payecho_pipeline.memory.hindsight import Server
from payecho_pipeline.operations.broker import live_workers
from payecho_pipeline.queries import reports
from payecho_pipeline.settings import OFF, Settings
from payecho_pipeline.stack import postgres

PAYECHO = [sys.executable, "-m", "payecho_pipeline"]
_NEWS = """
    select message from payecho_dagster.event_logs, lateral (select cast(event as json) ->> 'user_message') m (message)
    where message ~ 'has begun shard|is lost|runs here' order by id
"""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def wait_for(found: Callable[[], Any], seconds: float = 600) -> Any:
    deadline = time.monotonic() + seconds
    while not (value := found()):
        if time.monotonic() > deadline:
            raise TimeoutError(found)
        time.sleep(0.2)
    return value


def kill(process: psutil.Process) -> None:
    """With its children, as when a machine loses power."""
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.send_signal(signal.SIGKILL)


@contextmanager
def started(command: list[str], folder: Path, variables: Mapping[str, str]) -> Iterator[psutil.Popen]:
    folder.mkdir(exist_ok=True)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PAYECHO_", "DAGSTER_"))}
    process = psutil.Popen(command, cwd=folder, env={**inherited, **variables}, stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        kill(process)
        process.wait()


def _query(settings: Settings, statement: str) -> list[Any]:
    with reading(settings) as connection:
        return list(sql(connection, statement))


def _result(settings: Settings) -> dict[str, Any]:
    """All but what holds the ledger's random id, or depends on the order in which recall ranks equal memories."""
    day, left_out = reports.default_day(settings), ("bank_id", "memories", "evidence")
    found = {name: reports.report(settings, name, day) for name in ("invoices", "attempts", "outcomes", "worklist")}
    return {
        name: [{column: row[column] for column in report.columns if column not in left_out} for row in report.rows]
        for name, report in found.items()
    }


def _held_by_hindsight(settings: Settings) -> int:
    """Memories, not documents: a duplicate could hide under one document's id."""
    banks = [row.bank_id for row in _query(settings, "select distinct bank_id from outcomes")]
    with Server(settings) as server:
        return sum(server.run(server._client.memory.list_memories(bank, limit=1)).total for bank in banks)


def _night_on_workers(settings: Settings, folder: Path, memories: int) -> None:
    port = free_port()
    shared = {name: value for name, value in stack.environment(settings).items() if "DAGSTER" not in name}
    shared["PAYECHO_CELERY_BROKER_URL"] = broker = f"redis://127.0.0.1:{port}/0"
    with ExitStack() as held:
        redis = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        held.enter_context(started(redis, folder / "redis", {}))
        # Each has an empty home, and is not told the number of shards.
        homes = [folder / "worker-1", folder / "worker-2"]
        workers = [
            held.enter_context(started([*PAYECHO, "worker"], home, shared | {"PAYECHO_HOME": str(home)}))
            for home in homes
        ]
        wait_for(lambda: len(live_workers(settings.model_copy(update={"celery_broker_url": broker}), 2)) == 2)
        own = {"PAYECHO_SHARDS": "2", "PAYECHO_WORKER_SILENCE_SECONDS": "15"}
        run = held.enter_context(started([*PAYECHO, "run"], settings.home, shared | own))

        def retained() -> int:
            return int(_query(settings, "select count(*) from outcomes where synced_to_memory")[0][0])

        wait_for(lambda: retained() > memories / 4 or run.poll() is not None)
        kill(workers[0])
        print(f"Killed worker {workers[0].pid} with {retained()} of {memories} memories retained.")
        if run.wait():
            sys.exit("The run failed.")
    for (message,) in _query(settings, _NEWS):
        print(f"  {message}")
    if files := [path for home in homes for path in (home / "reports").iterdir()]:
        sys.exit(f"A worker wrote {files}.")


def main(invoices: int) -> None:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        with stack.services(Settings(home=folder / "services", ollama_url=OFF), hindsight=True) as running:
            ledgers = {}
            for name in ("in_process", "on_workers"):
                own = {"home": folder / name, "database_url": postgres.database(running, name)}
                ledgers[name] = running.model_copy(update=own)
                write_company(folder / name, invoices, running.today() - timedelta(1))
            alone, spread = ledgers.values()
            with started([*PAYECHO, "run"], alone.home, stack.environment(alone)) as run:
                if run.wait():
                    sys.exit("The run failed.")
            expected = _result(alone)
            memories = len(expected["outcomes"])
            _night_on_workers(spread, folder, memories)

            same = {name: rows == expected[name] for name, rows in _result(spread).items()}
            held, findings = _held_by_hindsight(spread), audit(spread)
            for name, rows in expected.items():
                print(f"{name}: {len(rows)} rows, {'the same' if same[name] else 'DIFFERENT'}")
            print(f"Hindsight holds {held} memories for {memories} outcomes. Audit findings: {len(findings)}.")
            if not all(same.values()) or held != memories or findings:
                sys.exit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--invoices", type=int, default=600)
    main(parser.parse_args().invoices)

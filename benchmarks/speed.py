"""Import and nightly speed, through the `payecho` command, with each baseline measured in the same run.

python -m benchmarks.speed [import] [nights] [services] [--invoices 1000000] [--runs 3] [--release PYTHON]

`--release` names the interpreter of another installation of PayEcho. It takes turns with this one on the same files, so
that a machine whose speed wanders treats both alike. It runs without a server, since the first release refuses events
during a night.
"""

import argparse
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import httpx
import psycopg

from benchmarks.company import write_company
from benchmarks.dashboard import served
from benchmarks.ledgers import new_home
from benchmarks.traffic import event, events_arriving, peak_memory
from payecho_pipeline import stack
from payecho_pipeline.defs.launching import run_nightly
from payecho_pipeline.domain.records import KINDS, Kind
from payecho_pipeline.language_model import Model
from payecho_pipeline.memory.hindsight import Server
from payecho_pipeline.settings import OFF, Settings

DAY = date(2026, 6, 29)
_NOT_PASSED_ON = ("PAYECHO_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE")  # With the last, every start compiles PayEcho.

Measure = Callable[[Path], dict[str, float]]


def payecho(settings: Settings, python: str, *arguments: str) -> float:
    """Its seconds."""
    outside = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_PASSED_ON)}
    own = {"PAYECHO_HOME": str(settings.home), "PAYECHO_DATABASE_URL": str(settings.database_url)}
    environment = outside | own | {"PAYECHO_HINDSIGHT_URL": OFF, "PAYECHO_OLLAMA_URL": OFF}
    started = time.perf_counter()
    subprocess.run(
        [python, "-m", "payecho_pipeline", *arguments],
        env=environment,
        cwd=settings.home,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return time.perf_counter() - started


def measure_import(files: Path, python: str) -> dict[str, float]:
    path = files / "inbox" / "invoices" / "1.csv"
    with new_home() as settings:
        payecho(settings, python, "report", "imports")  # Creating the tables is no part of an import.
        copy = statistics.median(_raw_copy(settings, path) for _ in range(3))
        with peak_memory() as memory:
            seconds = payecho(settings, python, "import", "invoices", str(path))
    return {"import s": seconds, "GB": memory["GB"], "raw COPY s": copy, "ratio": seconds / copy}


def _raw_copy(settings: Settings, path: Path) -> float:
    with psycopg.connect(str(settings.database_url)) as connection:
        connection.execute(
            """
            drop table if exists baseline;
            create table baseline (
                invoice_number text primary key, customer_id text, issued_on date, due_on date,
                amount numeric, currency text);
            create index on baseline (customer_id)
            """
        )
        connection.commit()
        started = time.perf_counter()
        with connection.cursor().copy("copy baseline from stdin (format csv, header)") as copy:
            copy.write(path.read_bytes())
        connection.commit()
        return time.perf_counter() - started


def measure_nights(files: Path, python: str, invoices: int, *, serving: bool = False) -> dict[str, float]:
    with new_home() as running, ExitStack() as beside:
        settings = running.model_copy(update={"hindsight_url": OFF, "ollama_url": OFF})
        client = beside.enter_context(served(settings)) if serving else None
        shutil.copytree(files / "inbox", settings.home / "inbox", dirs_exist_ok=True)
        with peak_memory() as memory, events_arriving(client, invoices, DAY) if client else nullcontext():
            first = payecho(settings, python, "run", "--as-of", str(DAY))
        if client:
            _await_idle(client)
        with psycopg.connect(str(settings.database_url), autocommit=True) as connection:
            connection.execute("vacuum analyze")  # Autovacuum has the day between two nights for this.
        shutil.copytree(files / "later", settings.home / "inbox", dirs_exist_ok=True)
        second = payecho(settings, python, "run", "--as-of", str(DAY + timedelta(1)))
        figures = {"first night s": first, **memory, "next night s": second, "share": second / first}
        return figures | {f"1,000 {kind} s": _one_request(client, kind, invoices) for kind in KINDS if client}


def _await_idle(client: httpx.Client) -> None:
    """After a night the server works out today's worklist, which the benchmark's day is not."""
    client.get("/worklist", params={"limit": 1}, timeout=None).raise_for_status()


def _one_request(client: httpx.Client, kind: Kind, invoices: int) -> float:
    chance = random.Random(2)
    records = [event(kind, 100_000 + number, invoices, DAY, chance) for number in range(1000)]
    _await_idle(client)
    started = time.perf_counter()
    client.post(f"/events/{kind}", json=records).raise_for_status()
    return time.perf_counter() - started


def take_turns(measures: Mapping[str, Measure], invoices: int, runs: int) -> None:
    def show(label: str, figures: dict[str, float]) -> None:
        print(f"{label}: {', '.join(f'{name} {value:.2f}' for name, value in figures.items())}", flush=True)

    found: dict[str, list[dict[str, float]]] = {label: [] for label in measures}
    with tempfile.TemporaryDirectory() as folder:
        write_company(Path(folder), invoices, DAY, held_back=Path(folder) / "later", sepa_text=True)
        for _ in range(runs):
            for label, measure in measures.items():
                found[label].append(measure(Path(folder)))
                show(f"{invoices:,} invoices, {label}", found[label][-1])
    for label, own in found.items():
        show(f"median of {runs}, {label}", {name: statistics.median(run[name] for run in own) for name in own[0]})


def measure_services(invoices: int) -> None:
    waited = [0.0]

    def timed(call: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*arguments: Any) -> Any:
            started, own = time.perf_counter(), time.process_time()
            try:
                return call(*arguments)
            finally:  # What this process computes during a call is ours, not the service's.
                waited[0] += time.perf_counter() - started - (time.process_time() - own)

        return wrapper

    with new_home(hindsight=True, ollama=True) as settings, ExitStack() as patches:
        write_company(settings.home, invoices, DAY)
        patches.enter_context(mock.patch.dict(os.environ, stack.environment(settings)))
        patches.enter_context(mock.patch.object(Server, "run", timed(Server.run)))
        patches.enter_context(mock.patch.object(Model, "ask", timed(Model.ask)))
        started = time.perf_counter()
        run_nightly(settings, DAY)
        ours = time.perf_counter() - started - waited[0]
    print(f"a first night of {invoices:,} invoices with Hindsight and {settings.model}:")
    print(f"  {waited[0]:.0f} s waiting for them, {ours:.1f} s of PayEcho and Dagster: {ours / waited[0]:.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["import", "nights", "services"])
    parser.add_argument("--invoices", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--release")
    given = parser.parse_args()
    pythons = {"alone": sys.executable} | ({"the other release": given.release} if given.release else {})
    if "import" in given.parts:
        imports = {label: partial(measure_import, python=python) for label, python in pythons.items()}
        take_turns(imports, given.invoices // 2, given.runs)
    if "nights" in given.parts:
        night = partial(measure_nights, python=sys.executable, invoices=given.invoices)
        nights = {label: partial(night, python=python) for label, python in pythons.items()}
        take_turns(nights | {"with the server": partial(night, serving=True)}, given.invoices, given.runs)
    if "services" in given.parts:
        measure_services(2_000)

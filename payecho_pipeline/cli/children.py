"""Running Dagster and the dashboard side by side, so that they end together."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

import psutil
from dotenv import dotenv_values
from filelock import FileLock, Timeout

from payecho_pipeline import stack
from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.settings import Settings

_GRACE_SECONDS = 20


@contextmanager
def only_daemon(settings: Settings) -> Iterator[None]:
    try:
        held = FileLock(settings.home / "run" / "daemon").acquire(blocking=False)
    except Timeout:
        raise PayEchoError(f"PayEcho already runs as a service in {settings.home}. Stop that one first.") from None
    with held:
        yield


def run_together(settings: Settings, modules: Mapping[str, Sequence[str]]) -> None:
    """Until Ctrl-C, or until one of them ends."""
    # Dagster lets a `.env` in its folder overrule the environment, so the children run where there is none.
    inherited = {name: value for name, value in dotenv_values(".env").items() if value} | dict(os.environ)
    environment = inherited | {"PAYECHO_CACHE": str(settings.cache)} | stack.environment(settings)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job would pass on "ignore".
    children = {}
    try:
        for module, arguments in modules.items():
            children[module] = psutil.Popen(
                [sys.executable, "-m", module, *arguments],
                env=environment,
                cwd=environment["DAGSTER_HOME"],
                stdin=subprocess.DEVNULL,
                start_new_session=True,
            )
        while not (ended := [module for module, child in children.items() if child.poll() is not None]):
            time.sleep(0.5)
        raise PayEchoError(f"{ended[0]} has stopped, and the lines above say why. Is its port taken?")
    except KeyboardInterrupt:
        pass
    finally:
        _stop(list(children.values()))


def _stop(children: Sequence[psutil.Popen]) -> None:
    family: list[psutil.Process] = list(children)
    for child in children:
        with suppress(psutil.NoSuchProcess):
            family += child.children(recursive=True)
            child.send_signal(signal.SIGINT)
    try:
        psutil.wait_procs(children, timeout=_GRACE_SECONDS)
    finally:
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()

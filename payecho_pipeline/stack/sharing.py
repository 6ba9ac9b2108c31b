"""Who is using a home's servers, and stopping those that nobody uses.

A user holds a shared lock on the server's `users` file. The kernel drops it however the process ends.
"""

import fcntl
import signal
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock

from payecho_pipeline.stack.server import Server, try_lock

# In the order of stopping: the signal, and the seconds until it is killed. Postgres may have a checkpoint to write.
STOPS = {"hindsight": (signal.SIGTERM, 5), "ollama": (signal.SIGTERM, 5), "postgres": (signal.SIGINT, 300)}


@contextmanager
def using(home: Path, names: Iterable[str]) -> Iterator[None]:
    with _exit_on_termination():
        watchdog = _watchdog(home)
        try:
            with ExitStack() as held:
                for name in names:
                    users = held.enter_context(Server(home, name).file("users").open("a"))
                    fcntl.flock(users, fcntl.LOCK_SH)
                    held.callback(fcntl.flock, users, fcntl.LOCK_UN)  # Closing is not enough after a fork.
                yield
        finally:
            stop_unused(home)
            watchdog.communicate(b"\n")  # Not reached after a second Ctrl-C, so the watchdog finishes the job.


def pin(server: Server) -> None:
    """Keep this process running without users. The next launch starts unpinned."""
    server.file("pinned").touch()


def unpin(home: Path) -> list[str]:
    """Stop the home's servers, and name those that a running command still uses: it will stop them."""
    servers = [Server(home, name) for name in STOPS]
    for server in servers:
        server.file("pinned").unlink(missing_ok=True)
    stop_unused(home)
    return [server.name for server in servers if server.process()]


def stop_unused(home: Path) -> None:
    if not (home / "run").is_dir():
        return
    with FileLock(home / "run" / "stopping"):
        for name, how in STOPS.items():
            server = Server(home, name)
            with server.file("users").open("a") as users:
                # A newcomer waits on this lock until the server is gone, and then starts it afresh.
                if try_lock(users, fcntl.LOCK_EX) and not server.file("pinned").exists():
                    server.stop(*how)


def _watchdog(home: Path) -> subprocess.Popen[bytes]:
    """A shell that tidies up if this process ends without sending it a line, as after `kill -9`."""
    tidy = [sys.executable, "-P", "-m", "payecho_pipeline.stack.watchdog", str(home)]
    return subprocess.Popen(
        ["/bin/sh", "-c", 'read -r _ || exec "$@"', "payecho-watchdog", *tidy],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@contextmanager
def _exit_on_termination() -> Iterator[None]:
    """Let SIGTERM and a closed terminal unwind like Ctrl-C. Only the main thread may; the watchdog covers others."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, lambda received, _: sys.exit(128 + received))
                    restore.callback(signal.signal, number, signal.SIG_DFL)
        yield

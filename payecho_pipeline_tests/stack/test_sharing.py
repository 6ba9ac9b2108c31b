import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from payecho_pipeline.stack import services, unpin
from payecho_pipeline.stack.server import Server, _alive, wait_until
from payecho_pipeline_tests.stack.machine import processes_of


def started_at(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT pg_postmaster_start_time()").fetchone()


def test_commands_share_one_server_and_the_last_one_out_stops_it(stopped, hold):
    first = hold()
    url = first.stdout.readline().strip()
    before = started_at(url)
    with services(stopped) as running:
        first.communicate(timeout=60)
        assert running.database_url == url
        assert started_at(url) == before
    assert processes_of(stopped.home) == []


def test_commands_that_start_at_once_in_a_new_home_get_the_same_server(hold, tmp_path):
    holders = [hold(home=tmp_path / "new") for _ in range(3)]
    assert len({started_at(holder.stdout.readline().strip()) for holder in holders}) == 1
    for holder in holders:
        holder.stdin.close()
    assert [holder.wait(60) for holder in holders] == [0, 0, 0]
    assert processes_of(tmp_path / "new") == []


def test_a_pinned_server_outlives_every_command_until_it_is_unpinned(stopped):
    with services(stopped, pin=True) as running:
        before = started_at(running.database_url)
    with services(stopped):
        pass
    assert started_at(running.database_url) == before
    assert unpin(stopped.home) == []
    assert processes_of(stopped.home) == []


def test_unpinning_leaves_a_server_to_the_command_that_is_using_it(stopped):
    with services(stopped, pin=True) as running:
        assert unpin(stopped.home) == ["postgres"]
        assert started_at(running.database_url)
    assert processes_of(stopped.home) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_nothing_is_left_when_an_interrupted_command_exits(stopped, hold, number):
    holder = hold()
    assert started_at(holder.stdout.readline().strip())
    holder.send_signal(number)
    assert holder.wait(60) == (-number if number == signal.SIGINT else 128 + number)
    assert processes_of(stopped.home) == []


@pytest.mark.parametrize("moment", ["postgres.new/PG_VERSION", "run/postgres.pid"])
def test_ctrl_c_during_the_first_start_leaves_nothing_and_the_next_start_works(hold, tmp_path, moment):
    home = tmp_path / "new"
    holder = hold(home=home)
    assert wait_until(lambda: (home / moment).exists() or (home / "postgres").exists(), 120)
    holder.send_signal(signal.SIGINT)
    assert holder.wait(60) == -signal.SIGINT
    assert wait_until(lambda: not processes_of(home), 2)
    assert started_at(hold(home=home).stdout.readline().strip())


@pytest.mark.parametrize(("number", "where"), [(signal.SIGKILL, "main"), (signal.SIGTERM, "thread")])
def test_the_server_stops_when_its_only_user_dies_without_tidying_up(stopped, hold, number, where):
    holder = hold(where)
    assert started_at(holder.stdout.readline().strip())
    holder.send_signal(number)
    assert wait_until(lambda: not processes_of(stopped.home), 30)


def test_a_killed_command_does_not_take_the_server_from_another(stopped, hold):
    holder = hold()
    holder.stdout.readline()
    with services(stopped) as running:
        (watchdog,) = [
            p for p in processes_of(stopped.home) if "payecho-watchdog" in p.info["cmdline"] and p.ppid() == holder.pid
        ]
        holder.kill()
        # Not by its command line, which is empty for a moment while a shell turns into another program.
        assert wait_until(lambda: not _alive(watchdog), 30)
        assert started_at(running.database_url)
    assert processes_of(stopped.home) == []


def test_after_a_power_cut_old_pids_and_pins_mean_nothing(stopped):
    with services(stopped, pin=True):
        pass
    server = Server(stopped.home, "postgres")
    postmaster = server.process()
    for process in [postmaster, *postmaster.children()]:
        process.kill()
    assert wait_until(lambda: not processes_of(stopped.home), 10)
    server.file("pid").write_text(str(os.getppid()))  # Now another program's.
    (stopped.home / "postgres" / "postmaster.pid").write_text(f"{os.getppid()}\n")
    with services(stopped) as running:
        assert started_at(running.database_url)
    assert processes_of(stopped.home) == []


def test_threads_share_the_server_too(stopped):
    def use(_):
        with services(stopped) as running:
            return started_at(running.database_url)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(8)))
    assert processes_of(stopped.home) == []

from pathlib import Path

import dagster
import psycopg
from sqlalchemy import make_url

from payecho_pipeline import stack
from payecho_pipeline.stack.dagster_home import storage_url

SHIPPED = Path(stack.__file__).with_name("dagster.yaml")


def test_the_checkouts_dagster_yaml_is_the_packages():
    assert (Path(__file__).parents[2] / "dagster.yaml").read_text() == SHIPPED.read_text()


def test_dagster_keeps_its_runs_apart_from_another_programs_tables(stopped, monkeypatch):
    @dagster.asset
    def nothing() -> None: ...

    with stack.services(stopped) as running, psycopg.connect(running.database_url, autocommit=True) as database:
        database.execute("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num; CREATE TABLE runs ()")
        for name, value in stack.environment(running).items():
            monkeypatch.setenv(name, value)
        with dagster.DagsterInstance.get() as instance:
            assert not instance.telemetry_enabled
            assert dagster.materialize([nothing], instance=instance).success
        assert database.execute("SELECT status FROM payecho_dagster.runs").fetchall() == [("SUCCESS",)]
        assert database.execute("SELECT * FROM public.alembic_version").fetchall() == [("theirs",)]


def test_dagster_yaml_follows_the_package_until_the_user_edits_it(stopped):
    with stack.services(stopped) as running:
        folder = Path(stack.environment(running)["DAGSTER_HOME"])
        placed = folder / "dagster.yaml"
        for path in (placed, folder / ".dagster.yaml.original"):
            path.write_text("# from an older version\n")
        stack.environment(running)
        assert placed.read_text() == SHIPPED.read_text()
        placed.write_text("# mine\n")
        stack.environment(running)
        assert placed.read_text() == "# mine\n"
        placed.unlink()


def test_the_storage_url_keeps_the_users_own_options():
    url = make_url(storage_url("postgresql://me:p%40ss@db/books?sslmode=require&options=-c%20work_mem%3D8MB"))
    assert (url.drivername, url.password) == ("postgresql+psycopg2", "p@ss")
    assert url.query == {"sslmode": "require", "options": "-c work_mem=8MB -csearch_path=payecho_dagster"}

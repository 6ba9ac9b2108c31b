"""The connection to Postgres: migrations, the writers' lock, and the few ways in which SQL is sent."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, cast

import psycopg
import sqlalchemy
from sqlalchemy import Connection, CursorResult, Engine, create_engine, event, make_url, text

from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.settings import Settings

Row = sqlalchemy.Row[*tuple[Any, ...]]

SCHEMA = "payecho"
HEAD = "0001"
_MIGRATION_LOCK = 0x7061796563686F00
_WRITE_LOCK = _MIGRATION_LOCK + 1
_LARGE = 2_000


def sql(connection: Connection, statement: str, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
    return connection.execute(text(statement), parameters)


def copy_rows(connection: Connection, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    with driver.cursor() as cursor, cursor.copy(f"copy {table} ({', '.join(columns)}) from stdin") as copy:
        for row in rows:
            copy.write_row(row)


def stage(connection: Connection, like: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Put the rows into the temporary table `staged`, which has those columns of the table `like`."""
    scratch_table(connection, "staged", f"select {', '.join(columns)} from {like} limit 0")
    copy_rows(connection, "staged", columns, rows)
    sql(connection, f"analyze staged ({', '.join(columns[:2])})")


def scratch_table(connection: Connection, name: str, query: str, /, **parameters: Any) -> int:
    """Keep a query's rows under a name until the transaction ends, and count them."""
    sql(connection, f"drop table if exists pg_temp.{name}")
    count = sql(connection, f"create temporary table {name} on commit drop as {query}", **parameters).rowcount
    if count:
        sql(connection, f"analyze {name}")
    return count


def refresh_statistics(connection: Connection, written: int, *tables: str) -> None:
    """After a large write: the planner would take the tables for small until the transaction is over."""
    if written >= _LARGE:
        sql(connection, "set local default_statistics_target = 20")
        sql(connection, f"analyze {', '.join(tables)}")


def connect(settings: Settings) -> Engine:
    """The ledger's engine, shared within the process and migrated."""
    if settings.database_url is None:
        raise PayEchoError("No database is running. Run `payecho up >> .env`, or set PAYECHO_DATABASE_URL.")
    return _engine(settings.database_url)


@contextmanager
def reading(settings: Settings) -> Iterator[Connection]:
    """A transaction that sees one moment of the ledger, so that its figures agree with each other."""
    with connect(settings).connect() as connection:
        yield connection.execution_options(isolation_level="REPEATABLE READ")


@contextmanager
def writing(settings: Settings, *, patience_seconds: int = 0) -> Iterator[Connection]:
    """A transaction that holds the ledger's one write lock. Without `patience_seconds` it waits as long as it takes."""
    with connect(settings).begin() as connection:
        sql(connection, "select set_config('lock_timeout', :limit, true)", limit=f"{patience_seconds}s")
        sql(connection, "select pg_advisory_xact_lock(:key)", key=_WRITE_LOCK)
        yield connection


@cache
def _engine(url: str) -> Engine:
    engine = create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        max_overflow=40,
        # A prepared statement's generic plan cannot know whether an array holds one customer or thousands.
        connect_args={"connect_timeout": 5, "prepare_threshold": None},
    )

    @event.listens_for(engine, "connect")
    def prepare_session(driver: "psycopg.Connection[Any]", _record: object) -> None:
        driver.execute(f"set search_path = {SCHEMA}; set timezone = 'UTC'; set jit = off; set random_page_cost = 1.1")
        driver.commit()

    with engine.begin() as connection:
        migrate(connection)
    return engine


def schema_version(connection: Connection) -> str | None:
    # Not to_regclass: its cache can miss a table that another session made while this one waited for the lock.
    found = "select from pg_tables where schemaname = :schema and tablename = 'alembic_version'"
    if not sql(connection, f"select exists ({found})", schema=SCHEMA).scalar():
        return None
    return sql(connection, "select version_num from alembic_version").scalar()


def migrate(connection: Connection) -> None:
    if schema_version(connection) == HEAD:
        return
    from alembic import command
    from alembic.config import Config

    if (connection.dialect.server_version_info or ()) < (15,):
        raise PayEchoError("PayEcho needs Postgres 15 or newer. Point PAYECHO_DATABASE_URL at one, or unset it.")
    sql(connection, "select pg_advisory_xact_lock(:key)", key=_MIGRATION_LOCK)
    if (found := schema_version(connection) or "") > HEAD:
        raise PayEchoError(
            f"This database is from a newer release of PayEcho (schema {found}; this release knows {HEAD}). "
            "Upgrade PayEcho, or restore a backup made with this release."
        )
    # Even `create schema if not exists` needs a right that a user who was given only the schema lacks.
    if not sql(connection, "select count(*) from pg_namespace where nspname = :name", name=SCHEMA).scalar():
        sql(connection, f"create schema {SCHEMA}")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")

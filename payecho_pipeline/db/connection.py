"""The connection to Postgres: migrations, the writers' locks, and the few ways in which SQL is sent."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

import psycopg
import sqlalchemy
from sqlalchemy import Connection, CursorResult, Engine, create_engine, event, make_url, text

from payecho_pipeline.db.literals import as_parameter
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.settings import Settings

Row = sqlalchemy.Row[*tuple[Any, ...]]

SCHEMA = "payecho"
HEAD = "0007"
_MIGRATION_LOCK = 0x7061796563686F00
_LARGE = 2_000
_SCALARS = {
    psycopg.postgres.types[name].oid for name in ("bool", "int2", "int4", "int8", "numeric", "date", "timestamptz")
}
_text = lru_cache(maxsize=1000)(text)


class Lock(IntEnum):
    """What a writer may change, in the one order in which locks are taken."""

    AT_LENGTH = -4  # It guards nothing, but tells events that the ledger may be held for long.
    NIGHT = -3  # Held from its start to its end, on a connection of its own.
    MAILBOX = -2  # One pass over the mailbox, which spans many transactions.
    SOURCES = -1  # The reading of the [[sources]], which spans many transactions on the ledger.
    LEDGER = 1  # What was reported and what a run derives from it. A night shares it, batch by batch.
    CONVERSATIONS = 2  # Conversations and their memories. No run takes it, so a message never waits for a night.
    ADVICE = 3
    ANALYTICS = 4
    ALERTS = 5
    MAILBOX_STATE = 6
    USERS = 7


def sql(connection: Connection, statement: str, /, **parameters: Any) -> CursorResult[*tuple[Any, ...]]:
    return connection.execute(_text(statement), {name: as_parameter(value) for name, value in parameters.items()})


def bare_rows(connection: Connection, query: str, /, **parameters: Any) -> list[tuple[Any, ...]]:
    """For large reads, whose rows need no names."""
    with sql(connection, query, **parameters) as result:
        return cast("psycopg.Cursor[tuple[Any, ...]]", result.cursor).fetchall()


def copy_rows(
    connection: Connection, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, typed: bool = False
) -> None:
    """`typed` is twice as quick. Each value must then be of its column's type, and an array or JSON its literal."""
    rest, names = iter(rows), ", ".join(columns)
    if (first := next(rest, None)) is None:
        return
    driver = cast("psycopg.Connection[Any]", connection.connection.driver_connection)
    described = driver.execute(f"select {names} from {table} limit 0").description if typed else None
    with driver.cursor() as cursor, cursor.copy(f"copy {table} ({names}) from stdin") as copy:
        if described:
            copy.set_types([column.type_code if column.type_code in _SCALARS else "text" for column in described])
        copy.write_row(first)
        for row in rest:
            copy.write_row(row)


def stage(
    connection: Connection, like: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], *, typed: bool = False
) -> None:
    """Put the rows into the temporary table `staged`, which has those columns of the table `like`."""
    sql(connection, "drop table if exists pg_temp.staged")
    sql(connection, f"create temporary table staged on commit drop as select {', '.join(columns)} from {like} limit 0")
    copy_rows(connection, "staged", columns, rows, typed=typed)
    sql(connection, f"analyze staged ({', '.join(columns[:2])})")


def refresh_statistics(connection: Connection, written: int, *tables: str) -> None:
    """After a large write: the planner would take the tables for small until the transaction is over."""
    if written >= _LARGE and tables:
        sql(connection, "set local default_statistics_target = 20")
        sql(connection, f"analyze {', '.join(tables)}")


def plan_serially(connection: Connection) -> None:
    """Until the transaction ends. For a batch's reads, starting one of Postgres's workers costs more than it saves."""
    sql(connection, "set local max_parallel_workers_per_gather = 0")


def connect(settings: Settings) -> Engine:
    """The ledger's engine, shared within the process and migrated."""
    if settings.database_url is None:
        raise PayEchoError("No database is running. Run `payecho up >> .env`, or set PAYECHO_DATABASE_URL.")
    return _engine(settings.database_url)


@contextmanager
def reading(settings: Settings, moment: str | None = None) -> Iterator[Connection]:
    """A transaction that sees one moment of the ledger, waits for no writer, and cannot write."""
    with connect(settings).connect() as connection:
        connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
        if moment:
            sql(connection, f"set transaction snapshot '{moment}'")
        yield connection


def moment_of(connection: Connection) -> str:
    """With it other processes can read what this transaction sees, for as long as it lasts."""
    return str(sql(connection, "select pg_export_snapshot()").scalar_one())


@contextmanager
def writing(settings: Settings, first: Lock = Lock.LEDGER, *, patience_seconds: int = 0) -> Iterator[Connection]:
    """A transaction that holds a lock. Without `patience_seconds` it waits as long as it takes."""
    with unlocked(settings) as connection:
        sql(connection, "select set_config('lock_timeout', :limit, true)", limit=f"{patience_seconds}s")
        take_lock(connection, first)
        yield connection


@contextmanager
def sharing(settings: Settings) -> Iterator[Connection]:
    """For a night's batches, which go side by side. A writer waits only for those that have begun."""
    with unlocked(settings) as connection:
        sql(connection, "select pg_advisory_xact_lock_shared(:key)", key=_MIGRATION_LOCK + Lock.LEDGER)
        yield connection


@contextmanager
def unlocked(settings: Settings, *, one_moment: bool = False) -> Iterator[Connection]:
    """For rows that no other writer touches."""
    with connect(settings).connect() as connection:
        if one_moment:
            connection.execution_options(isolation_level="REPEATABLE READ")
        with connection.begin():
            connection.info["locks"] = []
            yield connection


def is_held(connection: Connection, *locks: Lock) -> bool:
    """Whether anyone holds one of them."""
    query = """
        select from pg_locks join pg_database d on d.oid = database and datname = current_database()
        where locktype = 'advisory' and granted and cast(classid as bigint) << 32 | cast(objid as bigint) = any(:keys)
    """
    return bool(sql(connection, query, keys=[_MIGRATION_LOCK + lock for lock in locks]).rowcount)


def take_lock(connection: Connection, lock: Lock) -> None:
    """Inside `writing`, until it ends."""
    if holds_lock(connection, lock):
        return
    if any(held > lock for held in connection.info["locks"]):
        raise RuntimeError(f"{lock!r} comes before a lock that is already held, so taking it could deadlock.")
    # With a parameter, its snapshot would stay until the next statement, and keep vacuum from its work.
    sql(connection, f"select pg_advisory_xact_lock({_MIGRATION_LOCK + lock})")
    connection.info["locks"].append(lock)


def holds_lock(connection: Connection, lock: Lock) -> bool:
    return lock in connection.info["locks"]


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


def migrate(connection: Connection, revision: str = HEAD) -> None:
    if schema_version(connection) == revision:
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
    command.upgrade(config, revision)

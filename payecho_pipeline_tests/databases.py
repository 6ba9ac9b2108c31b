"""Empty ledgers. Emptying one takes a tenth of the time of making one, so a test leaves its own to the next."""

import uuid
from contextlib import suppress

import psycopg
from sqlalchemy import make_url
from sqlalchemy.exc import DBAPIError

from payecho_pipeline.db.connection import connect, sql

_TEMPLATE = "migrated"
# It changes with anything but the tables' rows, and with a lock or a connection that a test has left behind.
_CONDITION = """
    select array(select oid from pg_class where relpersistence <> 't' order by 1),
        (select count(*) from pg_attribute join pg_class c on c.oid = attrelid where relpersistence <> 't'),
        array(select cast(xmin as text) from pg_proc where oid >= 16384 order by oid),
        array(select cast(xmin as text) from pg_trigger order by oid),
        array(select cast(xmin as text) from pg_rewrite order by oid),
        array(select oid from pg_constraint where oid >= 16384 order by 1),
        array(select concat(nspname, nspacl) from pg_namespace where nspname !~ 'temp' order by 1),
        array(select version_num from alembic_version),
        (select count(*) from pg_db_role_setting where setdatabase = d.oid),
        (select count(*) from pg_locks where locktype = 'advisory' and database = d.oid),
        (select count(*) from pg_stat_activity where datid = d.oid and backend_type = 'client backend') - :ours
    from pg_database d where datname = current_database()
"""
_WRITTEN = """
    select cast(cast(oid as regclass) as text) from pg_class
    where relnamespace = cast('payecho' as regnamespace) and relkind = 'r' and pg_relation_size(oid) > 0
        and relname <> 'alembic_version'
"""


class Databases:
    def __init__(self, server):
        self._server, self._spare, self._used = server, None, []
        engine = self._engine(self._create(_TEMPLATE, "template0"))
        self._as_new = self._condition(engine)
        with engine.connect() as connection:
            self._seeded = set(sql(connection, _WRITTEN).scalars())
        engine.dispose()

    def take(self):
        """The URL of an empty ledger."""
        url, self._spare = self._spare or self._create(f"ledger_{uuid.uuid4().hex}", _TEMPLATE), None
        engine = self._engine(url)
        for other in set(self._used) - {engine}:  # Or earlier tests would use up the server's connections.
            other.dispose()
        self._used = [engine]
        with engine.begin() as connection:
            sql(connection, "set local session_replication_role = replica")  # No triggers.
            sql(connection, f"truncate {', '.join(sql(connection, _WRITTEN).scalars())} cascade")
            sql(connection, "select setval(seqrelid, seqstart, false) from pg_sequence")
            sql(connection, "delete from pg_statistic where starelid >= 16384")
            for table in self._seeded:
                sql(connection, f"insert into {table} default values")
        return url

    def give_back(self, url):
        engine = self._engine(url)
        with suppress(DBAPIError):
            if not self._spare and not engine.pool.checkedout() and self._condition(engine) == self._as_new:
                self._spare = url
                self._used.append(engine)
                return
        engine.dispose()
        self._execute(f"drop database if exists {make_url(url).database} with (force)")

    def _condition(self, engine):
        with engine.connect() as connection:
            return sql(connection, _CONDITION, ours=engine.pool.checkedin() + 1).one()

    def _engine(self, url):
        return connect(self._server.model_copy(update={"database_url": url}))

    def _create(self, name, template):
        self._execute(f"create database {name} template {template} strategy file_copy")
        return make_url(self._server.database_url).set(database=name).render_as_string(hide_password=False)

    def _execute(self, statement):
        with psycopg.connect(self._server.database_url, autocommit=True) as connection:
            connection.execute(statement)

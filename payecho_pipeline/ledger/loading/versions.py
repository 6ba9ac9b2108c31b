"""Merging an import into a reported table so that it can be taken back.

A changed row leaves its earlier version, and `import_rows` notes which fields the import set, changed or not.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import refresh_statistics, sql


class Table(NamedTuple):
    name: str
    key: Sequence[str]
    fields: Sequence[str]  # Those that an import can set.
    required: Sequence[str]

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.key, "line", *self.fields

    @property
    def same_row(self) -> str:
        return " and ".join(f"t.{column} = s.{column}" for column in self.key)


def merge_staged(
    connection: Connection, import_id: int | None, table: Table, sets: Mapping[str, str], *, signed: bool = True
) -> int:
    """Insert the new rows of `staged`, update the known ones, and count both.

    `sets` has, for each field that the import may set, the condition on which it does: SQL over the staged row `s` and
    the stored row `t`. Unless `signed`, a row keeps the `import_id` and `line` that it has.

    Without an `import_id` each row is the only line of an import of its own, whose id it has in `line`.
    """
    importer = "s.line" if import_id is None else str(import_id)
    line = "cast(null as integer)" if not signed else "1" if import_id is None else "s.line"
    signature = f"{importer if signed else 'cast(null as bigint)'}, {line}"
    newer = {name: f"case when {condition} then s.{name} else t.{name} end" for name, condition in sets.items()}
    values, columns = ", ".join(newer.values()), ", ".join((*table.key, *table.fields))
    known = f"{table.name} t join staged s on {table.same_row}"
    differs = f"row({', '.join(f't.{name}' for name in sets)}) is distinct from row({values})"
    listed = {"line": f"{line} is not null"}

    changed = 0
    if sql(connection, _noting(table, importer, listed | dict(sets), "t.id", known)).rowcount:
        versions = f"select '{table.name}', t.id, t.import_id, to_jsonb(t), {importer} from {known} where {differs}"
        sql(connection, f"insert into earlier_versions {versions} on conflict do nothing")
        changed = sql(
            connection,
            f"""
            update {table.name} t set (import_id, line, {", ".join(sets)}) = (
                {signature if signed else "t.import_id, t.line"}, {values})
            from staged s where {table.same_row} and {differs}
            """,
        ).rowcount
    at_first = listed | {name: f"{sets.get(name, 'false')} or s.{name} is not null" for name in table.fields}
    added = "added s" if import_id else f"(select id, s.* from added t join staged s on {table.same_row}) s"
    changed += sql(
        connection,
        f"""
        with added as (
            insert into {table.name} ({columns}, import_id, line) select {columns}, {signature} from staged s
            where not exists (select from {table.name} t where {table.same_row}) returning *
        ), noted as ({_noting(table, importer, at_first, "s.id", f"{added} left join {table.name} t on false")})
        select count(*) from added
        """,
    ).scalar_one()
    refresh_statistics(connection, changed, table.name)
    return int(changed)


def _noting(table: Table, importer: str, sets: Mapping[str, str], row_id: str, rows: str) -> str:
    """Rows are grouped by one number with a bit for each test, which is far quicker than by an array of names."""
    bits = {test: 1 << number for number, test in enumerate(dict.fromkeys(sets.values()))}
    passed = " + ".join(f"case when {test} then {bit} else 0 end" for test, bit in bits.items())
    fields = ", ".join(f"case when passed & {bits[test]} > 0 then '{name}' end" for name, test in sets.items())
    # `offset 0` keeps the tests in the subquery, so that only their number is grouped.
    return f"""
        insert into import_rows select importer, '{table.name}', array_remove(array[{fields}], null),
            range_agg(int8range(id, id, '[]'))
        from (select {importer} as importer, {row_id} as id, {passed} as passed from {rows} offset 0) said
        group by importer, passed
    """

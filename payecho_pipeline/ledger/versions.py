"""Merging an import into a reported table so that it can be taken back: changed rows leave their earlier version."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from payecho_pipeline.ledger.database import refresh_statistics, scratch_table, sql

TABLES = {
    "customers": "customers",
    "invoices": "invoices",
    "bank": "bank_transactions",
    "attempts": "reported_attempts",
}


def merge_staged(
    connection: Connection,
    import_id: int,
    table: str,
    key: Sequence[str],
    columns: Sequence[str],
    updates: Mapping[str, str],
) -> int:
    """Insert the new rows of `staged`, apply `updates` (SQL over `s` and `t`) to the known ones, and count both."""
    same_row = " and ".join(f"t.{column} = s.{column}" for column in key)
    targets = ", ".join(updates)
    current, newer = ", ".join(f"t.{column}" for column in updates), ", ".join(updates.values())
    differs = f"row({current}) is distinct from row({newer})" if updates else "false"
    sql(
        connection,
        f"""
        update imports set restated = (
            select range_agg(int8range(t.id, t.id, '[]')) from staged s join {table} t on {same_row} where not {differs}
        ) where id = :import_id
        """,
        import_id=import_id,
    )
    changed = sql(
        connection,
        f"""
        insert into earlier_versions
        select :table, t.id, t.import_id, to_jsonb(t) from staged s join {table} t on {same_row} where {differs}
        """,
        table=table,
    ).rowcount
    if changed:
        sql(
            connection,
            f"""
            update {table} t set ({targets}, import_id, line) = ({newer}, :import_id, s.line)
            from staged s where {same_row} and {differs}
            """,
            import_id=import_id,
        )
    changed += sql(
        connection,
        f"""
        insert into {table} ({", ".join(columns)}, import_id)
        select {", ".join(columns)}, :import_id from staged s where not exists (select from {table} t where {same_row})
        """,
        import_id=import_id,
    ).rowcount
    refresh_statistics(connection, changed, table)
    return changed


def drop_versions(connection: Connection, import_id: int, kind: str, columns: Sequence[str]) -> None:
    """Remove what one import said. A row returns to its earlier version, unless a later import said the same."""
    table = TABLES[kind]
    scratch_table(
        connection,
        "dropped",
        f"""
        with versions as (
            select id as row_id, true as current, cast(null as bigint) as until from {table} where import_id = :id
            union all
            select v.row_id, false, least(t.import_id, (
                select min(import_id) from earlier_versions
                where table_name = :table and row_id = v.row_id and import_id > :id))
            from earlier_versions v join {table} t on t.id = v.row_id where v.table_name = :table and v.import_id = :id
        )
        select row_id, current, (
            select min(m.id) from imports m
            where m.kind = :kind and m.state = 'loaded' and m.id > :id and (until is null or m.id < until)
                and m.restated @> row_id) as heir
        from versions
        """,
        id=import_id,
        table=table,
        kind=kind,
    )
    restored = ", ".join(f"r.{column}" for column in columns)
    for statement in (
        f"update {table} t set import_id = heir from dropped where t.id = row_id and current and heir is not null",
        """
        update earlier_versions v set import_id = heir, record = record || jsonb_build_object('import_id', heir)
        from dropped d where v.table_name = :table and v.row_id = d.row_id and v.import_id = :id and heir is not null
        """,
        "delete from earlier_versions where table_name = :table and import_id = :id",
        f"""
        with latest as (
            select distinct on (v.row_id) v.ctid from earlier_versions v join dropped d using (row_id)
            where v.table_name = :table and current and heir is null order by v.row_id, v.import_id desc nulls last
        ), taken as (delete from earlier_versions where ctid in (select ctid from latest) returning record)
        update {table} t set ({", ".join(columns)}, import_id) = ({restored}, r.import_id)
        from taken, jsonb_populate_record(cast(null as {table}), record) r where t.id = r.id
        """,
    ):
        sql(connection, statement, id=import_id, table=table)

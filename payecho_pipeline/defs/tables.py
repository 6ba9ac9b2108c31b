"""A table as an analyst sees it in Dagster. Its columns and their comments come from Postgres, so they cannot drift."""

from typing import Any

import dagster as dg

from payecho_pipeline.ledger.database import SCHEMA, reading, sql
from payecho_pipeline.settings import Settings
from payecho_pipeline.spreadsheet import cell


def describe(settings: Settings, table: str, where: str = "true", **parameters: Any) -> dict[str, Any]:
    with reading(settings) as connection:
        columns = sql(
            connection,
            """
            select attname, format_type(coalesce(nullif(typbasetype, 0), atttypid), null),
                col_description(attrelid, attnum)
            from pg_attribute join pg_type on pg_type.oid = atttypid
            where attrelid = cast(:table as regclass) and attnum > 0 and not attisdropped order by attnum
            """,
            table=table,
        ).all()
        rows = sql(connection, f"select count(*) from {table} where {where}", **parameters).scalar_one()
    return {
        "dagster/table_name": f"{SCHEMA}.{table}",
        "dagster/column_schema": dg.TableSchema([dg.TableColumn(*column) for column in columns]),
        "dagster/row_count": rows,
    }


def preview(rows: list[dict[str, Any]], columns: tuple[str, ...]) -> dg.MetadataValue[Any]:
    """A table, not Markdown, in which a customer's name could become a link."""
    records = [dg.TableRecord({column: cell(row[column]) for column in columns}) for row in rows]
    return dg.MetadataValue.table(records, dg.TableSchema([dg.TableColumn(column) for column in columns]))

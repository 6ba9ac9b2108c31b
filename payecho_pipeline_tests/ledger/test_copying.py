"""The quick ways of writing and reading rows give what the plain ones do."""

from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from payecho_pipeline.db.connection import bare_rows, copy_rows, sql, unlocked

COLUMNS = {
    "name": "identifier",
    "amount": "numeric",
    "day": "date",
    "at": "timestamptz",
    "flag": "boolean",
    "line": "bigint",
    "ids": "bigint[]",
    "details": "jsonb",
}
AT = datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin"))
AWKWARD = "a\tb\\N\r\n\\.\nü"


@pytest.mark.parametrize("typed", [False, True])
def test_awkward_values_come_back_as_they_were_written(books, typed):
    rows = [
        (AWKWARD, Decimal("-1E+3"), date.max, AT, False, 2**40, "{1,2}", '{"a": "\\t"}'),
        ("", Decimal("0.100"), date.min, None, True, 0, "{}", "[]"),
        (None,) * len(COLUMNS),
    ]
    with unlocked(books.settings) as connection:
        sql(connection, f"create temporary table copied ({', '.join(map(' '.join, COLUMNS.items()))}) on commit drop")
        copy_rows(connection, "copied", list(COLUMNS), rows, typed=typed)
        found = bare_rows(
            connection,
            "select name, cast(amount as text), day, cast(at as text), flag, line, ids, details from copied",
        )
    assert found == [
        (AWKWARD, "-1000", date.max, "2026-10-25 01:30:00+00", False, 2**40, [1, 2], {"a": "\t"}),
        ("", "0.100", date.min, None, True, 0, [], []),
        (None,) * len(COLUMNS),
    ]

"""Entry points hold no SQL. import-linter holds the rest of the shape."""

import ast
import re
from pathlib import Path

import pytest

import payecho_pipeline

SENDS_SQL = {"sql", "bare_rows", "writing", "changing", "copy_rows", "stage", "execute", "exec_driver_sql"}
READS_AS_SQL = re.compile(r"\bselect\b.*\bfrom\b|\binsert into\b|\bdelete from\b|\bupdate \w+ set\b", re.DOTALL)


def sql_in(source):
    for node in ast.walk(ast.parse(source)):
        name = getattr(node, "id", None) or getattr(node, "attr", None)
        if name in SENDS_SQL or (isinstance(node, ast.Constant) and READS_AS_SQL.search(str(node.value))):
            yield node.lineno


def found_in(folder):
    paths = (Path(payecho_pipeline.__file__).parent / folder).rglob("*.py")
    return [f"{path.name}:{line}" for path in paths for line in sql_in(path.read_text("utf-8"))]


@pytest.mark.parametrize("folder", ["cli", "defs", "web"])
def test_no_entry_point_holds_sql(folder):
    assert found_in(folder) == []


def test_the_search_finds_sql_where_it_belongs():
    assert found_in("queries")

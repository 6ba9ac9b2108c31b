"""Lists as Postgres arrays. psycopg spells them out item by item, which takes longer than the query that gets them."""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.types.string import StrDumper


class _Integers(str):
    __slots__ = ()


class _IntegersDumper(StrDumper):
    oid = psycopg.postgres.types["int8"].array_oid


psycopg.adapters.register_dumper(_Integers, _IntegersDumper)


def integer_array(items: list[int]) -> str:
    return f"{{{repr(items)[1:-1]}}}" if items else "{}"


def text_array(items: Sequence[str]) -> str:
    if '"' in (joined := "".join(items)) or "\\" in joined:
        items = [item.replace("\\", "\\\\").replace('"', '\\"') for item in items]
    return '{"' + '","'.join(items) + '"}' if items else "{}"


def as_parameter(value: Any) -> Any:
    """A list of texts or of integers as its literal. Anything else stays."""
    kinds = set(map(type, value)) if type(value) is list else None
    return text_array(value) if kinds == {str} else _Integers(integer_array(value)) if kinds == {int} else value

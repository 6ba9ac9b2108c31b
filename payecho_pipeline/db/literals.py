"""Lists and days as Postgres reads them. psycopg takes longer to spell them out than the query that gets them."""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.adapt import Dumper
from psycopg.types.string import StrDumper


class _Integers(str):
    __slots__ = ()


class _IntegersDumper(StrDumper):
    oid = psycopg.postgres.types["int8"].array_oid


class _DayDumper(Dumper):
    oid = psycopg.postgres.types["date"].oid
    dump = staticmethod(lru_cache(maxsize=10_000)(lambda day: day.isoformat().encode()))


psycopg.adapters.register_dumper(_Integers, _IntegersDumper)
psycopg.adapters.register_dumper(date, _DayDumper)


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

"""A reading for each row. Setting up a table costs far more than a row does, so rows of one form share one."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from payecho_pipeline.domain.records import Kind, Reading
from payecho_pipeline.ingest.tables.steps import read_mappings
from payecho_pipeline.ingest.values.spellings import loose
from payecho_pipeline.settings import Settings

_FEW = 4


def read_lone_rows(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> list[Reading]:
    return [reading for _, alike in groupby(rows, _form) for reading in _read(kind, list(alike), settings)]


def _form(row: Mapping[str, object]) -> Hashable:
    """Whether a row gives its currency depends on the value."""
    if not isinstance(row, Mapping):
        return None
    return tuple((key, repr(row[key]) if loose(str(key)) == "currency" else None) for key in row)


def _read(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> Iterator[Reading]:
    if len(rows) <= _FEW:
        yield from (read_mappings(kind, [row], settings) for row in rows)
        return
    first, whole = read_mappings(kind, rows[:1], settings), read_mappings(kind, rows, settings)
    lines = [record.line for record in whole.records]
    # Else some are bad, or bear on each other as one invoice's instalments do.
    if lines == list(range(1, len(rows) + 1)) and (whole.fields, whole.warnings) == (first.fields, first.warnings):
        yield from (replace(first, records=[record._replace(line=1)]) for record in whole.records)
    else:
        for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
            yield from _read(kind, half, settings)

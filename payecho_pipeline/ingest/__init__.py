"""Files, events and query rows become typed records here. Nothing in this package touches the ledger.

The parsers are slow to import, so each is imported when it is first needed.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from payecho_pipeline.domain.collector import collector_paused
from payecho_pipeline.domain.errors import RefusedFile
from payecho_pipeline.domain.records import Invoice, Kind, Reading, Record
from payecho_pipeline.ingest.tables.columns import COLUMNS, REQUIRED
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import SavedMap

if TYPE_CHECKING:
    from payecho_pipeline.ingest.tables.survey import Survey

__all__ = [
    "COLUMNS",
    "PREVIEWED",
    "REQUIRED",
    "check_size",
    "kind_of",
    "previewed",
    "read_each",
    "read_file",
    "read_rows",
    "survey",
]

# The rows that give an invoice's instalments have become one record.
PREVIEWED = {
    kind: tuple("instalments" if column == "instalment_amount" else column for column in columns)
    for kind, columns in COLUMNS.items()
}


def previewed(record: Record) -> dict[str, object]:
    row: dict[str, object] = record._asdict()
    if isinstance(record, Invoice):
        row["instalments"] = {part.due_on.isoformat(): part.amount for part in record.instalments} or None
    return row


def check_size(size: int, settings: Settings) -> None:
    if size > settings.limits.file_bytes:
        raise RefusedFile(
            f"It has {size:,} bytes, over the limit of {settings.limits.file_bytes:,}. "
            "Split it, or raise `file_bytes` under [limits] in payecho.toml."
        )


def read_file(kind: Kind, name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap] = ()) -> Reading:
    """Raises RefusedFile, and nothing else, whatever the bytes. `name` only picks the maps."""
    from payecho_pipeline.ingest.files import read

    check_size(len(content), settings)
    try:
        with collector_paused():
            return read(kind, name, content, settings, saved)
    except RefusedFile:
        raise
    except Exception as error:  # Other people's parsers fail in every way on a damaged file.
        cause = ascii(f"{type(error).__name__}: {error}"[:200])
        raise RefusedFile(f"It is damaged or in an unknown format ({cause}). Export it again.") from error


def kind_of(name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap] = ()) -> Kind | None:
    """What the file holds, or None if that is not clear. It never raises. `name` only picks the maps."""
    from payecho_pipeline.ingest.kinds import tell

    try:
        check_size(len(content), settings)
        return tell(name, content, settings, saved)
    except Exception:  # As in `read_file`, which can say why.
        return None


def survey(
    kind: Kind, name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap] = (), start: str = ""
) -> "Survey | None":
    """The file's columns and first values, or None if it is no table. It never raises."""
    from payecho_pipeline.ingest import files

    try:
        check_size(len(content), settings)
        return files.survey(kind, name, content, settings, saved, start)
    except Exception:  # As in `read_file`, which can say why.
        return None


def read_rows(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> Reading:
    """Events, forms and query rows in our own columns. Each row stands alone, and a bad one is a reject."""
    from payecho_pipeline.ingest.tables.steps import read_mappings

    return read_mappings(kind, rows, settings)


def read_each(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> list[Reading]:
    """What `read_rows` gives for each row alone."""
    from payecho_pipeline.ingest.tables.lone_rows import read_lone_rows

    return read_lone_rows(kind, rows, settings)

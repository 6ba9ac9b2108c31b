"""Files and events become typed records here. Nothing in this package touches a service.

A table goes `grids` -> `layouts` -> `table` -> `records`, `invoices` or `bank`. The banks' own formats are in
`statements`. The parsers are slow to import, so each is imported when it is first needed.
"""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ingest.columns import COLUMNS, REQUIRED
from payecho_pipeline.ledger.records import Kind, Reading
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap

__all__ = ["COLUMNS", "REQUIRED", "check_size", "read_file", "read_rows"]


def check_size(size: int, settings: Settings) -> None:
    if size > settings.limits.file_bytes:
        raise RefusedFile(
            f"It has {size:,} bytes, over the limit of {settings.limits.file_bytes:,}. "
            "Split it, or raise `file_bytes` under [limits] in payecho.toml."
        )


def read_file(kind: Kind, name: str, content: bytes, settings: Settings) -> Reading:
    """Raises RefusedFile, and nothing else, whatever the bytes. `name` only picks the `[[files]]` map."""
    from payecho_pipeline.ingest.files import read

    check_size(len(content), settings)
    file_map = next((each for each in settings.files if each.fits(kind, name)), FileMap(kind=kind))
    try:
        with _collector_paused():
            return read(name, content, file_map, settings)
    except RefusedFile:
        raise
    except Exception as error:  # Other people's parsers fail in every way on a damaged file.
        cause = ascii(f"{type(error).__name__}: {error}"[:200])
        raise RefusedFile(f"It is damaged or in an unknown format ({cause}). Export it again.") from error


def read_rows(kind: Kind, rows: Sequence[Mapping[str, object]], settings: Settings) -> Reading:
    """Events, forms and query rows in our own columns. Each row stands alone, and a bad one is a reject."""
    from payecho_pipeline.ingest.tables import read_mappings

    return read_mappings(kind, rows, settings)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records hold no cycles, and searching a million of them again and again takes a quarter of the time."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()

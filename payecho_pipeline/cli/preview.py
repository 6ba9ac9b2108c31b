"""`payecho preview`: what a file would load as, with no service."""

from pathlib import Path
from typing import Annotated

import typer

from payecho_pipeline.cli.output import Format, print_rows, printable
from payecho_pipeline.errors import PayEchoError, RefusedFile
from payecho_pipeline.ingest import COLUMNS, check_size, read_file
from payecho_pipeline.ledger.records import Kind, Reading
from payecho_pipeline.settings import load_settings

app = typer.Typer()


@app.command()
def preview(
    kind: Annotated[Kind, typer.Argument(help="What the file holds.")],
    file: Annotated[Path, typer.Argument(help="The file to read.")],
    form: Format = "table",
) -> None:
    """Print a file's records as they would load, and how it was read. Nothing is loaded."""
    settings = load_settings()
    try:
        check_size(file.stat().st_size, settings)
        reading = read_file(kind, file.name, file.read_bytes(), settings)
    except OSError as error:
        raise PayEchoError(f"{file} cannot be opened: {error.strerror}. Check its path.") from error
    except RefusedFile as error:
        raise PayEchoError(f"{file}{f', line {error.line},' if error.line else ''} is refused. {error}") from error
    print_rows(COLUMNS[kind], (record._asdict() for record in reading.records), form)
    typer.echo(printable("\n".join(_account(reading))), err=True)


def _account(reading: Reading) -> list[str]:
    lines = [f"{reading.layout}: {len(reading.records):,} to load, {len(reading.rejects):,} rejected.", *reading.notes]
    if reading.open_items_only:
        lines.append("It lists open items only, so an invoice that is missing from it will be closed.")
    if reading.covers_until:
        lines.append(f"It covers the time until {reading.covers_until}.")
    lines += [f"Warning: {warning}" for warning in reading.warnings]
    return lines + [f"Rejected line {reject.line}: {reject.reason}" for reject in reading.rejects]

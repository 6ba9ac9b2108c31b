"""Commands that load files, read reports and correct the ledger."""

import getpass
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from payecho_pipeline.cli.arguments import AsOf, amount, day, running
from payecho_pipeline.cli.output import Format, print_rows
from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.ledger.records import Kind

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from payecho_pipeline.ledger.decisions import Signature

log = logging.getLogger(__name__)
app = typer.Typer()
imports_app = typer.Typer(help="Take back an import, or confirm a held one.", no_args_is_help=True)
customers_app = typer.Typer(help="Correct who the customers are.", no_args_is_help=True)
app.add_typer(imports_app, name="imports")
app.add_typer(customers_app, name="customers")

Receipt = Annotated[str, typer.Argument(help="Its transaction_id or receipt, from `payecho report review`.")]
WhichImport = Annotated[
    str, typer.Argument(metavar="IMPORT", help="Its id or file name, from `payecho report imports`.")
]
Note = Annotated[str | None, typer.Option(help="Why, for the record.")]
_TABLE_OF_WORKLIST = ("customer_id", "action", "channel", "to_chase", "follow_up_on", "credit", "warnings", "reason")


@app.command("import")
def import_files(kind: Kind, files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Load files now. The next run matches and finalizes them. Exits 1 if a file was refused or held."""
    from payecho_pipeline.intake.files import load_file
    from payecho_pipeline.intake.inbox import local_file

    states = set()
    with running() as settings:
        for path in files:
            if imported := load_file(settings, local_file(kind, path), insist=True):
                states.add(imported.state)
            else:
                log.info("%s was imported before, so nothing changed.", path.name)
    raise typer.Exit(bool(states - {"loaded"}))


@app.command()
def report(
    name: Annotated[
        str,
        typer.Argument(
            help="worklist, invoices, attempts, outcomes, review, rejects, ageing, months, channels, scorecard, "
            "allocations, imports or decisions."
        ),
    ],
    as_of: AsOf = None,
    form: Format = "table",
) -> None:
    """Print a report, by default as of the latest day run."""
    from payecho_pipeline import reports

    with running() as settings:
        found = reports.report(settings, name, as_of or reports.default_day(settings))
        if reports.awaits_a_run(settings):
            log.warning("Some imports have not been matched yet. `payecho run` does that.")
        print_rows(_TABLE_OF_WORKLIST if (name, form) == ("worklist", "table") else found.columns, found.rows, form)


@app.command()
def match(
    receipt: Receipt,
    invoices: Annotated[list[str], typer.Argument(metavar="INVOICE[=AMOUNT]...")],
    note: Note = None,
) -> None:
    """Place a receipt on one or more invoices."""
    from payecho_pipeline.ledger.decisions import match_receipt

    parts = (invoice.rpartition("=") for invoice in invoices)
    shares = {number or rest: amount(rest) if number else None for number, _, rest in parts}
    with _correcting() as connection:
        match_receipt(connection, receipt, shares, _signed(note))
    log.info("%s is placed on %s.", receipt, ", ".join(shares))


@app.command()
def unmatch(receipt: Receipt, note: Note = None) -> None:
    """Take a receipt off its invoices, or undo its dismissal. It then waits in review."""
    from payecho_pipeline.ledger.decisions import unmatch_receipt

    with _correcting() as connection:
        unmatch_receipt(connection, receipt, _signed(note))
    log.info("%s is in review.", receipt)


@app.command()
def dismiss(
    receipts: Annotated[list[str] | None, typer.Argument()] = None,
    until: Annotated[date | None, typer.Option(parser=day, metavar="DAY")] = None,
    note: Note = None,
) -> None:
    """Say that receipts pay no invoice: those named, or all in review that were booked until a day."""
    from payecho_pipeline.ledger.decisions import dismiss_receipts
    from payecho_pipeline.ledger.review import in_review

    if not receipts and not until:
        raise PayEchoError("Name the receipts to dismiss, or give --until DAY.")
    with _correcting() as connection:
        chosen = [*(receipts or ()), *(row["receipt"] for row in (in_review(connection, until) if until else ()))]
        dismiss_receipts(connection, chosen, _signed(note))
    log.info("Dismissed: %d. `payecho unmatch` brings one back.", len(chosen))


@app.command()
def ignore_payer(
    payer: Annotated[str, typer.Argument(help="The name or the IBAN, as the statement has it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Review this payer's receipts again.")] = False,
    note: Note = None,
) -> None:
    """Keep a payer who is no customer, such as the tax office, out of review."""
    from payecho_pipeline.ledger import decisions

    with _correcting() as connection:
        lines = decisions.ignore_payer(connection, payer, _signed(note), ignore=not undo)
    log.info("Recorded. The ledger has %d lines of this payer so far.", lines)


@imports_app.command()
def undo(which: WhichImport) -> None:
    """Take back a wrong import. What it changed returns to what it was."""
    from payecho_pipeline.ledger.imports import withdraw

    with _correcting() as connection:
        taken = withdraw(connection, which)
    log.info("Import %d, %s, is taken back. Only `payecho import` would load it again.", taken.id, taken.name)


@imports_app.command()
def confirm(which: WhichImport) -> None:
    """Load a file that was held because it closes most of the open invoices."""
    from payecho_pipeline.intake.inbox import confirm_held

    with running() as settings:
        confirm_held(settings, which)
    log.info("The next run closes them.")


@customers_app.command()
def merge(duplicate: str, survivor: str) -> None:
    """Join a renamed or duplicated customer to the one who stays. Their memories move too."""
    from payecho_pipeline.ledger.customers import merge_customers

    with _correcting() as connection:
        kept = merge_customers(connection, duplicate, survivor)
    log.info("%s is now %s. The memory sensor, or the next run, moves the memories.", duplicate, kept)


@contextmanager
def _correcting() -> Iterator["Connection"]:
    from payecho_pipeline.night import correcting

    with running() as settings, correcting(settings) as connection:
        yield connection


def _signed(note: str | None) -> "Signature":
    from payecho_pipeline.ledger.decisions import Signature

    return Signature(getpass.getuser(), note)

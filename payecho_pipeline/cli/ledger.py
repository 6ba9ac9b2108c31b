"""Commands that load files, read reports and correct the ledger."""

import logging
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from payecho_pipeline.cli.arguments import AsOf, Customer, amount, day, running, signed
from payecho_pipeline.cli.output import Format, print_rows
from payecho_pipeline.domain.acts import Promised
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.records import Channel, FileKind
from payecho_pipeline.settings import Settings

log = logging.getLogger(__name__)
app = typer.Typer()
imports_app = typer.Typer(help="Take back an import, or confirm a held one.", no_args_is_help=True)
customers_app = typer.Typer(help="Correct who the customers are.", no_args_is_help=True)
rejects_app = typer.Typer(help="Deal with rows that were set aside.", no_args_is_help=True)
app.add_typer(rejects_app, name="rejects")
messages_app = typer.Typer(help="Say whose a message is.", no_args_is_help=True)
app.add_typer(messages_app, name="messages")
app.add_typer(imports_app, name="imports")
app.add_typer(customers_app, name="customers")

Receipt = Annotated[str, typer.Argument(help="Its transaction_id or receipt, from `payecho report review`.")]
WhichImport = Annotated[
    str, typer.Argument(metavar="IMPORT", help="Its id or file name, from `payecho report imports`.")
]
MessageName = Annotated[
    str, typer.Argument(metavar="MESSAGE", help="Its id or Message-ID, from `payecho report messages`.")
]
Note = Annotated[str | None, typer.Option(help="Why, for the record.")]
_TABLE_OF_WORKLIST = ("customer_id", "action", "channel", "to_chase", "follow_up_on", "credit", "warnings", "reason")


@app.command("import")
def import_files(kind: FileKind, files: Annotated[list[Path], typer.Argument(exists=True, dir_okay=False)]) -> None:
    """Load files now. The next run matches and finalizes them. Exits 1 if a file was refused or held."""
    from payecho_pipeline.commands.files import load_file
    from payecho_pipeline.commands.inbox import local_file

    states = set()
    with running() as settings:
        for path in files:
            if imported := load_file(settings, local_file(kind, path), signed()):
                states.add(imported.state)
            else:
                log.info(
                    "%s was imported before, so nothing changed. To return to its figures, take back the later "
                    "imports with `payecho imports undo`.",
                    path.name,
                )
    raise typer.Exit(bool(states - {"loaded"}))


@app.command()
def report(
    name: Annotated[
        str,
        typer.Argument(
            help="worklist, invoices, attempts, outcomes, review, rejects, ageing, months, channels, scorecard, "
            "cash, allocations, differences, messages, facts, imports, decisions or activity."
        ),
    ],
    as_of: AsOf = None,
    form: Format = "table",
) -> None:
    """Print a report, by default as of the latest day run."""
    from payecho_pipeline.queries import reports

    with running() as settings:
        found = reports.report(settings, name, as_of or reports.default_day(settings))
        for notice in dict.fromkeys([*reports.caveats(settings), *found.notices]):
            log.warning("%s", notice)
        print_rows(_TABLE_OF_WORKLIST if (name, form) == ("worklist", "table") else found.columns, found.rows, form)


@app.command()
def match(
    receipt: Receipt,
    invoices: Annotated[list[str], typer.Argument(metavar="INVOICE[=AMOUNT]...")],
    note: Note = None,
) -> None:
    """Place a receipt on one or more invoices."""
    from payecho_pipeline.commands.receipts import match_receipt

    parts = (invoice.rpartition("=") for invoice in invoices)
    shares = {number or rest: amount(rest) if number else None for number, _, rest in parts}
    with running() as settings:
        _confirm(settings, match_receipt(settings, signed(note), receipt, shares))


@app.command()
def unmatch(receipt: Receipt, note: Note = None) -> None:
    """Take a receipt off its invoices and keep it in review, or undo its dismissal."""
    from payecho_pipeline.commands.receipts import unmatch_receipt

    with running() as settings:
        _confirm(settings, unmatch_receipt(settings, signed(note), receipt))


@app.command()
def dismiss(
    receipts: Annotated[list[str] | None, typer.Argument()] = None,
    until: Annotated[date | None, typer.Option(parser=day, metavar="DAY")] = None,
    note: Note = None,
) -> None:
    """Say that receipts pay no invoice: those named, or all in review that were booked until a day."""
    from payecho_pipeline.commands.receipts import dismiss_receipts
    from payecho_pipeline.db.connection import reading
    from payecho_pipeline.queries.review import in_review

    if not receipts and not until:
        raise PayEchoError("Name the receipts to dismiss, or give --until DAY.")
    with running() as settings:
        with reading(settings) as connection:
            waiting = in_review(connection, until) if until else ()
        # One whose excess alone is in review does pay an invoice.
        chosen = [*(receipts or ()), *(row["receipt"] for row in waiting if not row["excess"])]
        dismiss_receipts(settings, signed(note), chosen)
    log.info("Dismissed: %d. `payecho unmatch` brings one back.", len(chosen))


@app.command()
def ignore_payer(
    payer: Annotated[str, typer.Argument(help="The name or the IBAN, as the statement has it.")],
    undo: Annotated[bool, typer.Option("--undo", help="Review this payer's receipts again.")] = False,
    note: Note = None,
) -> None:
    """Keep a payer who is no customer, such as the tax office, out of review."""
    from payecho_pipeline.commands import receipts
    from payecho_pipeline.db.connection import reading
    from payecho_pipeline.queries.review import count_lines_of

    with running() as settings:
        _confirm(settings, receipts.ignore_payer(settings, signed(note), payer, ignore=not undo))
        with reading(settings) as connection:
            log.info("The ledger has %d lines of this payer so far.", count_lines_of(connection, payer))


@messages_app.command("assign")
def assign_message(message: MessageName, customer: Customer, note: Note = None) -> None:
    """File a message under a customer. Later mail from or to that address is theirs too."""
    from payecho_pipeline.commands.messages import assign_message

    with running() as settings:
        _confirm(settings, assign_message(settings, signed(note), message, customer))


@messages_app.command("dismiss")
def dismiss_message(message: MessageName, note: Note = None) -> None:
    """Say that a message concerns no customer."""
    from payecho_pipeline.commands.messages import dismiss_message

    with running() as settings:
        _confirm(settings, dismiss_message(settings, signed(note), message))


@app.command()
def promise(
    customer: Customer,
    steps: Annotated[list[str], typer.Argument(metavar="DAY[=AMOUNT]...")],
    invoice: Annotated[list[str] | None, typer.Option(help="Repeat it for each. Default: all that is overdue.")] = None,
    channel: Annotated[Channel, typer.Option(help="How they said it.")] = "phone",
    reminded: Annotated[bool, typer.Option(help="They said it in a reminder that is not logged otherwise.")] = False,
    note: Note = None,
) -> None:
    """Log a promise to pay or, with several days, a payment plan."""
    from payecho_pipeline.commands.contacts import Contact, log_promise

    parts = (step.partition("=") for step in steps)
    plan = [Promised(day(when), amount(sum_) if given else None) for when, given, sum_ in parts]
    said = Contact("promise", customer, invoice or (), [channel], reminded=reminded, plan=plan)
    with running() as settings:
        _confirm(settings, log_promise(settings, signed(note), said))


@app.command()
def undo(
    activity_id: Annotated[int, typer.Argument(min=1, max=2**63 - 1, help="From `payecho report activity`.")],
    note: Note = None,
) -> None:
    """Undo what a person did, however long ago. Undoing the undo brings it back."""
    from payecho_pipeline.commands import acts

    with running() as settings:
        _confirm(settings, acts.undo(settings, signed(note), activity_id))


@imports_app.command("undo")
def undo_import(which: WhichImport) -> None:
    """Take back a wrong import. What it changed returns to what it was."""
    from payecho_pipeline.commands.files import withdraw_import

    with running() as settings:
        _confirm(settings, withdraw_import(settings, signed(), which))
    log.info("Its file can stay in the inbox: no run loads it again.")


@imports_app.command()
def confirm(which: WhichImport) -> None:
    """Load a file that was held because it closes most of the open invoices, or may be out of date."""
    from payecho_pipeline.commands.inbox import confirm_held

    with running() as settings:
        confirm_held(settings, signed(), which)
    log.info("The next run matches and finalizes it.")


@rejects_app.command("dismiss")
def dismiss_rows(
    ids: Annotated[list[str] | None, typer.Argument(help="Each reject_id, from `payecho report rejects`.")] = None,
    file: Annotated[str | None, typer.Option(help="All the rows of this file, or of the import with this id.")] = None,
    note: Note = None,
) -> None:
    """Take rows that need not load off the list. They stay off if a later file has them again."""
    from payecho_pipeline.commands.rejects import dismiss_rejects

    if not ids and not file:
        raise PayEchoError("Name the rows to dismiss, or give --file FILE.")
    with running() as settings:
        _confirm(settings, dismiss_rejects(settings, signed(note), ids or [], file))


@customers_app.command()
def merge(duplicate: str, survivor: str) -> None:
    """Join a renamed or duplicated customer to the one who stays. Their memories move too."""
    from payecho_pipeline.commands.customers import merge_customers

    with running() as settings:
        _confirm(settings, merge_customers(settings, signed(), duplicate, survivor))
    log.info("The memory sensor, or the next run, moves the memories.")


def _confirm(settings: Settings, activity_id: int) -> None:
    from payecho_pipeline.queries.activity import summary_of
    from payecho_pipeline.queries.reports import awaits_a_run

    log.info("%s `payecho undo %d` takes this back.", summary_of(settings, activity_id), activity_id)
    if awaits_a_run(settings):
        log.warning("Some imports wait for a run. Where this rests on them, it takes effect with `payecho run`.")

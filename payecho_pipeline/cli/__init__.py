"""The `payecho` command. Each module adds its commands, and imports what is slow only when a command runs."""

import sys
import traceback

import typer

from payecho_pipeline.cli import (
    advice,
    conversations,
    facts,
    ledger,
    mail,
    memory,
    nights,
    operations,
    preview,
    serve,
    services,
    templates,
    users,
)
from payecho_pipeline.cli.logs import log_to_terminal
from payecho_pipeline.domain.collector import collect_rarely
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.operations.postgres_loss import causes, postgres_loss
from payecho_pipeline.text.spreadsheet import printable

app = typer.Typer(
    help="Whom to chase today, how, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    nights,
    serve,
    users,
    ledger,
    preview,
    advice,
    templates,
    mail,
    facts,
    conversations,
    memory,
    services,
    operations,
):
    app.add_typer(module.app)


def main() -> None:
    collect_rarely()
    log_to_terminal()
    try:
        app(prog_name="payecho")
    except PayEchoError as error:
        sys.exit(printable(f"payecho: {error}"))
    except Exception as error:
        loss = postgres_loss(causes(error))
        sys.exit(printable(f"payecho: {loss}" if loss else traceback.format_exc().rstrip()))

"""The `payecho` command. Each module adds its commands, and imports what is slow only when a command runs."""

import gc
import logging
import sys

import typer

from payecho_pipeline.cli import advice, conversations, ledger, memory, nights, operations, preview, serve, services
from payecho_pipeline.cli.output import printable
from payecho_pipeline.errors import PayEchoError

app = typer.Typer(
    help="Whom to chase today, how, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (nights, serve, ledger, preview, advice, conversations, memory, services, operations):
    app.add_typer(module.app)


class _PlainText(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


def main() -> None:
    gc.set_threshold(100_000)  # By default a large night spends much of its time looking for cycles among its rows.
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainText())
    log = logging.getLogger("payecho_pipeline")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="payecho")
    except PayEchoError as error:
        sys.exit(f"payecho: {printable(str(error))}")
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        if not isinstance(error, OperationalError):
            raise
        sys.exit(f"payecho: Postgres failed, and what was under way is undone: {error.orig}\nSee `payecho doctor`.")

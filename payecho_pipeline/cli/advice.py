"""Commands that show the work behind the advice, and measure it."""

import logging
from decimal import Decimal
from typing import Annotated

import typer

from payecho_pipeline.cli import arguments
from payecho_pipeline.cli.arguments import AsOf, Customer, running
from payecho_pipeline.cli.output import Format, print_rows, print_sections
from payecho_pipeline.cli.services import model_app
from payecho_pipeline.errors import PayEchoError

log = logging.getLogger(__name__)
app = typer.Typer()


@app.command()
def credit(
    customer: Customer,
    amount: Annotated[
        Decimal | None, typer.Option(parser=arguments.amount, metavar="N", help="New credit to add.")
    ] = None,
    currency: Annotated[str | None, typer.Option(help="Its currency. Default: the one they mostly owe.")] = None,
    as_of: AsOf = None,
    form: Format = "table",
) -> None:
    """Advise whether a customer's history should affect new credit."""
    from payecho_pipeline.advice.context import customer_context
    from payecho_pipeline.advice.credit import advise_credit, totals
    from payecho_pipeline.reports import default_day

    with running() as settings:
        context = customer_context(settings, customer, as_of or default_day(settings), query=None)
    row = {
        "customer_id": context.profile.customer_id,
        **advise_credit(context, amount, currency and currency.upper())._asdict(),
        "open": totals(context.invoices),
        "credit_limit": context.profile.credit_limit,
        "as_of": context.day,
    }
    print_rows(list(row), [row], form)


@app.command()
def explain(customer: Customer, as_of: AsOf = None) -> None:
    """Show the facts, the rule, the memories and the model behind a customer's advice."""
    from payecho_pipeline.advice.explanation import explanation
    from payecho_pipeline.reports import default_day

    with running() as settings:
        print_sections(explanation(settings, customer, as_of or default_day(settings)))


@app.command()
def backtest(
    days: Annotated[int, typer.Option(min=1, max=365, help="How many past days to replay.")] = 12,
    form: Format = "table",
) -> None:
    """Replay your own history, and compare the error of expected_on with simple baselines."""
    from payecho_pipeline.advice import backtest as replay
    from payecho_pipeline.ledger.database import reading

    with running() as settings, reading(settings) as connection:
        rows = replay.backtest(connection, settings, replay.cut_days(connection, days))
    if not rows:
        raise PayEchoError(
            "There are too few payments with a known day. Load some history and run `payecho run` first."
        )
    print_rows(replay.COLUMNS, rows, form)


@model_app.command()
def check(form: Format = "table") -> None:
    """Try the configured model on a set of model-labelled cases."""
    from payecho_pipeline.advice import model_check

    with running(ollama=True) as settings:
        rows = model_check.try_model(settings)
    print_rows(list(rows[0]), rows, form)
    log.info("%s", model_check.summary(settings.model, rows))

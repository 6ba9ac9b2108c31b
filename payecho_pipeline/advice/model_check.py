"""Trying a model on labelled cases, with the nightly prompt and checks, so that users can choose one."""

import time
import tomllib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from importlib import resources
from statistics import median
from typing import Any

from payecho_pipeline.advice.answers import check_answer
from payecho_pipeline.advice.context import Attempt, Context, OpenInvoice, Outlook, Profile
from payecho_pipeline.advice.model import Model, ModelUnavailable
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.advice.question import question_about
from payecho_pipeline.advice.rates import Rates
from payecho_pipeline.errors import PayEchoError
from payecho_pipeline.memory.recall import Memory, Recalled
from payecho_pipeline.memory.stories import with_note
from payecho_pipeline.progress import Progress
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import CHANNEL_NAMES, long_date

_DAY = date(2026, 3, 20)
_ENDINGS = {
    "paid": "They paid.",
    "responded": "They answered.",
    "no_response": "They did not answer.",
    "opted_out": "They asked not to be contacted this way again.",
}


def labelled_cases() -> dict[str, dict[str, Any]]:
    return tomllib.loads(resources.files(__package__).joinpath("model_cases.toml").read_text("utf-8"))


def case_context(case: dict[str, Any]) -> Context:
    """Under the default rules, so that figures from two machines can be compared."""
    attempts, memories = [], []
    for number, contact in enumerate(case["history"], 1):
        channel, outcome = contact.split()
        sent_on = _DAY - timedelta(30 * (len(case["history"]) - number + 1))
        sent_at, decided_on = datetime(sent_on.year, sent_on.month, sent_on.day, tzinfo=UTC), sent_on + timedelta(6)
        attempts.append(Attempt(number, f"INV-{number}", channel, sent_at, sent_on, outcome, decided_on))
        story = f"On {long_date(sent_on)} we reminded them by {CHANNEL_NAMES[channel]} about INV-{number}, 400.00 EUR."
        note = case.get("note") if number == len(case["history"]) else None
        memories.append(Memory(f"contact-{number}", decided_on, with_note(f"{story} {_ENDINGS[outcome]}", note)))
    owed = Decimal("1250.00")
    return Context(
        Profile("C1", "Alder Tools Ltd", "accounts@alder.example", "+15550100"),
        Outlook(_DAY, True, _DAY, date.min, Rates({}, None, 0.0, [], [])),
        Settings.model_construct(),
        [OpenInvoice(100, "INV-100", "EUR", owed, owed, _DAY - timedelta(40), _DAY - timedelta(10), False)],
        attempts,
        recalled=Recalled("used" if memories else "empty", tuple(memories)),
    )


def try_model(settings: Settings) -> list[dict[str, Any]]:
    cases, model, rows = labelled_cases(), Model(settings), []
    progress = Progress(f"Asking {settings.model}", len(cases))
    for name, case in cases.items():
        context = case_context(case)
        plan, started = plan_for(context), time.monotonic()
        try:
            answer = model.ask(question_about(context, plan))
        except ModelUnavailable as error:
            if model.outage:
                raise PayEchoError(str(error)) from error
            answer = {}
        checked = check_answer(answer, context, plan)
        rows.append(
            {
                "case": name,
                "valid": bool(checked.channel and checked.follow_up_days),
                "channel": checked.channel,
                "agrees": checked.channel in case["right"],
                "rules_agree": next(iter(plan.chances)) in case["right"],
                "kept": checked.parts,
                "rejected": checked.faults,
                "seconds": round(time.monotonic() - started, 1),
            }
        )
        progress.advance()
    return rows


def summary(model: str, rows: list[dict[str, Any]]) -> str:
    def count(field: str) -> int:
        return sum(row[field] for row in rows)

    kept = {part: sum(part in row["kept"] for row in rows) for part in ("reason", "draft")}
    return (
        f"{model}, {len(rows)} model-labelled cases: {count('valid')} valid answers; the channel agrees with the "
        f"evidence in {count('agrees')} (the rules alone: {count('rules_agree')}); {kept['reason']} reasons and "
        f"{kept['draft']} drafts kept, {sum(len(row['rejected']) for row in rows)} parts rejected; "
        f"median {median(row['seconds'] for row in rows):.1f} s each."
    )

"""Checking the model's advice part by part. What fails is dropped, and the rules' own choice takes its place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from payecho_pipeline.advice import checks
from payecho_pipeline.advice.channels import mentioned
from payecho_pipeline.advice.context import Context
from payecho_pipeline.advice.policy import Plan
from payecho_pipeline.advice.question import REASON_LENGTH, REQUEST_LENGTH, SYSTEM, choosable_channels, numbered
from payecho_pipeline.memory.recall import Memory
from payecho_pipeline.memory.stories import split_note

_ANYWHERE = {
    "it held a threat": checks.THREAT,
    "it offered terms": checks.OFFER,
    "it called something paid": checks.CONFIRMATION,
    "it gave bank details": checks.BANK_DETAILS,
}
_TO_A_CUSTOMER = _ANYWHERE | {
    "it spoke of internal matters": checks.INTERNAL,
    "it spoke about the customer, not to them": checks.THIRD_PERSON,
    "it had a greeting or a signature of its own": checks.words("dear|hello|hi|regards|sincerely"),
    "it spoke as the customer": checks.words(
        """my|i(?:'m| am) sorry|(?:i|we) (?:can |will |would like to )?(?:pay|owe)|our payment|
        (?:send|provide|give|email) (?:\\w+ ){0,5}(?:invoice|bill|reminder)s?"""
    ),
}
_ABOUT_PAYING = checks.words("pay|paying|payment|settle|settling|transfer|remittance")
_ASKS = checks.words("(?:could|can|would|will) you|please|kindly|let us know|we would (?:appreciate|be grateful)")
_OTHER_ACTION = checks.words("wait|hold off|do not contact|no (?:need|contact|reminder)|not overdue")
_GIVES_A_REASON = checks.words("because|since|so|as|suits?|lets?|allows?|gives?|keeps?|makes?|note|only")


@dataclass
class Checked:
    channel: str | None = None
    follow_up_days: int | None = None
    reason: str | None = None
    request: str | None = None
    cited: list[Memory] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def parts(self) -> list[str]:
        kept = {
            "channel": self.channel,
            "follow_up_on": self.follow_up_days,
            "reason": self.reason,
            "draft": self.request,
        }
        return [part for part, value in kept.items() if value]


def check_answer(answer: Mapping[str, Any], context: Context, plan: Plan) -> Checked:
    checked = Checked()
    if not answer:
        checked.faults.append("The model's answer was cut off or unreadable.")
        return checked
    memories, labels = numbered(context), answer.get("cited") or []
    citations_exist = isinstance(labels, list) and all(isinstance(x, str) and x in memories for x in labels)
    if citations_exist:
        checked.cited = [memories[label] for label in dict.fromkeys(labels)]

    def passes(part: str, fault: str | None) -> bool:
        if fault:
            checked.faults.append(f"The model's {part} was replaced: {fault}.")
        return not fault

    channel = None
    if plan.decision.action == "contact":
        chosen, days = answer.get("channel"), answer.get("follow_up_days")
        if passes("channel", None if chosen in choosable_channels(context, plan) else "it was not an open one"):
            checked.channel = chosen
        if passes("follow-up day", None if type(days) is int and days in plan.open_days else "it was not an open one"):
            checked.follow_up_days = days
        channel = checked.channel or next(iter(plan.chances))
        if passes("draft", _request_fault(answer.get("request"), context, plan, channel)):
            checked.request = answer["request"]
    fault = _reason_fault(answer.get("reason"), checked, channel) if citations_exist else "it cited no real memory"
    if passes("reason", fault):
        checked.reason = answer["reason"]
    return checked


def _request_fault(text: Any, context: Context, plan: Plan, channel: str) -> str | None:
    if fault := checks.form_fault(text, REQUEST_LENGTH) or checks.content_fault(text, _TO_A_CUSTOMER):
        return fault
    notes = [split_note(memory.text)[1] for memory in context.recalled.memories]
    if any(checks.copies(text, note) for note in notes if note):
        return "it repeated a note"
    if mentioned(text) - plan.chances.keys():
        return "it named a channel that is not permitted"
    if not (_ABOUT_PAYING.search(text) and _ASKS.search(text)) or checks.copies(text, SYSTEM, 7):
        return "it did not ask for payment"
    return checks.history_fault(text, ())


def _reason_fault(text: Any, checked: Checked, channel: str | None) -> str | None:
    if fault := checks.form_fault(text, REASON_LENGTH) or checks.content_fault(text, _ANYWHERE):
        return fault
    sources = [part for memory in checked.cited for part in split_note(memory.text) if part]
    if fault := checks.history_fault(text, sources):
        return fault
    if channel and (channel not in mentioned(text) or _OTHER_ACTION.search(text)):
        return "it did not explain this advice"
    if not checks.PAST.search(text) and (mentioned(text) - {channel} or not _GIVES_A_REASON.search(text)):
        return "it did not explain this advice"
    return "it repeated the instructions" if checks.copies(text, SYSTEM, 5) else None

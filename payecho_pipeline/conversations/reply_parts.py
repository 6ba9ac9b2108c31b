"""The parts of a reply that code supplies: the ledger's facts, what helped before, and a plain answer."""

import re
from collections.abc import Sequence

from payecho_pipeline.advice.context import Context
from payecho_pipeline.advice.drafts import itemised
from payecho_pipeline.conversations.routing import Intent
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.memory.recall import Memory

_FAILED = re.compile(r"\b(?:fail|declin|reject|bounc|error|(?:not|n't) (?:go|work))", re.IGNORECASE)
_MOST_LISTED = 3
_RECENT_DAYS = 30


def plain_answer(intent: Intent, message: str) -> Phrase:
    return Phrase("reply.retry") if intent == "PAYMENT" and _FAILED.search(message) else Phrase(f"reply.plain.{intent}")


def what_helped(memories: Sequence[Memory], topic: Intent) -> Phrase | None:
    """The resolution of the most relevant earlier conversation about the same thing."""
    for memory in memories:
        details = memory.details
        if topic in details.get("topics", ()) and details["resolution"] and not details["escalation"]:
            return Phrase("reply.what_helped", {"day": memory.occurred_on, "resolution": details["resolution"]})
    return None


def ledger_facts(context: Context) -> Phrase:
    """On money the ledger decides, whatever the customer or the model says."""
    if context.night_notices:
        return Phrase("reply.ledger_unfinished")
    moved, money_day = None, context.money_day
    recent = [receipt for receipt in context.receipts if (context.day - receipt.day).days <= _RECENT_DAYS]
    if recent and (last := recent[-1]).kind in ("receipt", "return"):
        total = sum(r.amount for r in recent if (r.day, r.kind, r.currency) == (last.day, last.kind, last.currency))
        moved = Phrase(f"reply.moved.{last.kind}", {"amount": abs(total), "currency": last.currency, "day": last.day})
    values = {
        "moved": moved,
        "items": itemised(context.invoices, _MOST_LISTED),
        "credit": context.credit,
        "in_review": bool(context.holds),
        "known_until": money_day if money_day < context.day else None,
    }
    return Phrase("reply.ledger", values)

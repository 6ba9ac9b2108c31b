"""The parts of a reply that code writes: the ledger's facts, the handover, and a plain answer for each intent."""

import re
from collections.abc import Sequence

from payecho_pipeline.advice.context import Context
from payecho_pipeline.advice.credit import totals
from payecho_pipeline.advice.routing import Intent
from payecho_pipeline.memory.recall import Memory
from payecho_pipeline.wording import counted, listed, long_date, money, sums

HANDED_OVER = "Thank you for telling us. I have passed this to a person on our team, who will come back to you."
STILL_WITH_A_PERSON = "A person on our team has your case, and will see this message too. They will come back to you."
OFFER_NOTED = {
    "promise": "I have passed on when you plan to pay, for a colleague to confirm.",
    "opt_out": "I have passed on your wish not to be contacted that way, for a colleague to confirm.",
}
_PLAIN: dict[Intent, str] = {
    "PAYMENT": "If you have paid, please send the date, amount and reference so that we can trace it.",
    "LOGIN": "Please try resetting your password from the sign-in page. If that fails, tell us what message you see.",
    "ACCOUNT": "Please tell us exactly what should change, or ask for a person, who can make the change for you.",
    "SUBSCRIPTION": "Please tell us which change you want and from when, or ask for a person, who can make it for you.",
    "TECHNICAL": "Please try again in a fresh browser window. If it still fails, tell us which page and what you see.",
    "OTHER": "Please tell us a little more about what you need, or ask for a person.",
}
_RETRY = "Please try the payment once more. If it still fails, tell us what message you see, or check with your bank."
_FAILED = re.compile(r"\b(?:fail|declin|reject|bounc|error|(?:not|n't) (?:go|work))", re.IGNORECASE)
_RESOLVED = re.compile(r' It was closed on (?P<day>[^"]+) as (?P<resolution>"[^"]*")\.$')
_MOST_LISTED = 3
_RECENT_DAYS = 30


def plain_answer(intent: Intent, message: str) -> str:
    return _RETRY if intent == "PAYMENT" and _FAILED.search(message) else _PLAIN[intent]


def what_helped(memories: Sequence[Memory], topic: str | None) -> str | None:
    """The resolution of the most relevant earlier conversation about the same thing."""
    for memory in memories:
        about = memory.text.partition(", and said: ")[0]
        ended = _RESOLVED.search(memory.text)
        if topic and ended and topic in about and " It went to a person" not in memory.text:
            return f"When you wrote about this before, it was closed on {ended['day']} as {ended['resolution']}."
    return None


def ledger_facts(context: Context) -> str:
    """On money the ledger decides, whatever the customer or the model says."""
    told = []
    recent = [receipt for receipt in context.receipts if (context.day - receipt.day).days <= _RECENT_DAYS]
    if recent and (last := recent[-1]).kind != "refund":
        moved = sum(r.amount for r in recent if (r.day, r.kind, r.currency) == (last.day, last.kind, last.currency))
        event = "was returned" if last.kind == "return" else "reached us"
        told.append(f"{money(abs(moved), last.currency)} {event} on {long_date(last.day)}.")  # type: ignore[arg-type]
    shown = [
        f"{invoice.invoice_number} ({money(invoice.open_amount, invoice.currency)}, due {long_date(invoice.due_on)})"
        for invoice in context.invoices[:_MOST_LISTED]
    ]
    if rest := context.invoices[_MOST_LISTED:]:
        shown.append(f"{counted(len(rest), 'more invoice')} ({sums(totals(rest))})")
    told.append(f"Our records show {listed(shown)} as open." if shown else "Our records show no open invoice.")
    if context.credit:
        told.append(f"You have {sums(context.credit)} in credit.")
    if context.holds:
        told.append("We are checking a receipt that may be yours.")
    elif shown and context.outlook.money_day < context.day:
        told.append(f"Payments after {long_date(context.outlook.money_day)} may not show yet.")
    return " ".join(told)

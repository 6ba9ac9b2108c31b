"""Each final outcome as a short dated story. A story says only what the ledger knows, and names no customer.

Hindsight keeps a document's old timestamp when its text is unchanged, so every story carries its dates in its text.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple
from zoneinfo import ZoneInfo

from payecho_pipeline.ledger.debt import Debt
from payecho_pipeline.ledger.settling import Settled
from payecho_pipeline.ledger.verdicts import Verdict, contact_id, document_id
from payecho_pipeline.wording import CHANNEL_NAMES, counted, lateness, listed, long_date, money, one_line, quoted, sums

_NOTE = " The collector's note says: "
_MOST_INVOICES = 4  # Hindsight splits a text of over 3,000 characters, and a long one crowds out the rest in recall.
_NUMBER_LENGTH = 60
_DEEDS = {
    "refused": "refused to pay",
    "disputed": "disputed it",
    "dispute_resolved": "agreed that the dispute was resolved",
    "opted_out": "asked not to be contacted this way again",
}


class Story(NamedTuple):
    customer_id: str
    document_id: str
    kind: str
    occurred_at: datetime
    narrative: str
    metadata: dict[str, str]


def with_note(story: str, note: str | None) -> str:
    return story + _NOTE + quoted(note) if note else story


def split_note(narrative: str) -> tuple[str, str | None]:
    """A story without the collector's note, which is not for the customer's eyes, and that note."""
    story, _, note = narrative.partition(_NOTE)
    return story, re.sub(r'^"|"$', "", note) or None


def stories_of(settled: Settled, zone: ZoneInfo) -> Iterator[Story]:
    customer_id = settled.account.customer_id
    if settled.account.forgotten:
        return
    contacts: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in settled.verdicts:
        contacts[contact_id(customer_id, verdict.reminder)].append(verdict)
    for document, verdicts in contacts.items():
        if all(verdict.outcome for verdict in verdicts):
            yield _contact(customer_id, document, sorted(verdicts, key=lambda v: v.debt.bill.number), zone)
    for debt in settled.book.debts.values():
        if debt.bill.amount and debt.states[-1].status in ("paid", "closed", "written_off"):
            yield _invoice(customer_id, debt, zone)


def _invoice(customer_id: str, debt: Debt, zone: ZoneInfo) -> Story:
    bill, state = debt.bill, debt.states[-1]
    subject = f"Invoice {_number(debt)}, {money(bill.amount, bill.currency)}, due on {long_date(bill.due_on)},"
    if state.paid_on:
        ending = f"was paid on {long_date(state.paid_on)}, {lateness((state.paid_on - bill.due_on).days)}."
    elif state.status == "paid":
        ending = f"was shown as paid on {long_date(state.since)}. The day of the payment is not known."
    elif state.status == "closed":
        ending = f"was no longer an open item on {long_date(state.since)}. The cause is not known."
    else:
        ending = (
            f"was shown as written off on {long_date(state.since)}, with {money(debt.ended, bill.currency)} unpaid."
        )
    if returns := [payment.returned_on for payment in debt.payments if payment.returned_on]:
        ending += f" An earlier payment had been returned on {long_date(max(returns))}."
    metadata = {"outcome": state.status, "invoice_number": bill.number}
    document = document_id("invoice", customer_id, bill.number)
    return Story(customer_id, document, "invoice", _start_of(state.since, zone), f"{subject} {ending}", metadata)


def _contact(customer_id: str, document: str, verdicts: Sequence[Verdict], zone: ZoneInfo) -> Story:
    sent = verdicts[0].reminder
    shown = verdicts[:_MOST_INVOICES]
    about = [f"{_number(v.debt)}, {money(_owed(v), v.debt.bill.currency)}" for v in shown]
    if len(verdicts) > len(shown):
        about.append(counted(len(verdicts) - len(shown), "more invoice"))
    text = f"On {long_date(sent.sent_on)} we reminded them by {CHANNEL_NAMES[sent.channel]} about {listed(about)}."

    endings = [_ending(verdict) for verdict in shown]
    outcomes = {verdict.outcome for verdict in verdicts}
    # Each part payment has an amount of its own, even where they are equal.
    if len(verdicts) == 1 or (len(set(endings)) == len(outcomes) == 1 and "partially_paid" not in outcomes):
        text += f" {endings[0]}"
    else:
        text += "".join(f" {_number(v.debt)}: {ending}" for v, ending in zip(shown, endings, strict=True))
    text = with_note(text, "; ".join(dict.fromkeys(v.reminder.note for v in verdicts if v.reminder.note)))

    decided_on = max(verdict.decided_on or date.min for verdict in verdicts)
    metadata = {
        "channel": sent.channel,
        "outcome": " ".join(sorted({verdict.outcome or "" for verdict in verdicts})),
        "invoice_number": " ".join(verdict.debt.bill.number for verdict in shown),
    }
    return Story(customer_id, document, "contact", max(_start_of(decided_on, zone), sent.sent_at), text, metadata)


def _ending(verdict: Verdict) -> str:
    reminder, outcome = verdict.reminder, verdict.outcome
    if outcome == "undeliverable":
        return "It could not be delivered."
    if outcome == "no_response":
        by_day = f" by {long_date(verdict.overtaken_on or verdict.deadline)}" if reminder.outcome is None else ""
        return f"They did not answer{by_day}."
    deeds = []
    if reminder.responded_on:
        days = (reminder.responded_on - reminder.sent_on).days
        deeds.append(f"answered after {counted(days, 'day')}" if days > 0 else "answered the same day")
    if verdict.promise_made_on or outcome == "promise_broken":
        deeds.append("promised to pay" + (f" by {long_date(reminder.promised_on)}" if reminder.promised_on else ""))
    if outcome in _DEEDS:
        deeds.append(_DEEDS[outcome])
    elif outcome in ("paid", "partially_paid", "payment_returned"):
        deeds.append(_payment(verdict))
    return f"They {listed(deeds or ['answered'])}.{_sequel(verdict)}"


def _payment(verdict: Verdict) -> str:
    bill, kept = verdict.debt.bill, verdict.kept_payments
    deed = "paid"
    if verdict.outcome == "partially_paid":
        part = sum((payment.amount for payment in kept), Decimal(0))
        deed = f"paid a part, {sums({bill.currency: part})}," if part else "paid a part"
    if not verdict.payments:
        return deed
    last = (kept or verdict.payments)[-1]
    if not last.dated:
        return f"{deed} by {long_date(last.day)}"
    return f"{deed} on {long_date(last.day)}, {lateness((last.day - bill.due_on).days)}"


def _sequel(verdict: Verdict) -> str:
    returns = [payment.returned_on for payment in verdict.payments if payment.returned_on]
    if returns or verdict.outcome == "payment_returned":
        which = "Another" if verdict.kept_payments else "The"
        return f" {which} payment was returned{f' on {long_date(max(returns))}' if returns else ''}."
    if verdict.outcome == "promise_broken":
        return " They broke that promise."
    if verdict.outcome == "responded" and verdict.promise_made_on and verdict.overtaken_on:
        return f" A new promise replaced it on {long_date(verdict.overtaken_on)}."
    return ""


def _owed(verdict: Verdict) -> Decimal:
    return verdict.debt.open_before(verdict.reminder.sent_on) or verdict.debt.bill.amount


def _number(debt: Debt) -> str:
    number = debt.bill.number
    return number if len(number) <= _NUMBER_LENGTH and number.isprintable() else one_line(number, _NUMBER_LENGTH)


def _start_of(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.min, zone)

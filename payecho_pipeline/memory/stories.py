"""Each final outcome as a short dated story. A story says only what the ledger knows, and names no customer.

Hindsight keeps a document's old timestamp when its text is unchanged, so every story carries its dates in its text.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.ledger.rules.account import Logged
from payecho_pipeline.ledger.rules.debt import Debt, Payment
from payecho_pipeline.ledger.rules.verdicts import Verdict, contact_id, document_id
from payecho_pipeline.ledger.run.results import Settled
from payecho_pipeline.text import say
from payecho_pipeline.text.formats import one_line, quotable

_MOST_INVOICES = 4  # Hindsight splits a text of over 3,000 characters, and a long one crowds out the rest in recall.
_MOST_STEPS = 12
_NUMBER_LENGTH = 60
_DEDUCTIONS = ("discount", "withholding", "credit_note")


class Story(NamedTuple):
    customer_id: str
    document_id: str
    kind: str
    occurred_at: datetime
    narrative: str
    metadata: dict[str, str]
    details: dict[str, Any] | None = None  # Stored anew only with a new narrative, so it must hold nothing more.


def with_note(story: Story, note: str | None) -> Story:
    """The note is not for the customer's eyes, so the story is also kept without it."""
    if not note:
        return story
    details = {"story": story.narrative, "note": quotable(note)}
    return story._replace(narrative=say(Phrase("story.with_note", details)), details=details)


def stories_of(settled: Settled, zone: ZoneInfo) -> Iterator[Story]:
    customer_id = settled.account.customer_id
    if settled.account.forgotten:
        return
    contacts: dict[str, list[Verdict]] = defaultdict(list)
    for verdict in settled.verdicts:
        contacts[contact_id(customer_id, verdict.reminder)].append(verdict)
    for document, verdicts in contacts.items():
        if all(verdict.outcome for verdict in verdicts):
            yield _contact(customer_id, document, verdicts, zone)
    answers = {verdict.reminder.answer.activity_id for verdict in settled.verdicts if verdict.reminder.answer}
    for act in settled.account.logged:
        if act.outcome == "opted_out" and act.is_theirs and act.activity_id not in answers:
            yield _opt_out(customer_id, act)
    for debt in settled.book.debts.values():
        if debt.bill.amount and debt.states[-1].status in ("paid", "closed", "written_off"):
            yield _invoice(customer_id, debt, zone)


def _invoice(customer_id: str, debt: Debt, zone: ZoneInfo) -> Story:
    bill, state = debt.bill, debt.states[-1]
    if state.paid_on:
        ending = _recurring("story.invoice.paid_on", day=state.paid_on, late=_lateness(state.paid_on, debt.last_due_on))
    else:
        ending = _recurring(f"story.invoice.{state.status}", day=state.since, unpaid=debt.ended, currency=bill.currency)
    taken = filter(debt.deducted.get, _DEDUCTIONS)
    values = {
        "number": _number(debt),
        "amount": bill.amount,
        "currency": bill.currency,
        "instalments": len(bill.instalments),
        "due_on": debt.last_due_on,
        "ending": ending,
        "less": [Phrase(f"story.less.{kind}", _named(debt, debt.deducted[kind])) for kind in taken],
        "returned_on": _last_return(debt.payments),
    }
    text = say(Phrase("story.invoice.whole", values))
    metadata = {"outcome": state.status, "invoice_number": bill.number}
    document = document_id("invoice", customer_id, bill.key)
    return Story(customer_id, document, "invoice", _start_of(state.since, zone), text, metadata)


@lru_cache(maxsize=100_000)
def _recurring(code: str, **values: Hashable) -> str:
    """For the parts that many stories share: a million payments have few days between them."""
    return say(Phrase(code, values))


def _lateness(paid_on: date, due_on: date) -> str:
    return _recurring("common.lateness", days=(paid_on - due_on).days)


def _last_return(payments: Sequence[Payment]) -> date | None:
    days = [payment.returned_on for payment in payments if payment.returned_on]
    return max(days) if days else None


def _opt_out(customer_id: str, act: Logged) -> Story:
    text = say(Phrase("story.opt_out", {"day": act.day, "channels": act.channels}))
    document = document_id("contact", customer_id, "opt_out", act.at.astimezone(UTC).isoformat())
    return with_note(Story(customer_id, document, "contact", act.at, text, {"outcome": "opted_out"}), act.note)


def _contact(customer_id: str, document: str, verdicts: Sequence[Verdict], zone: ZoneInfo) -> Story:
    verdicts = sorted(verdicts, key=lambda verdict: verdict.debt.bill.number)
    steps: dict[Debt, list[Verdict]] = defaultdict(list)
    for verdict in sorted(verdicts, key=lambda verdict: (verdict.debt.bill.number, verdict.deadline)):
        steps[verdict.debt].append(verdict)
    sent, shown = verdicts[0].reminder, [own[0] for own in steps.values()][:_MOST_INVOICES]
    endings = [_endings(steps[verdict.debt], _MOST_STEPS // len(shown)) for verdict in shown]
    outcomes = {verdict.outcome or "" for verdict in verdicts}
    # Each part payment has an amount of its own, even where they are equal.
    alike = endings.count(endings[0]) == len(endings) and len(outcomes) == 1 and "partially_paid" not in outcomes
    each = (
        Phrase("story.contact.ending_of", {"number": _number(verdict.debt), "ending": ending})
        for verdict, ending in zip(shown, endings, strict=True)
    )
    values = {
        "day": sent.sent_on,
        "channel": sent.channel,
        "reminded": any(verdict.reminder.is_reminder for verdict in verdicts),
        "invoices": [Phrase("story.contact.invoice", _named(verdict.debt, _owed(verdict))) for verdict in shown],
        "more": len(steps) - len(shown),
        "words": next(
            (v.reminder.answer.words for v in verdicts if v.reminder.answer and v.reminder.answer.words), None
        ),
        "endings": endings[:1] if alike or len(steps) == 1 else list(each),
    }
    metadata = {
        "channel": sent.channel,
        "outcome": " ".join(sorted(outcomes)),
        "invoice_number": " ".join(verdict.debt.bill.number for verdict in shown),
    }
    ended_at = max(_start_of(max(verdict.decided_on or date.min for verdict in verdicts), zone), sent.sent_at)
    story = Story(customer_id, document, "contact", ended_at, say(Phrase("story.contact.whole", values)), metadata)
    notes = [verdict.reminder.note for verdict in verdicts if verdict.reminder.note]
    return with_note(story, "; ".join(dict.fromkeys(notes))) if notes else story


def _endings(steps: Sequence[Verdict], most: int) -> str:
    if len(steps) == 1:
        return _ending(steps[0])
    values = {"plan": any(step.earlier for step in steps), "more": len(steps[most:])}
    return say(Phrase("story.contact.steps", values | {"endings": [_ending(step) for step in steps[:most]]}))


def _ending(verdict: Verdict) -> str:
    reminder, outcome = verdict.reminder, verdict.outcome
    if outcome == "undeliverable":
        return _recurring("story.contact.undeliverable")
    if outcome == "no_response":
        by_day = None if reminder.outcome else verdict.overtaken_on or verdict.deadline
        return _recurring("story.contact.no_response", day=by_day)
    deeds = []
    if reminder.responded_on and reminder.is_reminder and not verdict.earlier:
        deeds.append(_recurring("story.deed.answered", days=max((reminder.responded_on - reminder.sent_on).days, 0)))
    if verdict.promise_made_on or outcome == "promise_broken":
        promised = {"amount": reminder.promised_amount, "currency": verdict.debt.bill.currency}
        shared = reminder.share is not None
        deeds.append(_recurring("story.deed.promised", day=reminder.promised_on, shared=shared, **promised))
    if outcome in ("refused", "disputed", "dispute_resolved", "opted_out"):
        deeds.append(_recurring(f"story.deed.{outcome}"))
    elif outcome in ("paid", "partially_paid", "payment_returned"):
        deeds.append(_payment(verdict))
    return _recurring("story.contact.deeds", deeds=tuple(deeds), sequel=_sequel(verdict))


def _payment(verdict: Verdict) -> str:
    bill, kept, when = verdict.debt.bill, verdict.kept_payments, None
    if verdict.payments:
        last = (kept or verdict.payments)[-1]
        parts = verdict.debt.open_parts(verdict.debt.open_before(last.day)) if bill.instalments else ()
        late = _lateness(last.day, parts[0].due_on if parts else bill.due_on)
        when = _recurring(f"story.when.{'on' if last.dated else 'by'}", day=last.day, late=late)
    in_part = verdict.outcome == "partially_paid"
    part = sum(payment.amount for payment in kept) if in_part or verdict.amount is not None else None
    return _recurring(
        f"story.deed.{'paid_a_part' if in_part else 'paid'}", part=part, currency=bill.currency, when=when
    )


def _sequel(verdict: Verdict) -> str | None:
    if (returned_on := _last_return(verdict.payments)) or verdict.outcome == "payment_returned":
        return _recurring("story.sequel.returned", another=bool(verdict.kept_payments), day=returned_on)
    if verdict.outcome == "promise_broken" or verdict.fell_short:
        return _recurring("story.sequel.promise_broken")
    if verdict.outcome == "responded" and verdict.promise_made_on and verdict.overtaken_on:
        return _recurring("story.sequel.promise_replaced", day=verdict.overtaken_on)
    return None


def _owed(verdict: Verdict) -> Decimal:
    return verdict.debt.open_before(verdict.reminder.sent_on) or verdict.debt.bill.amount


def _named(debt: Debt, amount: Decimal) -> dict[str, Any]:
    return {"number": _number(debt), "amount": amount, "currency": debt.bill.currency}


def _number(debt: Debt) -> str:
    number = debt.bill.number
    return number if len(number) <= _NUMBER_LENGTH and number.isprintable() else one_line(number, _NUMBER_LENGTH)


@lru_cache(maxsize=5_000)
def _start_of(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time.min, zone)

"""How each attempt ended. Money finalizes attempts, and no deadline passes without the statement."""

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, timedelta
from itertools import pairwise

from payecho_pipeline.ledger.account import Reminder
from payecho_pipeline.ledger.debt import Debt, Payment
from payecho_pipeline.ledger.records import IN_FLIGHT
from payecho_pipeline.settings.rules import Rules

_DAY = timedelta(1)


@dataclass(slots=True)
class Verdict:
    reminder: Reminder
    debt: Debt
    deadline: date
    promise_made_on: date | None = None
    outcome: str | None = None
    decided_on: date | None = None
    by_deadline: bool = False  # Time decided it, or is still to.
    payments: list[Payment] = field(default_factory=list)
    overtaken_on: date | None = None  # A later attempt got the payment, or a newer promise replaced this one.

    @property
    def kept_payments(self) -> list[Payment]:
        return [payment for payment in self.payments if not payment.returned_on]

    @property
    def paid_on(self) -> date | None:
        return next((payment.day for payment in self.kept_payments if payment.dated), None)

    @property
    def settled_it(self) -> bool:
        returns = [payment.returned_on for payment in self.payments if payment.returned_on]
        return any(p.settles and all(day <= p.day for day in returns) for p in self.kept_payments)


def document_id(kind: str, customer_id: str, *identity: object) -> str:
    """Made from the facts alone, so it survives any recomputation."""
    digest = hashlib.blake2b("\0".join(map(str, (customer_id, *identity))).encode(), digest_size=10)
    return f"{kind}-{digest.hexdigest()}"


def contact_id(customer_id: str, reminder: Reminder) -> str:
    return document_id("contact", customer_id, reminder.channel, reminder.sent_at.astimezone(UTC).isoformat())


def judge(
    debt: Debt, reminders: Sequence[Reminder], day: date, money_day: date, export_days: Sequence[date], rules: Rules
) -> list[Verdict]:
    """The verdict on each of one invoice's attempts, which come in the order in which they were sent."""
    verdicts = [_begin(reminder, debt, day, rules) for reminder in reminders if reminder.sent_on <= day]
    promises = [verdict for verdict in verdicts if verdict.promise_made_on]
    for payment in debt.payments:
        earner = _running_promise(payment, promises, export_days) or _last_attempt(payment, verdicts, rules)
        if earner:
            earner.payments.append(payment)
            for earlier in verdicts[: next(at for at, verdict in enumerate(verdicts) if verdict is earner)]:
                if not earlier.promise_made_on:
                    earlier.overtaken_on = earlier.overtaken_on or payment.day
    for older, newer in pairwise(promises):
        if newer.reminder.sent_on <= older.deadline:
            older.overtaken_on = newer.promise_made_on
    for verdict in verdicts:
        _conclude(verdict, day, money_day)
    return verdicts


def _begin(reminder: Reminder, debt: Debt, day: date, rules: Rules) -> Verdict:
    if reminder.responded_on and reminder.responded_on > day:  # The answer is still in the future.
        reminder = reminder._replace(responded_on=None, outcome=None, promised_on=None, note=None)
    if reminder.promised_on or reminder.outcome in ("promised", "promise_broken"):
        promised_on = reminder.promised_on or reminder.sent_on + timedelta(rules.promise_days)
        deadline = promised_on + timedelta(rules.promise_grace_days)
        return Verdict(reminder, debt, deadline, reminder.responded_on or reminder.sent_on)
    return Verdict(reminder, debt, reminder.sent_on + timedelta(rules.attempt_days))


def _running_promise(payment: Payment, promises: Sequence[Verdict], export_days: Sequence[date]) -> Verdict | None:
    promise = next((p for p in reversed(promises) if p.reminder.sent_on <= payment.day), None)
    if promise is None or any(p.settles for p in promise.payments):
        return None
    earliest = payment.day
    if not payment.dated:  # It came at some time since the export before, so it is no evidence of lateness.
        before = bisect_left(export_days, payment.day)
        earliest = export_days[before - 1] if before else date.min
    return promise if earliest <= promise.deadline else None


def _last_attempt(payment: Payment, verdicts: Sequence[Verdict], rules: Rules) -> Verdict | None:
    last = next((verdict for verdict in reversed(verdicts) if verdict.reminder.sent_on <= payment.day), None)
    if last is None or (payment.day - last.reminder.sent_on).days > rules.attempt_days:
        return None
    return None if last.promise_made_on and last.deadline < payment.day else last


def _conclude(verdict: Verdict, day: date, money_day: date) -> None:
    reminder = verdict.reminder
    last_money = max((payment.returned_on or payment.day for payment in verdict.payments), default=date.min)
    by_money = "paid" if verdict.settled_it else "partially_paid" if verdict.kept_payments else "payment_returned"
    lapsed = "responded" if reminder.responded_on or verdict.promise_made_on else "no_response"

    if reminder.outcome not in IN_FLIGHT:
        outcome = reminder.outcome
        decided_on = last_money if outcome in ("paid", "partially_paid", "payment_returned") else date.min
        if outcome == "promise_broken" and reminder.promised_on:
            decided_on = min(reminder.promised_on + _DAY, reminder.seen_on, day)
    elif verdict.payments and (not verdict.promise_made_on or any(p.settles for p in verdict.payments)):
        outcome, decided_on = by_money, last_money
    elif verdict.overtaken_on and (verdict.promise_made_on or verdict.overtaken_on <= verdict.deadline):
        outcome, decided_on = lapsed, verdict.overtaken_on
    elif money_day > verdict.deadline:
        verdict.by_deadline = True
        decided_on = max(verdict.deadline + _DAY, last_money)
        if verdict.payments:
            outcome = by_money
        else:  # A promise to pay what was then credited, closed or already paid was not broken.
            owed = verdict.debt.open_before(decided_on)
            outcome = "promise_broken" if verdict.promise_made_on and owed else lapsed
    else:
        verdict.by_deadline = True
        return
    verdict.outcome = outcome
    verdict.decided_on = max(decided_on, reminder.sent_on, reminder.responded_on or date.min)

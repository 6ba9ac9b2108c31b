"""How each attempt ended. Money finalizes attempts, and no deadline passes without the statement."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from payecho_pipeline.domain.records import IN_FLIGHT
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.rules.account import ZERO, Reminder
from payecho_pipeline.ledger.rules.debt import Debt, Payment

_DAY = timedelta(1)


@dataclass(slots=True, eq=False)
class Verdict:
    reminder: Reminder
    debt: Debt
    deadline: date
    promise_made_on: date | None = None
    amount: Decimal | None = None  # What keeps the promise, if that is not all that is open.
    earlier: Decimal = ZERO  # What the steps before it in its plan promise.
    outcome: str | None = None
    decided_on: date | None = None
    by_deadline: bool = False  # Time decided it, or is still to.
    fell_short: bool = False  # Only a part of the promised amount came.
    payments: list[Payment] = field(default_factory=list)
    overtaken_on: date | None = None  # A later attempt got the payment, or a newer promise replaced this one.
    earns_until: date = date.max  # From this day, payments go to a newer promise.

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

    @property
    def may_owe(self) -> Decimal:
        """What is open while this step of a plan runs, if those before it were kept."""
        return max(self.debt.open_before(self.reminder.sent_on) - self.earlier, ZERO)

    def has_its_amount(self, day: date) -> bool:
        return self.amount is not None and ZERO < _standing(self.payments, day) >= self.amount


def document_id(kind: str, customer_id: str, *identity: str) -> str:
    """Made from the facts alone, so it survives any recomputation."""
    digest = hashlib.blake2b("\0".join((customer_id, *identity)).encode(), digest_size=10)
    return f"{kind}-{digest.hexdigest()}"


def contact_id(customer_id: str, reminder: Reminder) -> str:
    return _contact_id(customer_id, reminder.channel, reminder.sent_at.astimezone(UTC))


@lru_cache(maxsize=5_000)
def _contact_id(customer_id: str, channel: str, sent_at: datetime) -> str:
    return document_id("contact", customer_id, channel, sent_at.isoformat())


def judge(
    debt: Debt,
    reminders: Sequence[Reminder],
    day: date,
    money_day: date,
    export_days: Sequence[date],
    rules: LedgerRules,
) -> list[Verdict]:
    """The verdict on each of one invoice's attempts, which come in the order in which they were sent."""
    verdicts = [_begin(reminder, debt, day, rules) for reminder in reminders if reminder.sent_on <= day]
    plans = _plans(verdict for verdict in verdicts if verdict.promise_made_on)
    for at, newer in enumerate(plans):
        for older in plans[:at]:
            _give_way(older, newer)
    for at, payment in enumerate(debt.payments):
        earners = [step for plan in plans for step in _pay_plan(plan, payment, debt.payments[:at], export_days)]
        if not earners and (last := _last_attempt(payment, verdicts, rules)):
            last.payments.append(payment)
            earners = [last]
        for earlier in verdicts[: max(map(verdicts.index, earners), default=0)]:
            if not earlier.promise_made_on:
                earlier.overtaken_on = earlier.overtaken_on or payment.day
    for verdict in verdicts:
        _conclude(verdict, day, money_day)
    return verdicts


def _begin(reminder: Reminder, debt: Debt, day: date, rules: LedgerRules) -> Verdict:
    if reminder.responded_on and reminder.responded_on > day:  # The answer is still in the future.
        reminder = reminder._replace(responded_on=None, outcome=None, promised_on=None, promised_amount=None, note=None)
    if reminder.promised_on or reminder.promised_amount or reminder.outcome in ("promised", "promise_broken"):
        promised_on = reminder.promised_on or _said_on(reminder) + timedelta(rules.promise_days)
        deadline = promised_on + timedelta(rules.promise_grace_days)
        amount = reminder.promised_amount if reminder.share is None else reminder.share
        return Verdict(reminder, debt, deadline, reminder.responded_on or reminder.sent_on, amount)
    return Verdict(reminder, debt, reminder.sent_on + timedelta(rules.attempt_days))


def _said_on(promise: Reminder) -> date:
    return promise.answer.day if promise.answer else promise.sent_on


def _plans(promises: Iterable[Verdict]) -> list[list[Verdict]]:
    """Promises made in one contact are the steps of a plan, if they name amounts. Any other is a plan of one step."""
    together: dict[Hashable, list[Verdict]] = defaultdict(list)
    for promise in promises:
        together[promise.reminder.said_in].append(promise)
    plans: list[list[Verdict]] = []
    for steps in together.values():
        before = None
        for step in sorted(steps, key=lambda step: step.deadline):
            if before and before.amount is not None:
                step.earlier = before.earlier + before.amount
                plans[-1].append(step)
            else:
                step.amount = _covered(step) if step.amount is None else step.amount
                plans.append([step])
            before = step if step.reminder.promised_amount else None
    return plans


def _covered(promise: Verdict) -> Decimal | None:
    """With no amount named, it covers neither later instalments nor a part that is disputed."""
    debt, owed = promise.debt, promise.debt.open_before(promise.reminder.sent_on)
    said_on, versions = _said_on(promise.reminder), debt.bill.versions
    later = sum(part.amount for part in debt.open_parts(owed)[1:] if part.due_on > said_on)
    then = next((version for version in reversed(versions) if version.seen_on <= said_on), versions[0])
    disputed = (then.disputed and then.disputed_amount) or ZERO
    return owed - later - disputed if 0 < later + disputed < owed else None


def _give_way(older: Sequence[Verdict], newer: Sequence[Verdict]) -> None:
    """A newer promise replaces what is running. One to catch up with a plan leaves its later steps standing."""
    first, last = newer[0], newer[-1]
    for step in older:
        if step.earlier and last.reminder.promised_amount and step.deadline > last.deadline:
            continue
        if step.earns_until == date.max:
            step.earns_until = first.reminder.sent_on
            if _said_on(first.reminder) <= step.deadline:
                step.overtaken_on = first.promise_made_on


def _standing(payments: Iterable[Payment], day: date) -> Decimal:
    return sum((p.amount for p in payments if not p.returned_on or p.returned_on > day), ZERO)


def _pay_plan(
    plan: Sequence[Verdict], payment: Payment, before: Sequence[Payment], export_days: Sequence[date]
) -> list[Verdict]:
    """Money fills the steps in order, so what comes late makes up a missed one first. Returns those that earn it."""
    since, earliest = plan[0].reminder.sent_on, payment.day
    if not payment.dated:  # It came at some time since the export before, so it is no evidence of lateness.
        exports = bisect_left(export_days, payment.day)
        earliest = export_days[exports - 1] if exports else date.min
    start = _standing((p for p in before if p.day >= since), payment.day)
    end, earners = start + payment.amount, []
    for step in plan:
        top = end if step is plan[-1] else min(end, step.earlier + (step.amount or ZERO))
        part = top - max(start, step.earlier)
        running = since <= payment.day < step.earns_until and earliest <= step.deadline
        kept = any(p.settles for p in step.payments) or step.has_its_amount(payment.day)
        if running and not kept and (part > 0 or (payment.settles and step is plan[-1])):
            step.payments.append(replace(payment, amount=max(part, ZERO)))
            earners.append(step)
    return earners


def _last_attempt(payment: Payment, verdicts: Sequence[Verdict], rules: LedgerRules) -> Verdict | None:
    attempts = [verdict for verdict in verdicts if verdict.reminder.is_reminder or not verdict.reminder.logged]
    last = next((verdict for verdict in reversed(attempts) if verdict.reminder.sent_on <= payment.day), None)
    if last is None or (payment.day - last.reminder.sent_on).days > rules.attempt_days:
        return None
    in_parts = last.earlier or last.amount is not None
    return None if last.promise_made_on and (last.deadline < payment.day or in_parts) else last


def _conclude(verdict: Verdict, day: date, money_day: date) -> None:
    reminder, payments = verdict.reminder, verdict.payments
    last_money = max((payment.returned_on or payment.day for payment in payments), default=date.min)
    in_full = verdict.settled_it or verdict.has_its_amount(date.max)
    by_money = "paid" if in_full else "partially_paid" if verdict.kept_payments else "payment_returned"
    lapsed = "responded" if reminder.responded_on or verdict.promise_made_on else "no_response"

    if reminder.outcome not in IN_FLIGHT:
        outcome = reminder.outcome
        decided_on = last_money if outcome in ("paid", "partially_paid", "payment_returned") else date.min
        if outcome == "promise_broken" and reminder.promised_on:
            decided_on = min(reminder.promised_on + _DAY, reminder.seen_on, day)
    elif payments and (
        not verdict.promise_made_on or any(p.settles or verdict.has_its_amount(p.day) for p in payments)
    ):
        outcome, decided_on = by_money, last_money
    elif verdict.overtaken_on and (verdict.promise_made_on or verdict.overtaken_on <= verdict.deadline):
        outcome, decided_on = lapsed, verdict.overtaken_on
    elif money_day > verdict.deadline:
        verdict.by_deadline = True
        decided_on = max(verdict.deadline + _DAY, last_money)
        broken = _is_broken(verdict, max(verdict.deadline, last_money))
        outcome = by_money if payments else "promise_broken" if broken else lapsed
        verdict.fell_short = broken and outcome == "partially_paid"
    else:
        verdict.by_deadline = True
        return
    verdict.outcome = outcome
    verdict.decided_on = max(decided_on, reminder.sent_on, reminder.responded_on or date.min)


def _is_broken(verdict: Verdict, day: date) -> bool:
    """A promise to pay what was then credited, closed or already paid was not broken."""
    if not verdict.promise_made_on or verdict.amount == 0:
        return False
    left = ZERO if verdict.amount is None else max(verdict.may_owe - verdict.amount, ZERO)
    return verdict.debt.open_before(day + _DAY) > left

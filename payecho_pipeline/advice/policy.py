"""What code decides before memory or the model is asked: the action, the amounts, and the limits of any choice."""

from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from statistics import median
from typing import Literal, NamedTuple

from payecho_pipeline.advice import channels
from payecho_pipeline.advice.context import Context, OpenInvoice
from payecho_pipeline.advice.credit import contacts_ended, payment_habit, totals
from payecho_pipeline.advice.workdays import first_working_day, working_days_since
from payecho_pipeline.ledger.account import ZERO
from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import CHANNEL_NAMES, counted, listed, long_date

Stage = Literal["first", "repeat", "firm"]
_NO_HISTORY = "No earlier reminder has an outcome on record."
_CLOSE_CHANCE = 0.1
_USUAL_DAYS_TO_PAY = 7
_DAYS_EITHER_WAY = 2
_ESCALATION_SHARE = 0.5  # A hard case is taken to yield half as often as a reminder does.


class Decision(NamedTuple):
    action: Literal["contact", "wait", "escalate"]
    rule: str
    why: str
    until: date | None = None  # The first day on which a reason to wait no longer holds.


class Plan(NamedTuple):
    decision: Decision
    overdue: dict[str, Decimal]
    to_chase: dict[str, Decimal]
    invoices: list[OpenInvoice]  # Those being chased or, if none is, those overdue.
    chances: dict[str, float]  # The permitted channels, best first.
    open_channels: list[str]  # Those that the evidence cannot tell from the best.
    follow_up_days: int
    open_days: list[int]
    stage: Stage
    warnings: list[str]
    history: str
    evidence: list[str]
    priority: float


def plan_for(context: Context) -> Plan:
    overdue = [invoice for invoice in context.invoices if invoice.due_on < context.day]
    to_chase, chased = _to_chase(context, overdue, context.day)
    contacts = channels.contacts_of(context.attempts)
    own, barred = channels.tally(contacts), channels.barred(context)
    permitted = [channel for channel in context.settings.channels if channel not in barred]
    chances = channels.chances(permitted, own, context.outlook.rates)
    best = max(chances.values(), default=0)

    decision = _decide(context, overdue, chased, bool(permitted))
    days, open_days = _follow_up_days(context, contacts)
    history = channels.in_counts(own) if own else _NO_HISTORY
    evidence = [history, payment_habit(context)[1], barred and channels.describe_barred(barred)]
    return Plan(
        decision,
        totals(overdue),
        to_chase,
        chased or overdue,
        chances,
        [channel for channel, chance in chances.items() if chance >= best - _CLOSE_CHANCE],
        days,
        open_days,
        _stage(contacts, chased),
        _warnings(context),
        history,
        [sentence for sentence in evidence if sentence],
        _priority(context, decision, to_chase if chased else totals(overdue), chased, best, days),
    )


def follow_up_on(context: Context, decision: Decision, days: int) -> date:
    tomorrow = context.day + timedelta(1)
    earliest = context.day + timedelta(days) if decision.action == "contact" else decision.until or tomorrow
    return first_working_day(max(earliest, tomorrow), context.settings.country)


def _to_chase(
    context: Context, overdue: Sequence[OpenInvoice], promises_from: date
) -> tuple[dict[str, Decimal], list[OpenInvoice]]:
    """With a later `promises_from`: what there will be to chase once the promises before it have run out."""
    spared = {invoice_id for hold in context.holds for invoice_id in hold.invoices}
    spared |= {i for i, end in context.promises.items() if promises_from == context.day or end >= promises_from}
    chased = [invoice for invoice in overdue if not invoice.disputed and invoice.invoice_id not in spared]
    amounts = dict.fromkeys(totals(overdue), ZERO) | totals(chased)
    for currency, amount in amounts.items():
        held = sum(hold.amount for hold in context.holds if hold.currency == currency)
        amounts[currency] = max(ZERO, amount - held - context.credit.get(currency, 0))
    return amounts, [invoice for invoice in chased if amounts[invoice.currency]]


def _decide(
    context: Context, overdue: Sequence[OpenInvoice], chased: Sequence[OpenInvoice], reachable: bool
) -> Decision:
    profile, rules, day = context.profile, context.settings.rules, context.day
    if profile.escalation:
        why = f"Their conversation went to a person because of {profile.escalation}, and is still open."
        return Decision("escalate", "open_escalation", why)
    if profile.hold_until and profile.hold_until >= day:
        why = f"They are on hold until {long_date(profile.hold_until)}."
        return Decision("wait", "on_hold", why, profile.hold_until + timedelta(1))
    if not chased:
        if disputed := [invoice for invoice in overdue if invoice.disputed]:
            return Decision("escalate", "disputed", f"They dispute {_numbers(disputed)}, and nothing else is to chase.")
        return _nothing_to_chase(context, overdue)
    if not reachable:
        return Decision("escalate", "no_channel", "No channel is permitted for this customer.")
    if (broken := contacts_ended(context, "promise_broken", rules.broken_promise_days)) >= rules.broken_promises:
        why = f"They broke {counted(broken, 'promise')} in the last {rules.broken_promise_days} days."
        return Decision("escalate", "broken_promises", why)
    outcomes: dict[int, list[str | None]] = {}
    for attempt in context.attempts:
        outcomes.setdefault(attempt.invoice_id, []).append(attempt.outcome)
    for invoice in chased:
        last = outcomes.get(invoice.invoice_id, [])[-rules.silent_attempts :]
        if last[-1:] == ["refused"]:
            return Decision("escalate", "refused", f"They refused to pay {invoice.invoice_number}.")
        if last.count("no_response") == rules.silent_attempts:
            why = f"The last {counted(len(last), 'reminder')} about {invoice.invoice_number} went unanswered."
            return Decision("escalate", "silent", why)
    if context.attempts and (day - (latest := context.attempts[-1]).sent_on).days < rules.contact_gap_days:
        why = f"We contacted them by {CHANNEL_NAMES[latest.channel]} on {long_date(latest.sent_on)}; give them time."
        return Decision("wait", "recent_contact", why, latest.sent_on + timedelta(rules.contact_gap_days))
    return Decision("contact", "overdue", f"{_numbers(chased)} {'is' if len(chased) == 1 else 'are'} overdue.")


def _nothing_to_chase(context: Context, overdue: Sequence[OpenInvoice]) -> Decision:
    promised = [invoice for invoice in overdue if invoice.invoice_id in context.promises]
    ends = sorted({context.promises[invoice.invoice_id] + timedelta(1) for invoice in promised})
    until = next((end for end in ends if end <= context.day or _to_chase(context, overdue, end)[1]), None)
    causes = []
    if promised:
        by_day = ends[0] - timedelta(1 + context.settings.rules.promise_grace_days)
        causes.append(
            f"They promised to pay {_numbers(promised)}{', the first' * (len(ends) > 1)} by {long_date(by_day)}."
        )
        if ends[0] <= context.day:
            causes.append("The statement that would show the money has not arrived.")
    if context.holds:
        causes.append("A receipt in review may be their payment.")
    if context.credit.keys() & totals(overdue).keys():
        causes.append("Their credit counts against what is overdue.")
    return Decision("wait", "nothing_to_chase", " ".join(causes) or "Nothing is overdue.", until)


def _follow_up_days(context: Context, contacts: Sequence[channels.Contact]) -> tuple[int, list[int]]:
    """How long to give them, and the days that the evidence leaves open."""
    rules = context.settings.rules
    paid_on = ((contact, [a.paid_on for a in contact.attempts if a.paid_on]) for contact in contacts if contact.paid)
    taken = [(min(days) - contact.sent_on).days for contact, days in paid_on if days]
    usual = median(taken) if taken else context.outlook.rates.days_to_pay or _USUAL_DAYS_TO_PAY
    days = max(min(round(usual), rules.follow_up_max_days), rules.follow_up_min_days)
    near = range(days - _DAYS_EITHER_WAY, days + _DAYS_EITHER_WAY + 1)
    return days, [each for each in near if each == days or rules.follow_up_min_days <= each <= rules.follow_up_max_days]


def _stage(contacts: Sequence[channels.Contact], chased: Sequence[OpenInvoice]) -> Stage:
    """By the reminders about these invoices that can have reached them."""
    ids = {invoice.invoice_id for invoice in chased}
    sent = sum(any(a.invoice_id in ids and a.outcome != "undeliverable" for a in c.attempts) for c in contacts)
    return "first" if not sent else "repeat" if sent == 1 else "firm"


def payments_are_stale(money_day: date, day: date, settings: Settings) -> bool:
    return working_days_since(money_day, day, settings.country) > settings.rules.stale_working_days


def _warnings(context: Context) -> list[str]:
    applies = {
        "dispute": any(invoice.disputed for invoice in context.invoices),
        "unplaced_receipt": bool(context.holds),
        "no_contact_details": not (context.profile.email or context.profile.phone),
        "stale_payments": payments_are_stale(context.outlook.money_day, context.day, context.settings),
    }
    return [warning for warning, holds in applies.items() if holds]


def _priority(
    context: Context,
    decision: Decision,
    amounts: dict[str, Decimal],
    chased: Sequence[OpenInvoice],
    chance: float,
    days: int,
) -> float:
    """The money that acting today is likely to bring forward: what would have come anyway does not count."""
    rates = context.settings.exchange_rates
    value = float(sum(amount * rates.get(currency, 1) for currency, amount in amounts.items()))
    if decision.action != "contact":
        share = _ESCALATION_SHARE * channels.overall_rate(context.outlook.rates.channels)
        return round(value * share, 4) if decision.action == "escalate" else 0.0
    weights = [float(invoice.open_amount * rates.get(invoice.currency, 1)) for invoice in chased]
    unpaid = [context.forecast.chance_unpaid(invoice.due_on, context.day, days) for invoice in chased]
    return round(value * chance * sum(w * u for w, u in zip(weights, unpaid, strict=True)) / sum(weights), 4)


def _numbers(invoices: Sequence[OpenInvoice]) -> str:
    numbers = [invoice.invoice_number for invoice in invoices]
    return listed(numbers if len(numbers) <= 3 else [*numbers[:2], counted(len(numbers) - 2, "more invoice")])

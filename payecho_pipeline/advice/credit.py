"""Whether a customer's history should affect new credit. It is advice to a person, with its reasons."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from statistics import median
from typing import Literal, NamedTuple

from payecho_pipeline.advice.channels import contacts_of
from payecho_pipeline.advice.context import Context, OpenInvoice
from payecho_pipeline.wording import counted, lateness, money


class CreditAdvice(NamedTuple):
    credit: Literal["review", "watch", "insufficient_history", "no_concern"]
    reasons: list[str]


def totals(invoices: Iterable[OpenInvoice]) -> dict[str, Decimal]:
    amounts: dict[str, Decimal] = {}
    for invoice in invoices:
        amounts[invoice.currency] = amounts.get(invoice.currency, 0) + invoice.open_amount
    return amounts


def contacts_ended(context: Context, outcome: str, days: int) -> int:
    """One call about three invoices is one promise."""
    ended = (a for a in context.attempts if a.outcome == outcome and a.decided_on)
    return len(contacts_of(a for a in ended if (context.day - (a.decided_on or a.sent_on)).days <= days))


def payment_habit(context: Context) -> tuple[list[int], str | None]:
    """The delays of the dated payments in the period, and a sentence about them."""
    delays = [late for ago, late in context.payments if ago < context.settings.rules.credit_history_days]
    if not delays:
        return [], None
    usually = "typically " if len(delays) > 1 else ""
    return (
        delays,
        f"Paid {counted(len(delays), 'invoice')} {_period(context)}, {usually}{lateness(round(median(delays)))}.",
    )


def advise_credit(context: Context, more: Decimal | None = None, currency: str | None = None) -> CreditAdvice:
    """`more` is new credit that is being considered, by default in the currency that the customer mostly owes."""
    rules, period = context.settings.rules, _period(context)
    broken = contacts_ended(context, "promise_broken", rules.credit_history_days)
    delays, habit = payment_habit(context)
    promises = f"Broke {counted(broken, 'promise')} {period}."

    serious = [f"{counted(context.write_offs, 'invoice')} written off {period}."] if context.write_offs else []
    serious += [promises] if broken >= rules.broken_promises else []
    oldest = next((invoice for invoice in context.invoices if not invoice.disputed), None)
    if oldest and (days := (context.day - oldest.due_on).days) > rules.credit_overdue_days:
        serious.append(f"{oldest.invoice_number} is undisputed and {days} days overdue.")
    serious += _over_limit(context, more, currency)
    if serious:
        return CreditAdvice("review", serious)

    notable = [promises] if broken else []
    returned = any(r.kind == "return" and r.invoice_number for r in context.receipts)
    if returned or contacts_ended(context, "payment_returned", rules.credit_history_days):
        notable.append(f"A payment was returned {period}.")
    enough = len(delays) >= rules.credit_payments
    if habit and enough and median(delays) > rules.credit_late_days:
        notable.append(habit)
    if notable:
        return CreditAdvice("watch", notable)
    if habit and enough:
        return CreditAdvice("no_concern", [habit])
    known = f"Only {counted(len(delays), 'payment')}" if delays else "No payment"
    return CreditAdvice("insufficient_history", [f"{known} with a known date {period}."])


def _over_limit(context: Context, more: Decimal | None, currency: str | None) -> list[str]:
    """A limit has no currency, and currencies are never added, so each is held against it by itself."""
    limit, exposure = context.profile.credit_limit, totals(context.invoices)
    if more:
        usual = Counter(invoice.currency for invoice in context.invoices).most_common(1)
        currency = currency or (usual[0][0] if usual else context.settings.currency)
        exposure[currency] = exposure.get(currency, 0) + more
    return [
        f"{money(amount, code)} {'would be' if more and code == currency else 'is'} open, "
        f"over the limit of {money(limit, code)}."
        for code, amount in exposure.items()
        if limit is not None and amount > limit
    ]


def _period(context: Context) -> str:
    days = context.settings.rules.credit_history_days
    return "in the last 12 months" if days == 365 else f"in the last {counted(days, 'day')}"

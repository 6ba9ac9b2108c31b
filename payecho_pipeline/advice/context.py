"""The one way out: a customer's context. Advice, the dashboard, the API and the reply assistant all read it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.advice.forecast import Forecast
from payecho_pipeline.advice.rates import DATED_PAYMENTS, HISTORY_DAYS, Rates, rates_on
from payecho_pipeline.ledger.clock import read_clock
from payecho_pipeline.ledger.customers import find_customer
from payecho_pipeline.ledger.database import reading, sql
from payecho_pipeline.memory.recall import NOT_NEEDED, Recalled, Recaller
from payecho_pipeline.settings import Settings

HISTORY_QUERY = "The collector's note says how and when to reach them. We reminded them; they answered, promised, paid."
_RECENT_DAYS = 90


class Outlook(NamedTuple):
    """What is true of the whole ledger on a day."""

    day: date
    latest: bool
    money_day: date
    last_balances: date
    rates: Rates


class Profile(NamedTuple):
    customer_id: str
    name: str | None = None
    email: str | None = None
    phone: str | None = None
    opt_out: Sequence[str] = ()
    credit_limit: Decimal | None = None
    hold_until: date | None = None
    revision: int | None = None
    escalation: str | None = None


class OpenInvoice(NamedTuple):
    invoice_id: int
    invoice_number: str
    currency: str
    amount: Decimal
    open_amount: Decimal
    issued_on: date
    due_on: date
    disputed: bool


class Attempt(NamedTuple):
    invoice_id: int
    invoice_number: str
    channel: str
    sent_at: datetime
    sent_on: date
    outcome: str | None
    decided_on: date | None = None
    paid_on: date | None = None
    promise_ends_on: date | None = None
    address: str | None = None
    note: str | None = None


class Receipt(NamedTuple):
    day: date
    kind: str
    amount: Decimal
    currency: str
    invoice_number: str | None


class Hold(NamedTuple):
    """A receipt in review, and what it holds back."""

    booked_on: date
    invoices: Sequence[int]
    amount: Decimal
    currency: str


@dataclass
class Context:
    profile: Profile
    outlook: Outlook
    settings: Settings
    invoices: list[OpenInvoice] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    credit: dict[str, Decimal] = field(default_factory=dict)
    payments: Sequence[tuple[int, int]] = ()  # Dated payments: how many days ago, and how many days late.
    write_offs: int = 0
    has_history: bool = False  # Some invoice of theirs has been paid, in part or in full, or otherwise ended.
    recalled: Recalled = NOT_NEEDED

    @property
    def day(self) -> date:
        return self.outlook.day

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast([late for ago, late in self.payments if ago < HISTORY_DAYS], self.outlook.rates)

    @cached_property
    def promises(self) -> dict[int, date]:
        """The last day of each invoice's running promise."""
        return {a.invoice_id: a.promise_ends_on for a in self.attempts if a.outcome == "promised" and a.promise_ends_on}

    def expected_on(self, invoice: OpenInvoice) -> date:
        ends_on = self.promises.get(invoice.invoice_id)
        promised_on = ends_on and ends_on - timedelta(self.settings.rules.promise_grace_days)
        return self.forecast.expected_on(invoice.due_on, self.day, promised_on)

    def recalling(self, recaller: Recaller, query: str = HISTORY_QUERY) -> "Context":
        return replace(self, recalled=recaller.recall(self.profile.customer_id, query, self.day))

    def open_invoices(self) -> list[dict[str, Any]]:
        """As the rows of the `invoices` report."""
        return [
            {
                **{name: value for name, value in invoice._asdict().items() if name != "invoice_id"},
                "customer_id": self.profile.customer_id,
                "status": "open",
                "paid_on": None,
                "days_overdue": max((self.day - invoice.due_on).days, 0),
                "expected_on": self.expected_on(invoice),
            }
            for invoice in self.invoices
        ]

    def recent_activity(self) -> list[dict[str, Any]]:
        """Newest first: attempts that are recent or in flight, and recent money."""
        since = self.day - timedelta(_RECENT_DAYS)
        blank = dict.fromkeys(("day", "kind", "invoice_number", "channel", "outcome", "note", "amount", "currency"))
        told = ("invoice_number", "channel", "outcome", "note")
        activity: list[dict[str, Any]] = [
            blank | {"day": attempt.sent_on, "kind": "attempt"} | {name: getattr(attempt, name) for name in told}
            for attempt in self.attempts
            if attempt.sent_on >= since or attempt.decided_on is None
        ]
        activity += [blank | receipt._asdict() for receipt in self.receipts if receipt.day >= since]
        return sorted(activity, key=lambda entry: entry["day"])[::-1]


def read_outlook(connection: Connection, day: date) -> Outlook:
    clock = read_clock(connection)
    return Outlook(
        day, day >= (clock.run_on or day), clock.money_day(day), clock.last_balances(day), rates_on(connection, day)
    )


def customer_context(
    settings: Settings, customer_id: str, day: date | None = None, *, query: str | None = HISTORY_QUERY
) -> Context:
    """One customer on a day, by default today, with the memories that `query` recalls. None recalls nothing."""
    with reading(settings) as connection:
        ids = [find_customer(connection, customer_id).customer_id]
        (context,) = read_contexts(connection, settings, ids, read_outlook(connection, day or settings.today()))
    if query is None:
        return context
    with Recaller(settings) as recaller:
        return context.recalling(recaller, query)


def read_contexts(connection: Connection, settings: Settings, ids: Sequence[str], outlook: Outlook) -> list[Context]:
    """The ledger's half of each context. `Context.recalling` adds the memories."""
    day, rules = outlook.day, settings.rules

    def rows(query: str, **more: Any) -> Sequence[Any]:
        return sql(connection, query, ids=ids, day=day, **more).all()

    # The revision is read first: if the customer changes meanwhile, what is built from this is due for a recheck.
    contexts = {
        row[0]: Context(Profile._make(row), outlook, settings)
        for row in rows(
            """
            select customer_id, name, email, phone, opt_out, credit_limit, hold_until, revision, (
                select min(escalation) from conversations c where c.customer_id = p.customer_id and case
                    when :latest then closed_at is null
                    else escalated_at < :midnight and coalesce(closed_at >= :midnight, true) end)
            from customer_profiles p left join standings using (customer_id) where customer_id = any(:ids)
            """,
            latest=outlook.latest,
            midnight=datetime.combine(day, time.max, settings.timezone),
        )
    }
    ids = list(contexts)
    for row in rows(
        """
        select b.customer_id, i.id, invoice_number, b.currency, amount, open_amount, issued_on, b.due_on, b.disputed
        from open_balances_on(:day) b join invoices i on i.id = b.invoice_id
        where b.customer_id = any(:ids) order by b.due_on, invoice_number
        """
    ):
        contexts[row[0]].invoices.append(OpenInvoice._make(row[1:]))
    for row in rows(
        f"""
        select customer_id, {", ".join(Attempt._fields)} from attempts_on(:day)
        where customer_id = any(:ids) order by sent_at, invoice_number, attempt_id
        """
    ):
        contexts[row[0]].attempts.append(Attempt._make(row[1:]))
    for row in rows(
        """
        select a.customer_id, allocated_on, kind, a.amount, a.currency, invoice_number
        from allocations a left join invoices i on i.id = a.invoice_id
        where a.customer_id = any(:ids) and allocated_on <= :day and kind in ('receipt', 'return', 'refund')
            and allocated_on >= :day - case when kind = 'return' then :history_days else :recent_days end
        order by allocated_on, invoice_number
        """,
        history_days=rules.credit_history_days,
        recent_days=_RECENT_DAYS,
    ):
        contexts[row[0]].receipts.append(Receipt._make(row[1:]))
    for row in rows(
        """
        select customer_id, booked_on, held_invoices, held_amount, held_currency
        from unplaced_receipts u join receipts_in_review t on t.id = u.bank_transaction_id
        where customer_id = any(:ids) and warns and booked_on <= :day and booked_on + :wait_days > :last_balances
        """,
        wait_days=rules.hold_back_days,
        last_balances=outlook.last_balances,
    ):
        contexts[row[0]].holds.append(Hold._make(row[1:]))
    for customer_id, currency, amount in rows("select * from credit_on(:day) where customer_id = any(:ids)"):
        contexts[customer_id].credit[currency] = amount
    for customer_id, ago, late in rows(
        f"""
        select customer_id, array_agg(:day - paid_on), array_agg(delay)
        from ({DATED_PAYMENTS}) dated where customer_id = any(:ids) group by 1
        """,
        history_days=max(HISTORY_DAYS, rules.credit_history_days),
    ):
        contexts[customer_id].payments = list(zip(ago, late, strict=True))
    for customer_id, count in rows(
        """
        select customer_id, count(*) from invoice_balances
        where customer_id = any(:ids) and status = 'written_off' and :day < valid_until
            and valid_from between :day - :history_days and :day
        group by 1
        """,
        history_days=rules.credit_history_days,
    ):
        contexts[customer_id].write_offs = count
    for (customer_id,) in rows(
        """
        select id from unnest(cast(:ids as identifier[])) id
        where exists (select from allocations where customer_id = id and allocated_on <= :day and kind <> 'credit_note')
        """
    ):
        contexts[customer_id].has_history = True
    return list(contexts.values())

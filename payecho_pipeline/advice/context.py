"""The one way out: a customer's context. Advice, the dashboard, the API and the reply assistant all read it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.advice.forecast import Forecast
from payecho_pipeline.advice.heard import Claim, Heard, read_heard
from payecho_pipeline.advice.rates import DATED_PAYMENTS, HISTORY_DAYS, Rates, rates_on
from payecho_pipeline.db.connection import plan_serially, reading, sql
from payecho_pipeline.domain.acts import EDITABLE
from payecho_pipeline.domain.facts import Utterance
from payecho_pipeline.domain.payment_runs import nearest_run
from payecho_pipeline.domain.phrases import Phrase
from payecho_pipeline.domain.workdays import working_days_since
from payecho_pipeline.facts.language import identified
from payecho_pipeline.ledger.loading.customers import find_customer
from payecho_pipeline.ledger.run.clock import own_money_day, read_clock
from payecho_pipeline.ledger.run.unfinished import night_notices
from payecho_pipeline.memory.recall import NOT_NEEDED, Recalled, Recaller
from payecho_pipeline.settings import Settings
from payecho_pipeline.text.catalogue import ENGLISH, LANGUAGES

HISTORY_QUERY = "The collector's note says how and when to reach them. We reminded them; they answered, promised, paid."
_RECENT_DAYS = 90
_REPORTED = ("invoice_number", "currency", "amount", "open_amount", "issued_on", "due_on", "disputed", "entity")


class Outlook(NamedTuple):
    """What is true of the whole ledger on a day."""

    day: date
    latest: bool
    money_day: date
    last_balances: date
    rates: Rates
    late_accounts: Mapping[str, date] = {}


class Profile(NamedTuple):
    customer_id: str
    name: str | None = None
    email: str | None = None
    phone: str | None = None
    opt_out: Sequence[str] = ()
    credit_limit: Decimal | None = None
    hold_until: date | None = None
    escalation: str | None = None
    stop: str | None = None
    language: str | None = None
    owner: str | None = None
    email_edited_at: datetime | None = None


class Pause(NamedTuple):
    """A snooze or a hold that someone on the team set."""

    until: date
    by: str
    note: str | None
    heard_at: datetime | None  # For a snooze: when they had last written, as far as was known.


class OpenInvoice(NamedTuple):
    invoice_id: int
    invoice_number: str
    currency: str
    amount: Decimal
    open_amount: Decimal
    issued_on: date
    due_on: date
    disputed: bool
    disputed_amount: Decimal | None = None  # Where only a part is disputed.
    not_due: Decimal = Decimal(0)  # The part of `open_amount` that is in later instalments than the day's.
    short_paid: bool = False  # A receipt for it fell short, and no term explains that.
    entity: str | None = None

    @property
    def due_part(self) -> Decimal:
        return self.open_amount - self.not_due

    @property
    def undisputed(self) -> Decimal:
        """Of the part that is due."""
        disputed = (self.disputed_amount or self.open_amount) if self.disputed else 0
        return max(self.due_part - disputed, Decimal(0))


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
    responded_at: datetime | None = None
    is_reminder: bool = True  # Else only the answer happened.
    id: int = 0
    promised_amount: Decimal | None = None
    may_owe: Decimal | None = None
    fell_short: bool = False

    @property
    def broke_a_promise(self) -> bool:
        return self.outcome == "promise_broken" or self.fell_short


class Promise(NamedTuple):
    """One that is running."""

    day: date
    ends_on: date  # With the days of grace.
    amount: Decimal | None
    may_owe: Decimal | None  # For a later step of a plan: what is open if those before it were kept.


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
    books_disagree: bool = False
    note: str | None = None  # The team's latest.
    follow_ups: dict[date, date] = field(default_factory=dict)  # The day that each recent day's advice named.
    write_offs: int = 0
    has_history: bool = False  # Some invoice of theirs has been paid, in part or in full, or otherwise ended.
    recalled: Recalled = NOT_NEEDED
    night_notices: Sequence[Phrase] = ()  # Set by `read_with_notices`. With one, the account may be incomplete.
    paid_into: str | None = None
    heard: Heard = field(default_factory=Heard)
    pauses: dict[str, Pause] = field(default_factory=dict)  # By the kind of act.

    @property
    def day(self) -> date:
        return self.outlook.day

    @property
    def money_day(self) -> date:
        return own_money_day(self.outlook.late_accounts, self.paid_into) or self.outlook.money_day

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast([late for ago, late in self.payments if ago < HISTORY_DAYS], self.outlook.rates)

    @cached_property
    def language(self) -> str:
        """The one on file, else the one in which they write."""
        theirs = self.profile.language or (self.heard.own_words and identified(self.heard.own_words))
        return theirs if theirs in LANGUAGES else ENGLISH

    @property
    def last_said(self) -> Utterance | None:
        return self.heard.last_said

    @property
    def snooze(self) -> Pause | None:
        """It ends on its day, or with a message that had not arrived when it was set."""
        pause, wrote_at = self.pauses.get("snooze"), self.heard.last_said_at
        if not pause or (wrote_at and (not pause.heard_at or wrote_at > pause.heard_at)):
            return None
        return pause if pause.until > self.day else None

    @property
    def reminders(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.is_reminder]

    @cached_property
    def promises(self) -> dict[int, list[Promise]]:
        """Each invoice's running promises, the earliest first."""
        grace, running = timedelta(self.settings.rules.promise_grace_days), defaultdict(list)
        for a in sorted(self.attempts, key=lambda attempt: attempt.promise_ends_on or date.max):
            if a.outcome == "promised" and (ends_on := a.promise_ends_on):
                running[a.invoice_id].append(Promise(ends_on - grace, ends_on, a.promised_amount, a.may_owe))
        return dict(running)

    @cached_property
    def claimed(self) -> dict[int, Claim]:
        """For each invoice the first claim, since saying it again wins no more time."""
        return {invoice_id: claim for claim in reversed(self.heard.claims) for invoice_id in claim.invoices}

    def awaits_money(self, invoice_id: int) -> bool:
        """Whether they say that it is paid, and the statements could not show that yet."""
        if not (claim := self.claimed.get(invoice_id)):
            return False
        days = working_days_since(claim.said_on, self.money_day, self.settings.country)
        return days < self.settings.rules.claim_working_days

    def expected_on(self, invoice: OpenInvoice) -> date:
        """Of its next instalment, or the next step of its plan."""
        promises = self.promises.get(invoice.invoice_id)
        expected = self.forecast.expected_on(invoice.due_on, self.day, promises[0].day if promises else None)
        run = None if promises else self.heard.latest("payment_run")
        return nearest_run(run.value, expected, self.day + timedelta(1)) if run and run.value else expected

    def recalling(self, recaller: Recaller, query: str = HISTORY_QUERY) -> "Context":
        return replace(self, recalled=recaller.recall(self.profile.customer_id, query, self.day))

    def open_invoices(self) -> list[dict[str, Any]]:
        """As the rows of the `invoices` report."""
        return [
            {
                **{name: value for name, value in invoice._asdict().items() if name in _REPORTED},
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
        blank = dict.fromkeys(("channel", "outcome", "answered_on", "note", "amount", "currency"))
        activity: list[dict[str, Any]] = [
            blank
            | {name: getattr(attempt, name) for name in ("invoice_number", "channel", "outcome", "note")}
            | {"day": attempt.sent_on, "kind": "attempt" if attempt.is_reminder or attempt.id > 0 else "answer"}
            | {"answered_on": attempt.responded_at and attempt.responded_at.astimezone(self.settings.timezone).date()}
            for attempt in self.attempts
            if attempt.sent_on >= since or attempt.decided_on is None
        ]
        activity += [blank | receipt._asdict() for receipt in self.receipts if receipt.day >= since]
        return sorted(activity, key=lambda entry: entry["day"])[::-1]


def read_outlook(connection: Connection, settings: Settings, day: date) -> Outlook:
    clock = read_clock(connection)
    days = day, day >= (clock.run_on or day), clock.money_day(day), clock.last_balances(day)
    return Outlook(*days, rates_on(connection, day), clock.late_accounts(day, settings.rules))


def customer_context(
    settings: Settings, customer_id: str, day: date | None = None, *, query: str | None = HISTORY_QUERY
) -> Context:
    """One customer on a day, by default today, with the memories that `query` recalls. None recalls nothing."""
    with reading(settings) as connection:
        context = read_with_notices(connection, settings, customer_id, day or settings.today())
    if query is None:
        return context
    with Recaller(settings) as recaller:
        return context.recalling(recaller, query)


def read_with_notices(connection: Connection, settings: Settings, customer_id: str, day: date) -> Context:
    notices, ids = night_notices(connection), [find_customer(connection, customer_id).customer_id]
    (context,) = read_contexts(connection, settings, ids, read_outlook(connection, settings, day))
    return replace(context, night_notices=notices)


def read_contexts(connection: Connection, settings: Settings, ids: Sequence[str], outlook: Outlook) -> list[Context]:
    """The ledger's half of each context. `Context.recalling` adds the memories.

    The rest of the caller's transaction is planned without parallel workers too.
    """
    plan_serially(connection)
    day, rules = outlook.day, settings.rules

    def rows(query: str, **more: Any) -> Sequence[Any]:
        return sql(connection, query, ids=ids, day=day, **more).all()

    contexts = {
        row[0]: Context(Profile._make(row), outlook, settings)
        for row in rows(
            """
            select customer_id, name, email, phone,
                opt_out || array(select channel from opt_outs where customer_id = p.customer_id and at <= :midnight),
                credit_limit, hold_until, (
                select min(escalation) from conversations c where c.customer_id = p.customer_id and case
                    when :latest then closed_at is null
                    else escalated_at < :midnight and coalesce(closed_at >= :midnight, true) end), (
                select min(stop) from aliases k join customers c on c.customer_id = alias
                where k.customer_id = p.customer_id), language, owner, email_edited_at
            from customer_profiles p where customer_id = any(:ids)
            """,
            latest=outlook.latest,
            midnight=datetime.combine(day, time.max, settings.timezone),
        )
    }
    ids = list(contexts)
    for row in rows(
        """
        select b.customer_id, i.id, invoice_number, b.currency, amount, open_amount, issued_on, b.due_on, b.disputed,
            b.disputed_amount, (
                select coalesce(sum(cast(part ->> 1 as numeric)), 0)
                from jsonb_array_elements(cast(open_parts as jsonb)) part
                where cast(part ->> 0 as date) >= greatest(:day, b.due_on + 1)), short_paid, i.entity
        from open_balances_on(:day) b join invoices i on i.id = b.invoice_id
        where b.customer_id = any(:ids) order by b.due_on, invoice_number
        """
    ):
        contexts[row[0]].invoices.append(OpenInvoice(*row[1:]))
    for row in rows(
        f"""
        select customer_id, {", ".join(Attempt._fields)}
        from verdicts_on(:day) v, lateral (select invoice_number from invoices where id = v.invoice_id) i
        where customer_id = any(:ids) order by sent_at, invoice_number, promise_ends_on, attempt_id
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
        where customer_id = any(:ids) and warns and booked_on <= :day and booked_on + :wait_days > case
            when not known_payer then :last_balances when first_balances <= :day then first_balances
            else '-infinity' end
        """,
        wait_days=rules.hold_back_days,
        last_balances=outlook.last_balances,
    ):
        contexts[row[0]].holds.append(Hold._make(row[1:]))
    for customer_id, note in rows(
        """
        select distinct on (customer_id) customer_id, note from (
            select w.customer_id, coalesce(responded_at, sent_at) as at, 0 as id, note
            from attempt_owners w join reported_attempts a using (id)
            union all
            select k.customer_id, happened_at, id, note from aliases k join acts a on a.customer_id = k.alias
            where kind = any(:kinds) and not undone
        ) notes where customer_id = any(:ids) and note <> '' and at <= :midnight order by 1, at desc, id desc, note
        """,
        kinds=[*EDITABLE, "lift"],
        midnight=datetime.combine(day, time.max, settings.timezone),
    ):
        contexts[customer_id].note = note
    for customer_id, kind, *pause in rows(
        """
        select * from (
            select distinct on (k.customer_id, kind = 'snooze') k.customer_id, kind,
                cast(details ->> 'until' as date) as until, by, note, cast(details ->> 'heard_at' as timestamptz)
            from aliases k join acts a on a.customer_id = k.alias
            where k.customer_id = any(:ids) and kind in ('snooze', 'hold', 'lift') and not undone
                and happened_at <= :midnight
            order by k.customer_id, kind = 'snooze', happened_at desc, id desc) latest
        where until >= :day
        """,
        midnight=datetime.combine(day, time.max, settings.timezone),
    ):
        contexts[customer_id].pauses[kind] = Pause(*pause)
    for customer_id, advised_on, follow_up_on in rows(
        """
        select customer_id, day, follow_up_on from recommendations
        where customer_id = any(:ids) and day between :day - :recent_days and :day
            and (action = 'contact' or rule = 'recent_contact')
        """,
        recent_days=rules.follow_up_max_days + 7,  # It may have been moved past holidays.
    ):
        contexts[customer_id].follow_ups[advised_on] = follow_up_on
    for customer_id, heard in read_heard(connection, settings, ids, day).items():
        context, moved = contexts[customer_id], heard.latest("new_contact")
        opt_out = [*context.profile.opt_out, *(str(fact.value) for fact in heard.standing("opt_out"))]
        if moved and (edited_at := context.profile.email_edited_at) and edited_at > moved.said_at:
            moved = None
        context.heard = heard
        context.profile = context.profile._replace(
            opt_out=opt_out, email=moved.value if moved else context.profile.email
        )
    lasting = "select customer_id from differences where customer_id = any(:ids) and since + :days <= :day"
    for (customer_id,) in rows(lasting, days=rules.difference_days):
        contexts[customer_id].books_disagree = True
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
    if outlook.late_accounts:
        for row in rows("select customer_id, paid_into from standings where customer_id = any(:ids)"):
            contexts[row.customer_id].paid_into = row.paid_into
    return list(contexts.values())

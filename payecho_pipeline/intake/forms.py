"""What a person logs in the dashboard, turned into the same records that a file or an event would bring."""

import hashlib
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row

from payecho_pipeline.errors import NotFound, PayEchoError
from payecho_pipeline.intake import events
from payecho_pipeline.ledger.customers import find_customer, place_hold
from payecho_pipeline.ledger.database import sql
from payecho_pipeline.settings import Settings

_OURS = "form-"
_FURTHEST = timedelta(3653)


class Contact(NamedTuple):
    """One message or call, and what came of it if that is already known."""

    customer_id: str
    invoices: Sequence[str]
    channel: str
    outcome: str | None = None
    promised_on: date | None = None
    note: str | None = None


def log_contact(connection: Connection, settings: Settings, contact: Contact, form_id: str) -> None:
    """Inside `changing`. `form_id` names one showing of the form, so that a double click logs one contact."""
    digest = hashlib.sha256(repr((form_id, contact)).encode()).hexdigest()
    if sql(connection, "select from imports where digest = :digest", digest=digest).rowcount:
        return
    _check_day(settings, contact.promised_on, "The promised day")
    now, attempt_id = datetime.now(settings.timezone), _OURS + digest[:16]
    rows = [
        row for last in _last_attempts(connection, settings, contact) for row in _rows(contact, last, attempt_id, now)
    ]
    for receipt in events.record(connection, settings, "attempts", rows, form=True):
        if receipt.status == "rejected":
            raise PayEchoError(receipt.reason)
    sql(connection, "update imports set digest = :digest where id = (select max(id) from imports)", digest=digest)


def hold(connection: Connection, settings: Settings, customer_id: str, until: date | None) -> None:
    """None lifts the team's hold."""
    _check_day(settings, until, "The hold's last day")
    place_hold(connection, customer_id, until)


def confirm_offer(
    connection: Connection, settings: Settings, turn_id: int, channel: str | None, promised_on: date | None
) -> bool:
    """Log the promise or the opt-out that a message held. False if it had already been confirmed or declined."""
    if not (turn := _close_offer(connection, turn_id, "confirmed")):
        return False
    invoices = sql(
        connection,
        """
        select invoice_number, days_overdue from invoices_on(:day) where customer_id = :id and status <> 'void'
        order by open_amount > 0 desc, due_on desc
        """,
        id=turn.customer_id,
        day=settings.today(),
    ).all()
    if turn.offer["kind"] == "promise":
        if not (overdue := [invoice.invoice_number for invoice in invoices if invoice.days_overdue]):
            raise PayEchoError("Nothing of theirs is overdue, so there is no promise to log. Decline it.")
        if channel is None:
            raise PayEchoError("Choose the channel by which they made the promise.")
        contacts = [Contact(turn.customer_id, overdue, channel, "promised", promised_on)]
    elif invoices:  # On any one invoice it bars the channel for the customer, and no customer list can clear it.
        contacts = [Contact(turn.customer_id, invoices[0][:1], each, "opted_out") for each in turn.offer["channels"]]
    else:
        raise PayEchoError(
            "They have no invoice to log the opt-out on. Add it to your customer list, then decline this."
        )
    for contact in contacts:
        log_contact(connection, settings, contact, f"offer {turn_id}")
    return True


def decline_offer(connection: Connection, turn_id: int) -> bool:
    return _close_offer(connection, turn_id, "declined") is not None


def _close_offer(connection: Connection, turn_id: int, state: str) -> Row[Any] | None:
    if not sql(
        connection, "select from conversation_turns where id = :id and offer_state is not null", id=turn_id
    ).rowcount:
        raise NotFound("That message holds no promise or opt-out.")
    return sql(
        connection,
        """
        update conversation_turns t set offer_state = :state from conversations c
        where t.id = :id and t.offer_state = 'open' and c.id = t.conversation_id returning c.customer_id, t.offer
        """,
        id=turn_id,
        state=state,
    ).first()


def _check_day(settings: Settings, day: date | None, what: str) -> None:
    if day and not settings.today() <= day <= settings.today() + _FURTHEST:
        raise PayEchoError(f"{what} must be today or later, and within ten years.")


def _last_attempts(connection: Connection, settings: Settings, contact: Contact) -> Sequence[Row[Any]]:
    """Each invoice, with its latest attempt if that still awaits an answer by this channel."""
    customer_id = find_customer(connection, contact.customer_id).customer_id
    found = sql(
        connection,
        """
        select i.invoice_number, a.attempt_id, a.sent_at, a.note from invoices i left join lateral (
            select * from attempts_on(:day) where customer_id = :id and invoice_id = i.id order by sent_at desc limit 1
        ) a on a.channel = :channel and a.outcome is null and a.responded_at is null and a.sent_on >= :since
            and a.sent_at <= clock_timestamp()
        where i.customer_id = :id and i.invoice_number = any(:numbers)
        """,
        id=customer_id,
        numbers=list(contact.invoices),
        channel=contact.channel,
        day=settings.today(),
        # A message can be answered days later. A call on another day is another call.
        since=settings.today() - timedelta(0 if contact.channel == "phone" else settings.rules.attempt_days),
    ).all()
    if foreign := sorted(set(contact.invoices) - {row.invoice_number for row in found}):
        raise NotFound(f"Customer {customer_id!r} has no invoice {foreign[0]!r}. Reload the page and try again.")
    if not found:
        raise PayEchoError("Choose at least one invoice.")
    return found


def _rows(contact: Contact, last: Row[Any], attempt_id: str, now: datetime) -> Iterator[dict[str, object]]:
    """An answer belongs to the reminder that awaited it, which would otherwise be remembered as ignored."""
    about = {"invoice_number": last.invoice_number, "channel": contact.channel}
    answered = {"responded_at": now} if contact.outcome not in (None, "undeliverable") else {}
    told = answered | {"outcome": contact.outcome, "promised_on": contact.promised_on, "note": contact.note}
    if contact.outcome and last.sent_at:
        reminder = about | {"attempt_id": last.attempt_id, "sent_at": last.sent_at}
        if (last.attempt_id or "").startswith(_OURS):
            yield reminder | told | {"note": "; ".join(filter(None, (last.note, contact.note)))}
            return
        # Its own system may yet report another outcome, which must not erase a dispute or an opt-out.
        if answered:
            yield reminder | answered
    yield about | told | {"attempt_id": attempt_id, "sent_at": now}

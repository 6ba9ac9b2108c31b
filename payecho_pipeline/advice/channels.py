"""Which channels may be used for a customer, and each one's chance of bringing a payment."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import NamedTuple

from payecho_pipeline.advice.context import Attempt, Context
from payecho_pipeline.advice.rates import Rates
from payecho_pipeline.wording import CHANNEL_NAMES, counted, listed

_BY_EFFORT = ("email", "whatsapp", "sms", "phone", "letter")  # Breaks ties.
_OVERALL_WEIGHT = 30  # In a small ledger, one customer's habit must not pass for everybody's.
_NOUNS = {"email": "email", "whatsapp": "WhatsApp reminder", "sms": "SMS reminder", "phone": "call", "letter": "letter"}
_WORDS = {
    "email": r"e-?mail\w*|inbox",
    "whatsapp": r"whats ?app",
    "sms": r"sms|texts?|texted|texting",
    "phone": r"(?:tele)?phon\w+|calls?|called|calling|ring|rang|voicemail",
    "letter": r"letters?|by (?:post|mail)|postal|on paper",
}


class Contact(NamedTuple):
    """One message or call, however many invoices it was about."""

    channel: str
    sent_on: date
    attempts: list[Attempt]

    @property
    def final(self) -> bool:
        return all(attempt.decided_on for attempt in self.attempts)

    @property
    def paid(self) -> bool:
        return any(attempt.outcome in ("paid", "partially_paid") for attempt in self.attempts)


def contacts_of(attempts: Iterable[Attempt]) -> list[Contact]:
    grouped: dict[tuple[str, datetime], list[Attempt]] = defaultdict(list)
    for attempt in attempts:
        grouped[attempt.channel, attempt.sent_at].append(attempt)
    return [Contact(channel, parts[0].sent_on, parts) for (channel, _), parts in grouped.items()]


def tally(contacts: Iterable[Contact]) -> dict[str, list[int]]:
    """For each channel: its final contacts, and those that brought a payment."""
    counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for contact in contacts:
        if contact.final:
            counts[contact.channel][0] += 1
            counts[contact.channel][1] += contact.paid
    return dict(counts)


def overall_rate(ledger: Mapping[str, Sequence[int]]) -> float:
    return (sum(paid for _, paid in ledger.values()) + 1) / (sum(sent for sent, _ in ledger.values()) + 3)


def chances(channels: Iterable[str], own: Mapping[str, Sequence[int]], rates: Rates) -> dict[str, float]:
    """Best first: the customer's own rate, drawn toward the ledger's when there are few contacts."""
    overall = overall_rate(rates.channels)

    def chance(channel: str) -> float:
        sent, paid = rates.channels.get(channel, (0, 0))
        usual = (paid + _OVERALL_WEIGHT * overall) / (sent + _OVERALL_WEIGHT)
        sent, paid = own.get(channel, (0, 0))
        return round((paid + rates.weight * usual) / (sent + rates.weight), 9)

    ranked = {channel: chance(channel) for channel in sorted(channels, key=_BY_EFFORT.index)}
    return dict(sorted(ranked.items(), key=lambda item: -item[1]))


def in_counts(own: Mapping[str, Sequence[int]]) -> str:
    ranked = sorted(own.items(), key=lambda item: (-item[1][1] / item[1][0], -item[1][0], item[0]))
    return f"Paid after {', '.join(share(channel, *counts) for channel, counts in ranked)}."


def share(channel: str, sent: int, paid: int) -> str:
    return f"{paid:,} of {counted(sent, _NOUNS[channel])}"


def address_for(context: Context, channel: str) -> str | None:
    return None if channel == "letter" else context.profile.email if channel == "email" else context.profile.phone


def barred(context: Context) -> dict[str, str]:
    """The company's channels that must not be used for this customer, each with why."""
    profile = context.profile
    reasons = {}
    if profile.email or profile.phone:
        lacking = [c for c in context.settings.channels if c != "letter" and not address_for(context, c)]
        reasons = dict.fromkeys(map(str, lacking), "no address on file")
    bounced: dict[str, set[str]] = defaultdict(set)
    last_letter = ""
    for attempt in context.attempts:
        address = _comparable(attempt.channel, attempt.address)
        if attempt.outcome == "undeliverable":
            bounced[attempt.channel].add(address)
        if attempt.channel == "letter":
            last_letter = address or last_letter
    for channel, addresses in bounced.items():
        # No postal address is on file, so a later letter to another one is how it changes.
        current = last_letter if channel == "letter" else _comparable(channel, address_for(context, channel))
        if not current or current in addresses:
            reasons[channel] = "undeliverable"
    opted_out = {*profile.opt_out, *(a.channel for a in context.attempts if a.outcome == "opted_out")}
    reasons |= dict.fromkeys(opted_out, "opted out")
    return {channel: reasons[channel] for channel in context.settings.channels if channel in reasons}


def describe_barred(reasons: Mapping[str, str]) -> str:
    return f"Not permitted: {listed([f'{CHANNEL_NAMES[channel]} ({why})' for channel, why in reasons.items()])}."


def mentioned(text: str) -> set[str]:
    return {channel for channel, words in _WORDS.items() if re.search(rf"\b(?:{words})\b", text, re.IGNORECASE)}


def _comparable(channel: str, address: str | None) -> str:
    return re.sub(r"\s" if channel in ("email", "letter") else r"\D", "", address or "").casefold()

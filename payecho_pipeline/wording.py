"""How dates, money, channels and people's own words appear in a sentence."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from babel.dates import format_date
from babel.numbers import get_currency_precision

CHANNEL_NAMES = {"email": "email", "sms": "SMS", "whatsapp": "WhatsApp", "phone": "phone", "letter": "letter"}


@cache
def long_date(day: date) -> str:
    return format_date(day, "d MMMM y", locale="en")


@cache
def _places(currency: str) -> int:
    return get_currency_precision(currency)


def figure(amount: Decimal, currency: str) -> str:
    """With the currency's usual decimals, and more where the amount has them: money is never rounded."""
    places = max(_places(currency), -int(amount.normalize().as_tuple().exponent))
    return f"{amount:,.{places}f}"


def money(amount: Decimal, currency: str) -> str:
    return f"{figure(amount, currency)} {currency}"


def sums(amounts: Mapping[str, Decimal]) -> str:
    return listed([money(amount, currency) for currency, amount in sorted(amounts.items()) if amount]) or "nothing"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def lateness(days: int) -> str:
    if not days:
        return "on the due date"
    return f"{counted(abs(days), 'day')} {'late' if days > 0 else 'early'}"


def one_line(text: str, most: int) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text[: most * 4]).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def quoted(text: str, most: int = 400) -> str:
    """Someone's words, which cannot end the quotation themselves."""
    return '"' + one_line(text, most).replace('"', "'") + '"'

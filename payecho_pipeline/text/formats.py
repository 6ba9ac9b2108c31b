"""How dates, money, channels and people's own words appear in a sentence."""

from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import cache

from babel.dates import format_date
from babel.numbers import get_currency_precision

from payecho_pipeline.domain.records import CHANNELS
from payecho_pipeline.text.catalogue import ENGLISH, entries


def channel_name(channel: str, language: str = ENGLISH) -> str:
    return entries(language)[f"format.channel.{channel}"]


CHANNEL_NAMES: dict[str, str] = {channel: channel_name(channel) for channel in CHANNELS}


@cache
def long_date(day: date, language: str = ENGLISH) -> str:
    first = entries(language)["format.first_of_month"] if day.day == 1 else ""
    return format_date(day, first or entries(language)["format.date"], locale=language)


def short_date(day: date, language: str = ENGLISH) -> str:
    return format_date(day, entries(language)["format.short_date"], locale=language)


@cache
def _places(currency: str) -> int:
    return get_currency_precision(currency)


@cache
def _marks(language: str) -> dict[int, str]:
    return {ord(","): entries(language)["format.thousands"], ord("."): entries(language)["format.decimals"]}


def figure(amount: Decimal, currency: str, language: str = ENGLISH) -> str:
    """With the currency's usual decimals, and more where the amount has them: money is never rounded."""
    if round(amount, places := _places(currency)) != amount:
        places = -int(amount.normalize().as_tuple().exponent)
    written = f"{amount:,.{places}f}"
    return written if language == ENGLISH else written.translate(_marks(language))


def money(amount: Decimal, currency: str, language: str = ENGLISH) -> str:
    before, after = _around_figure(currency, language)
    return f"{before}{figure(amount, currency, language)}{after}"


@cache
def _around_figure(currency: str, language: str) -> list[str]:
    return entries(language)["format.money"].replace("{currency}", currency).split("{figure}")


def sums(amounts: Mapping[str, Decimal], language: str = ENGLISH) -> str:
    each = [money(amount, currency, language) for currency, amount in sorted(amounts.items()) if amount]
    return listed(each, language) or entries(language)["format.nothing"]


def number(count: int, language: str = ENGLISH) -> str:
    return f"{count:,}".translate(_marks(language))


def counted(count: int, noun: str, plural: str = "", language: str = ENGLISH) -> str:
    return f"{number(count, language)} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], language: str = ENGLISH) -> str:
    if len(items) < 2:
        return "".join(items)
    before_i = entries(language)["format.and_before_i"] if items[-1].startswith(("i", "I")) else ""
    last = before_i or entries(language)["format.and"]
    return f"{', '.join(items[:-1])} {last} {items[-1]}"


def one_line(text: str, most: int) -> str:
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text[: most * 4]).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def quotable(text: str, most: int = 400) -> str:
    """Someone's words, which cannot end a quotation themselves."""
    return one_line(text, most).replace('"', "'")


def quoted(text: str, most: int = 400) -> str:
    return f'"{quotable(text, most)}"'

"""A promise to pay or an opt-out in a message. It is only offered to a person: no message changes the ledger."""

import re
from datetime import date, datetime, time, timedelta
from typing import Any

from dateutil import parser
from dateutil.relativedelta import FR, relativedelta

from payecho_pipeline.advice.channels import mentioned
from payecho_pipeline.advice.checks import words
from payecho_pipeline.advice.routing import normalized
from payecho_pipeline.ledger.records import CHANNELS

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_NAMED_DAY = words(
    rf"\d{{4}}-\d\d-\d\d|{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}|\d\d?(?:st|nd|rd|th)|(?:mon|tues|wednes|thurs|fri)day"
)
_PROMISE = words(
    r"""(?:will|'ll|shall|going to|promise to|intend to|plan to|expect to|can) (?:\w+ ){0,2}(?:pay|settle|transfer|
    wire|remit)|(?:will|'ll|shall) (?:\w+ )?be (?:paid|settled|transferred|included in)|(?:will|'ll) (?:make|
    send|release|process|arrange) (?:\w+ ){0,2}(?:payment|transfer|money)|(?:payment|transfer|money|
    it) (?:\w+ ){0,2}(?:goes|go|going) out|payment (?:will|is scheduled)|you(?: will|'ll) have (?:it|the money)|
    paying (?:\w+ )?(?:on|by|today|tomorrow|next|this)"""
)
_DOUBT = words(r"not|never|\w+n't|cannot|if|unless|whether|how|where")
_OPT_OUT = words(
    r"""(?:stop|quit|don't|do not|no more|never) (?:\w+ ){0,3}?(?:text|e-?mail|call|phon|ring|messag|sms|whats ?app|
    letter|contact)\w*[^,;]*|unsubscribe[^,;]*|opt(?:ing)?[ -]?(?:me |us )?out[^,;]*|^stop$"""
)
_FURTHEST_DAYS = 180


def offer_in(message: str, today: date) -> dict[str, Any] | None:
    sentences = re.findall(r"[^.!?]+[.!?]*", normalized(message))
    for sentence in sentences:
        if (refusal := _OPT_OUT.search(sentence.strip(" .!"))) and not re.search(
            r"\b(?:forget|hesitate|get|got|receive)\b", refusal[0]
        ):
            named = mentioned(re.split(r"\b(?:but|instead|use|just|only)\b", refusal[0])[0])
            return {"kind": "opt_out", "channels": [channel for channel in CHANNELS if channel in named or not named]}
    for sentence in sentences:
        promise = _PROMISE.search(sentence)
        if promise and "?" not in sentence and not _DOUBT.search(sentence[: promise.end()].rpartition(",")[2]):
            return {
                "kind": "promise",
                "promised_on": _day_in(sentence[promise.start() :], today) or _day_in(sentence, today),
            }
    return None


def _day_in(sentence: str, today: date) -> date | None:
    """None where the words leave it open, as 03/04 does: the person who confirms then gives the day."""
    friday, month_end = today + relativedelta(weekday=FR), today + relativedelta(day=31)
    relative = {
        "today|tonight|this (?:afternoon|evening)": today,
        "tomorrow": today + timedelta(1),
        "next week": today + timedelta(11 - today.weekday()),
        "this week|end of (?:the )?week": friday,
        "end of (?:the |this )?month|month-? ?end": month_end,
    }
    if named := _NAMED_DAY.search(sentence):
        try:
            day = parser.parse(named[0], default=datetime.combine(today, time.min)).date()
        except (ValueError, OverflowError):
            return None
        if day == today and re.search(rf"\bnext {named[0]}", sentence):
            day += timedelta(7)
        if day < today:
            day += relativedelta(years=1) if re.search(_MONTH, named[0]) else relativedelta(months=1)
        return day if 0 <= (day - today).days <= _FURTHEST_DAYS else None
    return next((day for phrase, day in relative.items() if re.search(rf"\b(?:{phrase})\b", sentence)), None)

"""What a message's headers say: who, when, in answer to what, and whether the sender is who they claim."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.policy import default
from email.utils import getaddresses, parsedate_to_datetime

from payecho_pipeline.domain.errors import RefusedFile
from payecho_pipeline.ingest.mail.mime import Part, storable

_LONGEST_ID = 250
_LONGEST_SUBJECT = 500
_MOST_IDS = 50
_ADDRESS = re.compile(r"[^@\s<>]{1,64}@[^@\s<>]{1,255}")
_ID = re.compile(r"<([^<>]+)>")
_ASIDE = re.compile(r'\((?>[^()\\]|\\.){0,300}+\)|"(?>[^"\\]|\\.){0,300}+"')
_DMARC_FAILS = re.compile(r"(?i)(?:^|;)\s*dmarc\s*=\s*fail\b")


def words(value: str) -> str:
    """With its encoded words decoded."""
    if "=?" in value:
        with suppress(ValueError, LookupError):
            value = str(default.header_factory("Subject", value[:4000]))
    return " ".join(storable(value).split())


def subject(message: Part) -> str:
    return words(message.get("Subject", ""))[:_LONGEST_SUBJECT]


def addresses(message: Part, *names: str) -> tuple[str, ...]:
    values = [storable(value).replace(";", ",").strip(", ") for name in names for value in message.get_all(name, [])]
    found = (address.lower() for value in values for _, address in getaddresses([value]))
    return tuple(dict.fromkeys(filter(_ADDRESS.fullmatch, found)))


def sender(message: Part) -> str | None:
    """The address in angle brackets, since a name before it may be written to look like another address."""
    value = storable(message.get("From", ""))
    bracketed = [each.strip().lower() for each in _ID.findall(_ASIDE.sub("", value))]
    return next(filter(_ADDRESS.fullmatch, [*bracketed[-1:], *addresses(message, "From", "Sender")]), None)


def ids(value: str | None) -> list[str]:
    value = storable(value or "")
    found = _ID.findall(value) or [word for word in value.split() if "@" in word or word == value]
    return [_bounded(each) for each in ("".join(each.split()).strip("<>") for each in found) if each]


def first_id(value: str | None) -> str | None:
    return next(iter(ids(value)), None)


def made_id(content: str) -> str:
    return f"{hashlib.sha256(content.encode()).hexdigest()[:40]}@content.invalid"


def _bounded(message_id: str) -> str:
    return message_id if len(message_id) <= _LONGEST_ID else made_id(message_id)


def ancestors(message: Part, returned: str | None) -> tuple[str, ...]:
    found = [returned, *ids(message["In-Reply-To"]), *reversed(ids(message["References"]))]
    own = first_id(message["Message-ID"])
    return tuple(dict.fromkeys(each for each in found if each and each != own))[:_MOST_IDS]


def moment(value: str | None) -> datetime | None:
    try:
        found = _aware(parsedate_to_datetime(value or "")).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
    return found if 1970 < found.year < 3000 else None  # An unset clock says 1970.


def _aware(when: datetime) -> datetime:
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def sent_at(message: Part, received_at: datetime | None) -> datetime:
    stated = moment(message["Date"])
    if received_at:
        return min(stated or _aware(received_at), _aware(received_at))
    stamps = (moment(each.rpartition(";")[2]) for each in message.get_all("Received", []))
    arrived = next(filter(None, stamps), None)
    if stated and not (arrived and stated > arrived + timedelta(days=1)):
        return stated
    if arrived:
        return arrived
    raise RefusedFile("It has no readable date. Add a line such as `Date: 9 Mar 2026 09:30 +0000`, or log it by hand.")


def fails_dmarc(message: Part) -> bool:
    """Only the topmost result is the receiving server's. The sender can write any of the others."""
    return bool(_DMARC_FAILS.search(_ASIDE.sub("", message.get("Authentication-Results", ""))))

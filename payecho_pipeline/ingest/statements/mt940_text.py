"""The payer and the remittance text in an MT940 `:86:` field, which each country structures in its own way."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_SEPA_KEYS = re.compile(r"(EREF|KREF|MREF|CRED|DEBT|SVWZ|ABWA|ABWE|IBAN|BIC|PURP|COAM|OAMT)\+")
_SLASH_KEYS = re.compile(
    r"/(TRTP|IBAN|BIC|NAME|REMI|EREF|MARF|CSID|ORDP|BENM|CNTP|RTRN|ADDR|PREF|PURP|ULTC|ULTD|ID|ISDT|SVCL|OCMT|CHGS|EXCH)/"
)
# German business codes for a returned cheque, direct debit or transfer.
_RETURNS = {"009", "059", "108", "109", "111", "159", "181", "184"}


class Details(NamedTuple):
    text: str
    name: str | None = None
    iban: str | None = None
    end_to_end_id: str | None = None
    returned: bool = False


def details(lines: list[str], supplement: str) -> Details:
    joined = "".join(lines).strip()
    if numbered := re.match(r"(\d{3})\s*([?~^<>])\d\d", joined):
        return _numbered(joined, numbered[1], numbered[2])
    if _SLASH_KEYS.search(joined) and joined.startswith("/"):
        return _slashed(joined)
    if len(lines) > 1 and len(lines[0]) == 61 and len(lines[1]) == 65:
        lines = [f"    {lines[0]}", *lines[1:]]  # Some banks count the tag among a line's 65 characters.
    return Details(f"{_unwrapped(lines, 65)} {supplement}")


def _unwrapped(pieces: Iterable[str], *widths: int) -> str:
    """A full piece was cut wherever it ran out, perhaps inside an invoice number. A shorter one ended a word."""
    return "".join(piece if len(piece) in widths else f"{piece} " for piece in pieces).strip()


def _keyed(keys: re.Pattern[str], text: str) -> dict[str, str]:
    """Each key's text. What comes before the first key is under the empty one."""
    pieces = ["", *keys.split(text)]
    found: dict[str, str] = {}
    for key, value in zip(pieces[::2], pieces[1::2], strict=True):
        found[key] = f"{found.get(key, '')} {value}".strip()
    return found


def _numbered(text: str, code: str, separator: str) -> Details:
    """`166?00Gutschrift?20EREF+...?32Name`, as in Germany, Austria and Poland."""
    parts = re.findall(rf"(?s){re.escape(separator)}(\d\d)(.*?)(?={re.escape(separator)}\d\d|$)", text)
    fields = dict(parts)
    purpose = _keyed(
        _SEPA_KEYS, _unwrapped((part for key, part in parts if key[0] == "2" or "60" <= key <= "65"), 27, 35)
    )
    words = [value for key, value in purpose.items() if key in ("", "SVWZ", "ABWA", "ABWE")]
    return Details(
        " ".join(words).strip() or fields.get("00", ""),
        _unwrapped((fields.get(key, "") for key in ("32", "33")), 27),
        fields.get("38") or purpose.get("IBAN") or fields.get("31"),
        purpose.get("EREF"),
        separator == "?" and code in _RETURNS,
    )


def _slashed(text: str) -> Details:
    """`/EREF/.../NAME/.../REMI/...`, as in the Netherlands and at international banks."""
    fields = {key: value.rstrip("/") for key, value in _keyed(_SLASH_KEYS, text).items()}
    iban, _, name, *_ = [*fields.get("CNTP", "").split("/"), "", ""]
    remittance = re.sub(r"^(USTD//?|STRD/(CUR|ISO)/)", "", fields.get("REMI", ""))
    return Details(
        f"{fields['']} {remittance}" if remittance else text,
        fields.get("NAME") or name or fields.get("ORDP") or fields.get("BENM"),
        fields.get("IBAN") or iban,
        fields.get("EREF"),
        "RTRN" in fields,
    )

"""OFX and QFX. Version 1 is SGML, whose values need no closing tag: with those added, it reads as XML."""

import html
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import partial

from babel.numbers import get_currency_precision

from payecho_pipeline.domain.errors import RefusedFile
from payecho_pipeline.domain.records import BankEntry, Reading, Reject
from payecho_pipeline.ingest.statements import markup
from payecho_pipeline.ingest.statements.journal import Journal, need, sentence
from payecho_pipeline.ingest.statements.markup import Element, first, line, texts
from payecho_pipeline.ingest.values import dates, money
from payecho_pipeline.ingest.values.cells import BadValue
from payecho_pipeline.ingest.values.spellings import SPELLINGS
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap

_STATEMENTS = ("STMTRS", "CCSTMTRS", "INVSTMTRS")
# A tag, and the text up to the next one. A "<" that opens no tag is text.
_TOKEN = re.compile(
    r"(?s)<(/?)([A-Za-z][\w.]*)(?: +xmlns[^<>]*)?\s*(/?)>"
    r"((?><!\[CDATA\[.*?(?:\]\]>|\Z)|[^<]++|<(?!/?[A-Za-z][\w.]*\s*/?>))*+)"
)


def read(text: str, file_map: FileMap, settings: Settings) -> Reading:
    root = markup.parse(_as_xml(text), settings.limits)
    for status in root.iter("STATUS"):
        if first(status, "SEVERITY").upper() == "ERROR":
            message = sentence(texts(status, "CODE", "MESSAGE"), 200)
            raise RefusedFile(f"It is the bank's error reply ({message}). Download the statement again.", line(status))
    statements = list(root.iter(*_STATEMENTS))
    if not statements or sum(len(each.findall(".//STMTTRN")) for each in statements) != len(root.findall(".//STMTTRN")):
        raise RefusedFile("It is OFX, but holds no whole statement. Download the statement again.")
    journal = Journal(file_map, settings, "OFX")
    for statement in statements:
        account = first(statement, "BANKACCTFROM/ACCTID", "CCACCTFROM/ACCTID", "INVACCTFROM/ACCTID")
        currency = first(statement, "CURDEF")
        for entry in statement.iter("STMTTRN"):
            _entry(entry, account, currency, journal)
        journal.skipped["pending"] += len(statement.findall(".//STMTTRNP"))
        with suppress(BadValue):
            end = _day(first(statement, "*/DTEND", "LEDGERBAL/DTASOF"))
            with suppress(BadValue):  # The period that was asked for can end after the file was made.
                end = min(end, _day(first(root, ".//DTSERVER")))
            journal.close(account, end)
    return journal.reading()


def _as_xml(text: str) -> str:
    start = re.search(r"(?i)<OFX\b", text)
    closed = {name.upper() for name in re.findall(r"</([\w.]+)\s*>", text)}
    if not start or "OFX" not in closed:
        raise RefusedFile("It is cut off before its closing </OFX>. Download the statement again.")
    body = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), text[start.start() :])
    # Every line break is kept, so that lines can be named.
    pieces, leaf = ["<FILE>", "\n" * text.count("\n", 0, start.start())], None
    containers = set()
    for closes, name, empty, value in map(re.Match.groups, _TOKEN.finditer(body)):
        name, breaks = name.upper(), "\n" * value.count("\n")
        if closes:
            pieces.append(f"</{name}>{breaks}" if name in containers and name != leaf else breaks)
            leaf = None
        elif value.strip() or empty or name not in closed:
            plain = re.sub(r"<!\[CDATA\[|\]\]>", "", value)
            # Only whole entities: html would read the "&reg" of "Smith&regan" as one.
            plain = re.sub(r"&#?\w{1,10};", lambda entity: html.unescape(entity[0]), plain)
            pieces.append(f"<{name}>{html.escape(sentence([plain]) or '')}</{name}>{breaks}")
            leaf = name
        else:
            pieces.append(f"<{name}>{breaks}")
            containers.add(name)
            leaf = None
    return "".join([*pieces, "</FILE>"])


def _entry(entry: Element, account: str, currency: str, journal: Journal) -> None:
    at, key, written = line(entry), first(entry, "FITID"), first(entry, "TRNAMT")
    name, memo = first(entry, "EXTDNAME", "NAME", "PAYEE/NAME"), first(entry, "MEMO")
    if (name or memo) and all(map(SPELLINGS.balances.fullmatch, filter(None, (name, memo)))):
        journal.skipped["balance"] += 1  # Some banks write each day's balance as an entry.
        return
    if written.lstrip("-") == "null" or re.fullmatch(r"[-+., ]+", written):  # A notice, such as a new rate of interest.
        journal.skipped["no amount"] += 1
        return
    if not written:
        reason = "It has no amount. If it is a payment, ask the bank for a new statement."
        journal.rejects.append(Reject(at, reason, sentence([name, memo], 200), key[:200] or None))
        return
    amount = need(partial(_amount, mark=journal.file_map.decimal_mark), written, "amount", at)
    if corrected := first(entry, "CORRECTFITID"):
        reason = f"It corrects the earlier entry {corrected[:60]!r}. Take back that import and load a new statement."
        journal.rejects.append(Reject(at, reason, written, key[:200] or None))
        return
    if amount > 0 and first(entry, "TRNTYPE").upper() == "DEBIT" and not journal.file_map.sign:
        journal.warnings.append(
            f"The DEBIT on line {at} is positive, so it counts as a receipt. "
            'If all the signs are the wrong way round, set sign = "reversed" in a [[files]] map.'
        )
    original = first(entry, "ORIGCURRENCY/CURSYM").upper()
    journal.add(
        BankEntry(
            at,
            key,
            account,
            need(_day, first(entry, "DTPOSTED"), "posting date", at),
            -amount if journal.file_map.sign == "reversed" else amount,
            journal.currency(first(entry, "CURRENCY/CURSYM") or currency, at),
            counterparty=name,
            counterparty_iban=first(entry, "BANKACCTTO/ACCTID"),
            # Many banks put the payer's reference in the name.
            description=memo if name in memo else f"{name} {memo}",
            original_amount=_original(amount, original, first(entry, "ORIGCURRENCY/CURRATE")),
            original_currency=original,
        )
    )


def _original(amount: Decimal, currency: str, written_rate: str) -> Decimal | None:
    """The amount before the bank converted it. OFX gives only the rate, and an entry is good without one."""
    rate = Decimal(written_rate.replace(",", ".")) if re.fullmatch(r"\d{0,9}[.,]?\d{1,15}", written_rate) else 0
    with suppress(BadValue, ArithmeticError):
        return money.sane(round(amount / rate, get_currency_precision(money.currency(currency))))
    return None


def _amount(text: str, mark: str | None) -> Decimal:
    if not re.fullmatch(r"[-+]? ?[\d., ]+", text):
        raise BadValue("is not a plain number")
    marks = money.marks(text)
    return money.amount(text, mark or (marks[0] if len(marks) == 1 else None))


def _day(text: str) -> date:
    """The bank's own day. The time and zone that follow it could only move it."""
    return dates.day(text[:8])

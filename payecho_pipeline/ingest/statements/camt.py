"""ISO 20022 CAMT.052, .053 and .054."""

import re
from datetime import date
from decimal import Decimal

from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ingest import dates, markup, money
from payecho_pipeline.ingest.cells import BadValue
from payecho_pipeline.ingest.markup import Element, find, first, line, texts
from payecho_pipeline.ingest.statements.journal import Journal, need, sentence
from payecho_pipeline.ledger.records import BankEntry, Reading
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap

_MESSAGES = {
    "BkToCstmrAcctRpt/Rpt": "CAMT.052",
    "BkToCstmrStmt/Stmt": "CAMT.053",
    "BkToCstmrDbtCdtNtfctn/Ntfctn": "CAMT.054",
}
_RETURN_CODES = {"RRTN", "ARET", "UPDD", "UPCQ", "PRDD"}
_AMOUNTS = ("Amt", "AmtDtls/TxAmt/Amt", "AmtDtls/CntrValAmt/Amt", "AmtDtls/InstdAmt/Amt")
_REMITTANCE = ("RmtInf/Ustrd", "RmtInf/Strd/CdtrRefInf/Ref", "RmtInf/Strd/RfrdDocInf/Nb", "RmtInf/Strd/AddtlRmtInf")


def read(text: str, file_map: FileMap, settings: Settings) -> Reading:
    root = markup.parse(text.lstrip(), settings.limits)
    found = {name: statements for path, name in _MESSAGES.items() if (statements := root.findall(f".//{path}"))}
    if not found:
        raise RefusedFile("It is XML, but holds no CAMT.052, .053 or .054 statement. Ask the bank for one of those.")
    journal = Journal(file_map, settings, ", ".join(found))
    for statements in found.values():
        for statement in statements:
            _statement(statement, journal)
    return journal.reading()


def _statement(statement: Element, journal: Journal) -> None:
    since = len(journal.entries)
    account = first(statement, "Acct/Id/IBAN", "Acct/Id/Othr/Id")
    ours = {account, first(statement, "Acct/Ownr/Nm")} - {""}
    for entry in statement.iterfind("Ntry"):
        status = need(_status, first(entry, "Sts/Cd", "Sts/Prtry", "Sts"), "entry's status", line(entry))
        if status == "BOOK":
            journal.add(_entry(entry, account, first(statement, "Acct/Ccy"), ours, journal))
        else:
            journal.skipped[f"not booked, {status}"] += 1
    balances = {first(each, "Tp/CdOrPrtry/Cd"): each for each in statement.iterfind("Bal")}
    opening, closing = balances.get("OPBD", balances.get("PRCD")), balances.get("CLBD")
    if opening is not None and closing is not None:
        journal.check_balances(_signed(opening), _signed(closing), since, line(statement))
    # A report or a notification covers only part of a day, or only some of its entries.
    if statement.tag == "Stmt" and closing is not None:
        journal.closing_days.append(_day(closing, "Dt/Dt", "Dt/DtTm"))
    elif statement.tag == "Stmt" and first(statement, "FrToDt/ToDtTm"):
        journal.closing_days.append(_day(statement, "FrToDt/ToDtTm"))


def _entry(entry: Element, account: str, account_currency: str, ours: set[str], journal: Journal) -> BankEntry:
    amount = _signed(entry)
    currency = journal.currency(find(entry, "Amt")[0].get("Ccy") or account_currency, line(entry))
    booked_on = _day(entry, "BookgDt/Dt", "BookgDt/DtTm", "ValDt/Dt", "ValDt/DtTm")
    whole = BankEntry(line(entry), first(entry, "AcctSvcrRef"), account, booked_on, amount, currency)
    whole = whole._replace(reversal=_is_reversal(entry))
    details = find(entry, "NtryDtls/TxDtls")
    payments = [_payment(each, whole, ours) for each in details]
    words = [*(each.description for each in payments), first(entry, "AddtlNtryInf")]
    if len(payments) == 1:
        whole = payments[0]._replace(line=whole.line, transaction_id=whole.transaction_id or payments[0].transaction_id)
    elif payments:
        whole = whole._replace(parts=_parts(whole, details, payments, first(entry, "CdtDbtInd"), journal))
        if len(payers := {(each.counterparty, each.counterparty_iban) for each in payments}) == 1:
            name, iban = payers.pop()
            whole = whole._replace(counterparty=name, counterparty_iban=iban)
    return _with_original(whole, entry)._replace(description=sentence(words))


def _parts(
    whole: BankEntry, details: list[Element], payments: list[BankEntry], side: str, journal: Journal
) -> tuple[BankEntry, ...]:
    parts = []
    for detail, payment in zip(details, payments, strict=True):
        stated = (each for each in find(detail, *_AMOUNTS) if each.get("Ccy") == whole.currency)
        if (amount := next(stated, None)) is not None:
            sign = need(_sign, first(detail, "CdtDbtInd") or side, "credit or debit mark", line(detail))
            parts.append(payment._replace(amount=sign * _amount(amount)))
    if len(parts) < len(details) or sum(part.amount for part in parts) != whole.amount:
        journal.warnings.append(f"The batch on line {whole.line} is not the sum of its payments, so it is not split.")
        return ()
    if len({part.transaction_id for part in parts} - {whole.transaction_id}) < len(parts):
        return tuple(part._replace(transaction_id=None) for part in parts)
    return tuple(parts)


def _payment(detail: Element, whole: BankEntry, ours: set[str]) -> BankEntry:
    reversal = whole.reversal or _is_reversal(detail)
    side = first(detail, "CdtDbtInd")
    incoming = side == "CRDT" if side else whole.amount > 0
    # A reversal should keep the roles of the payment that it undoes, but some banks swap them.
    roles = ("Dbtr", "Cdtr") if incoming != reversal else ("Cdtr", "Dbtr")
    parties = [
        (
            first(detail, *(f"RltdPties/{who}{path}" for who in (role, f"Ultmt{role}") for path in ("/Nm", "/Pty/Nm"))),
            first(detail, f"RltdPties/{role}Acct/Id/IBAN"),
        )
        for role in (roles if reversal else roles[:1])
    ]
    name, iban = next((party for party in parties if any(party) and ours.isdisjoint(party)), parties[0])
    payment = whole._replace(
        line=line(detail),
        transaction_id=first(detail, "Refs/AcctSvcrRef"),
        counterparty=name,
        counterparty_iban=iban,
        description=sentence(texts(detail, *_REMITTANCE, "AddtlTxInf", "RtrInf/AddtlInf")),
        reversal=reversal,
        end_to_end_id=first(detail, "Refs/EndToEndId"),
    )
    return _with_original(payment, detail)


def _with_original(entry: BankEntry, element: Element) -> BankEntry:
    for amount in find(element, "AmtDtls/InstdAmt/Amt", "AmtDtls/TxAmt/Amt"):
        if not entry.original_amount and (code := amount.get("Ccy")) and code != entry.currency:
            currency = need(money.currency, code, "currency", line(amount))
            return entry._replace(original_amount=_amount(amount), original_currency=currency)
    return entry


def _is_reversal(element: Element) -> bool:
    marked = first(element, "RvslInd").lower() in ("true", "1") or bool(find(element, "RtrInf/*"))
    return marked or first(element, "BkTxCd/Domn/Fmly/SubFmlyCd") in _RETURN_CODES


def _status(text: str) -> str:
    if not text:
        raise BadValue("is missing")
    return text.upper()[:35]


def _sign(text: str) -> int:
    if text not in ("CRDT", "DBIT"):
        raise BadValue("is neither CRDT nor DBIT")
    return 1 if text == "CRDT" else -1


def _unsigned(text: str) -> Decimal:
    if not re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)", text):
        raise BadValue("is not a positive number with a decimal point")
    return money.sane(Decimal(text))


def _amount(element: Element) -> Decimal:
    return need(_unsigned, (element.text or "").strip(), "amount", line(element))


def _signed(element: Element) -> Decimal:
    """`CdtDbtInd` gives the sign, whatever `RvslInd` says."""
    amount = first(element, "Amt")
    if element.tag == "Bal":  # Some banks mark an overdraft twice.
        amount = amount.removeprefix("-")
    sign = need(_sign, first(element, "CdtDbtInd"), "credit or debit mark", line(element))
    return sign * need(_unsigned, amount, "amount", line(element))


def _day(element: Element, *paths: str) -> date:
    # A date in XML may carry a zone, as in 2026-03-31+02:00.
    return need(dates.day, first(element, *paths)[:10], "date", line(element))

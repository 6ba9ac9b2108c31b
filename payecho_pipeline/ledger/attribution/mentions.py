"""Which invoices a person's words name. Prose has more stray numbers than a bank's text, so it needs more care."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import groupby, islice
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.attribution.invoice_names import BEARER
from payecho_pipeline.ledger.attribution.phrases import phrases_of
from payecho_pipeline.ledger.attribution.references import Named, documents_named, names_of

_DIGIT = re.compile(r"\d")
_CUE = re.compile(r"\b(?:inv(?:oices?)?|bills?|\w*rechnung\w*|rg|fa[ck]tu\w+|fra|credit notes?|gutschrift)\b", re.I)
_JOINS = re.compile(r"(?:and|und|et|y|en|&|,)?", re.I)
_COMMONPLACE = re.compile(r"\d{1,3}|(?:19|20)\d\d")
_CUE_REACH = 3  # Words, as in "invoice with number 17".
_MOST_MENTIONS = 2000


class Mention(NamedTuple):
    """Words with digits in them, and the word before."""

    words: Sequence[str]
    cued: bool  # It follows a word such as "invoice".


def mentions_in(text: str, *, cued: bool = False) -> list[Mention]:
    return list(islice((each for line in text.splitlines() for each in _in_line(line, cued)), _MOST_MENTIONS))


def _in_line(line: str, always_cued: bool) -> Iterator[Mention]:
    before: list[str] = []
    cued = False
    for has_digits, run in groupby(line.split(), lambda word: bool(_DIGIT.search(word))):
        words = list(islice(run, _MOST_MENTIONS))
        if has_digits:
            lead = " ".join(before[-_CUE_REACH:])
            cued = always_cued or bool(_CUE.search(f"{lead} {words[0]}") or (cued and _JOINS.fullmatch(lead)))
            yield Mention([*before[-1:], *words], cued)
        before = words


class InvoiceFinder:
    """Reads at once all the invoices that some mentions may name, those that no run has indexed yet too."""

    def __init__(self, connection: Connection, mentions: Iterable[Mention], rules: LedgerRules) -> None:
        self._rules = rules
        self._phrases = {text: phrases_of(text) for text in {" ".join(mention.words) for mention in mentions}}
        words = {word.strip("#.,;:!?()[]\"'*") for text in self._phrases for word in (text, *text.split())}
        self._known: dict[str, list[Named]] = defaultdict(list)
        for number, reference, invoice_id, *bearer in sql(
            connection,
            f"""
            select invoice_number, reference, id, {BEARER} from invoices i where id in (
                select invoice_id from invoice_names where name = any(:names)
                union select id from invoices where invoice_number = any(:words))
            """,
            names=list({phrase.name for phrases in self._phrases.values() for phrase in phrases}),
            words=list(words | {word.upper() for word in words}),
        ):
            for name in names_of(invoice_id, number, reference):
                self._known[name.name].append(Named(invoice_id, name.rank, name.strong, *bearer))

    def named(self, mentions: Iterable[Mention], day: date, theirs: Callable[[str], bool] | None = None) -> list[Named]:
        """Among the invoices of customers who are `theirs`, or else anyone's, which bare digits do not name."""
        found: dict[int, Named] = {}
        for mention in mentions:
            phrases = [
                each._replace(figure=True) if not mention.cued and (not theirs or _is_common(each.name)) else each
                for each in self._phrases[" ".join(mention.words)]
                if each.name in self._known
            ]
            known = {p.name: [each for each in self._known[p.name] if each.issued_on <= day] for p in phrases}
            if theirs:  # Another customer's whole number still hides the digits in it.
                known = {
                    name: [each for each in bearers if theirs(each.customer_id)] or [b for b in bearers if b.strong]
                    for name, bearers in known.items()
                }
            found |= {each.invoice_id: each for each in documents_named(phrases, known, day, self._rules)}
        return [each for each in found.values() if not theirs or theirs(each.customer_id)]


def _is_common(name: str) -> bool:
    return bool(_COMMONPLACE.fullmatch(name))

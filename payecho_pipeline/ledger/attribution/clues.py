"""What each bank line says, across all customers: the invoices that it names, and what it teaches of its payer.

Nothing here depends on a balance. That is what lets a run work out one customer at a time, and only those whom a
change can concern.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import bare_rows, copy_rows, sql
from payecho_pipeline.db.literals import integer_array, text_array
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.attribution.invoice_names import BEARERS, first_names_from, read_bearers
from payecho_pipeline.ledger.attribution.names import name_key, resembles
from payecho_pipeline.ledger.attribution.phrases import outline_of, outlines_in, phrases_in, shorthand_in
from payecho_pipeline.ledger.attribution.references import Named, invoices_named, names_of
from payecho_pipeline.ledger.groups import Groups
from payecho_pipeline.ledger.rules.account import worth

_RETURN_WORDS = re.compile(
    r"""\b(?:returned|unpaid|dishonou?red|bounced|chargeback|nsf|arudd|refer\ to\ (?:payer|drawer)|recall(?:ed)?
    |(?:ach|dd|debit|cheque|check|sepa)\ (?:return|reversal)|return\ (?:item|of\ (?:direct\ )?debit)
    |r(?:ü|ue?)ck(?:lastschrift|belastung|scheck|buchung|ruf)|retoure|storno\w*|impay[eé]e?|rejet|devoluci[oó]n\ recibo
    |insoluto|terugboeking)\b""",
    re.IGNORECASE | re.VERBOSE,
)


class _Line(NamedTuple):
    id: int
    booked_on: date
    amount: Decimal
    currency: str
    original_amount: Decimal | None
    original_currency: str | None
    counterparty_iban: str | None
    description: str
    counterparty: str | None
    reversal: bool
    decision: str | None
    parts: Sequence[Sequence[str]]


class Changed(NamedTuple):
    lines: set[int]
    payer_keys: set[str]  # As they were and as they are.


class Clue(NamedTuple):
    bank_transaction_id: int
    booked_on: date
    phrases: list[int]  # Their outlines.
    strong: list[int]
    weak: list[int]
    claimants: list[str]
    exact: bool
    iban_key: str | None
    name_key: str | None
    teaches: str | None
    certain: bool
    resembles: bool
    implied: list[int]
    is_return: bool


def payer_keys(counterparty: str | None, iban: str | None) -> tuple[str | None, str | None]:
    return f"iban:{iban}" if iban else None, f"name:{name_key(counterparty)[:200]}" if counterparty else None


def lines_with(connection: Connection, column: str, values: Collection[str]) -> set[int]:
    query = f"select bank_transaction_id from transaction_clues where {column} = any(:values)"
    return set(sql(connection, query, values=list(values)).scalars()) if values else set()


def refresh_clues(connection: Connection, ids: Sequence[int], day: date, rules: LedgerRules, groups: Groups) -> Changed:
    """Read these lines again."""
    stored = f"select {', '.join(Clue._fields)} from transaction_clues where bank_transaction_id = any(:ids)"
    old = {row[0]: Clue._make(row) for row in sql(connection, stored, ids=ids).all()}
    new = {clue.bank_transaction_id: clue for clue in _read(connection, ids, day, rules, groups)}
    lines = [line for line in ids if old.get(line) != new.get(line)]
    gone, come = ([side[line] for line in lines if line in side] for side in (old, new))
    if gone:
        sql(connection, "delete from transaction_clues where bank_transaction_id = any(:lines)", lines=lines)
    copy_rows(connection, "transaction_clues", Clue._fields, map(_as_row, come), typed=True)
    return Changed(set(lines), {key for clue in (*gone, *come) for key in (clue.iban_key, clue.name_key) if key})


def _as_row(clue: Clue) -> tuple[object, ...]:
    line, booked_on, phrases, strong, weak, claimants, *middle, implied, is_return = clue
    named = map(integer_array, (phrases, strong, weak))
    return line, booked_on, *named, text_array(claimants), *middle, integer_array(implied), is_return


def _read(connection: Connection, ids: Sequence[int], day: date, rules: LedgerRules, groups: Groups) -> Iterator[Clue]:
    rows = bare_rows(
        connection,
        """
        select t.id, booked_on, amount, currency, original_amount, original_currency, counterparty_iban,
            coalesce(description, ''), coalesce(counterparty, (
                select payer from text_payers where bank_transaction_id = t.id)), reversal, d.kind, d.parts
        from bank_transactions t left join latest_decisions d on d.subject = t.line_key
        where t.id = any(:ids) and booked_on <= :day
        """,
        ids=ids,
        day=day,
    )
    lines = list(map(_Line._make, rows))
    # Each line's own text, and then the numbers that its shorthand stands for.
    texts = [[line.description, *shorthand_in(line.description)] for line in lines]
    phrases = phrases_in(list(chain(*texts)), partial(first_names_from, connection))
    known = read_bearers(connection, {phrase.name for of_text in phrases for phrase in of_text})
    keys = [payer_keys(line.counterparty, line.counterparty_iban) for line in lines]
    clear = dict(
        sql(
            connection, "select key, clear from payer_names where key = any(:keys)", keys=list({k[1] for k in keys})
        ).all()
    )

    clues, unread = [], iter(phrases)
    for line, own, (iban, name) in zip(lines, texts, keys, strict=True):
        of_line, *numbers = islice(unread, len(own))
        if line.decision == "match":
            named, exact = _decided(connection, line)
            outlines = _decided_outlines(line) | outlines_in(own[1:])
        else:
            named, exact, outlines = invoices_named(of_line, known, line.booked_on, rules), None, outlines_in(own)
        clue = _clue(line, sorted(outlines), named, exact, iban, name, clear.get(name))
        if clue.teaches != (payer := clear.get(name)) and groups.together(clue.teaches, payer):
            clue = clue._replace(teaches=payer, resembles=True)  # A head office that pays for a branch is itself.
        implied = {
            each.invoice_id for number in numbers for each in invoices_named(number, known, line.booked_on, rules)
        }
        clues.append(clue._replace(implied=sorted(implied)) if implied else clue)

    taught = list({clue.teaches for clue in clues if clue.teaches != clear.get(clue.name_key)})
    names: Mapping[str, str] = dict(
        sql(connection, "select customer_id, payer_key from customers where customer_id = any(:ids)", ids=taught).all()
    )
    for clue in clues:
        if clue.name_key and clue.teaches and not clue.resembles:
            yield clue._replace(resembles=resembles(clue.name_key.removeprefix("name:"), names[clue.teaches], rules))
        else:
            yield clue


def _decided(connection: Connection, line: _Line) -> tuple[list[Named], bool]:
    """A person's match holds while its invoices can be paid and its parts are the receipt."""
    numbers = [number for number, _ in line.parts]
    found = sql(connection, f"{BEARERS} where i.amount > 0 and i.invoice_key = any(:numbers)", numbers=numbers)
    named = [n for n in {row.id: Named(*row[1:])._replace(strong=True) for row in found}.values() if n.payable]
    total = sum(Decimal(amount) for _, amount in line.parts)
    holds = len(named) == len(numbers) and all(worth(line, each.currency) in (total, None) for each in named)
    return named, holds


def _decided_outlines(line: _Line) -> set[int]:
    numbers = [number for key, _ in line.parts for number in (key, key.partition("/")[2])]  # Its entity may lead a key.
    return {outline_of(name.name) for number in numbers for name in names_of(0, number, None)}


def _clue(
    line: _Line,
    outlines: list[int],
    named: list[Named],
    exact: bool | None,
    iban: str | None,
    name: str | None,
    by_name: str | None,
) -> Clue:
    strong = [invoice for invoice in named if invoice.strong]
    weak = [invoice for invoice in named if not invoice.strong]
    claimed = strong or _weak_claim(line, weak)
    claimants = sorted({invoice.customer_id for invoice in claimed})
    if exact is None:
        exact = _adds_up(line, claimed, or_balance=len(claimants) == 1)

    teaches, certain = None, False
    if line.amount > 0 and line.decision in (None, "match"):
        sole = claimants[0] if len(claimants) == 1 and worth(line, claimed[0].currency) else None
        if sole and exact and (strong or by_name is None):
            teaches, certain = sole, bool(strong)  # A weak name does not count against a payer who is known.
        elif by_name:
            teaches, certain = by_name, True
        elif strong:
            teaches = sole
    ids = [sorted(invoice.invoice_id for invoice in group) for group in (strong, weak)]
    alike = teaches is not None and teaches == by_name
    is_return = line.amount < 0 and (line.reversal or bool(_RETURN_WORDS.search(line.description)))
    return Clue(
        line.id,
        line.booked_on,
        outlines,
        ids[0],
        ids[1],
        claimants,
        exact,
        iban,
        name,
        teaches,
        certain,
        alike,
        [],
        is_return,
    )


def _weak_claim(line: _Line, weak: list[Named]) -> list[Named]:
    """Weak names can speak for one customer only: the only one named, or the only one whose amount agrees."""
    groups: dict[str, list[Named]] = defaultdict(list)
    for invoice in weak:
        groups[invoice.customer_id].append(invoice)
    claims = [group for group in groups.values() if len(groups) == 1 or _adds_up(line, group, or_balance=True)]
    return claims[0] if len(claims) == 1 else []


def _adds_up(line: _Line, invoices: list[Named], *, or_balance: bool) -> bool:
    if len({invoice.currency for invoice in invoices}) != 1:
        return False
    size = worth(line, invoices[0].currency)
    return size == sum(invoice.amount for invoice in invoices) or (
        or_balance and size == sum(invoice.balance or invoice.amount for invoice in invoices)
    )

"""The payer of a bank line that has none of its own, as in most UK and US statements: it is sought in the text."""

import re
from collections.abc import Collection, Container, Sequence
from functools import lru_cache
from itertools import accumulate, takewhile

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.ledger.attribution.names import name_key, payer_key

# What banks put before and after a name.
_BANK_WORDS = frozenset(
    name_key(
        """
        ach advice automated bac bacs bank bgc by ccd chaps chq co company cr credit ct ctx dd de debit dep deposit
        des desc direct entry faster fedwire fp fpi fps from giro gutschrift id in incoming inst inv invoice mobile
        name online ord org orig originator payer payment payments ppd receipt received recu ref refer reference remit
        return returned sepa so tfr transfer trf type unpaid van via vir virement von wire
        """
    ).split()
)
_FIELD_END = re.compile(r"[,;:/|*=]|\s-\s|\s{2,}")
_LONGEST, _MOST_WORDS, _TRUNCATED_LENGTH, _FEW_NAMES = 6, 60, 16, 200


def lines_mentioning(connection: Connection, payer_keys: Collection[str]) -> list[int]:
    query = """
        select bank_transaction_id from text_payers
        where :many or exists (select from unnest(cast(:keys as text[])) key where strpos(words, key) > 0)
    """
    many = len(payer_keys) > _FEW_NAMES
    return list(sql(connection, query, many=many, keys=[] if many else list(payer_keys)).scalars())


def refresh_text_payers(connection: Connection, ids: Sequence[int]) -> set[int]:
    """Returns the lines whose payer has changed."""
    before = "delete from text_payers where bank_transaction_id = any(:ids) returning bank_transaction_id, payer"
    was = dict(sql(connection, before, ids=ids).all())
    bare = "select id, description from bank_transactions where id = any(:ids) and counterparty is null"
    texts: dict[int, str] = dict(sql(connection, f"{bare} and description is not null", ids=ids).all())
    runs = {line: runs_of(text) for line, text in texts.items()}
    starts = {tuple(run[:_LONGEST]) for found in runs.values() for run in found}
    wanted = {name for start in starts for name in accumulate(start, "{} {}".format)}
    named = "select payer_key from customers where payer_key = any(:keys) and name is not null"
    known = set(sql(connection, named, keys=list(wanted)).scalars())
    payers = {line: payer_in(found, known) for line, found in runs.items()}
    rows = ((line, name_key(texts[line]), payer) for line, payer in payers.items())
    copy_rows(connection, "text_payers", ("bank_transaction_id", "words", "payer"), rows, typed=True)
    return {line for line in was.keys() | payers.keys() if was.get(line) != payers.get(line)}


def runs_of(text: str) -> list[list[str]]:
    """The words from each place at which a name could begin, to the end of its field."""
    runs = []
    for field in _FIELD_END.split(text):
        words = name_key(field).split()[:_MOST_WORDS]
        runs += [words[at:] for at in range(len(words)) if not at or _is_filler(words[at - 1])]
    return runs


def payer_in(runs: Sequence[Sequence[str]], customers: Container[str]) -> str | None:
    """The first customer's name. Failing that, the first words that look like a name, which may be cut short."""
    for run in runs:
        for length in range(min(len(run), _LONGEST), 0, -1):
            if (name := " ".join(run[:length])) in customers:
                spelt = _up_to_legal_form([*run[:length], *takewhile(lambda word: not _is_filler(word), run[length:])])
                # "Oak Joinery Supplies Ltd" is someone else, and one word may be any word.
                if spelt or length > 1 or all(map(_is_filler, run[1:2])):
                    return spelt or name
    for run in runs:
        words = list(takewhile(lambda word: not _is_filler(word), run))
        if (spelt := _up_to_legal_form(words)) or (len(words) > 1 and len(" ".join(words)) >= _TRUNCATED_LENGTH):
            return spelt or " ".join(words)
    return None


@lru_cache(maxsize=10_000)
def _is_filler(word: str) -> bool:
    return word in _BANK_WORDS or (not word.isalpha() and any(map(str.isdigit, word)))


def _up_to_legal_form(words: Sequence[str]) -> str | None:
    names = (" ".join(words[:length]) for length in range(2, min(len(words), _LONGEST + 2) + 1))
    return next((name for name in names if payer_key(name) != name), None)

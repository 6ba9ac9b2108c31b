"""Reading customers' facts from Postgres, with the invoices that their words name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.facts import ABOUT_INVOICES, Fact
from payecho_pipeline.facts.language import folded, languages
from payecho_pipeline.ledger.attribution.mentions import InvoiceFinder, Mention, mentions_in
from payecho_pipeline.ledger.rules.account import Saying
from payecho_pipeline.settings import Settings

FACT = """
    fact_id, f.kind, value, quote, amount, gravity, f.said_at, cast(f.said_at at time zone :zone as date), f.origin,
    read_by, decision, trusted, text_id, f.channel
"""
_LIKE_A_NUMBER = re.compile(r"[^\W\d_][-/]?\d|^#?\d{4,}[.,]?$(?<!\b20\d\d)(?<!\b20\d\d[.,])")


def read_sayings(connection: Connection, settings: Settings, ids: Sequence[str]) -> Iterator[tuple[str, Saying]]:
    """Each with its customer, the oldest first."""
    if not sql(connection, "select exists (select from read_facts)").scalar():  # Just to plan the query takes 10 ms.
        return
    rows = sql(
        connection,
        f"""
        select f.customer_id, t.text, t.message_row, t.invoices, {FACT}
        from facts f join (select * from texts where customer_id = any(:ids)) t using (text_id)
        where f.customer_id = any(:ids) and decision is distinct from 'rejected'
        order by f.said_at, text_id, fact_id
        """,
        ids=ids,
        zone=settings.timezone.key,
    ).all()
    scoped = [row for row in rows if row.kind in ABOUT_INVOICES]
    mentions = {words: mentions_in(words) for row in scoped for words in (row.quote, row.text)}
    finder = InvoiceFinder(connection, chain(*mentions.values()), settings.rules) if mentions else None

    def named(customer_id: str, words: str, fact: Fact) -> list[int]:
        found = finder.named(mentions.get(words, ()), fact.said_on, customer_id.__eq__) if finder else []
        return [each.invoice_id for each in found]

    facts = [(row, Fact(*row[4:])) for row in rows]
    in_quote = {fact.fact_id: named(row.customer_id, fact.quote, fact) for row, fact in facts}
    quoted: dict[str, set[int]] = defaultdict(set)
    for _, fact in facts:
        quoted[fact.text_id].update(in_quote[fact.fact_id] if fact.kind != "needs" else ())
    for row, fact in facts:
        own, others = in_quote[fact.fact_id], quoted[fact.text_id] - {*in_quote[fact.fact_id]}
        nearby = named(row.customer_id, row.text, fact)
        is_unknown = not own and any(map(_names_a_number, mentions.get(fact.quote if nearby else row.text, ())))
        if nearby and not own and _is_of_another(fact.quote):
            others |= {*nearby}
        choices = [] if is_unknown else [own, nearby, row.invoices]
        yield row.customer_id, Saying(fact, choices, others, row.message_row)


def _is_of_another(quote: str) -> bool:
    """As in "INV-1 is fine. We dispute the other invoice"."""
    return any(language["another"].search(folded(quote)) for language in languages().values())


def _names_a_number(mention: Mention) -> bool:
    return mention.cued and any(_LIKE_A_NUMBER.search(word) for word in mention.words[:2])

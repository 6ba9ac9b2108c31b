"""Following changed rows to the customers whom they concern."""

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.ledger.attribution import payers, spellings, text_payers
from payecho_pipeline.ledger.attribution.clues import lines_with, refresh_clues
from payecho_pipeline.ledger.attribution.invoice_names import index_invoices, lines_that_may_name
from payecho_pipeline.ledger.attribution.links import refresh_links, refresh_reversals
from payecho_pipeline.ledger.attribution.remittances import refresh_advised
from payecho_pipeline.ledger.groups import Groups
from payecho_pipeline.ledger.loading.messages import refile, stale_messages
from payecho_pipeline.ledger.run.changes import all_lines
from payecho_pipeline.ledger.run.stages import Method, Run, Stage, Work


def _customers(run: Run, ids: list[str]) -> Work:
    connection, regrouped = run.connection, _regrouped(run.connection, run.groups)
    theirs = "select bank_transaction_id from transaction_links where customer_id = any(:ids)"
    lines = set(sql(connection, theirs, ids=list(regrouped)).scalars())
    paying = """
        select unnest(array_remove(array[iban_key, name_key], null)) from transaction_clues
        where bank_transaction_id = any(:lines)
    """
    keys = set(sql(connection, paying, lines=list(lines)).scalars())  # Whom they identify depends on the groups.
    renamed = spellings.note_names(connection, ids)
    lines |= lines_with(connection, "teaches", renamed.customers)
    return {
        Stage.RENAMED: renamed.payer_keys,
        Stage.CLUES: lines,
        Stage.LINKS: lines,
        Stage.PAYERS: keys | renamed.iban_keys,
        Stage.MESSAGES: stale_messages(connection, customers=ids, regrouped=regrouped),
        Stage.ACCOUNTS: regrouped,
    }


def _regrouped(connection: Connection, groups: Groups) -> set[str]:
    """All the members, old and new, of the groups that have changed since the last run."""
    was = dict(sql(connection, "select customer_id, group_id from grouped_customers").all())
    moved = {each for each in was.keys() | groups.of.keys() if was.get(each) != groups.of.get(each)}
    if not moved:
        return set()
    sql(connection, "delete from grouped_customers")
    copy_rows(connection, "grouped_customers", ("customer_id", "group_id"), groups.of.items())
    return {each for side in (groups, Groups(was, set())) for group in side.whole(moved) for each in group}


def _renamed(run: Run, payer_keys: list[str]) -> Work:
    return {
        Stage.TEXTS: text_payers.lines_mentioning(run.connection, payer_keys),
        Stage.SPELLINGS: spellings.near_to(run.connection, payer_keys, run.settings.rules),
    }


def _invoices(run: Run, ids: list[int]) -> Work:
    names = index_invoices(run.connection, ids, run.latest)
    return {
        Stage.CLUES: lines_that_may_name(run.connection, names, run.settings.rules),
        Stage.MESSAGES: stale_messages(run.connection, invoices=ids),
    }


def _all_invoices(run: Run, ids: list[int]) -> Work:
    index_invoices(run.connection, ids, run.latest)
    return {}


def _texts(run: Run, lines: list[int]) -> Work:
    changed = text_payers.refresh_text_payers(run.connection, lines)
    return {Stage.SPELLINGS: spellings.new_in(run.connection, lines, run.latest), Stage.CLUES: changed}


def _spellings(run: Run, keys: list[str]) -> Work:
    changed = spellings.refresh_spellings(run.connection, keys, run.settings.rules)
    lines = lines_with(run.connection, "name_key", changed)
    return {Stage.PAYERS: changed, Stage.CLUES: lines, Stage.LINKS: lines}


def _clues(run: Run, lines: list[int]) -> Work:
    changed = refresh_clues(run.connection, lines, run.latest, run.settings.rules, run.groups)
    return {Stage.PAYERS: changed.payer_keys, Stage.LINKS: changed.lines}


def _payers(run: Run, keys: list[str]) -> Work:
    changed = payers.refresh_payers(run.connection, keys, run.groups)
    return {
        Stage.LINKS: lines_with(run.connection, "iban_key", changed) | lines_with(run.connection, "name_key", changed)
    }


def _messages(run: Run, ids: list[int]) -> Work:
    refiled = refile(run.connection, run.settings, ids)
    advised = refresh_advised(run.connection, run.settings, run.groups, (), refiled.messages)
    return {Stage.LINKS: advised, Stage.ACCOUNTS: refiled.customers}


def _links(run: Run, lines: list[int]) -> Work:
    return {Stage.PAIRS: lines, Stage.ACCOUNTS: refresh_links(run.connection, lines)}


def _pairs(run: Run, lines: list[int]) -> Work:
    connection = run.connection
    customers = refresh_links(connection, refresh_reversals(connection, lines))
    if advised := refresh_advised(connection, run.settings, run.groups, lines, ()):
        customers |= refresh_links(connection, advised | refresh_reversals(connection, list(advised)))
    return {Stage.ACCOUNTS: customers}


METHODS = {
    Stage.CUSTOMERS: Method(_customers, "Indexing customers", 10_000, tables=("compared_names",)),
    Stage.RENAMED: Method(_renamed, "Looking for new names", 1_000_000),
    Stage.INVOICES: Method(_invoices, "Indexing invoices", 5_000, True, ("invoice_names",)),
    Stage.ALL_INVOICES: Method(_all_invoices, "Indexing invoices", 5_000, True, ("invoice_names",)),
    Stage.ALL_LINES: Method(all_lines, "Listing bank lines", 1),
    Stage.TEXTS: Method(_texts, "Finding payers in the text", 5_000, True, ("text_payers",)),
    Stage.SPELLINGS: Method(_spellings, "Comparing payers' names", 1_000, True, ("payer_names",)),
    Stage.CLUES: Method(_clues, "Reading bank lines", 4_000, True, ("transaction_clues",)),
    Stage.PAYERS: Method(_payers, "Identifying payers", 2_000, True, ("payers",)),
    Stage.MESSAGES: Method(_messages, "Filing messages", 500),
    Stage.LINKS: Method(_links, "Linking bank lines", 5_000, True, ("transaction_links",)),
    Stage.PAIRS: Method(_pairs, "Pairing reversals and advices", 20_000),
}

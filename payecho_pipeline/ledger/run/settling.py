"""Working out customers' accounts: where their money goes, and how each attempt ended."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql
from payecho_pipeline.domain.rules import LedgerRules
from payecho_pipeline.ledger.rules.account import Account, Logged
from payecho_pipeline.ledger.rules.answers import with_logged
from payecho_pipeline.ledger.rules.debt import Debt
from payecho_pipeline.ledger.rules.emails import with_mailed, with_replies
from payecho_pipeline.ledger.rules.matching import Matched, match
from payecho_pipeline.ledger.rules.sayings import as_logged, first_doubted, scoped_facts
from payecho_pipeline.ledger.rules.spreading import by_debt, with_shares
from payecho_pipeline.ledger.rules.verdicts import judge
from payecho_pipeline.ledger.run.accounts import read_group_accounts
from payecho_pipeline.ledger.run.clock import Clock, read_clock
from payecho_pipeline.ledger.run.exchange_rates import read_rates
from payecho_pipeline.ledger.run.results import Settled
from payecho_pipeline.ledger.run.sayings import read_sayings
from payecho_pipeline.ledger.run.stages import Run
from payecho_pipeline.ledger.run.texts import read_with_rules
from payecho_pipeline.settings import Settings


def settle(run: Run, ids: Sequence[str]) -> list[Settled]:
    """These customers' whole groups."""
    connection, settings = run.connection, run.settings
    if members := [each for group in run.groups.whole(ids) if len(group) > 1 for each in group]:
        # A group that was formed since the batches were made may be in two of them.
        sql(
            connection, "select from customers where customer_id = any(:ids) order by id for no key update", ids=members
        )
    clock, rates = read_clock(connection, settling=True).since(run.day), read_rates(connection)
    together = read_group_accounts(connection, run.groups, ids, run.day, settings.timezone)
    _add_sayings(connection, settings, {account.customer_id: account for account in chain(*together)})
    return [
        work_out(account, book, clock, settings.rules)
        for group in together
        for account, book in zip(group, match(group, settings.rules, rates), strict=True)
    ]


def _add_sayings(connection: Connection, settings: Settings, accounts: Mapping[str, Account]) -> None:
    """A note or a reply that has only just come is read here, so that it counts at once."""
    read_with_rules(connection, settings.timezone, list(accounts))
    for customer_id, saying in read_sayings(connection, settings, list(accounts)):
        accounts[customer_id].sayings.append(saying)


def work_out(account: Account, book: Matched, clock: Clock, rules: LedgerRules) -> Settled:
    reported = by_debt(account.reminders, book.debts)
    mail = [email for email in account.mail if email.day <= account.day]
    reported = with_mailed(reported, account.logged, mail, book)
    facts = list(scoped_facts(account, book, reported, rules))
    paid_into = _paid_into(account, book)
    days = account.day, clock.money_day_of(paid_into, account.day, rules), clock.export_days
    while True:
        logged: dict[Debt, list[Logged]] = defaultdict(list)
        for act in sorted([*account.logged, *as_logged(facts, book)], key=lambda act: act.at):
            for debt in filter(None, map(book.by_key.get, act.invoices)):
                logged[debt].append(act)
        told = {debt: with_logged(debt, reported.get(debt, ()), logged[debt], rules) for debt in [*reported, *logged]}
        told = with_shares(with_replies(told, mail, rules))
        verdicts = [verdict for debt, own in told.items() for verdict in judge(debt, own, *days, rules)]
        if not (doubted := first_doubted(facts, verdicts, rules) if facts else None):
            return Settled(account, book, verdicts, paid_into, facts)
        facts[facts.index(doubted)] = doubted._replace(applies=False)


def _paid_into(account: Account, book: Matched) -> str | None:
    placed = {allocation.bank_transaction_id for allocation in book.allocations}
    theirs = (line for line in account.lines if line.id in placed or line.payer_id == account.customer_id)
    receipts = (line for line in theirs if line.amount > 0 and line.booked_on <= account.day)
    last = max(receipts, key=lambda line: (line.booked_on, line.line_key), default=None)
    return last.account or "" if last else None

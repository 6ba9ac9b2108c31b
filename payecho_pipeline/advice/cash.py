"""The cash that open invoices should bring in each of the next 13 weeks. docs/cash.md gives the method."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from operator import add
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from payecho_pipeline.advice.collectable import COUNTED, OLD_DAYS, Basis, Portion, doubt_about, portions_of
from payecho_pipeline.advice.context import Attempt, Context, Outlook, read_contexts, read_outlook
from payecho_pipeline.advice.nightly import BATCH
from payecho_pipeline.advice.rates import HISTORY_DAYS
from payecho_pipeline.db.connection import moment_of, reading, sql
from payecho_pipeline.domain.cores import on_cores
from payecho_pipeline.domain.payment_runs import nearest_run, next_run
from payecho_pipeline.domain.progress import Progress, cut, in_batches
from payecho_pipeline.settings import Settings

WEEKS = 13
_RANGE = (0.1, 0.9)
_DRAWS = 1000
# Assumed, not fitted: how much of a delay's variance all customers share, and how much one customer's invoices do.
_SHARED_BY_ALL, _SHARED_BY_OWN = 0.02, 0.3
_USUALLY_KEPT = 0.75  # Of promises.
_USUAL_WEIGHT = 4  # A usual rate counts as so many cases.
_CERTAIN = 1e-9
_NORMAL, _EACH_DRAW = NormalDist(), np.arange(_DRAWS)

_Figures = NDArray[np.float64]


class Owing(NamedTuple):
    context: Context
    instalments: list[Portion]


class Odds(NamedTuple):
    """The whole ledger's, over the last year."""

    kept: float  # Of promises.
    lost: float  # Of invoices: written off, or still open though they are old.


class Week(NamedTuple):
    """A row of `expected_cash`. Estimates are in whole units of the currency."""

    day: date
    currency: str
    week_ending: date
    expected: Decimal
    low: Decimal
    high: Decimal
    cumulative: Decimal
    cumulative_low: Decimal
    cumulative_high: Decimal
    promised: Decimal
    falling_due: Decimal


class Share(NamedTuple):
    """A row of `cash_bases`."""

    day: date
    currency: str
    basis: Basis
    amount: Decimal


class _Batch(NamedTuple):
    number: int
    ids: list[str]


class Cash(NamedTuple):
    weeks: list[Week]
    bases: list[Share]


class _Tally:
    """One currency's sums."""

    def __init__(self) -> None:
        self.bases: dict[Basis, Decimal] = defaultdict(Decimal)
        self.promised, self.falling_due = [Decimal("0.00")] * (WEEKS + 1), [Decimal("0.00")] * (WEEKS + 1)
        self._cumulative = np.zeros(WEEKS)
        self._draws = np.zeros((_DRAWS, WEEKS + 1))

    def add(self, amount: float, chances: Sequence[float], lateness: _Figures) -> None:
        """`lateness` is standard normal, with one value for each draw."""
        self._cumulative += amount * np.array(chances)
        limits = [_NORMAL.inv_cdf(min(max(each, _CERTAIN), 1 - _CERTAIN)) for each in chances]
        self._draws[_EACH_DRAW, np.array(limits).searchsorted(lateness)] += amount

    def take_in(self, other: Self) -> None:
        for basis, amount in other.bases.items():
            self.bases[basis] += amount
        self.promised = list(map(add, self.promised, other.promised))
        self.falling_due = list(map(add, self.falling_due, other.falling_due))
        self._cumulative += other._cumulative
        self._draws += other._draws

    def weeks(self, day: date, currency: str, ends: Sequence[date]) -> Iterator[Week]:
        draws, cumulative = self._draws[:, :WEEKS], self._cumulative.round()
        estimates = (
            *_with_range(np.diff(cumulative, prepend=0), draws),
            *_with_range(cumulative, draws.cumsum(axis=1)),
        )
        for week, end in enumerate(ends):
            figures = (Decimal(round(each[week])) for each in estimates)
            yield Week._make([day, currency, end, *figures, self.promised[week], self.falling_due[week]])


def week_ends(day: date) -> list[date]:
    """Fridays, so that what falls on a weekend counts with the Monday on which the bank books it."""
    first = next_run("friday", day + timedelta(1))
    return [first + timedelta(weeks=week) for week in range(WEEKS)]


def week_of(day: date, ends: Sequence[date]) -> int:
    """From 0. After the last week it is `WEEKS`."""
    return bisect_right(ends, day - timedelta(1))


def read_owing(connection: Connection, settings: Settings, day: date) -> Iterator[Owing]:
    outlook = read_outlook(connection, settings, day)
    for ids in in_batches(_debtors(connection, day), BATCH, f"Forecasting cash from {day}"):
        yield from _owing(connection, settings, outlook, ids)


def _debtors(connection: Connection, day: date) -> Sequence[str]:
    return sql(connection, "select distinct customer_id from open_parts_on(:day) order by 1", day=day).scalars().all()


def _owing(connection: Connection, settings: Settings, outlook: Outlook, ids: Sequence[str]) -> list[Owing]:
    owed: dict[str, list[Portion]] = defaultdict(list)
    parts = """
        select customer_id, invoice_id, due_on, currency, open_amount from open_parts_on(:day)
        where customer_id = any(:ids) order by 1, 3, 2
    """
    for customer_id, *part in sql(connection, parts, day=outlook.day, ids=ids).all():
        owed[customer_id].append(Portion(*part))
    contexts = sorted(read_contexts(connection, settings, ids, outlook), key=lambda each: each.profile.customer_id)
    return [Owing(context, owed[context.profile.customer_id]) for context in contexts]


def read_odds(connection: Connection, day: date) -> Odds:
    promises = """
        select count(*) filter (where outcome = 'paid'), count(*) from verdicts_on(:day)
        where promise_ends_on between :day - :history_days and :day
            and (outcome in ('paid', 'promise_broken') or fell_short)
    """
    # Of the time before its first payment, a ledger may know only the invoices that stayed open.
    invoices = """
        with known as not materialized (select * from invoice_balances where valid_from <= :day and :day < valid_until)
        select count(*) filter (where status <> 'paid'), count(*) from known
        where status in ('paid', 'open', 'written_off') and not disputed
            and due_on >= (select min(paid_on) from known) and due_on between :day - :history_days and :day - :old_days
    """
    kept, ended = sql(connection, promises, day=day, history_days=HISTORY_DAYS).one()
    lost, due = sql(connection, invoices, day=day, history_days=HISTORY_DAYS, old_days=OLD_DAYS + 1).one()
    return Odds(_drawn_toward(_USUALLY_KEPT, kept, ended), _drawn_toward(0, lost, due))


def expected_cash(connection: Connection, settings: Settings, day: date, cores: int = 1) -> Cash:
    """`connection` is one for `reading`. The figures do not depend on the number of cores."""
    outlook, odds, ids = read_outlook(connection, settings, day), read_odds(connection, day), _debtors(connection, day)
    tally_batch = partial(_tally_batch, settings, moment_of(connection), outlook, odds)
    batches = [_Batch(number, own) for number, own in enumerate(cut(ids, BATCH))]
    progress = Progress(f"Forecasting cash from {day}", len(ids))
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for batch, found in zip(batches, on_cores(tally_batch, batches, cores), strict=True):
        for currency, tally in found.items():
            tallies[currency].take_in(tally)
        progress.advance(len(batch.ids))
    return _cash(day, tallies)


def forecast_cash(day: date, customers: Iterable[Owing], odds: Odds) -> Cash:
    return _cash(day, _tallies(day, customers, odds, 0))


def _tally_batch(settings: Settings, moment: str, outlook: Outlook, odds: Odds, batch: _Batch) -> dict[str, _Tally]:
    with reading(settings, moment) as connection:
        return _tallies(outlook.day, _owing(connection, settings, outlook, batch.ids), odds, batch.number)


def _tallies(day: date, customers: Iterable[Owing], odds: Odds, batch: int) -> dict[str, _Tally]:
    """The mean is exact. The range comes from seeded draws, so the same ledger gives the same figures."""
    ends, chance = week_ends(day), np.random.default_rng(0)
    for_all = _SHARED_BY_ALL**0.5 * chance.standard_normal(_DRAWS)
    chance = np.random.default_rng(batch) if batch else chance
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    for context, instalments in customers:
        for_customer = for_all + _SHARED_BY_OWN**0.5 * chance.standard_normal(_DRAWS)
        word = _lateness(for_customer, chance)  # A promise on several invoices is kept or broken as one.
        for each in instalments:
            if each.due_on > day:
                tallies[each.currency].falling_due[week_of(each.due_on, ends)] += each.amount
        for portion in portions_of(context, instalments):
            tally = tallies[portion.currency]
            tally.bases[portion.basis] += portion.amount
            if portion.promised_on:
                tally.promised[week_of(portion.promised_on, ends)] += portion.amount
            if portion.basis in COUNTED:
                lateness = word if portion.promised_on else _lateness(for_customer, chance)
                tally.add(float(portion.amount), _chances(context, portion, ends, odds), lateness)
    return tallies


def _cash(day: date, tallies: Mapping[str, _Tally]) -> Cash:
    ends = week_ends(day)
    return Cash(
        [week for currency in sorted(tallies) for week in tallies[currency].weeks(day, currency, ends)],
        [Share(day, currency, *share) for currency, tally in tallies.items() for share in tally.bases.items()],
    )


def _lateness(for_customer: _Figures, chance: np.random.Generator) -> _Figures:
    return for_customer + chance.normal(0, (1 - _SHARED_BY_ALL - _SHARED_BY_OWN) ** 0.5, _DRAWS)


def _with_range(mean: _Figures, draws: _Figures) -> tuple[_Figures, ...]:
    """One large, unlikely payment can put the mean outside the draws' range, which then stretches to it."""
    low, high = np.quantile(draws, _RANGE, axis=0)
    return mean, np.minimum(low, mean), np.maximum(high, mean)


def _chances(context: Context, portion: Portion, ends: Sequence[date], odds: Odds) -> list[float]:
    """That it has come by the end of each week. After a broken promise their habits apply again."""
    run = context.heard.latest("payment_run")
    ready_by = [_ready_by(run.value, context.day, end) for end in ends] if run and run.value else ends
    if not portion.promised_on:
        return context.forecast.chances_paid(portion.due_on, context.day, ready_by, odds.lost)
    own = {a.promise_ends_on: a.broke_a_promise for a in context.attempts if a.promise_ends_on and _was_tested(a)}
    kept = _drawn_toward(odds.kept, len(own) - sum(own.values()), len(own))
    later = 0 if doubt_about(context, portion) else 1 - kept
    habits = context.forecast.chances_paid(portion.due_on, max(portion.promised_on, context.day), ready_by, odds.lost)
    return [kept + later * habit if end >= portion.promised_on else 0 for end, habit in zip(ends, habits, strict=True)]


def _was_tested(promise: Attempt) -> bool:
    return promise.outcome == "paid" or promise.broke_a_promise


@lru_cache(maxsize=4096)
def _ready_by(run: str, day: date, end: date) -> date:
    """The last day whose nearest payment run is no later than `end`."""
    days = range(1, (end - day).days + 32)
    count = bisect_right(days, end, key=lambda ahead: nearest_run(run, day + timedelta(ahead), day + timedelta(1)))
    return day + timedelta(count)


def _drawn_toward(usual: float, count: int, cases: int) -> float:
    return (count + _USUAL_WEIGHT * usual) / (cases + _USUAL_WEIGHT)

"""The worklist: a day's advice, filtered and in order, and its nightly CSV file."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.advice.context import read_outlook
from payecho_pipeline.advice.recheck import current_advice
from payecho_pipeline.advice.recommendation import Recommendation, last_issued
from payecho_pipeline.db.connection import reading, sql
from payecho_pipeline.domain.users import user_key
from payecho_pipeline.ledger.run.unfinished import night_notices
from payecho_pipeline.queries.mailbox import with_mail_warnings
from payecho_pipeline.queries.search import customers_found
from payecho_pipeline.queries.team import read_owners
from payecho_pipeline.settings import Settings
from payecho_pipeline.text import say_each
from payecho_pipeline.text.spreadsheet import cell, write_csv

_ADVISED = tuple(name for name in Recommendation._fields if name not in ("answer", "situation", "basis", "finished"))
COLUMNS = (*_ADVISED, "owner")
NOBODY = "-"  # As an owner.


class Sheet(NamedTuple):
    columns: Sequence[str]
    rows: list[dict[str, Any]]


class Page(NamedTuple):
    rows: list[dict[str, Any]]
    total: int
    actions: dict[str, int]  # The day's rows by action, whatever the filters but `customer_id` and `owner`.
    notices: list[str]  # Of an unfinished night, the mailbox and its drafts.


def read_worklist(
    settings: Settings,
    day: date,
    *,
    action: str | None = None,
    channel: str | None = None,
    warning: str | None = None,
    customer_id: str | None = None,
    owner: str = "",
    search: str = "",
    limit: int | None = None,
    offset: int = 0,
) -> Page:
    """The most valuable work first. An earlier day shows what was issued or, if never run, what the rules say."""
    with reading(settings) as connection:
        notices = night_notices(connection)
        outlook, ids = read_outlook(connection, settings, day), None if customer_id is None else [customer_id]
        listed = "select customer_id from recommendations where day = :day"
        if not outlook.latest and (issued := sql(connection, listed, day=day).scalars().all()):
            everyone = list(last_issued(connection, day, [each for each in issued if not ids or each in ids]).values())
        else:
            everyone = current_advice(connection, settings, outlook, ids)
        if outlook.latest:
            if notices:  # An exported sheet has no other place for them.
                everyone = [row._replace(warnings=[*row.warnings, "night_unfinished"]) for row in everyone]
            everyone, of_mail = with_mail_warnings(connection, settings, everyone, ids)
            notices += of_mail
        owners = read_owners(connection, ids)
        searched = customers_found(connection, search, day) if search else None
    if owner:
        theirs = {name for name in {NOBODY, *owners.values()} if user_key(name) == user_key(owner)}
        everyone = [row for row in everyone if owners.get(row.customer_id, NOBODY) in theirs]
    found = [
        row
        for row in everyone
        if (not action or action == row.action)
        and (not channel or channel == row.channel)
        and (not warning or warning in row.warnings)
        and (searched is None or row.customer_id in searched)
    ]
    found.sort(key=lambda row: (-row.priority, row.action, -row.days_overdue, row.customer_id))
    rows = [
        {name: getattr(row, name) for name in _ADVISED} | {"owner": owners.get(row.customer_id)}
        for row in found[offset:][:limit]
    ]
    return Page(rows, len(found), dict(Counter(row.action for row in everyone)), say_each(notices))


def awaits_advice(connection: Connection) -> bool:
    """Whether the latest night has closed the books, and advised nobody yet."""
    query = "select from ledger where run_on > coalesce((select max(day) from recommendations), '-infinity')"
    return bool(sql(connection, query).rowcount)


def as_sheet(rows: list[dict[str, Any]]) -> Sheet:
    """`overdue` and `to_chase` may hold several currencies, so each also gets a column of plain numbers."""
    currencies = sorted({currency for row in rows for currency in row["overdue"]})
    sums = [(name, currency) for currency in currencies for name in ("overdue", "to_chase")]
    return Sheet(
        [*(name for name in COLUMNS if name != "memories"), *(f"{name}_{currency}" for name, currency in sums)],
        [row | {f"{name}_{currency}": row[name].get(currency) for name, currency in sums} for row in rows],
    )


def publish(settings: Settings, day: date) -> tuple[Page, Path]:
    """Write a day's worklist to `reports/`."""
    page = read_worklist(settings, day)
    path = settings.home / "reports" / f"worklist-{day}.csv"
    _write(path, *as_sheet(page.rows))
    return page, path


def erase_from_reports(settings: Settings, ids: Collection[str]) -> None:
    """The nightly CSV files are stored advice too."""
    spellings = {cell(customer_id) for customer_id in ids} | {f"'{customer_id}" for customer_id in ids}
    for path in (settings.home / "reports").glob("worklist-*.csv"):
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
            reader = csv.DictReader(stream)
            rows = list(reader)
        kept = [row for row in rows if row.get("customer_id") not in spellings]
        if len(kept) < len(rows):
            _write(path, reader.fieldnames or (), kept)


def _write(path: Path, columns: Sequence[str], rows: list[dict[str, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with partial.open("w", encoding="utf-8-sig", newline="") as stream:  # Without the mark, Excel assumes ANSI.
        write_csv(stream, columns, rows)
    partial.replace(path)

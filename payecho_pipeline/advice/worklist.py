"""The worklist: a day's recommendations, with the latest day's rechecked against the ledger whenever it is read."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.advice.context import Context, Outlook, read_contexts, read_outlook
from payecho_pipeline.advice.nightly import BATCH, OVERDUE_CUSTOMERS
from payecho_pipeline.advice.policy import plan_for
from payecho_pipeline.advice.recommendation import Recommendation, ledger_basis, recommend, situation_digest, store
from payecho_pipeline.ledger.database import connect, sql
from payecho_pipeline.memory.recall import Memory, Recalled
from payecho_pipeline.progress import in_batches
from payecho_pipeline.settings import Settings
from payecho_pipeline.spreadsheet import cell, write_csv

COLUMNS = tuple(name for name in Recommendation._fields if name not in ("answer", "situation", "basis", "finished"))
CSV_COLUMNS = tuple(name for name in COLUMNS if name != "memories")
_FILTERS = """
    day = :day and action = coalesce(:action, action) and coalesce(channel = :channel, cast(:channel as text) is null)
    and (cast(:warning as text) is null or :warning = any(warnings))
    and customer_id = coalesce(:customer_id, customer_id)
    and (:search = '' or strpos(lower(concat_ws(' ', customer_id, name, array_to_string(invoices, ' '))
        collate "default"), lower(:search)) > 0)
"""


class Page(NamedTuple):
    rows: list[dict[str, Any]]
    total: int
    actions: dict[str, int]  # The whole day's rows by action, whatever the filters.


def read_worklist(
    settings: Settings,
    day: date,
    *,
    action: str | None = None,
    channel: str | None = None,
    warning: str | None = None,
    customer_id: str | None = None,
    search: str = "",
    limit: int | None = None,
    offset: int = 0,
) -> Page:
    """The most valuable work first. An earlier day shows what was issued or, if never run, what the rules say."""
    wanted = {"action": action, "channel": channel, "warning": warning, "customer_id": customer_id, "search": search}
    with connect(settings).begin() as connection:
        outlook = read_outlook(connection, day)
        was_run = "select exists (select from recommendations where day = :day)"
        table = "recommendations" if not outlook.latest and sql(connection, was_run, day=day).scalar() else "worklist"
        if table == "worklist":
            _recheck(connection, settings, outlook)
        rows = sql(
            connection,
            f"""
            select {", ".join(COLUMNS)} from {table} where {_FILTERS}
            order by priority desc, action, days_overdue desc, customer_id limit :limit offset :offset
            """,
            day=day,
            limit=limit,
            offset=offset,
            **wanted,
        ).mappings()
        counts = sql(
            connection,
            f"select action, count(*), count(*) filter (where {_FILTERS}) from {table} where day = :day group by 1",
            day=day,
            **wanted,
        ).all()
        page = [{**row, "overdue": _amounts(row["overdue"]), "to_chase": _amounts(row["to_chase"])} for row in rows]
    return Page(page, sum(row[2] for row in counts), {row[0]: row[1] for row in counts})


def publish(settings: Settings, day: date) -> tuple[Page, Path]:
    """Make a day's recommendations the worklist, and write it to `reports/`."""
    with connect(settings).begin() as connection:
        _take_turn(connection)
        if sql(connection, "select :day >= run_on from ledger", day=day).scalar():
            sql(connection, "delete from worklist")
            sql(connection, "insert into worklist select * from recommendations where day = :day", day=day)
            sql(connection, "analyze worklist")
    page = read_worklist(settings, day)
    path = settings.home / "reports" / f"worklist-{day}.csv"
    _write(path, CSV_COLUMNS, page.rows)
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


def _recheck(connection: Connection, settings: Settings, outlook: Outlook) -> None:
    """Apply the rules again to each customer who has changed since their row was made."""
    day, basis = outlook.day, ledger_basis(settings, outlook)
    stale = f"""
        select customer_id from ({OVERDUE_CUSTOMERS}) overdue
        full join (select customer_id, basis, rule from worklist where day = :day) listed using (customer_id)
        left join standings using (customer_id)
        where overdue.customer_id is null or listed.basis is distinct from revision || cast(:basis as text)
            or :latest and (listed.rule = 'open_escalation') <> (customer_id in (
                select customer_id from conversations where closed_at is null and escalation is not null))
    """
    state = {"day": day, "basis": basis, "latest": outlook.latest}
    if not sql(connection, stale, **state).first():
        return
    _take_turn(connection)
    sql(
        connection,
        "delete from worklist using ledger where day not in (:day, run_on, :today)",
        day=day,
        today=settings.today(),
    )
    for ids in in_batches(sql(connection, stale, **state).scalars().all(), BATCH, "Rechecking the worklist"):
        issued = {
            row.customer_id: row
            for row in sql(
                connection,
                """
                select r.* from unnest(cast(:ids as identifier[])) id, lateral (
                    select * from recommendations where customer_id = id and day <= :day order by day desc limit 1) r
                """,
                ids=ids,
                day=day,
            )
        }
        contexts = read_contexts(connection, settings, ids, outlook)
        rows = [_rechecked(context, basis, issued.get(context.profile.customer_id)) for context in contexts]
        store(connection, "worklist", day, ids, rows)


def _rechecked(context: Context, basis: str, issued: Any) -> Recommendation:
    """The model's wording stays for as long as the situation that it was asked about does."""
    plan = plan_for(context)
    if issued is None or issued.situation != situation_digest(context, plan):
        return recommend(context, plan, basis)
    memories = (Memory(m["document_id"], date.fromisoformat(m["occurred_on"]), m["text"]) for m in issued.memories)
    context = replace(context, recalled=Recalled(issued.memory, tuple(memories)))
    return recommend(context, plan, basis, issued.answer, model=issued.model, notes=issued.notes)


def _take_turn(connection: Connection) -> None:
    sql(connection, "select pg_advisory_xact_lock(hashtext('payecho worklist'), 0)")


def _amounts(stored: dict[str, str]) -> dict[str, Decimal]:
    return {currency: Decimal(amount) for currency, amount in stored.items()}

"""Taking an import back, and putting it in again. Its rows are replayed from what the other imports said of them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import copy_rows, sql
from payecho_pipeline.domain.progress import in_batches
from payecho_pipeline.ledger.loading.attempts import ATTEMPTS, complete_attempts
from payecho_pipeline.ledger.loading.bank import BANK
from payecho_pipeline.ledger.loading.customers import CUSTOMERS
from payecho_pipeline.ledger.loading.invoices import INVOICES
from payecho_pipeline.ledger.loading.merges import follow_merges
from payecho_pipeline.ledger.loading.messages import follow_import
from payecho_pipeline.ledger.loading.versions import Table

TABLES = (CUSTOMERS, INVOICES, BANK, ATTEMPTS)
_BATCH = 20_000
_BLANK_CUSTOMER = {"opt_out": [], "named_only": False, "import_id": None, "line": None}
# A change to an attempt is noted for whoever has its invoice, who may not be the one who opted out.
_NOTE_PARTED_OPT_OUTS = """
    insert into changes select distinct 'customers', cast(null as bigint), opted_out_by
    from reported_attempts join invoices i using (invoice_key) where opted_out_by <> i.customer_id
"""
Fields = dict[str, Any]


class Word(NamedTuple):
    """What one import said of one row: these fields of this record."""

    import_id: int
    fields: Sequence[str]
    record: Fields


class Change(NamedTuple):
    import_id: int
    before: Fields | None
    after: Fields


def set_withdrawn(connection: Connection, import_id: int, withdrawn: bool) -> None:
    """Its file may stay in the inbox: only `payecho import` would load it again."""
    taken = sql(
        connection,
        "update imports set state = :state where id = :id and state <> :state returning *",
        id=import_id,
        state="withdrawn" if withdrawn else "loaded",
    ).first()
    if taken is None:
        return
    sql(connection, _NOTE_PARTED_OPT_OUTS)
    for table in TABLES:
        ids = (_put_aside if withdrawn else _bring_back)(connection, table, import_id)
        for batch in in_batches(ids, _BATCH, f"Replaying {table.name}"):
            _replay(connection, table, import_id, batch)
        if table is INVOICES:
            _repin_opt_outs(connection, import_id, ids)
    if not withdrawn:
        sql(connection, "delete from withdrawn_rows where import_id = :id", id=import_id)
    follow_import(connection, taken)
    follow_merges(connection)
    _tidy(connection)
    sql(connection, _NOTE_PARTED_OPT_OUTS)
    # The days of exports bear on every customer's promises.
    if taken.origin != "event" and (taken.has_balances or taken.has_payment_dates):
        sql(connection, "insert into changes select 'customers', null, customer_id from standings")


def customers_in(connection: Connection, import_id: int) -> Sequence[str]:
    query = """
        with said as (
            select table_name, generate_series(lower(span), upper(span) - 1) as id from import_rows, unnest(rows) span
            where import_id = :id)
        select customer_id from said join customers using (id) where table_name = 'customers'
        union select customer_id from said join invoices using (id) where table_name = 'invoices'
        union select customer_id from said join recovery_attempts using (id) where table_name = 'reported_attempts'
        union select customer_id from said join transaction_links on bank_transaction_id = id
            where table_name = 'bank_transactions' and customer_id is not null
        union select customer_id from customer_messages join stored_messages using (id) where :id = any(imports)
    """
    return sql(connection, query, id=import_id).scalars().all()


def _replayed(table: Table, first: Fields | None, words: Sequence[Word]) -> Iterator[Change]:
    """The changes that the words make, one after another, to a row that begins as `first` or does not exist."""
    row = first
    for word in words:
        said = {name: word.record[name] for name in table.fields if name in word.fields}
        signature = {"import_id": word.import_id, "line": word.record["line"] if "line" in word.fields else None}
        if table is CUSTOMERS and "line" not in word.fields:  # Named by an invoice.
            signature = {}
        if row is None and (table is CUSTOMERS or "line" in word.fields):
            changed = _blank(table, word.record) | said | signature
        elif row is not None and row | said != row:
            changed = row | said | signature
        else:
            continue
        yield Change(word.import_id, row, changed)
        row = changed


def _blank(table: Table, record: Fields) -> Fields:
    blank = record | {name: None for name in table.fields if name not in table.required}
    return blank | _BLANK_CUSTOMER | {"payer_key": record["customer_id"].lower()} if table is CUSTOMERS else blank


def _after(import_id: str) -> str:
    """SQL for the row `t` as that import left it."""
    return f"""coalesce((
        select record from earlier_versions where table_name = :table and row_id = t.id and replaced_by > {import_id}
        order by replaced_by limit 1), to_jsonb(t))"""


def _put_aside(connection: Connection, table: Table, import_id: int) -> list[int]:
    rows = sql(
        connection,
        f"""
        with noted as (delete from import_rows where import_id = :id and table_name = :table returning *)
        insert into withdrawn_rows select :id, :table, fields, {_after(":id")}
        from noted, unnest(rows) span join {table.name} t on t.id >= lower(span) and t.id < upper(span)
        returning cast(record ->> 'id' as bigint)
        """,
        id=import_id,
        table=table.name,
    )
    return sorted(set(rows.scalars()))


def _bring_back(connection: Connection, table: Table, import_id: int) -> list[int]:
    names = {"id": import_id, "table": table.name}
    aside = f"""(
        select r.*, fields from withdrawn_rows w, jsonb_populate_record(cast(null as {table.name}), record) r
        where w.import_id = :id and table_name = :table) s"""
    if table is INVOICES:
        _require_customers(connection, f"select customer_id, merged_from from {aside}", **names)
    columns = ", ".join((*table.columns, "import_id"))
    sql(
        connection,
        f"insert into {table.name} ({columns}) select {columns} from {aside} on conflict do nothing",
        **names,
    )
    found = sql(
        connection,
        f"""
        with known as (select t.id, fields from {aside} join {table.name} t on {table.same_row}), noted as (
            insert into import_rows select :id, :table, fields, range_agg(int8range(id, id, '[]'))
            from known group by 3)
        select distinct id from known order by 1
        """,
        **names,
    )
    return list(found.scalars())


def _replay(connection: Connection, table: Table, import_id: int, ids: Sequence[int]) -> None:
    names = {"id": import_id, "table": table.name, "ids": ids}
    # Read once for the batch. For each row it would take as long as there have been events.
    noted = """
        with batch as materialized (
            select range_agg(int8range(id, id, '[]')) as ids from unnest(cast(:ids as bigint[])) id
        ), noted as materialized (
            select import_id, fields, rows * ids as rows from import_rows, batch
            where table_name = :table and rows && ids)
    """
    words: dict[int, list[Word]] = defaultdict(list)
    # A later import that changed nothing matters only if it is the first to give those fields.
    for row_id, speaker, fields, record in sql(
        connection,
        f"""{noted}
        select t.id, :id, fields, cast(record as text)
        from withdrawn_rows w join imports m on m.id = w.import_id and m.state = 'loaded',
            jsonb_populate_record(cast(null as {table.name}), record) s join {table.name} t on {table.same_row}
        where w.import_id = :id and table_name = :table and t.id = any(:ids)
        union all
        select t.id, later.import_id, fields, cast({_after("later.import_id")} as text) from {table.name} t join (
            select id, import_id, fields, min(import_id) over (partition by id, fields)
            from noted, unnest(rows) span, generate_series(lower(span), upper(span) - 1) id where import_id > :id
        ) later using (id)
        where t.id = any(:ids) and (later.import_id = min or exists (
            select from earlier_versions where table_name = :table and row_id = t.id and replaced_by = later.import_id))
        order by 2
        """,
        **names,
    ):
        words[row_id].append(Word(speaker, fields, _parsed(record)))

    rows, versions, gone = [], [], []
    for row_id, existed, before, current in sql(
        connection,
        f"""{noted}
        select t.id, t.id <@ (select range_agg(rows) from noted where import_id < :id),
            cast({_after(":id - 1")} as text), cast(to_jsonb(t) as text)
        from {table.name} t where t.id = any(:ids)
        """,
        **names,
    ).all():
        row = _parsed(before) if existed else None
        kept = {}
        for change in _replayed(table, row, words[row_id]):
            row = change.after
            if change.before and change.import_id not in kept:
                kept[change.import_id] = change.before
        versions += [(table.name, row_id, was["import_id"], json.dumps(was), by) for by, was in kept.items()]
        if row is None and table is not CUSTOMERS:
            gone.append(row_id)
        elif row != _parsed(current):
            rows.append((row or _blank(table, _parsed(current))) | {"id": row_id})

    later = "table_name = :table and row_id = any(:ids) and replaced_by >= :id"
    sql(connection, f"delete from earlier_versions where {later}", **names)
    copy_rows(connection, "earlier_versions", ("table_name", "row_id", "import_id", "record", "replaced_by"), versions)
    sql(connection, f"delete from {table.name} where id = any(:gone)", gone=gone)
    newer = f"jsonb_populate_recordset(cast(null as {table.name}), cast(:rows as jsonb)) s"
    if table is INVOICES:
        _require_customers(connection, f"select customer_id, merged_from from {newer}", rows=json.dumps(rows))
    assigned = ", ".join(f"{name} = s.{name}" for name in (*table.fields, "line", "import_id"))
    sql(connection, f"update {table.name} t set {assigned} from {newer} where t.id = s.id", rows=json.dumps(rows))


def _repin_opt_outs(connection: Connection, import_id: int, invoice_ids: Sequence[int]) -> None:
    """An opt-out that came since that import belongs to whoever, as the replay has it, had the invoice when it came."""
    sql(
        connection,
        f"""
        with told as (
            select a.id, invoice_key, least(a.import_id, (
                select min(import_id) from earlier_versions
                where table_name = 'reported_attempts' and row_id = a.id and record ->> 'outcome' = 'opted_out'
            )) as came
            from reported_attempts a where opted_out_by is not null)
        update reported_attempts a set opted_out_by = coalesce(was ->> 'merged_from', was ->> 'customer_id')
        from told join invoices t using (invoice_key), {_after("told.came")} was
        where a.id = told.id and told.came > :id and t.id = any(:ids)
        """,
        id=import_id,
        table=INVOICES.name,
        ids=invoice_ids,
    )


def _parsed(record: str) -> Fields:
    return dict(json.loads(record, parse_float=str))  # A float would round money.


def _require_customers(connection: Connection, owners: str, **parameters: Any) -> None:
    missing = f"select distinct id, lower(id) from ({owners}) o, unnest(array[customer_id, merged_from]) id"
    added = f"insert into customers (customer_id, payer_key) {missing} where id is not null on conflict do nothing"
    sql(connection, added, **parameters)


def _tidy(connection: Connection) -> None:
    sql(
        connection,
        """
        update reported_attempts a set address = null, invoice_key = null
        where address is not null and not exists (select from invoices where invoice_key = a.invoice_key)
            and invoice_key is distinct from ''
        """,
    )
    incomplete = "a.address is null or a.invoice_key is null or a.outcome = 'opted_out' and a.opted_out_by is null"
    complete_attempts(connection, "reported_attempts", f"({incomplete} or c.forgotten and a.note is not null)")
    sql(
        connection,
        """
        with gone as (
            delete from customers c where import_id is null and merged_into is null and not forgotten
                and not exists (select from invoices where customer_id = c.customer_id)
                and not exists (select from reported_attempts where invoice_number = '' and customer_id = c.customer_id)
                and not exists (select from conversations where customer_id = c.customer_id)
                and not exists (select from customers where merged_into = c.customer_id)
                and not exists (select from acts where customer_id = c.customer_id and kind <> 'merge' and not undone)
                and not exists (
                    select from import_rows where import_id > 0 and table_name = 'customers' and rows @> c.id)
            returning id)
        delete from earlier_versions where table_name = 'customers' and row_id in (select id from gone)
        """,
    )

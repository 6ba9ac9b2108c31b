"""Who the customers are: loading them, finding an invoice's customer, and joining two that are one."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date

from sqlalchemy import Connection

from payecho_pipeline.errors import NotFound, PayEchoError
from payecho_pipeline.ledger.database import Row, refresh_statistics, sql, stage
from payecho_pipeline.ledger.names import name_key, payer_key
from payecho_pipeline.ledger.records import Customer
from payecho_pipeline.ledger.versions import merge_staged

COLUMNS = (*Customer._fields, "name_key", "payer_key")
Mention = tuple[str | None, str | None]  # A customer as an invoice gives them: id and name.


def find_customer(connection: Connection, customer_id: str) -> Row:
    """The customer's profile. The id of one who was merged leads to the one who took them over."""
    found = sql(
        connection,
        """
        select * from customer_profiles
        where customer_id = (select coalesce(merged_into, customer_id) from customers where customer_id = :id)
        """,
        id=customer_id.encode(errors="replace").decode().replace("\0", "\ufffd"),
    ).first()
    if found is None:
        raise NotFound(f"There is no customer {customer_id!r}. `payecho report ageing` lists the ids in use.")
    return found


def load_customers(connection: Connection, import_id: int, records: Sequence[Customer], fields: Collection[str]) -> int:
    latest = {record.customer_id: record for record in records}
    rows = ((*c._replace(opt_out=sorted(set(c.opt_out))), *_keys(c.customer_id, c.name)) for c in latest.values())  # type: ignore[arg-type]
    stage(connection, "customers", COLUMNS, rows)
    sql(
        connection,
        """
        update staged s set (email, phone, iban) = (null, null, null)
        from customers c where c.customer_id = s.customer_id and c.forgotten
        """,
    )
    given = [column for column in Customer._fields[2:] if column in fields]
    updates = {column: f"s.{column}" for column in given}
    if "name" in given:
        updates |= {c: f"case when s.name is null then t.{c} else s.{c} end" for c in ("name", "name_key", "payer_key")}
    sql(
        connection,
        "update customers t set named_only = false from staged s where t.customer_id = s.customer_id and named_only",
    )
    changed = merge_staged(connection, import_id, "customers", ["customer_id"], COLUMNS, updates)
    _join_namesakes(connection)
    return changed


def identify(connection: Connection, mentions: dict[Mention, str | None]) -> dict[Mention, str]:
    """The id of each mentioned customer, who is created if new. A name that several customers share gets none.

    `mentions` gives the email address that came with each, if any.
    """
    with_id = {given: (given, name, email, False) for (given, name), email in mentions.items() if given}
    _introduce(connection, with_id.values())
    if any(name for given, name in mentions if given):
        _join_namesakes(connection)
    owners = dict(
        sql(
            connection,
            "select customer_id, merged_into from customers where merged_into is not null",
        ).all()
    )
    identified: dict[Mention, str] = {(given, name): owners.get(given, given) for given, name in mentions if given}

    keys = {name: name_key(name) for given, name in mentions if name and not given}
    bearers: dict[str, set[str]] = defaultdict(set)
    for key, owner in sql(
        connection,
        "select name_key, coalesce(merged_into, customer_id) from customers where name_key = any(:keys)",
        keys=list(keys.values()),
    ):
        bearers[key].add(owner)
    by_name = {}
    for name, key in keys.items():
        if len(bearers.setdefault(key, {owners.get(name, name)})) == 1:
            identified[None, name] = owner = min(bearers[key])
            by_name[owner] = (owner, name, mentions[None, name], True)
    _introduce(connection, by_name.values())
    return identified


def place_hold(connection: Connection, customer_id: str, until: date | None) -> None:
    """The team's own hold, kept apart from the customer list's so that its next export cannot lift it."""
    held = find_customer(connection, customer_id).customer_id
    sql(connection, "update customers set team_hold_until = :until where customer_id = :id", id=held, until=until)


def merge_customers(connection: Connection, duplicate: str, survivor: str) -> str:
    """Give the duplicate's invoices and conversations to the survivor, now and in every later import."""
    gone, kept = find_customer(connection, duplicate), find_customer(connection, survivor)
    if gone.customer_id == kept.customer_id:
        raise PayEchoError(f"{duplicate!r} and {survivor!r} are already one customer.")
    if gone.forgotten != kept.forgotten:
        raise PayEchoError("Only one of the two was forgotten. Run `payecho forget` on the other, then merge them.")
    for statement in (
        "update customers set merged_into = :kept where :gone in (customer_id, merged_into)",
        "update invoices set customer_id = :kept where customer_id = :gone",
        "update conversations set customer_id = :kept where customer_id = :gone",
        """
        update customers set team_hold_until = (
            select max(team_hold_until) from customers where customer_id in (:gone, :kept)) where customer_id = :kept
        """,
    ):
        sql(connection, statement, gone=gone.customer_id, kept=kept.customer_id)
    return str(kept.customer_id)


def _keys(customer_id: str, name: str | None) -> tuple[str | None, str]:
    return name_key(name) if name else None, payer_key(name or customer_id)


def _introduce(connection: Connection, mentioned: Iterable[tuple[str, str | None, str | None, bool]]) -> None:
    """Create those who are new. For the rest an invoice fills gaps, and never overrules the customer list."""
    if not (rows := [(*mention, *_keys(mention[0], mention[1])) for mention in mentioned]):
        return
    stage(connection, "customers", ("customer_id", "name", "email", "named_only", "name_key", "payer_key"), rows)
    sql(
        connection,
        """
        update customers t set (name, name_key, payer_key) = (s.name, s.name_key, s.payer_key)
        from staged s where t.customer_id = s.customer_id and t.name is null and s.name is not null
        """,
    )
    sql(
        connection,
        """
        update customers t set email = s.email
        from staged s where t.customer_id = s.customer_id and s.email is not null and not t.forgotten
            and (t.email is null or t.import_id is null and t.email <> s.email)
        """,
    )
    created = sql(
        connection,
        """
        insert into customers (customer_id, name, email, named_only, name_key, payer_key)
        select * from staged s where not exists (select from customers where customer_id = s.customer_id)
        """,
    ).rowcount
    refresh_statistics(connection, created, "customers")


def _join_namesakes(connection: Connection) -> None:
    """One known only by name is the customer who later arrives with that name and an id, as if those came first."""
    for named, bearer in sql(
        connection,
        """
        select n.customer_id, min(c.customer_id)
        from customers n join customers c on c.name_key = n.name_key and not c.named_only and c.merged_into is null
        where n.named_only and n.merged_into is null
        group by n.customer_id having count(*) = 1 and bool_and(c.forgotten = n.forgotten)
        """,
    ).all():
        merge_customers(connection, named, bearer)

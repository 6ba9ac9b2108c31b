"""Who the customers are: loading them, and finding an invoice's customer."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Row, sql, stage
from payecho_pipeline.domain.errors import NotFound
from payecho_pipeline.domain.records import Customer
from payecho_pipeline.ledger.attribution.names import name_key, payer_key
from payecho_pipeline.ledger.loading.merges import join_namesakes
from payecho_pipeline.ledger.loading.versions import Table, merge_staged

CUSTOMERS = Table("customers", ["customer_id"], (*Customer._fields[2:], "name_key", "payer_key", "named_only"), ())
_NAME = ("name", "name_key", "payer_key")


class Mention(NamedTuple):
    """A customer as an invoice gives them."""

    customer_id: str | None
    name: str | None


class Owner(NamedTuple):
    customer_id: str
    merged_from: str | None


def find_customer(connection: Connection, customer_id: str) -> Row:
    """The customer's profile. The id of one who was merged leads to the one who took them over."""
    found = sql(
        connection,
        """
        select * from customer_profiles
        where customer_id = (select customer_id from aliases where alias = :id)
        """,
        id=customer_id.encode(errors="replace").decode().replace("\0", "\ufffd"),
    ).first()
    if found is None:
        raise NotFound(f"There is no customer {customer_id!r}. `payecho report ageing` lists the ids in use.")
    return found


def load_customers(
    connection: Connection, import_id: int | None, records: Sequence[Customer], fields: Collection[str]
) -> int:
    _stage(connection, {record.customer_id: record for record in records}.values(), named_only=False)
    sets = {name: "true" for name in CUSTOMERS.fields if name in fields} | {"named_only": "true"}
    sets |= dict.fromkeys(_NAME, "s.name is not null")
    changed = merge_staged(connection, import_id, CUSTOMERS, sets)
    if import_id:
        join_namesakes(connection, import_id)
    return changed


def identify(connection: Connection, import_id: int, emails: Mapping[Mention, str | None]) -> dict[Mention, Owner]:
    """Whom each mention means, who is created if new. A name that several customers share means nobody."""
    with_id = {given: Customer(0, given, name, email) for (given, name), email in emails.items() if given}
    _introduce(connection, import_id, with_id.values(), named_only=False)
    if any(customer.name for customer in with_id.values()):
        join_namesakes(connection, import_id)
    merged = _merged(connection)
    meant = {mention: mention.customer_id for mention in emails if mention.customer_id}

    bearers = _bearers(connection, [name for given, name in emails if name and not given], merged)
    by_name = {bearer: Customer(0, bearer, name, emails[Mention(None, name)]) for name, bearer in bearers.items()}
    _introduce(connection, import_id, by_name.values(), named_only=True)
    return _owners(merged, meant | {Mention(None, name): bearer for name, bearer in bearers.items()})


def identify_each(connection: Connection, mentioned: Sequence[Customer]) -> dict[Mention, Owner]:
    """For invoices that are each an import, whose id is their `line`.

    Either all give a customer's id or none does, and those of one customer agree on the details.
    """
    merged, named_only = _merged(connection), not mentioned[0].customer_id
    if named_only:
        bearers = _bearers(connection, [each.name for each in mentioned if each.name], merged)
        meant = {Mention(None, name): bearer for name, bearer in bearers.items()}
        mentioned = [each._replace(customer_id=bearers[each.name]) for each in mentioned if each.name in bearers]
    else:
        meant = {Mention(each.customer_id, each.name): each.customer_id for each in mentioned}
    firsts = {each.customer_id: each for each in reversed(mentioned)}
    for turn in (firsts.values(), [each for each in mentioned if each is not firsts[each.customer_id]]):
        _introduce(connection, None, turn, named_only=named_only)
    return _owners(merged, meant)


def _bearers(connection: Connection, names: Sequence[str], merged: Mapping[str, str]) -> dict[str, str]:
    """The id for each name that is one customer's. A new customer's id is their name as it is first spelt."""
    keys = {name: name_key(name) for name in names}
    known: dict[str, set[str]] = defaultdict(set)
    named = "select name_key, customer_id from customers where name_key = any(:keys)"
    for key, bearer in sql(connection, named, keys=list(keys.values())):
        known[key].add(bearer)
    return {
        name: name if name in known[key] else min(known[key])
        for name, key in keys.items()
        if len({merged.get(bearer, bearer) for bearer in known.setdefault(key, {name})}) == 1
    }


def _merged(connection: Connection) -> dict[str, str]:
    return dict(sql(connection, "select customer_id, merged_into from customers where merged_into is not null").all())


def _owners(merged: Mapping[str, str], meant: Mapping[Mention, str]) -> dict[Mention, Owner]:
    return {mention: Owner(merged[who], who) if who in merged else Owner(who, None) for mention, who in meant.items()}


def _introduce(
    connection: Connection, import_id: int | None, mentioned: Collection[Customer], *, named_only: bool
) -> None:
    """Create those who are new. For the rest an invoice fills gaps, and never overrules the customer list."""
    if mentioned:
        _stage(connection, mentioned, named_only=named_only)
        sets = dict.fromkeys(_NAME, "s.name is not null and coalesce(t.name = s.name, true)")
        sets["email"] = "s.email is not null and (t.import_id is null or coalesce(t.email = s.email, true))"
        sets["named_only"] = "s.named_only and t.named_only"
        merge_staged(connection, import_id, CUSTOMERS, sets, signed=False)


def _stage(connection: Connection, customers: Iterable[Customer], *, named_only: bool) -> None:
    def row(customer: Customer) -> Iterator[object]:
        name = customer.name
        values = customer._asdict() | {"line": customer.line or None, "opt_out": sorted(set(customer.opt_out))}
        values |= {"name_key": name and name_key(name), "payer_key": payer_key(name or customer.customer_id)}
        return map((values | {"named_only": named_only}).get, CUSTOMERS.columns)

    stage(connection, "customers", CUSTOMERS.columns, (list(row(customer)) for customer in customers))
    sql(
        connection,
        """
        update staged s set (email, phone, iban) = (null, null, null)
        from customers c where c.customer_id = s.customer_id and c.forgotten
        """,
    )

"""Who is merged into whom, and whom the team has put on hold. Both follow from the acts that stand."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import Lock, sql, take_lock
from payecho_pipeline.domain.acts import Act, Signature
from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.ledger.activity import append


class _Replayed(NamedTuple):
    owners: dict[str, str]  # For each customer who was merged, the one who has them now.
    holds: dict[str, str | None]  # The last day of each hold.


def _replay(connection: Connection) -> _Replayed:
    """In their order, since a hold or a lift replaces the holds of all who were one customer at that time."""
    owners: dict[str, str] = {}
    holds: dict[str, dict[str, str | None]] = defaultdict(dict)

    def owner(customer_id: str) -> str:
        while customer_id in owners:
            customer_id = owners[customer_id]
        return customer_id

    for act in sql(
        connection,
        """
        select kind, customer_id, about, details from acts a
        where not undone and (kind in ('hold', 'lift') or kind = 'merge'
            and (select count(*) from customers where customer_id = any(about)) = 2
            and not exists (select from imports where id = cast(details ->> 'import' as bigint) and state <> 'loaded'))
        order by coalesce(cast(details ->> 'original' as bigint), id)  -- An edit keeps the first one's place.
        """,
    ):
        kept = owner(act.customer_id if act.kind != "merge" else act.about[1])
        if act.kind != "merge":
            holds[kept] = {kept: act.details["until"]}
        elif (gone := owner(act.about[0])) != kept:
            owners[gone] = kept
            holds[kept] |= holds.pop(gone, {})
    return _Replayed(
        {each: owner(each) for each in owners}, dict(each for own in holds.values() for each in own.items())
    )


def follow_merges(connection: Connection) -> None:
    """Give each invoice and conversation to whoever has taken over the customer that it names, or give it back."""
    owners = _replay(connection).owners
    take_lock(connection, Lock.CONVERSATIONS)
    sql(
        connection,
        """
        update customers c set merged_into = survivor
        from customers known left join unnest(cast(:ids as text[]), cast(:owners as text[])) m (alias, survivor)
            on alias = known.customer_id
        where known.id = c.id and c.merged_into is distinct from survivor
        """,
        ids=list(owners),
        owners=list(owners.values()),
    )
    mixed = "select from customers c join customers o on o.customer_id = c.merged_into where o.forgotten <> c.forgotten"
    if sql(connection, mixed).rowcount:
        raise PayEchoError("Only one of the two was forgotten. Run `payecho forget` on the other, then merge them.")
    for table in ("invoices", "conversations"):
        sql(
            connection,
            f"""
            update {table} t
            set customer_id = k.customer_id, merged_from = nullif(k.alias, k.customer_id) from aliases k
            where k.alias = coalesce(t.merged_from, t.customer_id) and k.customer_id <> t.customer_id and t.id in (
                select id from {table} where merged_from is not null
                union all select id from {table} where customer_id = any(:ids))
            """,
            ids=list(owners),
        )
    follow_holds(connection)


def follow_holds(connection: Connection) -> None:
    holds = _replay(connection).holds
    sql(
        connection,
        """
        update customers c set team_hold_until = until
        from customers known left join unnest(cast(:ids as text[]), cast(:days as date[])) h (held, until)
            on held = known.customer_id
        where known.id = c.id and c.team_hold_until is distinct from until
        """,
        ids=list(holds),
        days=list(holds.values()),
    )


def namesakes_to_join(connection: Connection) -> Sequence[list[str]]:
    """One known only by name is the customer who later arrives with that name and an id, unless a person undid that."""
    pairs = sql(
        connection,
        """
        select cast(array[n.customer_id, min(c.customer_id)] as text[])
        from customers n join customers c on c.name_key = n.name_key and not c.named_only and c.merged_into is null
        where n.named_only and n.merged_into is null
        group by n.customer_id having count(*) = 1 and bool_and(c.forgotten = n.forgotten) and not exists (
            select from acts
            where kind = 'merge' and undone and about @> cast(array[n.customer_id, min(c.customer_id)] as text[]))
        """,
    )
    return pairs.scalars().all()


def join_namesakes(connection: Connection, import_id: int) -> None:
    pairs = namesakes_to_join(connection)
    for pair in pairs:
        append(connection, Act("merge", pair[-1], pair, {"import": import_id}), Signature("PayEcho"))
    if pairs:
        follow_merges(connection)

"""Groups of customers: a parent, and those for whom it may pay, however many levels down."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from payecho_pipeline.db.connection import sql


class Groups(NamedTuple):
    of: dict[str, str]  # For each member, the id that stands for its group.
    parents: set[str]

    def whole(self, ids: Iterable[str]) -> list[list[str]]:
        """These customers' groups. Most are a group of one."""
        members: dict[str, list[str]] = {self.of.get(each, each): [] for each in ids}
        for member, group in sorted(self.of.items()):
            members.get(group, []).append(member)
        return [found or [group] for group, found in members.items()]

    def together(self, one: str | None, other: str | None) -> bool:
        return one == other or (one in self.of and other in self.of and self.of[one] == self.of[other])


def read_groups(connection: Connection) -> Groups:
    query = """
        select * from (
            select coalesce(merged_into, customer_id) as member,
                (select coalesce(merged_into, customer_id) from customers where customer_id = c.parent_id) as parent
            from customers c where parent_id is not null) known
        where parent <> member
    """
    pairs = sql(connection, query).all()
    members: dict[str, set[str]] = {}
    for pair in pairs:
        smaller, larger = sorted((members.setdefault(each, {each}) for each in pair), key=len)
        larger |= smaller
        members |= dict.fromkeys(smaller, larger)
    groups = {id(group): group for group in members.values()}.values()
    return Groups({each: name for group in groups for name in [min(group)] for each in group}, {p for _, p in pairs})

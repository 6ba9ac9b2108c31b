"""Queries on the user's own databases: the `[[sources]]` of `payecho.toml`."""

from pydantic import BaseModel

from payecho_pipeline.ledger.records import Kind


class SqlSource(BaseModel, extra="forbid", frozen=True):
    name: str
    kind: Kind

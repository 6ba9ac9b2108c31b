"""How users' files are read: the `[[files]]` maps and the `[limits]` of `payecho.toml`."""

from pydantic import BaseModel


class FileMap(BaseModel, extra="forbid", frozen=True):
    """How to read the files of one kind whose name fits a pattern."""


class Limits(BaseModel, extra="forbid", frozen=True):
    """Input past these is refused before it is parsed."""

    file_bytes: int = 500_000_000

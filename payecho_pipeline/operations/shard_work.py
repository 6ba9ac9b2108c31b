"""The work that is split by customer, and needs only Postgres and the services. It can run on any machine."""

from dataclasses import asdict
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel

from payecho_pipeline.advice.nightly import advise
from payecho_pipeline.commands.night import tend_conversations
from payecho_pipeline.db.shards import Shard
from payecho_pipeline.memory.retain import drain
from payecho_pipeline.settings import Settings


class ShardWork(BaseModel, frozen=True):
    task: Literal["retain", "recommend"]
    day: date
    shard: Shard
    seconds: float
    ignore_backoff: bool = False

    def __str__(self) -> str:
        return f"shard {self.shard.number} of `{self.task}`"

    def do(self, settings: Settings) -> dict[str, Any]:
        """Returns its counts."""
        if self.task == "recommend":
            return asdict(advise(settings, self.day, self.shard, self.seconds))
        tend_conversations(settings)
        return asdict(
            drain(
                settings,
                overdue_on=self.day,
                seconds=self.seconds,
                ignore_backoff=self.ignore_backoff,
                shard=self.shard,
            )
        )

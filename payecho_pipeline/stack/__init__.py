"""The embedded Postgres, Hindsight and Ollama: installed on first use, shared between commands, stopped by the last."""

from payecho_pipeline.stack.dagster_home import environment
from payecho_pipeline.stack.lifecycle import services
from payecho_pipeline.stack.models import SMALL_MODEL, has_model, pull_model
from payecho_pipeline.stack.postgres_programs import postgres_program
from payecho_pipeline.stack.sharing import unpin

__all__ = ["SMALL_MODEL", "environment", "has_model", "postgres_program", "pull_model", "services", "unpin"]

"""Asking Ollama for an answer within a JSON schema. Nothing that comes back is trusted yet."""

import json
import logging
from typing import Any, NamedTuple

from payecho_pipeline.settings import Settings
from payecho_pipeline.wording import one_line

log = logging.getLogger(__name__)

_CONTEXT_TOKENS = 4096
_ANSWER_TOKENS = 300
_FAILURES_IN_A_ROW = 2
# Ollama silently drops the start of a prompt that is too long. Figures and other scripts take a token for few bytes.
PROMPT_BYTES = 2 * (_CONTEXT_TOKENS - _ANSWER_TOKENS)


class Question(NamedTuple):
    system: str
    user: str
    schema: dict[str, Any]

    @property
    def fits(self) -> bool:
        return len(self.system.encode()) + len(self.user.encode()) <= PROMPT_BYTES


class ModelUnavailable(Exception):
    """No answer came. The message says why, for the row that goes without."""


class Model:
    """Once Ollama is down it is not asked again, so a night does not wait for it a thousand times."""

    def __init__(self, settings: Settings, timeout_seconds: float | None = None) -> None:
        self._settings = settings
        self._timeout = timeout_seconds or settings.model_timeout_seconds
        self._client: Any = None
        self._failures = 0
        self.outage = None if settings.uses_ollama else "Ollama is off."
        self.calls = 0

    def ask(self, question: Question) -> dict[str, Any]:
        """The answer's fields. One that was cut off, or is no JSON object, has none."""
        if self.outage:
            raise ModelUnavailable(self.outage)
        if not question.fits:
            raise ModelUnavailable("The facts are too long for the model's context.")
        import httpx
        import ollama

        settings = self._settings
        self._client = self._client or ollama.Client(settings.ollama_url, timeout=self._timeout)
        options = {"num_ctx": _CONTEXT_TOKENS, "num_predict": _ANSWER_TOKENS, "temperature": 0, "seed": 0}
        self.calls += 1
        try:
            response = self._client.chat(
                settings.model,
                [{"role": "system", "content": question.system}, {"role": "user", "content": question.user}],
                format=question.schema,
                think=False,
                options=options | ({"num_thread": settings.model_threads} if settings.model_threads else {}),
            )
        except (
            ollama.ResponseError,
            httpx.HTTPError,
            httpx.InvalidURL,
            ConnectionError,
            ValueError,
            TypeError,
        ) as error:
            raise self._failed(error) from error
        self._failures = 0
        try:
            answer = json.loads(response.message.content or "")
        except (ValueError, RecursionError):
            return {}
        return _storable(answer, question) if isinstance(answer, dict) and response.done_reason == "stop" else {}

    def _failed(self, error: Exception) -> ModelUnavailable:
        self._failures += 1
        reason = f"Ollama gave no answer ({type(error).__name__}: {one_line(str(error), 200)})."
        missing = getattr(error, "status_code", None) == 404
        if missing:
            reason = f"Ollama does not have the model {self._settings.model}. Run `payecho model pull`."
        elif isinstance(error, ConnectionError):
            reason = "Ollama cannot be reached."
        if missing or isinstance(error, ConnectionError) or self._failures >= _FAILURES_IN_A_ROW:
            self.outage = reason
            log.warning("Going on without the model. %s", reason)
        return ModelUnavailable(reason)


def _storable(answer: dict[str, Any], question: Question) -> dict[str, Any]:
    """Only the fields that were asked for, and only values that Postgres can keep as JSON."""

    def plain(value: Any, *, nested: bool = False) -> Any:
        if isinstance(value, list) and not nested:
            return [plain(item, nested=True) for item in value[:20]]
        if isinstance(value, str):
            return one_line(value, 2000)
        return value if type(value) is int and abs(value) < 1000 else None

    return {name: plain(answer[name]) for name in question.schema["properties"] if name in answer}

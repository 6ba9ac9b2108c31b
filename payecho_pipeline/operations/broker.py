"""The Redis through which workers get their shards. Celery is an optional extra, so it is imported on use."""

from importlib.util import find_spec
from typing import Any

from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.settings import Settings

_ANSWER_SECONDS = 5


def require_celery() -> None:
    if not (find_spec("celery") and find_spec("redis")):
        raise PayEchoError("PAYECHO_CELERY_BROKER_URL needs PayEcho's extra `celery`. Install it, or unset the URL.")


def celery_app(settings: Settings) -> Any:
    from celery import Celery

    limits = {"socket_timeout": 30, "socket_connect_timeout": _ANSWER_SECONDS}
    options = {
        "worker_prefetch_multiplier": 1,
        "worker_disable_prefetch": True,  # A busy worker must leave the next shard to an idle one.
        "broker_connection_max_retries": None,
        "broker_transport_options": limits | {"max_retries": 1, "visibility_timeout": 60},
        **{f"redis_{name}": seconds for name, seconds in limits.items()},
    }
    url = settings.celery_broker_url
    return Celery("payecho", broker=url, backend=url, set_as_current=False, changes=options)


def broker_errors() -> tuple[type[Exception], ...]:
    from kombu.exceptions import OperationalError
    from redis import RedisError

    return OperationalError, RedisError, OSError


def live_workers(settings: Settings, enough: int | None = None) -> list[str]:
    """The names of those that answer. None does when the broker is down."""
    with celery_app(settings) as app:
        try:
            with app.connection_for_write() as connection:
                answers = app.control.ping(timeout=_ANSWER_SECONDS, limit=enough, connection=connection)
        except broker_errors():
            return []
    return sorted(name for answer in answers for name in answer)

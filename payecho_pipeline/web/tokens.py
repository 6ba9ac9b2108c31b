"""The one secret that opens the API and the dashboard."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

from payecho_pipeline.settings import Settings


def api_token(settings: Settings) -> str:
    """The setting, else a token that is generated once and kept in the home."""
    if given := (settings.api_token or "").strip():
        return given
    path = _token_file(settings)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        FileLock(path.with_name(".api-token.lock")),
        os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file,
    ):
        if not (token := file.read().strip()):
            token = secrets.token_urlsafe(32)
            file.write(f"{token}\n")
    return token


def token_place(settings: Settings) -> str:
    """Where a person finds the token. Print this, never the token."""
    return "PAYECHO_API_TOKEN" if (settings.api_token or "").strip() else str(_token_file(settings))


def _token_file(settings: Settings) -> Path:
    return settings.home / "api-token"

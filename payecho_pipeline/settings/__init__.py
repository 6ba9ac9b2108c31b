"""Settings, from the environment, then `.env`, then `payecho.toml` in the home folder."""

import os
import tomllib
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
)
from pydantic_settings import (
    BaseSettings,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
    TomlConfigSettingsSource,
)

from payecho_pipeline.domain.errors import PayEchoError
from payecho_pipeline.domain.records import CHANNELS, Channel
from payecho_pipeline.domain.rules import Rules
from payecho_pipeline.settings.documents import Letterhead, PayTo
from payecho_pipeline.settings.files import FileMap, Limits
from payecho_pipeline.settings.mail import Mail
from payecho_pipeline.settings.sources import Sources

OFF = "off"
_LADDER: tuple[Channel, ...] = ("email", "email", "phone", "letter")


def _words(value: Any) -> Any:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def _known_country(code: str) -> str:
    import holidays  # Slow to import, and most commands never need it.

    if code.partition("-")[0] not in holidays.list_supported_countries():
        raise ValueError("use an ISO 3166 code such as DE, or DE-BY for a region")
    return code


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Currency = Annotated[str, StringConstraints(to_upper=True, pattern=r"^[A-Za-z]{3}$")]
Country = Annotated[str, StringConstraints(to_upper=True), AfterValidator(_known_country)]


class _Home(BaseSettings):
    """The one setting that must be known before `payecho.toml` can be found."""

    model_config = SettingsConfigDict(
        env_prefix="PAYECHO_", env_file=".env", env_nested_delimiter="__", env_ignore_empty=True, extra="ignore"
    )

    home: Folder = Field(default_factory=lambda: platformdirs.user_data_path("payecho"))


class Settings(_Home, frozen=True):
    """docs/reference.md describes each setting. A service's URL is None until the embedded one has started."""

    cache: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("payecho"))
    database_url: str | None = Field(None, repr=False)
    hindsight_url: str | None = None
    hindsight_api_key: str | None = Field(None, repr=False)
    ollama_url: str | None = None
    model: str = "llama3.2"
    api_token: str | None = Field(None, repr=False)

    company: str | None = None
    letterhead: Letterhead = Letterhead()
    pay_to: tuple[PayTo, ...] = ()
    timezone: ZoneInfo = ZoneInfo("UTC")
    country: Country | None = None
    currency: Currency = "USD"
    exchange_rates: dict[Currency, Annotated[Decimal, Field(gt=0)]] = {}
    channels: Annotated[tuple[Channel, ...], NoDecode, BeforeValidator(_words)] = CHANNELS
    ladder: Annotated[tuple[Channel, ...], NoDecode, BeforeValidator(_words), Field(min_length=1)] = _LADDER
    rules: Rules = Rules()

    inbox_url: str | None = Field(None, repr=False)
    inbox_options: dict[str, Any] = Field({}, repr=False)
    inbox_quiet_seconds: NonNegativeFloat = 30
    files: tuple[FileMap, ...] = ()
    limits: Limits = Limits()
    sources: Sources = ()
    mail: Mail = Mail()

    fact_extraction: bool = False
    retain_timeout_seconds: PositiveFloat = 120
    retain_budget_seconds: NonNegativeFloat = 300
    retain_recheck_seconds: NonNegativeFloat = 600
    recall_timeout_seconds: PositiveFloat = 10
    recall_characters: PositiveInt = 1500
    reflect_timeout_seconds: PositiveFloat = 20

    model_timeout_seconds: PositiveFloat = 120
    model_threads: PositiveInt | None = None
    facts_budget_seconds: NonNegativeFloat = 900
    advice_budget_seconds: NonNegativeFloat = 3600
    explain_all: bool = False
    reply_timeout_seconds: PositiveFloat = 30
    conversation_idle_minutes: PositiveFloat = 60

    dashboard_host: str = "127.0.0.1"
    dashboard_port: int = Field(8000, ge=1, le=65535)
    cores: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 8), ge=1, le=64)
    shards: int = Field(1, ge=1, le=64)
    celery_broker_url: str | None = Field(None, repr=False)
    worker_silence_seconds: float = Field(60, ge=5)
    alert_webhook_url: str | None = Field(None, repr=False)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = Path(init_settings().get("home") or _Home().home) / "payecho.toml"
        try:
            toml = TomlConfigSettingsSource(settings_cls, path)
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise PayEchoError(f"{path} is not valid TOML in UTF-8: {error}. Correct it and try again.") from error
        if unknown := sorted(toml().keys() - cls.model_fields.keys()):
            raise PayEchoError(f"{path} has no setting called {unknown[0]!r}. Correct its spelling or remove it.")
        return init_settings, env_settings, dotenv_settings, toml

    def now(self) -> datetime:
        return datetime.now(self.timezone)

    def today(self) -> date:
        return self.now().date()

    @property
    def inbox(self) -> str:
        """A folder, or any address that fsspec can open."""
        return self.inbox_url or str(self.home / "inbox")

    @property
    def uses_hindsight(self) -> bool:
        return self.hindsight_url not in (None, OFF)

    @property
    def uses_ollama(self) -> bool:
        return self.ollama_url not in (None, OFF)


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise PayEchoError(f"Correct this setting in the environment, .env or payecho.toml: {faults}") from error
    except SettingsError as error:
        raise PayEchoError(f"A table or a list in the environment must be written as JSON: {error}") from error

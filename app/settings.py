"""Settings, from flags or CTVAE_* variables."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CTVAE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    checkpoints: Path | None = None
    max_requests: int = Field(default=64, ge=1)  # admitted at once; more get a 503
    timeout_ms: int = Field(default=45_000, ge=1)

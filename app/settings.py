"""Settings, from flags or CTVAE_* variables. docs/operations.md describes them."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict


def _listed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if items := [item.strip() for item in value.split(",") if item.strip()]:
        return items
    raise ValueError("it is set but lists nothing")  # for the keys, the alternative is to serve without any


def _device(name: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise ValueError(f"{name!r} is not cpu, cuda or cuda:N")
    return name


def _redis_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("it must start with redis://, rediss:// or unix://")
    return url


LogLevel = Literal["debug", "info", "warning", "error"]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CTVAE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    checkpoints: Path | None = None
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode, BeforeValidator(_listed)] = ()

    max_requests: int = Field(default=64, ge=1)  # admitted at once; more get a 503
    max_queue: int = Field(default=4_000, ge=1)  # the same for their sentences times grades
    timeout_ms: int = Field(default=45_000, ge=1)
    drain_seconds: float = Field(default=0, ge=0, le=3_600)

    devices: Annotated[tuple[Annotated[str, AfterValidator(_device)], ...], NoDecode, BeforeValidator(_listed)] = ()
    threads: int | None = Field(default=None, ge=1)  # for each worker
    batch_size: int = Field(default=16, ge=1)  # in sentences times grades
    batch_timeout_seconds: float = Field(default=300, gt=0)  # a worker that takes longer is taken for hung

    redis_url: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    redis_timeout_ms: int = Field(default=200, ge=1)
    cache_mb: float = Field(default=16, ge=0)
    cache_ttl_seconds: int = Field(default=86_400, ge=1)

    log_level: Annotated[LogLevel, BeforeValidator(str.lower)] = "info"
    log_text: bool = False

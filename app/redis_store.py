"""The cache's entries in Redis, behind a short time-out and a circuit breaker."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError, ResponseError

from app.cache import StoreError
from app.logs import log
from app.settings import Settings
from model.errors import CtvaeError

PAUSE_SECONDS = 1.0  # after a failure, before one request tries again


class RedisStore:
    def __init__(self, url: str, settings: Settings) -> None:
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=32, protocol=2)
            pool.connection_class(**pool.connection_kwargs)  # it connects to nothing yet, but refuses an unknown option
        except (ValueError, TypeError, RedisError):  # the message may quote the password
            raise CtvaeError("the setting CTVAE_REDIS_URL is not valid: check its port and its options") from None
        self._redis = Redis.from_pool(pool)
        self._timeout, self._ttl = settings.redis_timeout_ms / 1000, settings.cache_ttl_seconds
        self._paused_until: float | None = None  # None while Redis answers
        self._refused = False

    async def get(self, key: str) -> bytes | None:
        return await self._call(lambda: self._redis.get(key))

    async def put(self, key: str, value: bytes) -> None:
        await self._call(lambda: self._redis.set(key, value, ex=self._ttl))

    async def close(self) -> None:
        with suppress(RedisError, OSError):
            async with asyncio.timeout(self._timeout):
                await self._redis.aclose()

    async def _call(self, command: Callable[[], Awaitable[Any]]) -> Any:
        if self._paused_until is not None:
            if time.monotonic() < self._paused_until:
                raise StoreError
            self._paused_until = time.monotonic() + PAUSE_SECONDS
        try:
            async with asyncio.timeout(self._timeout):
                reply = await command()
        except ResponseError as error:  # it is up, but full, read-only, or holds another type under this key
            if not self._refused:
                log.warning("Redis refused a command", extra={"cause": str(error)[:80]})
            self._paused_until, self._refused = None, True
            raise StoreError from error
        except Exception as error:  # whatever else answers on that port can break the client in any way
            if self._paused_until is None:
                log.warning("Redis is not answering; serving without the cache", extra={"cause": repr(error)})
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            raise StoreError from error
        if self._paused_until is not None:
            log.info("Redis is back")
            self._paused_until = None
        return reply

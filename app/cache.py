"""Finished answers, kept in the process or in Redis. Nothing that goes wrong here fails a request."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar

from cachetools import TTLCache
from pydantic import BaseModel

from app import metrics
from app.settings import Settings

M = TypeVar("M", bound=BaseModel)
SEAL_BYTES = 8
ENTRY_OVERHEAD_BYTES = 500  # the key, and the cache's own records

# The model's identity covers `model/`. These files shape an answer too, and replicas differ during a rollout.
_CODE = hashlib.sha256(
    b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in ("questions", "results", "schemas"))
).hexdigest()


class StoreError(Exception):
    pass


class Store(Protocol):
    """`get` and `put` raise StoreError."""

    async def get(self, key: str) -> bytes | None: ...

    async def put(self, key: str, value: bytes) -> None: ...

    async def close(self) -> None: ...


class LocalStore:
    def __init__(self, settings: Settings) -> None:
        self._entries: TTLCache[str, bytes] = TTLCache(
            settings.cache_mb * 1e6,
            settings.cache_ttl_seconds,
            getsizeof=lambda value: len(value) + ENTRY_OVERHEAD_BYTES,
        )

    async def get(self, key: str) -> bytes | None:
        try:
            return self._entries[key]
        except KeyError:
            return None

    async def put(self, key: str, value: bytes) -> None:
        with suppress(ValueError):  # it is larger than the whole cache
            self._entries[key] = value

    async def close(self) -> None:
        self._entries.clear()


def cache_key(model: str, question: object) -> str:
    """question: a dataclass, whose `repr` therefore spells every field"""
    return f"ctvae:{model}:{hashlib.sha256(f'{_CODE}{question!r}'.encode()).hexdigest()}"


def _seal(key: str, content: bytes) -> bytes:
    return hashlib.blake2b(key.encode() + content, digest_size=SEAL_BYTES).digest()


class Cache:
    """An entry is a checksum and then JSON, so damage is noticed even where it leaves valid JSON."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def get(self, key: str, kind: type[M]) -> M | None:
        with suppress(StoreError):
            if (entry := await self._store.get(key)) is None:
                metrics.CACHE_MISSES.inc()
                return None
            if entry[:SEAL_BYTES] == _seal(key, entry[SEAL_BYTES:]):
                with suppress(ValueError):  # JSON holds no NaN, so an answer with one cannot be read back
                    answer = kind.model_validate_json(entry[SEAL_BYTES:])
                    metrics.CACHE_HITS.inc()
                    return answer
        metrics.CACHE_ERRORS.inc()
        return None

    async def put(self, key: str, answer: BaseModel) -> None:
        content = answer.model_dump_json().encode()
        with suppress(StoreError):
            await self._store.put(key, _seal(key, content) + content)

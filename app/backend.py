"""Where jobs run. The service knows only `Backend`."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from app.devices import default_threads
from app.settings import Settings
from app.worker import Engine
from model.catalog import Located
from model.jobs import Job


class Backend(Protocol):
    models: Mapping[str, str]  # the model's identity for each attribute; empty until they have loaded

    @property
    def ready(self) -> bool: ...

    async def run(self, jobs: Sequence[Job[Any]], lane: object = None) -> list[Any]:
        """As `Engine.run`. Cancelling it drops work that has not started. Calls with one `lane` share a turn."""


def load_engine(checkpoints: Mapping[str, Located], device: str | None, threads: int) -> Engine:
    """The one place where `app` brings in torch."""
    from model import engine
    from model.pretrained import default_device

    return engine.Engine(checkpoints, device or str(default_device()), threads)


class ThreadBackend:
    """For the command line: one engine on one thread beside the event loop, taking batches in order of arrival."""

    def __init__(self, checkpoints: Mapping[str, Located], settings: Settings | None = None) -> None:
        self.checkpoints, self._settings = checkpoints, settings or Settings()
        self.models: Mapping[str, str] = {}
        self._thread = ThreadPoolExecutor(1, "ctvae-engine")

    @property
    def ready(self) -> bool:
        return bool(self.models)

    async def start(self) -> None:
        device, threads = next(iter(self._settings.devices), None), self._settings.threads or default_threads()
        self._engine = await asyncio.wrap_future(self._thread.submit(load_engine, self.checkpoints, device, threads))
        self.models = self._engine.identities

    async def run(self, jobs: Sequence[Job[Any]], lane: object = None) -> list[Any]:
        results, size = [], self._settings.batch_size
        for start in range(0, len(jobs), size):
            results += await asyncio.wrap_future(self._thread.submit(self._engine.run, jobs[start : start + size]))
        return results

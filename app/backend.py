"""Where jobs run. The service knows only `Backend`."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from model.catalog import Located
from model.engine import Engine
from model.jobs import Job
from model.pretrained import default_device


class Backend(Protocol):
    models: Mapping[str, str]  # the model's identity for each attribute; empty until it is ready

    async def run(self, jobs: Sequence[Job[Any]]) -> list[Any]:
        """As `Engine.run`. Cancelling it drops work that has not started."""


class ThreadBackend:
    """One engine on one thread beside the event loop, taking batches in order of arrival."""

    def __init__(self, checkpoints: Mapping[str, Located]) -> None:
        self.checkpoints = checkpoints
        self.models: Mapping[str, str] = {}
        self._thread = ThreadPoolExecutor(1, "ctvae-engine")

    async def start(self) -> None:
        self._engine = await asyncio.wrap_future(self._thread.submit(Engine, self.checkpoints, str(default_device())))
        self.models = self._engine.identities

    async def run(self, jobs: Sequence[Job[Any]]) -> list[Any]:
        return await asyncio.wrap_future(self._thread.submit(self._engine.run, jobs))

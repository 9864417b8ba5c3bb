"""Makes one batch of the rows in flight, so that the engine can run them in parallel."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from typing import Any

from app.backend import Backend
from model.jobs import Job


class GatheringBackend:
    """The jobs that arrive while one batch runs are the next batch."""

    def __init__(self, backend: Backend) -> None:
        self.models, self.ready = backend.models, True
        self._backend, self._turn = backend, asyncio.Lock()
        self._waiting: list[tuple[Sequence[Job[Any]], list[Any]]] = []  # each caller's jobs, and their results

    async def run(self, jobs: Sequence[Job[Any]], lane: object = None) -> list[Any]:
        mine: list[Any] = []
        self._waiting.append((jobs, mine))
        async with self._turn:
            if len(mine) < len(jobs):
                batch = list(self._waiting)
                results = iter(await self._backend.run([job for given, _ in batch for job in given]))
                for given, answers in batch:
                    answers.extend(islice(results, len(given)))
                del self._waiting[: len(batch)]
        return mine

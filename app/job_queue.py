"""The queue between requests and workers. Each request has a lane, and the lanes take turns a job at a time."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from app import metrics
from app.errors import UnavailableError
from model.jobs import Job, Rewrite


@dataclass(eq=False)
class Entry:
    job: Job[Any]
    result: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    queued_at: float = field(default_factory=time.monotonic)
    retried: bool = False

    @property
    def cost(self) -> int:
        return len(self.job.grades) if isinstance(self.job, Rewrite) else 1

    def settle(self, result: object) -> None:
        if not self.result.done():  # else its request has gone
            self.result.set_result(result)


class JobQueue:
    """`Admission` bounds what enters."""

    def __init__(self, batch_size: int) -> None:
        self._batch_size = batch_size
        self._lanes: dict[object, deque[Entry]] = {}  # in the order of their turns; none is empty
        self._retries: deque[Entry] = deque()
        self._filled = asyncio.Event()

    def depth(self) -> int:
        return sum(entry.cost for entry in self._entries() if not entry.result.done())

    async def run(self, jobs: Sequence[Job[Any]], lane: object) -> list[Any]:
        if not (entries := [Entry(job) for job in jobs]):
            return []
        self._lanes.setdefault(lane, deque()).extend(entries)
        self._filled.set()
        try:
            return [await entry.result for entry in entries]
        except asyncio.CancelledError:
            for entry in entries:
                entry.result.cancel()
            if rest := deque(entry for entry in self._lanes.pop(lane, ()) if not entry.result.done()):
                self._lanes[lane] = rest
            raise

    async def take(self, parts: int) -> list[Entry]:
        """Whatever waits, up to one of `parts` of the batch size. Batches form only while the workers are busy."""
        while not (batch := self._next_batch(self._batch_size / parts)):
            self._filled.clear()
            await self._filled.wait()
        metrics.BATCH_SIZE.observe(sum(entry.cost for entry in batch))
        for entry in batch:
            metrics.QUEUE_WAIT.observe(time.monotonic() - entry.queued_at)
        return batch

    def retry(self, batch: Sequence[Entry]) -> None:
        """The worker was lost with this batch. Each job gets one more try, alone, in case it was the cause."""
        for entry in batch:
            if entry.retried:
                entry.settle(UnavailableError("worker_lost", "a worker stopped twice while it ran this request"))
            else:
                entry.retried = True
                self._retries.append(entry)
        self._filled.set()

    def refuse_all(self) -> None:
        for entry in self._entries():
            entry.settle(UnavailableError("worker_lost", "a worker stopped and has not come back"))
        self._lanes.clear()
        self._retries.clear()

    def _entries(self) -> list[Entry]:
        return [entry for lane in (self._retries, *self._lanes.values()) for entry in lane]

    def _next_batch(self, size: float) -> list[Entry]:
        while self._retries:
            if not (entry := self._retries.popleft()).result.done():
                return [entry]
        batch, cost = [], 0
        while self._lanes and cost < size:
            lane = next(iter(self._lanes))
            waiting = self._lanes.pop(lane)
            if not (entry := waiting.popleft()).result.done():
                batch.append(entry)
                cost += entry.cost
            if waiting:
                self._lanes[lane] = waiting
        return batch

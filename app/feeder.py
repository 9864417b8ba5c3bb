"""Takes batches from the queue to one worker, for as long as that worker lives."""

import asyncio
from collections.abc import Sequence

from app.job_queue import Entry, JobQueue
from app.worker_process import WorkerLostError, WorkerProcess


class Feeder:
    def __init__(self, queue: JobQueue, worker: WorkerProcess, timeout: float) -> None:
        self._queue, self._worker, self._timeout = queue, worker, timeout
        self._taking, self._idle = asyncio.Lock(), asyncio.Event()
        self._idle.set()
        self._sent: list[Entry] = []
        self._unsent: Sequence[Entry] = ()

    async def feed(self) -> None:
        """Run one for each batch that the worker takes at once. It raises if the worker hangs."""
        while True:
            async with self._taking:
                batch = await self._queue.take(self._worker.batches_at_once)
                if batch[0].retried:  # it runs alone
                    self._unsent = batch
                    await self._idle.wait()
                    self._unsent = ()
                    await self._serve(batch)
                    continue
            await self._serve(batch)

    async def _serve(self, batch: Sequence[Entry]) -> None:
        self._sent += batch
        self._idle.clear()
        try:
            async with asyncio.timeout(self._timeout):
                results = await self._worker.run([entry.job for entry in batch])
        except TimeoutError:
            raise WorkerLostError(f"no answer to a batch within {self._timeout:g} seconds") from None
        for entry, result in zip(batch, results, strict=True):
            entry.settle(result)
            self._sent.remove(entry)
        if not self._sent:
            self._idle.set()

    def hand_back(self) -> None:
        """Only once every feed has ended, or one would send the retries to the same worker."""
        for entry in self._unsent:
            entry.retried = False  # it has not had its second try
        self._queue.retry([entry for entry in (*self._unsent, *self._sent) if not entry.result.done()])

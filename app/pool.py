"""The serving backend: a supervised worker process for each device, all fed from one queue."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from app import metrics
from app.devices import default_devices, default_threads
from app.feeder import Feeder
from app.job_queue import JobQueue
from app.logs import log
from app.settings import Settings
from app.worker import Loader
from app.worker_process import WorkerProcess
from model.catalog import Located, sha256
from model.errors import CtvaeError
from model.jobs import Job

MAX_BACKOFF_SECONDS = 30.0
RELOAD_SECONDS = 600  # the first load has no limit, since it may download the base models


def _joint_identity(attribute: str, identities: set[str]) -> str:
    """Workers differ if their devices do, or if one restarted on a new checkpoint. The mix is a model of its own."""
    if len(identities) == 1:
        return identities.pop()
    return f"{attribute}@{sha256(' '.join(sorted(identities)).encode())[:8]}"


class WorkerPool:
    def __init__(self, checkpoints: Mapping[str, Located], settings: Settings, load: Loader) -> None:
        devices = settings.devices or default_devices()
        threads = settings.threads or default_threads(len(devices))
        self.models: Mapping[str, str] = {}
        self._workers = [WorkerProcess((load, checkpoints, device, threads)) for device in devices]
        self._identities: dict[WorkerProcess, Mapping[str, str]] = {}
        self._working: set[WorkerProcess] = set()
        self._queue = JobQueue(settings.batch_size)
        self._batch_timeout = settings.batch_timeout_seconds
        metrics.QUEUE_DEPTH.set_function(self._queue.depth)
        metrics.WORKERS_READY.set_function(lambda: len(self._working))

    @property
    def ready(self) -> bool:
        return bool(self.models and self._working)

    async def run(self, jobs: Sequence[Job[Any]], lane: object = None) -> list[Any]:
        return await self._queue.run(jobs, lane or object())

    async def __aenter__(self) -> "WorkerPool":
        for worker in self._workers:
            await worker.spawn()
        return self

    async def __aexit__(self, *_: object) -> None:
        for worker in self._workers:
            await worker.stop()

    async def supervise(self) -> None:
        """Runs until it is cancelled. It raises if a worker's first load fails, which no restart would mend."""
        try:
            async with asyncio.TaskGroup() as group:
                for worker in self._workers:
                    group.create_task(self._supervise(worker))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _supervise(self, worker: WorkerProcess) -> None:
        identities = await worker.loaded()
        while True:
            self._adopt(worker, identities)
            await self._work(worker)
            identities = await self._restart(worker)

    def _adopt(self, worker: WorkerProcess, identities: Mapping[str, str]) -> None:
        self._identities[worker] = identities
        if len(self._identities) == len(self._workers):
            known = self._identities.values()
            self.models = {name: _joint_identity(name, {each[name] for each in known}) for name in identities}
        fields = {"device": worker.device, "threads": worker.threads, "pid": worker.process.pid}
        log.info("worker ready", extra=fields | {"models": list(identities.values())})

    async def _work(self, worker: WorkerProcess) -> None:
        """Returns once the worker is lost, whether it was busy or idle."""
        feeder = Feeder(self._queue, worker, self._batch_timeout)
        feeds = [feeder.feed() for _ in range(worker.batches_at_once)]
        tasks = [asyncio.create_task(work) for work in (*feeds, worker.listen())]
        self._working.add(worker)
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._working.remove(worker)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            feeder.hand_back()
        await worker.stop()
        cause = repr(ended.pop().exception())
        log.error("worker lost", extra={"device": worker.device, "status": worker.process.returncode, "cause": cause})

    async def _restart(self, worker: WorkerProcess) -> Mapping[str, str]:
        pause = 0.5
        while True:
            metrics.WORKER_RESTARTS.inc()
            try:
                await worker.spawn()
                return await asyncio.wait_for(worker.loaded(), RELOAD_SECONDS)
            except (CtvaeError, OSError) as error:
                cause = f"not loaded within {RELOAD_SECONDS} seconds" if isinstance(error, TimeoutError) else str(error)
                log.error("worker failed to restart", extra={"device": worker.device, "cause": cause})
            if not self._working:
                self._queue.refuse_all()
            await worker.stop()
            await asyncio.sleep(pause)
            pause = min(2 * pause, MAX_BACKOFF_SECONDS)

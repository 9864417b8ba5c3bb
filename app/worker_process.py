"""The service's handle on one worker process."""

import asyncio
import itertools
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from app.worker import LENGTH, Setup, frame
from model.errors import CtvaeError
from model.jobs import Job


class WorkerLostError(CtvaeError):
    pass


class WorkerProcess:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        _, _, self.device, self.threads = setup
        self.batches_at_once, self._numbers = 1, itertools.count()
        self._awaited: dict[int, asyncio.Future[list[Any]]] = {}

    async def spawn(self) -> None:
        """Returns at once, with the models loading. `multiprocessing` would add a tracker process and a thread hop."""
        pools = {f"{library}_NUM_THREADS": str(self.threads) for library in ("OMP", "OPENBLAS", "RAYON")}
        defaults = pools | {"MALLOC_ARENA_MAX": "1"}  # or glibc keeps a heap for each job's thread, 80 MB in all
        self.process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "app.worker"),  # -P: the working directory may hold another `app`
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**defaults, **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._send(self._setup)

    async def loaded(self) -> Mapping[str, str]:
        """The identity of each model, once they are warm."""
        answer = await self._receive()
        if isinstance(answer, CtvaeError):
            raise answer
        identities, self.batches_at_once = answer
        return identities

    async def run(self, jobs: Sequence[Job[Any]]) -> list[Any]:
        """Returns only while `listen` runs."""
        results = self._awaited[number := next(self._numbers)] = asyncio.Future()
        try:
            self._send((number, jobs))
            return await results
        finally:
            del self._awaited[number]

    async def listen(self) -> None:
        """Hands each batch its results, and raises once the worker is lost."""
        while True:
            number, results = await self._receive()
            if (awaited := self._awaited.get(number)) and not awaited.done():
                awaited.set_result(results)

    async def stop(self) -> None:
        """A worker holds nothing worth saving, and only SIGKILL ends one that is frozen."""
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.communicate()

    def _send(self, message: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(frame(message))

    async def _receive(self) -> Any:
        assert self.process.stdout
        try:
            (length,) = LENGTH.unpack(await self.process.stdout.readexactly(LENGTH.size))
            return pickle.loads(await self.process.stdout.readexactly(length))
        except asyncio.IncompleteReadError:
            code = await self.process.wait()
            cause = "was killed, perhaps for want of memory" if code == -9 else f"ended with status {code}"
            raise WorkerLostError(f"the worker on {self.device} {cause}") from None

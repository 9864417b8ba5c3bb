"""Identical requests in flight share one computation."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any


@dataclass
class Flight:
    task: asyncio.Task[Any]
    waiters: int = 0
    stored: bool = False  # one of the waiters has taken on writing it to the cache

    async def result(self) -> Any:
        """A waiter that leaves, or whose deadline passes, does not take the work from the others."""
        await asyncio.wait([self.task])
        return self.task.result()


class Flights:
    def __init__(self) -> None:
        self._flights: dict[str, Flight] = {}

    @contextmanager
    def join(self, key: str, compute: Callable[[], Coroutine[Any, Any, Any]]) -> Iterator[Flight]:
        """The work is dropped when its last waiter leaves."""
        if key not in self._flights:
            self._flights[key] = Flight(asyncio.create_task(compute()))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            yield flight
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                del self._flights[key]
                flight.task.cancel()

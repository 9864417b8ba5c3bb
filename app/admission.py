"""The one way in for every route: refuse at once, or run under a deadline."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from app.errors import DeadlineError, UnavailableError
from app.schemas import MAX_WORK
from app.settings import Settings
from model.errors import TooLargeError


def check_work(work: int, field: str) -> None:
    if work > MAX_WORK:
        raise TooLargeError("too_much_work", f"sentences times grades come to {work}; the limit is {MAX_WORK}", field)


@asynccontextmanager
async def deadline(timeout_ms: int | None) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(timeout_ms and timeout_ms / 1000):
            yield
    except TimeoutError:
        raise DeadlineError("deadline_exceeded", f"no answer within {timeout_ms} ms", "timeout_ms") from None


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._requests = self._work = 0

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Counts a request. It comes before splitting, so that a refusal costs nothing."""
        if self._requests >= self._settings.max_requests:
            raise UnavailableError("overloaded", f"the queue is full at {self._settings.max_requests} requests")
        self._requests += 1
        try:
            yield
        finally:
            self._requests -= 1

    @contextmanager
    def room(self, work: int, field: str) -> Iterator[None]:
        """Counts its sentences times grades. An idle service takes any request, and long ones shut out no short one."""
        check_work(work, field)
        limit = self._settings.max_queue
        if self._work and work > self._settings.batch_size and self._work + work > limit:
            raise UnavailableError("overloaded", f"the queue is full at {limit} sentences times grades")
        self._work += work
        try:
            yield
        finally:
            self._work -= work

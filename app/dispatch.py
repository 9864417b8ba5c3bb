"""A question's way to its answer: the cache, admission, an identical request in flight, and then the backend."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from app.admission import Admission, deadline
from app.backend import Backend
from app.cache import Cache, cache_key
from app.errors import UnavailableError
from app.flights import Flights
from app.questions import M, Plan, Question
from app.settings import Settings
from model.jobs import Job


class Dispatcher:
    def __init__(self, backend: Backend, cache: Cache, settings: Settings) -> None:
        self._backend, self._cache, self._settings = backend, cache, settings
        self._flights = Flights()
        self.admission = Admission(settings)

    def check_ready(self) -> None:
        if not self._backend.ready:
            cause = "is restarting its worker" if self._backend.models else "is still loading its models"
            raise UnavailableError("starting", f"the service {cause}")

    def model(self, attribute: str) -> str:
        """Known from the first load on, so the cache answers even while a worker restarts."""
        if not self._backend.models:
            self.check_ready()
        return self._backend.models[attribute]

    @contextmanager
    def admit(self) -> Iterator[None]:
        self.check_ready()
        with self.admission.slot():
            yield

    async def ask(
        self, question: Question[M], kind: type[M], timeout_ms: int | None, repeatable: bool = True
    ) -> tuple[M, bool]:
        """The answer, and whether it came from the cache. A hit needs no admission."""
        model = self.model(question.attribute)
        key = cache_key(model, question)
        if repeatable and (found := await self._cache.get(key, kind)):
            return found, True

        async def compute() -> M:
            plan = await question.plan()
            with self.admission.room(plan.work, "text"):
                return await self._follow(plan, model, lane=key)

        with self.admit():
            return await self._share(key, compute, timeout_ms or self._settings.timeout_ms, repeatable), False

    async def ask_admitted(
        self, question: Question[M], kind: type[M], timeout_ms: int | None, plan: Plan[M], lane: object
    ) -> tuple[M, bool]:
        """As `ask`, for an item of a batch that was admitted as a whole."""
        model = self.model(question.attribute)
        key = cache_key(model, question)
        if found := await self._cache.get(key, kind):
            return found, True
        return await self._share(key, lambda: self._follow(plan, model, lane), timeout_ms, store=True), False

    async def _follow(self, plan: Plan[M], model: str, lane: object) -> M:
        async def run(jobs: Sequence[Job[Any]]) -> list[Any]:
            results = await self._backend.run(jobs, lane)
            if model not in self._backend.models.values():  # no answer may carry one model's name and another's text
                raise UnavailableError("worker_lost", "a worker restarted on a new checkpoint during this request")
            for result in results:
                if isinstance(result, Exception):
                    raise result
            return results

        return await plan.answer(run, model)

    async def _share(
        self, key: str, compute: Callable[[], Coroutine[Any, Any, M]], timeout_ms: int | None, store: bool
    ) -> M:
        """The cache is read and written outside the deadline, so that a slow Redis causes no 504."""
        with self._flights.join(key, compute) as flight:
            async with deadline(timeout_ms):
                answer: M = await flight.result()
            if store and not flight.stored:
                flight.stored = True
                await self._cache.put(key, answer)
        return answer

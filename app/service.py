"""Checks requests and answers them. It knows nothing of HTTP, so the command line uses it too."""

import asyncio
import secrets
from collections.abc import Mapping, Sequence

from pydantic import ValidationError

from app import metrics, schemas
from app.admission import check_work, deadline
from app.backend import Backend
from app.cache import Cache, LocalStore, Store
from app.dispatch import Dispatcher
from app.errors import INTERNAL, UnavailableError, envelope, from_validation
from app.logs import log_crash
from app.questions import Encoding, Generating, Plan, Rewriting, Scoring
from app.settings import Settings
from model.config import Attribute
from model.errors import RequestError

_Item = tuple[schemas.RewriteRequest, Rewriting, Plan[schemas.Variants]]


def find_attribute(attributes: Mapping[str, Attribute], name: str) -> Attribute:
    if name.lower() not in attributes:
        message = f"unknown attribute {name[:80]!r}; choose from {', '.join(sorted(attributes))}"
        raise RequestError("unknown_attribute", message, "attribute")
    return attributes[name.lower()]


def _check_grade(attribute: Attribute, grade: float, field: str, top: int | None = None) -> None:
    top = attribute.max_grade if top is None else top
    if not -attribute.max_grade <= grade <= top:
        message = f"grade {grade} is out of range: {attribute.name} takes {-attribute.max_grade} to {top} here"
        raise RequestError("grade_out_of_range", message, field)


class Service:
    def __init__(
        self, attributes: Mapping[str, Attribute], backend: Backend, settings: Settings, store: Store | None = None
    ) -> None:
        self.attributes, self.backend, self.settings = attributes, backend, settings
        self.draining = False
        self._dispatcher = Dispatcher(backend, Cache(store or LocalStore(settings)), settings)

    def check_ready(self) -> None:
        """While draining it says no but goes on serving, since a load balancer takes a while to notice."""
        if self.draining:
            raise UnavailableError("draining", "the service is shutting down")
        self._dispatcher.check_ready()

    async def rewrite(self, request: schemas.RewriteRequest) -> schemas.Result:
        """Rewrite a text at one grade."""
        question = self._rewriting(request, [request.grade], "grade")
        answer, cached = await self._dispatcher.ask(question, schemas.Variants, request.timeout_ms)
        return self._deliver(request, answer, cached, "grade")[0]

    async def batch(self, request: schemas.BatchRequest) -> schemas.Batch:
        """Rewrite up to 64 texts. A bad item's place holds its error, and the others succeed."""
        items: list[_Item | RequestError] = []
        work, lane = 0, object()
        with self._dispatcher.admit():
            async with deadline(request.timeout_ms or self.settings.timeout_ms):
                for fields in request.items:
                    items.append(item := await self._plan_item(fields))
                    work += 0 if isinstance(item, RequestError) else item[2].work
                    check_work(work, "items")
                with self._dispatcher.admission.room(work, "items"):
                    results = await asyncio.gather(*(self._answer_item(item, lane) for item in items))
        return schemas.Batch(results=results)

    async def variants(self, request: schemas.VariantsRequest) -> schemas.Variants:
        """Rewrite a text at several grades, chosen together so that they rise."""
        grades = request.grades or find_attribute(self.attributes, request.attribute).grades
        question = self._rewriting(request, grades, "grades")
        answer, cached = await self._dispatcher.ask(question, schemas.Variants, request.timeout_ms)
        return schemas.Variants(variants=self._deliver(request, answer, cached, "grades"))

    async def generate(self, request: schemas.GenerateRequest) -> schemas.Generated:
        """Write new sentences at a grade, drawn from the prior."""
        attribute = find_attribute(self.attributes, request.attribute)
        _check_grade(attribute, request.grade, "grade", top=0 if attribute.ceiling else None)
        seed = secrets.randbits(64) if request.seed is None else request.seed
        question = Generating(attribute.name, request.grade, request.count, request.decoder, seed)
        repeatable = request.seed is not None
        return (await self._dispatcher.ask(question, schemas.Generated, request.timeout_ms, repeatable))[0]

    async def score(self, request: schemas.TextRequest) -> schemas.Scored:
        """Give the grade of a text and of each of its sentences."""
        question = Scoring(find_attribute(self.attributes, request.attribute).name, request.text)
        return (await self._dispatcher.ask(question, schemas.Scored, request.timeout_ms))[0]

    async def encode(self, request: schemas.TextRequest) -> schemas.Encoded:
        """Give the latent codes of one sentence."""
        question = Encoding(find_attribute(self.attributes, request.attribute).name, request.text)
        return (await self._dispatcher.ask(question, schemas.Encoded, request.timeout_ms))[0]

    async def describe(self) -> schemas.Attributes:
        """List the attributes that are served."""
        return schemas.Attributes(
            attributes=[
                schemas.AttributeInfo(
                    **attribute.model_dump(exclude={"restyles"}),
                    min_grade=-attribute.max_grade,
                    model=self._dispatcher.model(name),
                )
                for name, attribute in sorted(self.attributes.items())
            ]
        )

    def _rewriting(self, request: schemas.RewriteOptions, grades: Sequence[float], field: str) -> Rewriting:
        attribute = find_attribute(self.attributes, request.attribute)
        for grade in grades:
            _check_grade(attribute, grade, field)
        return Rewriting.of(attribute.name, request, grades)

    def _deliver(
        self, request: schemas.RewriteOptions, answer: schemas.Variants, cached: bool, field: str
    ) -> list[schemas.Result]:
        for result in answer.variants:
            result.cached = cached
            error = result.achieved_grade - result.grade
            ceiling = self.attributes[result.attribute].ceiling
            metrics.GRADE_ERROR.labels(result.attribute).observe(max(error, 0) if ceiling else abs(error))
            metrics.RESULTS.labels(result.attribute, result.status).inc()
        for result in answer.variants:
            if result.reason and request.on_miss == "error":
                reached = f"no rewrite reached grade {result.grade:g} ({result.reason})"
                raise RequestError(result.reason, f"{reached}; the nearest is {result.achieved_grade}", field)
        return answer.variants

    async def _plan_item(self, fields: object) -> _Item | RequestError:
        if not isinstance(fields, dict | schemas.RewriteRequest):
            return RequestError("invalid_field", "items: each must be a JSON object", "items")
        try:
            request = schemas.RewriteRequest.model_validate(fields)
            question = self._rewriting(request, [request.grade], "grade")
            plan = await question.plan()
            check_work(plan.work, "text")
        except ValidationError as error:
            return from_validation(error.errors())
        except RequestError as error:
            return error
        return request, question, plan

    async def _answer_item(self, item: _Item | RequestError, lane: object) -> schemas.Result | schemas.Envelope:
        if isinstance(item, RequestError):
            return schemas.Envelope(**envelope(item))
        request, question, plan = item
        try:
            answer = await self._dispatcher.ask_admitted(question, schemas.Variants, request.timeout_ms, plan, lane)
            return self._deliver(request, *answer, "grade")[0]
        except RequestError as error:
            return schemas.Envelope(**envelope(error))
        except Exception as error:
            log_crash(error, self.settings.log_text)
            return schemas.Envelope(**envelope(INTERNAL))

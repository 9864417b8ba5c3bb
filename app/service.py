"""Checks and admits requests, and turns them into jobs. It knows nothing of HTTP, so the command line uses it too."""

import asyncio
import random
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar, cast

from app import schemas
from app.backend import Backend
from app.errors import DeadlineError, UnavailableError
from app.results import join_outcomes, weighted_mean
from app.settings import Settings
from model.config import Attribute
from model.errors import RequestError, TooLargeError
from model.jobs import Encode, Generate, Job, Options, Rewrite, Score
from model.sentences import MAX_WORDS, Piece, split_text

T = TypeVar("T")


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


def _check_work(work: int, field: str) -> None:
    if work > schemas.MAX_WORK:
        message = f"sentences times grades come to {work}; the limit is {schemas.MAX_WORK}"
        raise TooLargeError("too_much_work", message, field)


def _sentences(pieces: Sequence[Piece]) -> list[str]:
    return [piece.text for piece in pieces if piece.is_sentence]


async def _split(text: str, keep: Sequence[str] = (), max_words: int = MAX_WORDS) -> list[Piece]:
    return await asyncio.to_thread(split_text, text, keep, max_words)


class Service:
    def __init__(self, attributes: Mapping[str, Attribute], backend: Backend, settings: Settings) -> None:
        self.attributes, self.backend, self.settings = attributes, backend, settings
        self._admitted = 0

    def check_ready(self) -> None:
        if not self.backend.models:
            raise UnavailableError("starting", "the service is still loading its models")

    @asynccontextmanager
    async def _admission(self, timeout_ms: int | None) -> AsyncIterator[None]:
        """The one way in for every route: refuse at once, or run under a deadline."""
        self.check_ready()
        if self._admitted >= self.settings.max_requests:
            raise UnavailableError("overloaded", f"the queue is full at {self.settings.max_requests} requests")
        timeout_ms = timeout_ms or self.settings.timeout_ms
        self._admitted += 1
        try:
            async with asyncio.timeout(timeout_ms / 1000):
                yield
        except TimeoutError:
            raise DeadlineError("deadline_exceeded", f"no answer within {timeout_ms} ms", "timeout_ms") from None
        finally:
            self._admitted -= 1

    async def _run(self, job: Job[T]) -> T:
        """A request has one sentence in the queue at a time, so long requests take turns with short ones."""
        (result,) = await self.backend.run([job])
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    async def _rewrite(
        self, request: schemas.RewriteOptions, grades: Sequence[float], field: str
    ) -> list[schemas.Result]:
        attribute = find_attribute(self.attributes, request.attribute)
        for grade in grades:
            _check_grade(attribute, grade, field)
        rising = tuple(sorted(set(grades)))
        pieces = await _split(request.text, request.keep)
        _check_work(len(_sentences(pieces)) * len(rising), "text")
        options = Options(
            keep=tuple(sorted({kept.strip() for kept in request.keep if kept in request.text} - {""})),
            mode=request.mode,
            decoder=request.decoder,
            candidates=request.candidates,
            min_similarity=request.min_similarity,
            seed=(request.seed or 0) % 2**62,
            explain=request.explain,
        )
        unique = dict.fromkeys(_sentences(pieces))
        outcomes = {text: await self._run(Rewrite(attribute.name, text, rising, options)) for text in unique}
        model = self.backend.models[attribute.name]
        results = []
        for grade in grades:
            column = [outcomes[sentence][rising.index(grade)] for sentence in _sentences(pieces)]
            result = join_outcomes(pieces, column, attribute.name, grade, model, request.explain)
            if result.reason and request.on_miss == "error":
                message = (
                    f"no rewrite reached grade {grade:g} ({result.reason}); the nearest is {result.achieved_grade}"
                )
                raise RequestError(result.reason, message, field)
            results.append(result)
        return results

    async def rewrite(self, request: schemas.RewriteRequest) -> schemas.Result:
        """Rewrite a text at one grade."""
        async with self._admission(request.timeout_ms):
            return (await self._rewrite(request, [request.grade], "grade"))[0]

    async def variants(self, request: schemas.VariantsRequest) -> schemas.Variants:
        """Rewrite a text at several grades, chosen together so that they rise."""
        grades = request.grades or find_attribute(self.attributes, request.attribute).grades
        async with self._admission(request.timeout_ms):
            return schemas.Variants(variants=await self._rewrite(request, grades, "grades"))

    async def generate(self, request: schemas.GenerateRequest) -> schemas.Generated:
        """Write new sentences at a grade, drawn from the prior."""
        attribute = find_attribute(self.attributes, request.attribute)
        _check_grade(attribute, request.grade, "grade", top=0 if attribute.ceiling else None)
        seeds = random.Random(None if request.seed is None else str(request.seed))
        sentences: list[schemas.GeneratedSentence] = []
        async with self._admission(request.timeout_ms):
            for _ in range(request.count):
                written = frozenset(sentence.text for sentence in sentences)
                job = Generate(attribute.name, request.grade, request.decoder, seeds.getrandbits(62), written)
                text, achieved, status = await self._run(job)
                sentences.append(schemas.GeneratedSentence(text=text, achieved_grade=achieved, status=status))
        return schemas.Generated(sentences=sentences, model=self.backend.models[attribute.name])

    async def score(self, request: schemas.TextRequest) -> schemas.Scored:
        """Give the grade of a text and of each of its sentences."""
        name = find_attribute(self.attributes, request.attribute).name
        async with self._admission(request.timeout_ms):
            texts = _sentences(await _split(request.text))
            _check_work(len(texts), "text")
            scores = [await self._run(Score(name, text)) for text in texts]
        sentences = [schemas.ScoredSentence(text=text, grade=s[0]) for text, s in zip(texts, scores, strict=True)]
        return schemas.Scored(grade=weighted_mean(scores), sentences=sentences, model=self.backend.models[name])

    async def encode(self, request: schemas.TextRequest) -> schemas.Encoded:
        """Give the latent codes of one sentence."""
        name = find_attribute(self.attributes, request.attribute).name
        async with self._admission(request.timeout_ms):
            if (count := len(_sentences(await _split(request.text, max_words=len(request.text))))) > 1:
                raise RequestError("several_sentences", f"text holds {count} sentences; send one", "text")
            z_s, z_f = await self._run(Encode(name, request.text.strip()))
        return schemas.Encoded(z_s=z_s, z_f=z_f, z_a=z_f[-1], model=self.backend.models[name])

    async def describe(self) -> schemas.Attributes:
        """List the attributes that are served."""
        self.check_ready()
        return schemas.Attributes(
            attributes=[
                schemas.AttributeInfo(
                    **attribute.model_dump(exclude={"restyles"}),
                    min_grade=-attribute.max_grade,
                    model=self.backend.models[name],
                )
                for name, attribute in sorted(self.attributes.items())
            ]
        )

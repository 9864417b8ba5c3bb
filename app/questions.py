"""What each route asks of the models: the jobs that it needs, and how their results become its answer.

A question holds all that decides its answer and nothing else, so it is also the key in the cache.
"""

import asyncio
import random
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from app import schemas
from app.results import join_outcomes, weighted_mean
from model.errors import RequestError
from model.jobs import Decoder, Encode, Generate, Job, Options, Rewrite, Score
from model.sentences import MAX_WORDS, Piece, split_text

M = TypeVar("M", bound=BaseModel)
Run = Callable[[Sequence[Job[Any]]], Awaitable[list[Any]]]
INLINE_CHARACTERS = 500  # splitting this much costs less than the hop to a thread


def _sentences(pieces: Sequence[Piece]) -> list[str]:
    return [piece.text for piece in pieces if piece.is_sentence]


async def _split(text: str, keep: Sequence[str] = (), max_words: int = MAX_WORDS) -> list[Piece]:
    if len(text) + sum(map(len, keep)) <= INLINE_CHARACTERS:
        return split_text(text, keep, max_words)
    return await asyncio.to_thread(split_text, text, keep, max_words)


@dataclass(frozen=True)
class Plan(Generic[M]):
    work: int  # sentences times grades
    answer: Callable[[Run, str], Awaitable[M]]  # given a way to run jobs, and the model's identity


@dataclass(frozen=True)
class Question(ABC, Generic[M]):
    attribute: str

    @abstractmethod
    async def plan(self) -> Plan[M]: ...


@dataclass(frozen=True)
class Rewriting(Question[schemas.Variants]):
    text: str
    grades: tuple[float, ...]
    options: Options

    @classmethod
    def of(cls, attribute: str, request: schemas.RewriteOptions, grades: Sequence[float]) -> "Rewriting":
        options = Options(
            keep=tuple(sorted({kept.strip() for kept in request.keep if kept in request.text} - {""})),
            mode=request.mode,
            decoder=request.decoder,
            candidates=request.candidates,
            min_similarity=request.min_similarity,
            seed=(request.seed or 0) % 2**62,
            explain=request.explain,
        )
        return cls(attribute, request.text, tuple(grades), options)

    async def plan(self) -> Plan[schemas.Variants]:
        pieces = await _split(self.text, self.options.keep)
        sentences, rising = _sentences(pieces), tuple(sorted(set(self.grades)))

        async def answer(run: Run, model: str) -> schemas.Variants:
            unique = dict.fromkeys(sentences)
            results = await run([Rewrite(self.attribute, sentence, rising, self.options) for sentence in unique])
            outcomes = dict(zip(unique, results, strict=True))
            variants = {}
            for index, grade in enumerate(rising):
                column = [outcomes[sentence][index] for sentence in sentences]
                variants[grade] = join_outcomes(pieces, column, self.attribute, grade, model, self.options.explain)
            return schemas.Variants(variants=[variants[grade] for grade in self.grades])

        return Plan(len(sentences) * len(rising), answer)


@dataclass(frozen=True)
class Generating(Question[schemas.Generated]):
    grade: float
    count: int
    decoder: Decoder
    seed: int

    async def plan(self) -> Plan[schemas.Generated]:
        async def answer(run: Run, model: str) -> schemas.Generated:
            seeds = random.Random(str(self.seed))
            sentences: list[schemas.GeneratedSentence] = []
            for _ in range(self.count):  # one by one, since each avoids those before it
                written = frozenset(sentence.text for sentence in sentences)
                job = Generate(self.attribute, self.grade, self.decoder, seeds.getrandbits(62), written)
                ((text, achieved, status),) = await run([job])
                sentences.append(schemas.GeneratedSentence(text=text, achieved_grade=achieved, status=status))
            return schemas.Generated(sentences=sentences, model=model)

        return Plan(self.count, answer)


@dataclass(frozen=True)
class Scoring(Question[schemas.Scored]):
    text: str

    async def plan(self) -> Plan[schemas.Scored]:
        texts = _sentences(await _split(self.text))

        async def answer(run: Run, model: str) -> schemas.Scored:
            scores = await run([Score(self.attribute, text) for text in texts])
            sentences = [schemas.ScoredSentence(text=text, grade=s[0]) for text, s in zip(texts, scores, strict=True)]
            return schemas.Scored(grade=weighted_mean(scores), sentences=sentences, model=model)

        return Plan(len(texts), answer)


@dataclass(frozen=True)
class Encoding(Question[schemas.Encoded]):
    text: str

    async def plan(self) -> Plan[schemas.Encoded]:
        if (count := len(_sentences(await _split(self.text, max_words=len(self.text))))) > 1:
            raise RequestError("several_sentences", f"text holds {count} sentences; send one", "text")

        async def answer(run: Run, model: str) -> schemas.Encoded:
            ((z_s, z_f),) = await run([Encode(self.attribute, self.text.strip())])
            return schemas.Encoded(z_s=z_s, z_f=z_f, z_a=z_f[-1], model=model)

        return Plan(1, answer)

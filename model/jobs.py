"""What the service asks of the models, and what it gets back.

All of it is plain data that can cross to another process, and importing it does not import torch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from model.selection import Candidate

T = TypeVar("T")
Decoder = Literal["editor", "paper"]
Status = Literal["rewritten", "unchanged", "approximate"]
Reason = Literal["grade_not_reached", "no_faithful_candidate", "unsupported_text"]


@dataclass(frozen=True)
class Options:
    keep: tuple[str, ...] = ()
    mode: Literal["opinion", "tone"] = "opinion"
    decoder: Decoder = "editor"
    candidates: int = 10
    min_similarity: float | None = None
    seed: int = 0
    explain: bool = False  # measure and return every candidate; the choice among them is the same


@dataclass(frozen=True)
class Outcome:
    """One sentence at one grade."""

    text: str
    status: Status
    reason: Reason | None
    source_grade: float
    achieved_grade: float
    similarity: float
    weight: int  # its share in the means of a longer text
    candidates: Sequence[Candidate] = ()


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work on one sentence, with a result of type T."""

    attribute: str


@dataclass(frozen=True)
class Rewrite(Job[list[Outcome]]):
    sentence: str
    grades: tuple[float, ...]
    options: Options


@dataclass(frozen=True)
class Generate(Job[tuple[str, float, Status]]):
    grade: float
    decoder: Decoder
    seed: int
    avoid: frozenset[str]


@dataclass(frozen=True)
class Score(Job[tuple[float, int]]):
    """Gives the grade and the weight."""

    sentence: str


@dataclass(frozen=True)
class Encode(Job[tuple[list[float], list[float]]]):
    """Gives z_s and z_f."""

    sentence: str

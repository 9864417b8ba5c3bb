"""What training learns from: ladders, pairs and rated text."""

from dataclasses import dataclass, field
from typing import Any

from model.config import Attribute

REPORTED, TONE = "framing", "tone"  # the ladder domains in which nothing stated changes

Bounds = tuple[float, float]  # a grade lies between them; they are equal when it is known exactly


@dataclass(frozen=True)
class Ladder:
    texts: list[str]
    grades: list[float]
    domain: str


@dataclass(frozen=True)
class Rated:
    text: str
    bounds: Bounds
    reported: bool | None = None


@dataclass(frozen=True)
class Pair:
    source: str
    target: str
    source_bounds: Bounds
    target_bounds: Bounds


Row = Ladder | Rated | Pair


@dataclass
class Rows:
    ladders: list[Ladder] = field(default_factory=list)
    rated: list[Rated] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def add(self, row: Row) -> None:
        if isinstance(row, Ladder):
            self.ladders.append(row)
        elif isinstance(row, Rated):
            self.rated.append(row)
        else:
            self.pairs.append(row)

    def sentences(self) -> list[Rated]:
        """Everything with a grade of its own. Pairs count only when there is nothing else."""
        sentences = list(self.rated)
        for ladder in self.ladders:
            # A tone rung grades its framing; what it states may pull the sentence either way.
            slack, reported = (1.0, None) if ladder.domain == TONE else (0.0, ladder.domain == REPORTED)
            for text, grade in zip(ladder.texts, ladder.grades, strict=True):
                sentences.append(Rated(text, (grade - slack, grade + slack), reported))
        return sentences or [
            rated
            for pair in self.pairs
            for rated in (Rated(pair.source, pair.source_bounds), Rated(pair.target, pair.target_bounds))
        ]


@dataclass(frozen=True)
class Corpus:
    attribute: Attribute
    train: Rows
    held_out: Rows
    files: list[dict[str, Any]]  # name, rows and checksum of each, for the recipe

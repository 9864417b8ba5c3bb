"""Step 5: which candidate best serves a grade, and which serve several grades together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from model.config import Attribute
from model.faults import Review

TOLERANCE = 1.0  # a result further than this from its grade is approximate

# What a candidate's faults cost.
MISS_COST = 2.5
BROKEN_CEILING_COST = 100.0  # nothing outweighs it
UNLIKELY_COST = 0.27  # for each nat
SURE_ENOUGH = 0.4  # so many nats are free, so that a sound leader's rivals need no review
REPEAT_COST = 2.5  # for giving two grades one text


class Costs(NamedTuple):
    """Those that depend on the kind of attribute."""

    error: float
    drift: float  # for each unit of cosine distance
    loss: float  # for losing every word of the source
    padding: float  # for adding as many words as the source has
    doubt: float
    clause: float  # for each grade that a clause lies on the wrong side
    review: float  # for each nat of the reviewer's surprise; that of a changed fact counts twice


# Where the meaning may change, likelihood tells best what reads well: the smallest edit is often an odd one.
CHANGING = Costs(error=0.45, drift=0.5, loss=0.6, padding=0.85, doubt=0.5, clause=0.8, review=1.1)
KEEPING = Costs(error=0.7, drift=1.0, loss=2.0, padding=0.0, doubt=1.2, clause=0.0, review=2.5)
RESTYLING = KEEPING._replace(drift=2.0, doubt=2.4)  # a change of register touches every word, and most easily a fact


@dataclass
class Candidate:
    """Measuring is slow, so each measure is None until the candidate is near enough to winning to need it."""

    plain: str  # as the models see it
    text: str  # as the caller gets it
    log_prob: float
    grade: float | None = None
    similarity: float | None = None
    lost: float = 0.0  # share of the source's words
    added: float = 0.0  # new words, as a share of the source's
    clause_grades: Sequence[float] | None = None
    review: Review | None = None
    doubt: float | None = None  # the critic's, that it still says the same
    rejected: str | None = None


def reaches(attribute: Attribute, achieved: float, grade: float) -> bool:
    return achieved <= grade if attribute.ceiling else abs(achieved - grade) <= TOLERANCE


def left_behind(candidate: Candidate, grade: float) -> float:
    """How far its clauses lie on the wrong side of neutral, or for a neutral grade on either side."""
    clauses = candidate.clause_grades or ()
    if abs(grade) < 0.5:
        return sum(max(0.0, abs(clause) - 1.2) for clause in clauses)
    return sum(max(0.0, (-clause if grade > 0 else clause) - 0.5) for clause in clauses)


def risk(candidate: Candidate, grade: float) -> float:
    review = candidate.review
    return max(0.0, review.surprise(grade) + review.fact_changed - SURE_ENOUGH) if review else 0.0


def cost(attribute: Attribute, candidate: Candidate, grade: float) -> float:
    """A missing measure counts as perfect, so measuring can only raise the cost."""
    achieved = grade if candidate.grade is None else candidate.grade
    miss = BROKEN_CEILING_COST if attribute.ceiling else MISS_COST
    costs = RESTYLING if attribute.restyles else KEEPING if attribute.keeps_meaning else CHANGING
    return (
        costs.error * abs(achieved - grade) ** 1.5  # a near miss is not worth an odd word
        + miss * (not reaches(attribute, achieved, grade))
        - UNLIKELY_COST * candidate.log_prob
        + costs.drift * (1 - (1 if candidate.similarity is None else candidate.similarity))
        + costs.loss * candidate.lost
        + costs.padding * candidate.added
        + costs.doubt * (candidate.doubt or 0.0)
        + costs.clause * left_behind(candidate, grade)
        + costs.review * risk(candidate, grade)
    )


def choose_rising(attribute: Attribute, pool: Sequence[Candidate], grades: Sequence[float]) -> list[Candidate]:
    """The cheapest candidate for each of the rising `grades` such that their own grades never fall."""
    ordered = sorted(pool, key=lambda candidate: candidate.grade or 0.0)
    paths: list[tuple[float, list[Candidate]]] = [(0.0, [])] * len(ordered)  # the best that ends at each candidate
    for grade in grades:
        extended = []
        for i, candidate in enumerate(ordered):
            total, path = min(
                [*paths[:i], (paths[i][0] + REPEAT_COST * bool(paths[i][1]), paths[i][1])], key=lambda p: p[0]
            )
            extended.append((total + cost(attribute, candidate, grade), [*path, candidate]))
        paths = extended
    return min(paths, key=lambda path: path[0])[1]

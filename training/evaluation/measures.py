"""The arithmetic of the report. Nothing here knows a model."""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations, zip_longest
from typing import Any, TypedDict

import numpy as np
import regex
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

Z_95 = 1.96
_WORD = regex.compile(r"[\p{L}\d]+")
_LOOSE_SPACE = regex.compile(r"(?<=\S) (?=(?:[.,!?]+|[;:)%]|n't|'(?:s|m|d|ll|re|ve))(?: |$))")
_STOP_WORD = regex.compile(
    r"an?|the|this|that|these|those|i|me|my|we|us|our|you|your|he|him|his|she|her|it|its|they|them|their"
    r"|what|which|who|whom|when|where|why|how|am|is|are|was|were|be|been|being|have|has|had|do|does|did"
    r"|will|would|can|could|should|and|but|or|if|because|as|so|than|then|of|at|by|for|with|about|into|to|from"
    r"|up|down|in|out|on|off|over|here|there|all|any|some|such|no|nor|not|only|too|very|just|n|t|s|d|m|ll|re|ve"
)


class Share(TypedDict):
    share: float
    count: int  # of trials
    low: float  # Wilson's 95% interval
    high: float


def share(outcomes: Iterable[object]) -> Share:
    hits = [bool(outcome) for outcome in outcomes]
    n, p = len(hits), sum(hits) / len(hits)
    centre, reach = p + Z_95**2 / (2 * n), Z_95 * math.sqrt(p * (1 - p) / n + Z_95**2 / (4 * n**2))
    low, high = (round(abs(centre + sign * reach) / (1 + Z_95**2 / n), 3) for sign in (-1, 1))
    return Share(share=round(p, 3), count=n, low=low, high=high)


def mean(values: Iterable[float]) -> float:
    return round(float(np.mean(list(values))), 3)


def detokenise(text: str) -> str:
    """Yelp writes "did n't ." and the editor "didn't.", which must not sway the judge, BLEU or the perplexity."""
    return _LOOSE_SPACE.sub("", text)


def jaccard(first: str, second: str) -> float:
    """The paper's relatedness R: the overlap of unigrams, without stop words unless there are no others."""
    a, b = (set(_WORD.findall(detokenise(text).lower())) for text in (first, second))
    content = {word for word in a | b if not _STOP_WORD.fullmatch(word)} or a | b
    return len(a & b & content) / len(content) if content else float(first == second)


def polarity(grade: float, max_grade: int) -> float:
    """The paper's AP: 0 at the low end of the scale and 1 at the high end."""
    return min(max((grade / max_grade + 1) / 2, 0.0), 1.0)


def order(ladders: Iterable[Sequence[float]]) -> dict[str, float]:
    """Over every two rungs of each ladder: how often the higher one's grade is higher, the same, or lower."""
    signs = [np.sign(high - low) for grades in ladders for low, high in combinations(grades, 2)]
    return {name: mean(sign == own for sign in signs) for name, own in (("rising", 1), ("level", 0), ("falling", -1))}


def bleu(outputs: Sequence[str], references: Sequence[Sequence[str]], cased: bool) -> float | None:
    """Corpus BLEU over the outputs that have any reference."""
    kept = [(detokenise(output), map(detokenise, own)) for output, own in zip(outputs, references, strict=True) if own]
    if not kept:
        return None
    streams: list[Any] = list(zip_longest(*(own for _, own in kept)))
    return round(BLEU(lowercase=not cased, force=True).corpus_score([output for output, _ in kept], streams).score, 1)


def correlations(values: NDArray[Any], labels: Sequence[float]) -> list[float]:
    """Pearson's, of each column with the labels; 0 for one that is constant. values: (rows, columns)"""
    x, y = values - values.mean(0), np.array(labels) - np.mean(labels)
    spread = np.linalg.norm(x, axis=0) * np.linalg.norm(y)
    return [round(float(r), 3) for r in np.divide(y @ x, spread, out=np.zeros(len(spread)), where=spread > 1e-9)]


def cosines_apart(vectors: NDArray[Any]) -> NDArray[Any]:
    """The cosine of every two different rows: what unrelated sentences score."""
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return (unit @ unit.T)[np.triu_indices(len(unit), 1)]

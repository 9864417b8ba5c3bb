"""Joins the outcomes of a text's sentences into one result."""

from collections.abc import Iterable, Sequence

from app.schemas import ExplainedCandidate, ExplainedSentence, Result
from model.jobs import Outcome, Status
from model.sentences import Piece


def weighted_mean(values: Iterable[tuple[float, int]], default: float = 0.0) -> float:
    pairs = list(values)
    if not any(weight for _, weight in pairs):
        pairs = [(value, 1) for value, _ in pairs] or [(default, 1)]
    return round(sum(value * weight for value, weight in pairs) / sum(weight for _, weight in pairs), 3)


def _explain(source: str, outcome: Outcome) -> ExplainedSentence:
    candidates = [
        ExplainedCandidate(
            text=candidate.text,
            grade=candidate.grade,
            similarity=candidate.similarity,
            log_prob=round(candidate.log_prob, 2),
            chosen=candidate.text == outcome.text and not candidate.rejected,
            rejected=candidate.rejected,
        )
        for candidate in outcome.candidates
    ]
    return ExplainedSentence(
        source=source,
        text=outcome.text,
        source_grade=outcome.source_grade,
        achieved_grade=outcome.achieved_grade,
        status=outcome.status,
        candidates=candidates,
    )


def join_outcomes(
    pieces: Sequence[Piece], outcomes: Sequence[Outcome], attribute: str, grade: float, model: str, explain: bool
) -> Result:
    rewritten = (outcome.text for outcome in outcomes)
    statuses: list[Status] = ["approximate", "rewritten"]
    sources = [piece.text for piece in pieces if piece.is_sentence]
    return Result(
        text="".join(next(rewritten) if piece.is_sentence else piece.text for piece in pieces),
        attribute=attribute,
        grade=grade,
        source_grade=weighted_mean((outcome.source_grade, outcome.weight) for outcome in outcomes),
        achieved_grade=weighted_mean((outcome.achieved_grade, outcome.weight) for outcome in outcomes),
        similarity=weighted_mean(((outcome.similarity, outcome.weight) for outcome in outcomes), default=1.0),
        status=next((s for s in statuses if any(outcome.status == s for outcome in outcomes)), "unchanged"),
        reason=next((outcome.reason for outcome in outcomes if outcome.reason), None),
        model=model,
        sentences=list(map(_explain, sources, outcomes)) if explain else None,
    )

"""Phase 1: the scorer, and its calibration on held-out rows."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from model.adapter import deltas, load_adapted, load_deltas
from model.checkpoint import Weights
from model.config import Attribute, Curve
from model.pretrained import compute_dtype
from model.scorer import Scorer
from training.clauses import mix_clauses
from training.data import REPORTED, TONE, Corpus, Rated
from training.int8 import hasten
from training.loop import Run, batches_by_length, draw, fit
from training.presets import Preset

CEILING_QUANTILE = 0.8


def grade_miss(scores: Tensor, sentences: Sequence[Rated]) -> Tensor:
    """How far each score lies outside its sentence's bounds."""
    low, high = torch.tensor([rated.bounds for rated in sentences], device=scores.device).unbind(-1)
    return (low - scores).relu() + (scores - high).relu()


def train_scorer(
    run: Run, corpus: Corpus, preset: Preset, start: Weights | None = None, further: Sequence[Rated] = ()
) -> Weights:
    run.random("scorer")
    shape = preset.architecture
    network = load_adapted(shape.scorer_base, shape.scorer_rank, compute_dtype(run.device))
    scorer = Scorer(corpus.attribute, shape, network).to(run.device)
    hasten(scorer.network, run.device)
    if start:
        load_deltas(scorer, start)
    steps, rate = (preset.rescore_steps, 4e-4) if start else (preset.scorer_steps, 8e-4)
    chance = run.random("scorer data")
    sentences = [*corpus.train.sentences(), *further]
    for ladder in corpus.train.ladders:  # a sentence with one clause left behind must not score as a whole flip
        a, b = chance.sample(range(len(ladder.texts)), 2)
        averages = ladder.domain not in (REPORTED, TONE) and not corpus.attribute.ceiling
        if averages and (mixed := mix_clauses(ladder, a, b, chance)):
            mean = (ladder.grades[a] + ladder.grades[b]) / 2
            sentences.append(Rated(mixed, (mean - 0.5, mean + 0.5), False))
    drawn = draw(sentences, steps * preset.batch_size, chance)
    batches = batches_by_length(drawn, preset.batch_size, lambda rated: len(rated.text), chance)

    def loss_at(step: int) -> Tensor:
        batch, weight = run.team.share(batches[step])
        scores = scorer([rated.text for rated in batch])
        miss = grade_miss(scores.score, batch)
        known = torch.tensor([rated.reported is not None for rated in batch], device=run.device)
        reported = torch.tensor([float(bool(rated.reported)) for rated in batch], device=run.device)
        kind = nn.functional.binary_cross_entropy_with_logits(scores.reported, reported, known.float())
        return weight * (nn.functional.smooth_l1_loss(miss, torch.zeros_like(miss)) + 0.3 * kind)

    fit(run, "scorer", scorer, loss_at, len(batches), rate=rate)
    return deltas(scorer)


def calibrate_scores(attribute: Attribute, scores: Tensor, sentences: Sequence[Rated]) -> Curve:
    """Undo a regression's pull to the middle: the typical sentence of a grade is given that grade.

    For a ceiling, most sentences of a grade come out at or below it.
    """
    top = attribute.max_grade
    levels = np.linspace(-top, top, 5).tolist()
    knots = []
    for level in levels:
        own = [score for score, rated in zip(scores.tolist(), sentences, strict=True) if rated.bounds == (level, level)]
        if len(own) >= 10:
            knots.append(float(np.quantile(own, CEILING_QUANTILE if attribute.ceiling else 0.5)))
    usable = len(knots) == len(levels) and min(np.diff(knots)) > 0
    return Curve(x=knots if usable else levels, y=levels)

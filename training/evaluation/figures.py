"""Turns trials into the sections of the report."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from model.attribute_model import AttributeModel
from model.masking import Masked
from training.evaluation.cases import Case
from training.evaluation.judge import Judge
from training.evaluation.measures import (
    bleu,
    correlations,
    cosines_apart,
    detokenise,
    jaccard,
    mean,
    order,
    polarity,
    share,
)
from training.evaluation.trials import Trials

CLEAR_MOVE = 0.5  # grades
FLUENT_QUANTILE = 0.95

Section = dict[str, Any]


def judge_figures(judge: Judge, cases: Sequence[Case], trials: Trials) -> Section:
    """How well the judge, and the checkpoint's classifier, read the labels of the evaluated sentences."""
    grades = np.array([[judge.grade(case.text)] for case in cases])
    return {
        "accuracy": share(judge.bears(case.text, case.side) for case in cases),
        "correlation": correlations(grades, [case.grade for case in cases])[0],
        "grade_error": mean(abs(judge.grade(case.text) - case.grade) for case in cases),
        "classifier_accuracy": share(c.side * e.grade > 0 for c, e in zip(cases, trials.encodings, strict=True)),
    }


def protocol_figures(model: AttributeModel, judge: Judge, trials: Trials) -> Section:
    tau, transfers = model.calibration.min_similarity, trials.transfers
    bearing = [judge.bears(each.trial.text, -each.case.side) for each in transfers]
    related = [judge.relates(each.case.text, each.trial.text) for each in transfers]
    apart = cosines_apart(torch.cat([encoding.embedding for encoding in trials.encodings]).float().cpu().numpy())
    return {
        "controlled_generation": {
            "paper": share(trial.bears for _, trial in trials.generated),
            "judge": share(judge.bears(trial.text, side) for side, trial in trials.generated),
        },
        "style_inversion": {
            "paper": share(each.trial.succeeds for each in transfers),
            "judge": share(map(all, zip(bearing, related, strict=True))),
        },
        "related_content": {"paper": share(each.trial.related for each in transfers), "judge": share(related)},
        "target_attribute": {"paper": share(each.trial.bears for each in transfers), "judge": share(bearing)},
        "tau": tau,
        "unrelated_pairs_over_tau": mean(apart > tau),
        "distinct_generated": mean([len({trial.text for _, trial in trials.generated}) / len(trials.generated)]),
    }


def fluency_figures(texts: Sequence[str], sources: Sequence[str], perplexity: Mapping[str, float]) -> Section:
    """Fluent is no more perplexing than nearly all of the sources."""
    limit = np.quantile([perplexity[source] for source in sources], FLUENT_QUANTILE)
    known = [perplexity[text] for text in texts if text]
    return {
        "perplexity": round(float(np.median(known)), 1) if known else None,
        "fluent": share(text and perplexity[text] <= limit for text in texts),
    }


def rewrite_figures(
    judge: Judge, cases: Sequence[Case], texts: Sequence[str], cased: bool, perplexity: Mapping[str, float]
) -> Section:
    """Of `texts`, each a rewrite of its case for the other side."""
    pairs = list(zip(cases, texts, strict=True))
    moves = [case.side * (judge.grade(case.text) - judge.grade(text)) if text else 0.0 for case, text in pairs]
    return {
        "moved": share(move > 0 for move in moves),
        "moved_clearly": share(move >= CLEAR_MOVE for move in moves),
        "on_target_side": share(judge.bears(text, -case.side) for case, text in pairs),
        "unchanged": share(detokenise(text) == detokenise(case.text) for case, text in pairs),
        "relatedness": mean(jaccard(case.text, text) for case, text in pairs),
        "self_bleu": bleu(texts, [[case.text] for case in cases], cased),
        "reference_bleu": bleu(texts, [case.references for case in cases], cased),
        **fluency_figures(texts, [case.text for case in cases], perplexity),
    }


def ladder_figures(model: AttributeModel, judge: Judge, trials: Trials) -> Section:
    attribute, grades = model.attribute, trials.grades
    judged = [[judge.grade(text) for text in rungs] for rungs in trials.ladders.values()]
    own = [model.grades([Masked(text).plain for text in rungs]) for rungs in trials.ladders.values()]

    def error(achieved: list[list[float]]) -> float:
        misses = np.array(achieved) - grades
        return mean((misses.clip(min=0) if attribute.ceiling else abs(misses)).flat)

    return {
        "by_grade": [
            {
                "grade": grade,
                "polarity": mean(polarity(row[i], attribute.max_grade) for row in judged),
                "classifier_polarity": mean(polarity(row[i], attribute.max_grade) for row in own),
                "relatedness": mean(jaccard(source, rungs[i]) for source, rungs in trials.ladders.items()),
            }
            for i, grade in enumerate(grades)
        ],
        "grade_error": {"classifier": error(own), "judge": error(judged)},
        "order": {"classifier": order(own), "judge": order(judged)},
        "distinct": mean(len(set(rungs)) / len(rungs) for rungs in trials.ladders.values()),
        "samples": [
            {
                "source": source,
                "rungs": [
                    {"grade": grade, "text": text, "classifier": own[row][i], "judge": judged[row][i]}
                    for i, (grade, text) in enumerate(zip(grades, rungs, strict=True))
                ],
            }
            for row, (source, rungs) in enumerate(trials.ladders.items())
        ],
    }


def latent_figures(model: AttributeModel, cases: Sequence[Case], trials: Trials) -> Section:
    """Appendix A, and how much of z_s is lost on the way to z_f and back."""
    z_s, z_f = (torch.cat(rows) for rows in zip(*((e.z_s, e.z_f) for e in trials.encodings), strict=True))
    found = correlations(z_f.double().cpu().numpy(), [case.grade for case in cases])
    middle = float(model.calibration.grade_to_z_a(0))
    lost = (model.vae.flow.inverse(z_f) - z_s).square().mean() / z_s.var(0).mean()
    return {
        "correlations": found,
        "z_a_correlation": found[-1],
        "strongest_other": max(map(abs, found[:-1])),
        "z_a_accuracy": share(c.side * (z_a - middle) > 0 for c, z_a in zip(cases, z_f[:, -1].tolist(), strict=True)),
        "round_trip_error": round(float(lost), 4),
    }

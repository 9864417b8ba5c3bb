"""A judge that takes no part in selection: a linear head on a frozen encoder that the checkpoint does not use."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rich.progress import Progress
from torch import Tensor

from training.evaluation.cases import Case
from training.evaluation.measures import cosines_apart, detokenise

JUDGE_BASE = "distilbert/distilroberta-base"
BATCH = 16
PENALTIES = np.logspace(0, 5, 11)
UNRELATED_SHARE = 0.95  # a related text is closer to its source than this share of unrelated pairs are


def fit_ridge(x: NDArray[Any], y: NDArray[Any]) -> NDArray[Any]:
    """Weights for centred data, under the penalty with the least leave-one-out error. x: (rows, width)"""
    u, s, vt = np.linalg.svd(x, full_matrices=False)

    def error(penalty: float) -> float:
        kept = s**2 / (s**2 + penalty)
        leverage = u**2 @ kept + 1 / len(y)
        return float(np.mean(((y - u @ (kept * (y @ u))) / (1 - leverage)) ** 2))

    return (s / (s**2 + min(PENALTIES, key=error)) * (y @ u)) @ vt


class Judge:
    def __init__(self, embed: Callable[[Sequence[str]], Tensor], lessons: Sequence[Case], progress: Progress) -> None:
        self._embed, self._progress = embed, progress
        self._states: dict[str, NDArray[Any]] = {}  # so that one text always has one grade
        texts, grades = [case.text for case in lessons], np.array([case.grade for case in lessons])
        self.read(texts, "fitting the judge")
        states = self._recall(texts)
        self._centre, self._spread = states.mean(0), states.std(0) + 1e-6
        features = self._features(texts)
        self._weights = fit_ridge(features, grades - grades.mean())
        # Neither side is favoured for having more rows: the two sides' mean grades come out evenly wrong.
        misses = grades - features @ self._weights
        self._bias = np.mean([misses[[case.side == side for case in lessons]].mean() for side in (-1, 1)])
        self.min_cosine = float(np.quantile(cosines_apart(features[:500]), UNRELATED_SHARE))

    def read(self, texts: Iterable[str], description: str) -> None:
        """Embed texts in batches of like length. The other methods take only texts that have been read."""
        new = sorted(set(map(detokenise, texts)) - self._states.keys(), key=lambda text: (len(text), text))
        for start in self._progress.track(range(0, len(new), BATCH), description=description):
            batch = new[start : start + BATCH]
            self._states.update(zip(batch, self._embed(batch).double().cpu().numpy(), strict=True))

    def _recall(self, texts: Sequence[str]) -> NDArray[Any]:
        return np.stack([self._states[detokenise(text)] for text in texts])

    def _features(self, texts: Sequence[str]) -> NDArray[Any]:
        return (self._recall(texts) - self._centre) / self._spread

    def grade(self, text: str) -> float:
        return round(float(self._features([text])[0] @ self._weights + self._bias), 3)

    def bears(self, text: str, side: int) -> bool:
        return bool(text) and side * self.grade(text) > 0

    def relates(self, source: str, text: str) -> bool:
        return bool(text) and bool(cosines_apart(self._features([source, text]))[0] > self.min_cosine)

"""The faults that a reader finds in a rewrite, and the reviewer's estimate of them."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np

Fault = Literal["fact_changed", "content_lost", "badly_worded", "off_grade"]
FAULTS: tuple[Fault, ...] = get_args(Fault)  # gravest first; a rewrite is charged with its gravest


class Review(NamedTuple):
    """The surprise, in nats, if a rewrite is free of a fault, given that it is free of the graver ones."""

    fact_changed: float
    content_lost: float
    badly_worded: float
    off_grade: Sequence[float]  # at each whole grade of the scale

    @property
    def faithful(self) -> float:
        """The chance that it changes and loses nothing."""
        return math.exp(-self.fact_changed - self.content_lost)

    def surprise(self, grade: float) -> float:
        """Minus the log of the chance that it is fit to send at this grade."""
        top = len(self.off_grade) // 2
        off_grade = float(np.interp(grade, range(-top, top + 1), self.off_grade))
        return self.fact_changed + self.content_lost + self.badly_worded + off_grade

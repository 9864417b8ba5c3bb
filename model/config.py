"""What a checkpoint says about itself."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Attribute(Frozen):
    """A scale from `-max_grade` to `max_grade`."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,63}$")
    max_grade: int = Field(default=3, ge=1, le=10)
    low: str = "low"
    middle: str = "neutral"
    high: str = "high"
    ceiling: bool = False  # a grade is an upper bound, and text is only ever lowered
    restyles: bool = False  # capitals and punctuation are part of the attribute

    @property
    def keeps_meaning(self) -> bool:
        """It changes how a thing is said, and never turns an opinion round."""
        return self.restyles or self.ceiling

    @property
    def grades(self) -> list[float]:
        """The paper's set F."""
        return [float(grade) for grade in range(-self.max_grade, self.max_grade + 1)]


class Architecture(Frozen):
    """Base models by hub name, and the sizes of everything trained."""

    scorer_base: str = "intfloat/e5-small-v2"
    embedder_base: str = "sentence-transformers/all-MiniLM-L6-v2"
    editor_base: str | None = "facebook/bart-base"
    critic_base: str | None = "cross-encoder/nli-MiniLM2-L6-H768"
    scorer_rank: int = 16
    editor_rank: int = 32
    reviewer_rank: int = Field(default=0, exclude_if=lambda rank: not rank)  # of an adapter on `critic_base`; 0: none
    encode_with_scorer: bool = True  # `g` reads the scorer's states beside the embedder's
    latent_size: int = 32
    posterior_hidden: int = 256
    flow_steps: int = 3
    flow_hidden: int = 100
    # False is the paper's CTVAE-NR. It is written only then, so that earlier releases open every other checkpoint.
    reversible: bool = Field(default=True, exclude_if=bool)
    word_size: int = 192
    gru_hidden: int = 384

    @property
    def bases(self) -> list[str]:
        return [name for name in (self.scorer_base, self.embedder_base, self.editor_base, self.critic_base) if name]


class Curve(Frozen):
    """A rising piecewise-linear map, flat beyond its ends."""

    x: list[float]
    y: list[float]

    def __call__(self, values: Any) -> Any:
        return np.interp(values, self.x, self.y)


class Calibration(Frozen):
    score_to_grade: Curve
    grade_to_z_a: Curve
    min_similarity: float
    has_tone: bool  # the data told reported facts from opinions


class Manifest(Frozen):
    attribute: Attribute
    architecture: Architecture
    calibration: Calibration
    recipe: list[dict[str, Any]]  # data, settings and validation figures of each training round

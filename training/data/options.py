"""The flags of `ctvae train` that say how to read the data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataOptions:
    text_column: str | None = None
    score_column: str | None = None
    label_column: str | None = None
    labels: tuple[str, ...] = ()  # from the low end to the high end
    score_range: tuple[float, float] | None = None  # the scores that stand for the lowest and the highest grade
    clip: bool = False
    encoding: str | None = None
    has_header: bool = True

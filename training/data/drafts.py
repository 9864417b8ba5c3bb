"""Rows as a file gives them, before their labels and scores are put on the attribute's scale."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tabular.cells import key, number


@dataclass(frozen=True)
class Score:
    low: float
    high: float
    is_grade: bool = False  # on the attribute's scale by definition


Mark = Score | str  # a string is a label


@dataclass(frozen=True)
class Draft:
    line: int
    kind: Literal["rated", "pair", "ladder"]
    texts: Sequence[str]
    marks: Sequence[Mark]
    domain: str = ""
    reported: bool | None = None


def as_text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"a text must be a string that is not blank, but is {value!r}")
    value.encode()  # a lone surrogate fails here, with its line, and not inside a tokenizer
    return " ".join(value.split())


def as_label(value: Any) -> str:
    """One spelling for 1, 1.0, "1,0" and TRUE."""
    if (amount := number(value)) is not None:
        return f"{amount + 0:g}"
    label = key(str(value))
    return {"true": "1", "false": "0"}.get(label, label)


def both_ways(line: int, texts: Sequence[str], marks: Sequence[Mark]) -> list[Draft]:
    return [Draft(line, "pair", texts, marks), Draft(line, "pair", texts[::-1], marks[::-1])]

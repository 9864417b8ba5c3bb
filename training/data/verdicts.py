"""Verdicts: a reader's judgement of which rewrites of a sentence are fit to send. They teach what not to write."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from model.config import Attribute
from model.errors import DataError
from model.faults import Fault
from tabular.errors import TableError
from tabular.text import TextFile
from training.data.corpus import Say, holds_out
from training.data.drafts import as_text
from training.data.rows import Rated

FIT_USED = 2  # the best of a verdict's fit rewrites
SLACK = 0.25  # of a grade given at a glance
CEILING_SLACK = 1.5  # a rewrite may be this much milder than its ceiling
CLEARLY_ABOVE = 0.75  # a reader calls a draft off its grade only when it breaks the ceiling by this much

Text = Annotated[str, AfterValidator(as_text)]


class Verdict(BaseModel):
    source: Text
    source_grade: float | None = None  # with it, the verdict also teaches the scorer
    grade: float
    tone: bool = False
    fit: list[Text] = Field(min_length=1)  # best first
    unfit: list[Text] = []
    faults: list[Fault] = []  # one for each unfit rewrite, or none


@dataclass(frozen=True)
class Verdicts:
    train: list[Verdict] = field(default_factory=list)
    held_out: list[Verdict] = field(default_factory=list)
    files: list[dict[str, Any]] = field(default_factory=list)

    def texts(self) -> list[str]:
        """Those that training needs the scorer's view of."""
        return [text for row in (*self.train, *self.held_out) for text in (row.source, *row.fit[:FIT_USED])]

    def rated(self, attribute: Attribute) -> list[Rated]:
        """The source and the best rewrite of each training verdict that grades its source.

        A draft that is off a ceiling can only be above it, so there it is rated too, beside the best rewrite.
        """
        rated, top = [], attribute.max_grade
        for row in self.train:
            if attribute.ceiling and "off_grade" in row.faults:
                above = (min(row.grade + CLEARLY_ABOVE, top), top)
                drafts = zip(row.unfit, row.faults, strict=True)
                rated += [Rated(text, above, row.tone) for text, fault in drafts if fault == "off_grade"]
                if row.source_grade is None:
                    rated.append(Rated(row.fit[0], (-top, row.grade + SLACK), row.tone))
            if row.source_grade is not None:
                below = CEILING_SLACK if attribute.ceiling else SLACK
                rated.append(Rated(row.source, (row.source_grade - SLACK, row.source_grade + SLACK), row.tone))
                rated.append(Rated(row.fit[0], (row.grade - below, row.grade + SLACK), row.tone))
        return list(dict.fromkeys(rated))


def _parse(line: str, attribute: Attribute) -> Verdict:
    try:
        verdict = Verdict.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(": ".join([*map(str, first["loc"][:1]), first["msg"]])) from error
    for name, grade in {"grade": verdict.grade, "source_grade": verdict.source_grade or 0}.items():
        if not abs(grade) <= attribute.max_grade:
            raise ValueError(f"{name} must be from {-attribute.max_grade} to {attribute.max_grade}, but is {grade}")
    if both := set(verdict.fit) & set(verdict.unfit):
        raise ValueError(f"{min(both)!r} is both fit and unfit")
    if verdict.faults and len(verdict.faults) != len(verdict.unfit):
        raise ValueError(
            f"faults must name one for each of the {len(verdict.unfit)} unfit, but has {len(verdict.faults)}"
        )
    return verdict


def _files(paths: Sequence[Path]) -> list[Path]:
    files = []
    for path in paths:
        found = sorted([*path.glob("*.jsonl"), *path.glob("*.jsonl.gz")]) if path.is_dir() else [path]
        if not found:
            raise DataError(f"{path}: it holds no .jsonl file of verdicts")
        files += found
    return list(dict.fromkeys(files))


def read_verdicts(paths: Sequence[Path], attribute: Attribute, say: Say = lambda _: None) -> Verdicts:
    verdicts = Verdicts()
    for path in _files(paths):
        try:
            lines = [(number, line.strip()) for number, line in TextFile(path, None).lines() if line.strip()]
            if not lines:
                raise TableError(path, None, "it holds no verdicts")
            for number, line in lines:
                try:
                    verdict = _parse(line, attribute)
                except ValueError as error:
                    raise TableError(path, number, str(error)) from error
                (verdicts.held_out if holds_out(verdict.source) else verdicts.train).append(verdict)
        except TableError as error:
            raise DataError(str(error)) from error
        checksum = hashlib.sha256("\n".join(line for _, line in lines).encode()).hexdigest()
        verdicts.files.append({"name": path.name, "rows": len(lines), "sha256": checksum})
        say(f"read {path}: {len(lines):,} verdicts")
    return verdicts

"""Verdicts: a reader's judgement of which rewrites of a sentence are fit to send. They teach what not to write."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from model.config import Attribute
from model.errors import DataError
from tabular.errors import TableError
from tabular.text import TextFile
from training.data.corpus import Say, holds_out
from training.data.drafts import as_text

FIT_USED = 2  # the best of a verdict's fit rewrites

Text = Annotated[str, AfterValidator(as_text)]


class Verdict(BaseModel):
    source: Text
    grade: float
    tone: bool = False
    fit: list[Text] = Field(min_length=1)  # best first
    unfit: list[Text] = []


@dataclass(frozen=True)
class Verdicts:
    train: list[Verdict] = field(default_factory=list)
    held_out: list[Verdict] = field(default_factory=list)
    files: list[dict[str, Any]] = field(default_factory=list)

    def texts(self) -> list[str]:
        """Those that training needs the scorer's view of."""
        return [text for row in (*self.train, *self.held_out) for text in (row.source, *row.fit[:FIT_USED])]


def _parse(line: str, attribute: Attribute) -> Verdict:
    try:
        verdict = Verdict.model_validate_json(line)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(": ".join([*map(str, first["loc"][:1]), first["msg"]])) from error
    if not abs(verdict.grade) <= attribute.max_grade:
        raise ValueError(f"grade must be from {-attribute.max_grade} to {attribute.max_grade}, but is {verdict.grade}")
    if both := set(verdict.fit) & set(verdict.unfit):
        raise ValueError(f"{min(both)!r} is both fit and unfit")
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

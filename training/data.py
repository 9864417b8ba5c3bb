"""Reads training files: JSON Lines of ladders, pairs and rated text. See docs/training.md."""

import gzip
import hashlib
import json
import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from model.config import Attribute
from model.errors import DataError

ATTRIBUTE_FILE = "attribute.json"
REPORTED, TONE = "framing", "tone"  # the ladder domains in which nothing stated changes
HELD_OUT_SHARE = 0.03
MIN_SENTENCES = 50

Bounds = tuple[float, float]  # a grade lies between them; they are equal when it is known exactly


@dataclass(frozen=True)
class Ladder:
    texts: list[str]
    grades: list[float]
    domain: str


@dataclass(frozen=True)
class Rated:
    text: str
    bounds: Bounds
    reported: bool | None = None


@dataclass(frozen=True)
class Pair:
    source: str
    target: str
    source_bounds: Bounds
    target_bounds: Bounds


Row = Ladder | Rated | Pair


@dataclass
class Rows:
    ladders: list[Ladder] = field(default_factory=list)
    rated: list[Rated] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)

    def add(self, row: Row) -> None:
        if isinstance(row, Ladder):
            self.ladders.append(row)
        elif isinstance(row, Rated):
            self.rated.append(row)
        else:
            self.pairs.append(row)

    def sentences(self) -> list[Rated]:
        """Everything with a grade of its own. Pairs count only when there is nothing else."""
        sentences = list(self.rated)
        for ladder in self.ladders:
            # A tone rung grades its framing; what it states may pull the sentence either way.
            slack, reported = (1.0, None) if ladder.domain == TONE else (0.0, ladder.domain == REPORTED)
            for text, grade in zip(ladder.texts, ladder.grades, strict=True):
                sentences.append(Rated(text, (grade - slack, grade + slack), reported))
        return sentences or [
            rated
            for pair in self.pairs
            for rated in (Rated(pair.source, pair.source_bounds), Rated(pair.target, pair.target_bounds))
        ]


@dataclass(frozen=True)
class Corpus:
    attribute: Attribute
    train: Rows
    held_out: Rows
    files: list[dict[str, Any]]  # name, rows and checksum of each, for the recipe


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"a text must be a string that is not blank, but is {value!r}")
    value.encode()  # a lone surrogate fails here, with its line, and not inside a tokenizer
    return " ".join(value.split())


def _grade(value: Any, top: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= top:
        raise ValueError(f"a grade must be a number from {-top} to {top}, but is {value!r}; see --max-grade")
    return float(value)


def _bounds(record: dict[str, Any], prefix: str, top: float) -> Bounds:
    score, label = record.get(f"{prefix}score"), record.get(f"{prefix}label")
    if isinstance(score, list) and len(score) == 2:
        low, high = sorted(_grade(end, top) for end in score)
        return low, high
    if score is not None:
        return _grade(score, top), _grade(score, top)
    if label not in (0, 1):
        raise ValueError(f'it needs a "{prefix}score", or a "{prefix}label" of 0 or 1')
    return (top / 3, top) if label else (-top, -top / 3)  # a class gives the side, not the strength


def _parse(record: Any, top: float) -> Row:
    keys = record.keys() if isinstance(record, dict) else set()
    if {"texts", "grades"} <= keys:
        texts, grades = record["texts"], record["grades"]
        if not (isinstance(texts, list) and isinstance(grades, list) and len(texts) == len(grades) > 1):
            raise ValueError('"texts" and "grades" must be lists of the same length, two or more')
        rungs = sorted((_grade(grade, top), _text(text)) for grade, text in zip(grades, texts, strict=True))
        domain = str(record.get("domain") or "").strip().lower()
        return Ladder([text for _, text in rungs], [grade for grade, _ in rungs], domain)
    if {"source", "target"} <= keys:
        bounds = _bounds(record, "source_", top), _bounds(record, "target_", top)
        return Pair(_text(record["source"]), _text(record["target"]), *bounds)
    if "text" in keys:
        reported = record.get("reported")
        return Rated(_text(record["text"]), _bounds(record, "", top), None if reported is None else bool(reported))
    raise ValueError('a row must be an object with "texts" and "grades", with "source" and "target", or with "text"')


def _content(path: Path) -> str:
    try:
        raw = path.read_bytes()
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise DataError(f"{path}, line {line}: it is not UTF-8 or UTF-16; save the file as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _rows(path: Path, content: str, top: float) -> Iterator[Row]:
    for number, line in enumerate(content.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            if line.strip():
                yield _parse(json.loads(line.lstrip("\ufeff")), top)
        except json.JSONDecodeError as error:
            raise DataError(f"{path}, line {number}: expected one JSON object a line ({error.msg})") from error
        except ValueError as error:
            raise DataError(f"{path}, line {number}: {error}") from error


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.glob("[!.]*") if file.name.lower().endswith((".jsonl", ".jsonl.gz")))
    if not found:
        raise DataError(f"{path} holds no .jsonl or .jsonl.gz file")
    return found


def read_attribute(
    paths: Sequence[Path], name: str, max_grade: int | None = None, known: Attribute | None = None
) -> Attribute:
    """The scale: that of a `known` attribute, or from the first data folder that describes one."""
    if known and max_grade not in (None, known.max_grade):
        raise DataError(f"--max-grade cannot change the scale of {known.name}, which ends at {known.max_grade}")
    folders = [path if path.is_dir() else path.parent for path in paths]
    described = next((folder / ATTRIBUTE_FILE for folder in folders if (folder / ATTRIBUTE_FILE).is_file()), None)
    try:
        settings = known.model_dump() if known else json.loads(_content(described)) if described else {}
        return Attribute(**settings | {"name": name.lower()} | ({} if max_grade is None else {"max_grade": max_grade}))
    except ValidationError as error:
        problem = error.errors()[0]
        raise DataError(f"the attribute's {problem['loc'][0]} is not valid: {problem['msg']}") from error
    except (json.JSONDecodeError, TypeError) as error:
        raise DataError(f"{described} is not a JSON object: {error}") from error


def _is_held_out(row: Row) -> bool:
    """By a hash, so that a row keeps its side when files are added, and a pair goes with its reverse."""
    texts = row.texts if isinstance(row, Ladder) else [row.text] if isinstance(row, Rated) else [row.source, row.target]
    return zlib.crc32(min(texts).encode()) % 1000 < 1000 * HELD_OUT_SHARE


def read_corpus(paths: Sequence[Path], attribute: Attribute) -> Corpus:
    corpus = Corpus(attribute, Rows(), Rows(), [])
    for path in dict.fromkeys(file for given in paths for file in _files(given)):
        content = _content(path)
        rows = list(_rows(path, content, attribute.max_grade))
        for row in rows:
            (corpus.held_out if _is_held_out(row) else corpus.train).add(row)
        digest = hashlib.sha256(content.encode()).hexdigest()
        corpus.files.append({"name": path.name, "rows": len(rows), "sha256": digest})
    sentences = corpus.train.sentences()
    if len(sentences) < MIN_SENTENCES:
        raise DataError(f"too little data: {len(sentences)} sentences to train on, and {MIN_SENTENCES} is the least")
    if not {-1, 1} <= {math.copysign(1, sum(rated.bounds)) for rated in sentences if sum(rated.bounds)}:
        raise DataError("the data has one class: it needs grades both below and above 0")
    return corpus

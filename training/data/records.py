"""Turns the rows of a table or a JSON Lines file into drafts, by the names of their columns."""

import ast
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from model.config import Attribute
from tabular.cells import TEXT_NAMES, is_blank, key, number, pick
from training.data.drafts import Draft, Mark, Score, as_label, as_text, both_ways
from training.data.options import DataOptions

SCORE_NAMES = ("score", "grade", "rating", "stars")
LABEL_NAMES = ("label", "class", "polarity", "sentiment")
MISSING = {"na", "n/a", "#n/a", "nan", "null", "-"}  # how programs spell an empty cell

Values = Mapping[str, Any]


class EmptyCellError(ValueError):
    """A table's row that lacks its text or its mark. It is counted and left out."""


def _is_missing(value: Any) -> bool:
    return is_blank(value) or (isinstance(value, str) and key(value) in MISSING)


def as_list(value: Any) -> Any:
    """A cell that holds a list, as JSON or Python writes it."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(value.strip())
            except (ValueError, SyntaxError, TypeError, RecursionError):
                continue
    return value


class RecordReader:
    def __init__(self, attribute: Attribute, options: DataOptions) -> None:
        self.attribute, self.options = attribute, options
        self.used: dict[str, None] = {}  # the columns that were read, in order
        self._texts = [key(options.text_column)] if options.text_column else TEXT_NAMES

    def _rungs(self, columns: Collection[str]) -> dict[str, Mark]:
        """Columns that are named for a label or a grade, and so hold one statement at several strengths."""
        labels = {key(label): as_label(label) for label in self.options.labels}
        if labels and all(name in columns for name in labels):
            return dict(labels)
        grades = {name: grade for name in columns if (grade := number(name)) is not None}
        if len(grades) < 2 or min(grades.values()) >= 0 or not set(columns) <= {*grades, "", "id", "ladder", "domain"}:
            return {}
        return {name: Score(grade, grade, is_grade=True) for name, grade in grades.items()}

    def is_header(self, columns: Sequence[str]) -> bool:
        names = set(columns)
        paired = {"texts", "grades"} <= names or {"source", "target"} <= names
        return paired or not names.isdisjoint(self._texts) or bool(self._rungs(columns))

    def _take(self, values: Values, column: str) -> Any:
        if column not in values:
            raise ValueError(f"there is no column {column}; the row has {', '.join(values)}")
        self.used[column] = None
        return values[column]

    def _score(self, value: Any, is_grade: bool = False) -> Score:
        value = as_list(value)
        ends = value if isinstance(value, list) and len(value) == 2 and not is_grade else (value, value)
        low, high = map(number, ends)
        if low is None or high is None:
            top = self.attribute.max_grade
            hint = "; for a column of words, use --label-column" if isinstance(value, str) and value.isalpha() else ""
            raise ValueError(f"a grade must be a number from {-top} to {top}, but is {value!r}{hint}")
        return Score(low, high, is_grade)

    def _mark_columns(self, values: Values, prefix: str) -> list[tuple[str, bool]]:
        """The columns that may hold the mark, best first, and whether each is one of scores."""
        options = self.options
        if not prefix and (named := options.score_column or options.label_column):
            return [(key(named), bool(options.score_column))]
        found = [(prefix + name, name == "score") for name in ("score", "label") if prefix + name in values]
        if found:
            return found[::-1] if options.labels else found
        names = [prefix + name for name in ("score", *SCORE_NAMES, *LABEL_NAMES, key(self.attribute.name))]
        column = pick(values, names, "--score-column or --label-column")
        if column is None:
            way = "--labels source,target makes each target the higher" if prefix else "see --label-column"
            raise ValueError(f'it needs a "{prefix}score" or a "{prefix}label", and has {", ".join(values)}; {way}')
        return [(column, column.removeprefix(prefix) in SCORE_NAMES and not options.labels)]

    def _mark(self, values: Values, prefix: str = "") -> Mark:
        for column, is_score in self._mark_columns(values, prefix):
            value = self._take(values, column)
            if not _is_missing(value) or (not is_score and key(str(value)) in map(key, self.options.labels)):
                return self._score(value) if is_score else as_label(value)
        raise EmptyCellError(f'it needs a "{prefix}score", or a "{prefix}label" of 0 or 1')

    def _text(self, values: Values, column: str) -> str:
        if is_blank(value := self._take(values, column)):
            raise EmptyCellError(f"a text must be a string that is not blank, but is {value!r}")
        return as_text(value)

    def read(self, line: int, values: Values) -> list[Draft]:
        domain = str(values.get("domain") or "").strip().lower()
        if "texts" in values and "grades" in values:
            texts, grades = as_list(self._take(values, "texts")), as_list(self._take(values, "grades"))
            if not (isinstance(texts, list) and isinstance(grades, list) and len(texts) == len(grades) > 1):
                raise ValueError('"texts" and "grades" must be lists of the same length, two or more')
            marks: list[Mark] = [self._score(grade, is_grade=True) for grade in grades]
            return [Draft(line, "ladder", [as_text(text) for text in texts], marks, domain)]
        column = pick(values, self._texts, "--text-column")
        if not column and (rungs := self._rungs(values)):
            filled = [name for name in rungs if not is_blank(values[name])]
            if len(filled) < 2:
                raise EmptyCellError("it needs two texts or more")
            texts, marks = [self._text(values, name) for name in filled], [rungs[name] for name in filled]
            is_pair = len(rungs) == 2 and isinstance(marks[0], str)
            return both_ways(line, texts, marks) if is_pair else [Draft(line, "ladder", texts, marks, domain)]
        marked = any(name.startswith(("source_", "target_")) for name in values)
        if "source" in values and "target" in values and (marked or not column):
            texts = [self._text(values, side) for side in ("source", "target")]
            return [Draft(line, "pair", texts, [self._mark(values, "source_"), self._mark(values, "target_")])]
        if not column:
            raise ValueError(
                'a row must be an object with "texts" and "grades", with "source" and "target", '
                f'or with "{self._texts[0]}"; see --text-column'
            )
        flag = values.get("reported")
        reported = None if _is_missing(flag) else bool(flag) and as_label(flag) not in ("0", "no", "n", "f")
        return [Draft(line, "rated", [self._text(values, column)], [self._mark(values)], domain, reported)]


def join_rungs(rungs: Sequence[Draft]) -> Draft:
    """The rows of a table that share a `ladder` cell."""
    if len(rungs) == 1:
        return rungs[0]
    return replace(rungs[0], kind="ladder", texts=[r.texts[0] for r in rungs], marks=[r.marks[0] for r in rungs])

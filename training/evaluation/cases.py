"""Reads the data, and parts it into sentences to evaluate and rows that teach the judge."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from model.config import Attribute
from model.errors import DataError
from tabular.errors import TableError
from training.data import DataOptions, Ladder, Pair, Row
from training.data.corpus import check_options
from training.data.files import read_source
from training.data.layouts import data_files, find_sources, is_for_testing
from training.evaluation.references import read_references
from training.evaluation.settings import Settings

MIN_JUDGE_ROWS = 10  # on each side
MIN_CASES = 4

Say = Callable[[str], None]


@dataclass(frozen=True)
class Case:
    text: str
    grade: float  # for a class, the middle of its grades
    side: int  # -1, 1, or 0 for the neutral sixth of the scale
    family: tuple[str, ...] = ()  # every text of its pair or ladder
    references: tuple[str, ...] = ()  # rewrites of it on the other side


@dataclass(frozen=True)
class Split:
    cases: list[Case]
    lessons: list[Case]  # the judge's
    files: list[dict[str, Any]]
    judge_files: list[dict[str, Any]]


def class_grade(attribute: Attribute) -> float:
    """The middle of the grades that the higher of two labels stands for."""
    return round(2 * attribute.max_grade / 3, 2)


def _side(grade: float, attribute: Attribute) -> int:
    return (grade > attribute.max_grade / 6) - (grade < -attribute.max_grade / 6)


def _cases(row: Row, attribute: Attribute, references: Mapping[str, list[str]]) -> Iterable[Case]:
    if isinstance(row, Ladder):
        rungs = list(zip(row.texts, row.grades, strict=True))
    elif isinstance(row, Pair):
        rungs = [(row.source, sum(row.source_bounds) / 2), (row.target, sum(row.target_bounds) / 2)]
    else:
        rungs = [(row.text, sum(row.bounds) / 2)]
    family = tuple(text for text, _ in rungs)
    for text, grade in rungs:
        side = _side(grade, attribute)
        opposite = [rung for rung in rungs if side and _side(rung[1], attribute) == -side]
        nearest = sorted((abs(abs(own) - class_grade(attribute)), other) for other, own in opposite)[:1]
        yield Case(text, grade, side, family, (*references.get(text, ()), *(other for _, other in nearest)))


def _test_files(folder: Path) -> list[Path]:
    """Its test files, or without any its validation files, or without those all of them."""
    files = [file for file in data_files(folder) if not file.name.startswith("reference.")]
    held_out = [file for file in files if is_for_testing(file)]
    named = [file for file in held_out if "test" in str(file.relative_to(folder)).lower()]
    return named or held_out or files


def _read(
    sources: Sequence[tuple[Path, ...]], attribute: Attribute, options: DataOptions, say: Say
) -> tuple[list[Case], list[dict[str, Any]]]:
    cases: dict[str, Case] = {}
    entries = []
    try:
        for files in dict.fromkeys(sources):
            source = read_source(files, attribute, options, is_only=len(sources) == 1)
            references = read_references(files, attribute, options)
            for case in chain.from_iterable(_cases(row, attribute, references) for row in source.rows):
                cases.setdefault(case.text, case)
            entries.append(source.entry)
            for line in source.report:
                say(line)
    except TableError as error:
        raise DataError(str(error)) from error
    return list(cases.values()), entries


def _by_turns(cases: Sequence[Case], sides: Sequence[int]) -> list[Case]:
    """One of each side in turn, so that the start of the list is balanced."""
    groups = [[case for case in cases if case.side == side] for side in sides]
    return [case for turn in zip_longest(*groups) for case in turn if case]


def _choose(cases: Sequence[Case], count: int, reserved: int) -> list[Case]:
    """One sentence of a pair or ladder at most, leaving `reserved` of `cases` and their families alone."""
    chosen: list[Case] = []
    taken: set[str] = set()
    for case in _by_turns(cases, (1, -1)):
        if len(chosen) == count or len(cases) - len(taken) <= reserved:
            break
        if taken.isdisjoint(case.family):
            chosen.append(case)
            taken.update(case.family)
    return chosen


def _lessons(pool: Sequence[Case], cases: Sequence[Case], count: int) -> list[Case]:
    seen = {text.lower() for case in cases for text in (*case.family, *case.references)}
    free = [case for case in pool if seen.isdisjoint(text.lower() for text in case.family)]
    below, above = (sum(case.side == side for case in free) for side in (-1, 1))
    if min(below, above) < MIN_JUDGE_ROWS:
        raise DataError(
            f"the judge needs {MIN_JUDGE_ROWS} labelled sentences on each side of grade 0, apart from those evaluated, "
            f"and has {below} below and {above} above: give it more with --judge-data"
        )
    return _by_turns(free, (1, -1, 0))[:count]


def read_split(
    data: Sequence[Path],
    judge_data: Sequence[Path],
    attribute: Attribute,
    options: DataOptions,
    settings: Settings,
    say: Say = lambda _: None,
) -> Split:
    """Without `judge_data` the judge learns from a folder's training files, or else from the rest of `data`."""
    check_options(options)
    chance = random.Random(settings.seed)
    tests = [file for path in data for file in (_test_files(path) if path.is_dir() else [path])]
    pool, files = _read([(file,) for file in tests], attribute, options, say)
    chance.shuffle(pool)
    sources = [source for path in judge_data for source in (find_sources(path)[0] if path.is_dir() else [(path,)])]
    for folder in () if judge_data else filter(Path.is_dir, data):
        try:
            sources += [source for source in find_sources(folder)[0] if source[0] not in tests]
        except DataError:  # it has test files alone
            continue
    cases = _choose(pool, settings.limit, reserved=0 if sources else min(len(pool) // 2, settings.judge_rows))
    if len(cases) < MIN_CASES or not any(case.side > 0 for case in cases):
        raise DataError(
            f"too little to evaluate: it takes {MIN_CASES} sentences clear of grade 0, some of them above it. "
            "If the scores are on another scale, give that with --score-range LOW HIGH"
        )
    if len(cases) < settings.limit:
        say(f"only {len(cases)} sentences can be evaluated" + ("" if sources else "; --judge-data frees the rest"))
    judge_files = files
    if sources:
        pool, judge_files = _read(sources, attribute, options, say)
        chance.shuffle(pool)
    return Split(cases, _lessons(pool, cases, settings.judge_rows), files, judge_files)

"""Gathers the sources into a corpus, holds rows out, and refuses data that cannot be trained on."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from model.config import Attribute
from model.errors import DataError
from tabular.errors import TableError
from training.data.drafts import as_label
from training.data.files import Source, read_source
from training.data.layouts import find_sources, is_for_testing
from training.data.options import DataOptions
from training.data.rows import Corpus, Ladder, Rated, Row, Rows

HELD_OUT_SHARE = 0.03
MIN_SENTENCES = 50
FEW_SENTENCES = 500  # on one side of the scale

Say = Callable[[str], None]


def holds_out(text: str) -> bool:
    """By a hash, so that a row keeps its side when files are added."""
    return zlib.crc32(text.encode()) % 1000 < 1000 * HELD_OUT_SHARE


def _is_held_out(row: Row) -> bool:
    """A pair goes with its reverse."""
    texts = row.texts if isinstance(row, Ladder) else [row.text] if isinstance(row, Rated) else [row.source, row.target]
    return holds_out(min(texts))


def check_options(options: DataOptions) -> None:
    labels = {as_label(label) for label in options.labels} - {""}
    if options.labels and not len(labels) == len(options.labels) > 1:
        raise DataError("--labels needs two or more different labels, from low to high, with commas between them")
    if options.score_range and not 0 < abs(options.score_range[1] - options.score_range[0]) < math.inf:
        raise DataError("--score-range needs two different numbers")
    if options.score_column and options.label_column:
        raise DataError("give --score-column or --label-column, not both")


def _sources(paths: Sequence[Path], say: Say) -> list[tuple[Path, ...]]:
    sources: list[tuple[Path, ...]] = []
    for path in paths:
        if path.is_dir():
            found, left_out = find_sources(path)
            sources += found
            if left_out:
                names = ", ".join(str(file.relative_to(path)) for file in left_out)
                say(f"left out of {path}, as test or validation data: {names}")
        else:
            sources.append((path,))
            if is_for_testing(path):
                say(f"warning: {path} is named like test data, and will be trained on")
    return list(dict.fromkeys(sources))


def _check_scales(sources: Mapping[Path, Source]) -> None:
    """Beside a file of 1 to 5 stars, a table of only 1 and 2 stars would pass for mildly high grades."""
    scales = {source.stretched: path for path, source in sources.items() if source.stretched}
    for path, source in sources.items():
        for (low, high), other in scales.items():
            if source.presumed and low <= source.presumed[0] and source.presumed[1] <= high:
                raise DataError(
                    f"{path}: its scores could be grades, or be on the scale of {other}. If they share that scale, "
                    f"give --score-range {low:g} {high:g}; if they are grades, call their column grade"
                )


def _check_fitness(corpus: Corpus, say: Say) -> None:
    sentences = corpus.train.sentences()
    below, above = (sum(side * sum(rated.bounds) > 0 for rated in sentences) for side in (-1, 1))
    held_out = len(corpus.held_out.sentences())
    say(f"{len(sentences):,} sentences to train on, {below:,} below grade 0 and {above:,} above; {held_out:,} held out")
    if len(sentences) < MIN_SENTENCES:
        raise DataError(f"too little data: {len(sentences)} sentences to train on, and {MIN_SENTENCES} is the least")
    if not below or not above:
        raise DataError(
            "the data has one class: it needs grades both below and above 0. "
            "If its scores are on another scale, give that with --score-range LOW HIGH"
        )
    if min(below, above) < FEW_SENTENCES:
        say(f"warning: one side of the scale has only {min(below, above)} sentences; expect poor rewrites")


def read_corpus(
    paths: Sequence[Path], attribute: Attribute, options: DataOptions | None = None, say: Say = lambda _: None
) -> Corpus:
    """`say` is told, line by line, what was read and how."""
    options = options or DataOptions()
    check_options(options)
    corpus = Corpus(attribute, Rows(), Rows(), [])
    sources = _sources(paths, say)
    read: dict[Path, Source] = {}
    for files in sources:
        try:
            source = read[files[0]] = read_source(files, attribute, options, is_only=len(sources) == 1)
        except TableError as error:
            raise DataError(str(error)) from error
        for row in source.rows:
            (corpus.held_out if _is_held_out(row) else corpus.train).add(row)
        corpus.files.append(source.entry)
        for line in source.report:
            say(line)
    _check_scales(read)
    _check_fitness(corpus, say)
    return corpus

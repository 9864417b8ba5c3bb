"""Finds the rewrites that a data set gives for its rated sentences."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from model.config import Attribute
from tabular.cells import TEXT_NAMES, key, pick
from tabular.errors import TableError
from tabular.table import open_table
from tabular.text import TextFile
from training.data import DataOptions
from training.data.layouts import SIDES, class_of
from training.data.records import RecordReader, as_list

COLUMNS = ("reference", "references")


def _lines(path: Path, options: DataOptions) -> list[str]:
    return "".join(line for _, line in TextFile(path, options.encoding).lines()).rstrip().split("\n")


def _beside(path: Path, label: str, options: DataOptions) -> Iterator[tuple[str, object]]:
    if label in SIDES:  # GYAFC: formal.ref0 to formal.ref3 rewrite the lines of informal, and the reverse
        sources = _lines(path, options)
        for other in sorted(path.parent.glob(f"{SIDES[label == SIDES[0]]}.ref[0-9]*")):
            if len(lines := _lines(other, options)) != len(sources):
                raise TableError(other, None, f"it has {len(lines)} lines and {path.name} has {len(sources)}")
            yield from zip(sources, lines, strict=True)
    elif (other := path.with_name(f"reference.{label}")).is_file():  # Yelp and Amazon: a source, a tab, its rewrite
        yield from (line.partition("\t")[::2] for line in _lines(other, options))


def _in_columns(path: Path, attribute: Attribute, options: DataOptions) -> Iterator[tuple[str, object]]:
    is_header = RecordReader(attribute, options).is_header
    names = [key(options.text_column)] if options.text_column else TEXT_NAMES
    for row in open_table(path, is_header, encoding=options.encoding, has_header=options.has_header).rows():
        values = row.values or {}
        if (cells := [as_list(values[name]) for name in COLUMNS if name in values]) and (
            column := pick(values, names, "--text-column")
        ):
            for cell in cells:
                yield from ((str(values[column]), text) for text in (cell if isinstance(cell, list) else [cell]))


def read_references(paths: Iterable[Path], attribute: Attribute, options: DataOptions) -> dict[str, list[str]]:
    """By source, with spaces as the training reader leaves them."""
    references: dict[str, list[str]] = {}
    for path in paths:
        label = class_of(path)
        for source, text in _beside(path, label, options) if label else _in_columns(path, attribute, options):
            if isinstance(text, str) and text.strip():
                references.setdefault(" ".join(source.split()), []).append(" ".join(text.split()))
    return references

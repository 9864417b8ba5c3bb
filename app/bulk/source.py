"""Reads the input once before any rewriting: to find its column, count its rows and catch a damaged file."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tabular.cells import TEXT_NAMES, is_blank, key, pick
from tabular.errors import TableError
from tabular.table import Row, Table, open_table

ADDED = ("rewrite", "achieved_grade", "status", "error")
_MAX_KEYS = 10_000  # of a JSON Lines file, whose rows could each have new ones


@dataclass(frozen=True)
class Source:
    table: Table
    column: str
    added: tuple[str, ...]  # the new columns' names
    total: int  # rows of data
    checksum: str

    def text_of(self, row: Row) -> str:
        """Raises ValueError with the cause, for a row that has no text to rewrite."""
        if row.values is None:
            raise ValueError(row.problem)
        text = row.values.get(self.column)
        if is_blank(text):
            raise ValueError(f"{self.column} is {'blank' if self.column in row.values else 'missing'}")
        if not isinstance(text, str):
            raise ValueError(f"{self.column} is not a string")
        text.encode()  # JSON can spell a lone surrogate
        return text


def _free_names(taken: set[str]) -> tuple[str, ...]:
    """The input may have a `status` of its own, or be the output of an earlier run."""
    choices = (tuple(name if number == 1 else f"{name}_{number}" for name in ADDED) for number in count(1))
    return next(names for names in choices if taken.isdisjoint(names))


def _choose_column(table: Table, columns: Sequence[str], names: Sequence[str]) -> str:
    line = table.header.line if table.header else None
    try:
        column = pick(columns, names, "--column")
    except ValueError as error:
        raise TableError(table.file.path, line, str(error)) from error
    if column is None:
        found = ", ".join(repr(name[:30]) for name in (table.header.names if table.header else columns)[:20])
        way = "name it with --column" + (", or see --no-header" if line else "")
        cause = f"there is no column {names[0]!r} among {found}; {way}" if found else "no line is a JSON object"
        raise TableError(table.file.path, line, cause)
    table.check_unique(column)
    return column


def survey(path: Path, column: str | None, encoding: str | None, has_header: bool) -> Source:
    names = [key(column)] if column else TEXT_NAMES
    table = open_table(
        path,
        lambda columns: any(name in columns for name in names),
        encoding=encoding,
        has_header=has_header,
        may_be_text=not column or key(column) == "text",
    )
    columns, total, digest = dict.fromkeys(table.columns), 0, hashlib.sha256()
    for row in table.rows():
        total += row.is_data
        digest.update(f"{row.raw}\n".encode())
        if row.values and len(columns) < _MAX_KEYS:
            columns |= dict.fromkeys(row.values)
    if not total and not table.header:
        raise TableError(path, None, "it is empty")
    if not column and not has_header and len(columns) == 1:
        names = list(columns)
    chosen = _choose_column(table, list(columns), names)
    return Source(table, chosen, _free_names(set(columns)), total, digest.hexdigest())

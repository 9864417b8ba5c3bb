"""Splits lines into the records of a CSV or TSV file, and keeps each record's own text."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

csv.field_size_limit(2**22)  # an unclosed quote is given up on after this many characters


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    spaced: bool = False  # a space follows each delimiter
    width: int | None = None  # the header's

    def join(self, cells: Sequence[str]) -> str:
        line = io.StringIO()
        csv.writer(line, delimiter=self.delimiter, lineterminator="\r\n").writerow(cells)
        return line.getvalue().removesuffix("\r\n")


@dataclass(frozen=True)
class Record:
    line: int
    raw: str  # without its last line ending; well-formed, so that cells can be added to it
    cells: list[str]
    problem: str | None = None


def _has_stray_quotes(lines: Sequence[str], dialect: Dialect) -> bool:
    """Many TSV files quote nothing, so a quote that opens one row and a quote that closes a later one are text."""
    tabs = {line.count("\t") + 1 for line in lines}
    return dialect.delimiter == "\t" and len(lines) > 1 and tabs == {dialect.width} != {1}


def _is_one_text(cells: Sequence[str], line: str, dialect: Dialect) -> bool:
    """In a lone column a delimiter is text, even the last one of `Dear Ann,`. After a quoted cell it is padding."""
    return dialect.width == 1 and len(cells) > 1 and (any(cells[1:]) or (cells[0] != "" and not line.startswith('"')))


def _literal(number: int, line: str, dialect: Dialect) -> Record:
    """A line whose quotes do not follow the rules: they are text, if that gives the right number of cells."""
    cells = [line] if dialect.width == 1 else line.split(dialect.delimiter)
    problem = None if len(cells) == dialect.width else 'a quote (") is not closed, or is not doubled inside a cell'
    return Record(number, dialect.join(cells), cells, problem)


def split_records(lines: Iterable[tuple[int, str]], dialect: Dialect) -> Iterator[Record]:
    source = iter(lines)
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(source, None):
            taken.append(line)
            yield line[1]

    while True:
        taken.clear()
        try:
            cells = next(csv.reader(feed(), delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True))
        except StopIteration:
            return
        except csv.Error:
            cells = None
        number, texts = taken[0][0], [text for _, text in taken]
        if cells is None or _has_stray_quotes(texts, dialect) or _is_one_text(cells, texts[0], dialect):
            returned.extendleft(reversed(taken[1:]))
            yield _literal(number, texts[0].rstrip("\r\n"), dialect)
        else:
            yield Record(number, "".join(texts).rstrip("\r\n"), cells)

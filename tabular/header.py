"""Finds a table's delimiter and its header, which may stand under a title."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tabular.cells import key, number
from tabular.delimited import Dialect, Record, split_records

DELIMITERS = ",;\t|"
LOOK_AHEAD = 20  # rows that may stand above the header, and rows below it that it is compared with

Wanted = Callable[[Sequence[str]], bool]  # whether a row of these keys is the header


@dataclass(frozen=True)
class Header:
    line: int  # 0 when the file has none, and its columns are numbered
    names: list[str]
    dialect: Dialect
    wanted: bool = True
    is_regular: bool = True  # it has several columns, and nearly every row below it has as many


def _filled(record: Record) -> int:
    """How many cells it has, up to the last that holds anything."""
    return max((place for place, cell in enumerate(record.cells, 1) if cell.strip()), default=0)


def _is_data(record: Record, above: Sequence[Record], below: Sequence[Record]) -> bool:
    """A row such as `7,comment,Hello` holds a wanted name by chance, and the real header is above it."""
    if not any(_filled(row) >= _filled(record) > 1 for row in above):
        return False
    others = (row.cells for row in below if row.cells != record.cells)
    recurs = any(cell == mine != "" for cells in others for cell, mine in zip(cells, record.cells, strict=False))
    return recurs or number(record.cells[0]) is not None


def _candidates(
    lines: Sequence[tuple[int, str]], delimiter: str, wanted: Wanted
) -> Iterator[tuple[tuple[int, ...], Header]]:
    spaced = split_records(lines, Dialect(delimiter, spaced=True))
    records = list(islice(filter(_filled, spaced), 2 * LOOK_AHEAD))
    for place, record in enumerate(records[:LOOK_AHEAD]):
        width, below = len(record.cells), records[place + 1 : place + LOOK_AHEAD]
        agreeing = sum(len(row.cells) == width or _filled(row) == _filled(record) for row in below)
        several = sum(bool(cell.strip()) for cell in record.cells) > 1
        is_wanted = wanted([key(cell) for cell in record.cells]) and not _is_data(record, records[:place], below)
        is_spaced = width > 1 and record.raw.count(f"{delimiter} ") >= width - 1
        is_regular = several and bool(below) and agreeing >= 0.8 * len(below)
        rank = is_wanted, several and 2 * agreeing >= len(below), -record.line, width
        yield rank, Header(record.line, record.cells, Dialect(delimiter, is_spaced, width), is_wanted, is_regular)


def find_header(lines: Sequence[tuple[int, str]], delimiters: str, wanted: Wanted) -> Header | None:
    """The first wanted row that is as wide as the rows below it. Failing that, the likeliest row, for a message."""
    candidates = (candidate for delimiter in delimiters for candidate in _candidates(lines, delimiter, wanted))
    return max(candidates, key=lambda candidate: candidate[0], default=((), None))[1]

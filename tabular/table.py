"""Opens a CSV, TSV, JSON Lines or text file as a stream of rows."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from tabular.cells import key
from tabular.delimited import Dialect, split_records
from tabular.errors import TableError
from tabular.header import DELIMITERS, Header, Wanted, find_header
from tabular.text import TextFile

Kind = Literal["delimited", "jsonl", "text"]
KINDS: dict[str, Kind] = {".csv": "delimited", ".tsv": "delimited", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SAMPLE_LINES = 500
_JSON_ARRAY = re.compile(r'\s*\[\s*\{\s*"')
_DELIMITER_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


@dataclass(frozen=True)
class Row:
    """A row of data has `values` or a `problem`. A title, a header and a blank row have neither."""

    line: int
    raw: str  # as in the file, without the line ending
    values: dict[str, Any] | None = None  # by the `key` of each column
    problem: str | None = None
    cells: list[str] = field(default_factory=list)
    is_header: bool = False

    @property
    def is_data(self) -> bool:
        return self.values is not None or self.problem is not None


def _json_row(number: int, raw: str) -> Row:
    try:
        record = json.loads(raw, strict=False)
    except (ValueError, RecursionError) as error:
        return Row(number, raw, problem=f"expected one JSON object a line ({getattr(error, 'msg', error)})")
    if not isinstance(record, dict):
        return Row(number, raw, problem="a row must be an object")
    exact = {name: value for name, value in record.items() if name == key(name)}
    return Row(number, raw, {key(name): value for name, value in record.items()} | exact)


@dataclass(frozen=True)
class Table:
    file: TextFile
    kind: Kind
    header: Header | None = None  # of a delimited file
    newline: str = "\n"

    @property
    def columns(self) -> list[str]:
        return [key(name) for name in self.header.names] if self.header else []

    def describe(self) -> str:
        parts = [{"delimited": "a table", "jsonl": "JSON Lines", "text": "lines of text"}[self.kind]]
        if self.header and len(self.header.names) > 1:
            parts[0] += f" with {_DELIMITER_NAMES[self.header.dialect.delimiter]}"
        if self.header and self.header.line > 1:
            parts.append(f"header on line {self.header.line}")
        if not self.file.encoding.startswith("utf-8"):
            parts.append(self.file.encoding.upper().replace("CP1252", "Windows-1252"))
        return ", ".join(parts)

    def check_unique(self, column: str) -> None:
        if self.header and self.columns.count(column) > 1:
            raise TableError(self.file.path, self.header.line, f"two columns are called {column}; rename one")

    def rows(self) -> Iterator[Row]:
        """Every row of the file, data or not."""
        if self.header:
            yield from self._delimited(self.header)
            return
        for number, line in self.file.lines():
            raw = line.rstrip("\r\n")
            if not raw.strip():
                yield Row(number, raw)
            else:
                yield _json_row(number, raw) if self.kind == "jsonl" else Row(number, raw, {"text": raw})

    def _delimited(self, header: Header) -> Iterator[Row]:
        lines, columns = self.file.lines(), self.columns
        for number, line in islice(lines, max(header.line - 1, 0)):
            yield Row(number, line.rstrip("\r\n"))
        for record in split_records(lines, header.dialect):
            row = Row(record.line, record.raw, cells=record.cells)
            # Joined files repeat the header. In a lone column, that word may as well be the data.
            repeats = header.line and len(columns) > 1 and record.cells == header.names
            if record.line == header.line or repeats:
                yield replace(row, is_header=True)
            elif not "".join(record.cells).strip():
                yield row
            elif record.problem:
                yield replace(row, problem=record.problem)
            elif "".join(record.cells[len(columns) :]).strip():
                counts = f"it has {len(record.cells)} cells and the header has {len(columns)}"
                yield replace(row, problem=f"{counts}; put quotes around a cell with {header.dialect.delimiter!r}")
            else:
                cells = record.cells + [""] * len(columns)
                yield replace(row, values=dict(zip(columns, cells, strict=False)))


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_table(
    path: Path, wanted: Wanted, *, encoding: str | None = None, has_header: bool = True, may_be_text: bool = False
) -> Table:
    """The kind of file comes from its name, or else from its first lines. `wanted` tells a header from a title."""
    file = TextFile(path, encoding)
    sample = list(islice(file.lines(), _SAMPLE_LINES))
    first = next((line for _, line in sample if line.strip()), "")
    newline = first[len(first.rstrip("\r\n")) :] or "\n"
    suffix = suffix_of(path)
    kind = KINDS.get(suffix)
    if _JSON_ARRAY.match("".join(line for _, line in sample[:5])):
        raise TableError(path, 1, "it is one JSON array; write one object a line, as `jq -c '.[]'` does")
    if kind == "jsonl" or suffix == ".json" or (not kind and _json_row(1, first).values):
        return Table(file, "jsonl", newline=newline)
    delimiters = "\t" + DELIMITERS if suffix == ".tsv" else DELIMITERS  # the first is that of a lone column
    header = find_header(sample, delimiters, wanted if has_header else lambda _: True)
    # Prose has commas too, so without a wanted name it takes tabs to make a table of a .txt file.
    is_table = header and header.is_regular and (header.dialect.delimiter == "\t" or (has_header and header.wanted))
    if header is None or (may_be_text and not kind and not is_table):
        return Table(file, "text", newline=newline)
    if not has_header:
        names = [str(place) for place in range(1, len(header.names) + 1)]
        header = Header(0, names, Dialect(header.dialect.delimiter, width=len(names)))
    return Table(file, "delimited", header, newline)

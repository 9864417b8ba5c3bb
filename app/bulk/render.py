"""Writes a row as it came, with the new cells after it."""

import json
import unicodedata
from pathlib import Path

from app.bulk.answers import Answer, BulkError
from app.bulk.source import Source
from tabular.delimited import Dialect
from tabular.table import KINDS, Row, suffix_of

_UNWRITTEN = (".gz", ".zip", ".xlsx", ".xls", ".ods", ".parquet")


def defuse(cell: str) -> str:
    """An apostrophe makes a spreadsheet show as text what it would otherwise run as a formula."""
    start = unicodedata.normalize("NFKC", cell).lstrip()[:1]
    return f"'{cell}" if start in ("=", "+", "-", "@") or cell.startswith(("\t", "\r")) else cell


def _cells(answer: Answer) -> list[str]:
    grade = "" if answer.achieved_grade is None else f"{answer.achieved_grade:g}"
    return [defuse(answer.text or ""), grade, defuse(answer.status), defuse(answer.error or "")]


class Renderer:
    """The output has the input's format. Lines of text have none, so theirs comes from the output's name."""

    def __init__(self, source: Source, out: Path) -> None:
        self.source, self.table, self.header = source, source.table, source.table.header
        suffix = suffix_of(out)
        named = KINDS.get(suffix)
        if out.suffix.lower() in _UNWRITTEN:
            raise BulkError(f"cannot write {out.suffix} files: the output is plain text in the input's format")
        self.is_json = self.table.kind == "jsonl" or (self.table.kind == "text" and named == "jsonl")
        self.dialect = self.header.dialect if self.header else Dialect("," if suffix == ".csv" else "\t")
        wrong_delimiter = (
            suffix == ".tsv" and self.dialect.delimiter != "\t" and suffix_of(self.table.file.path) != suffix
        )
        if named and (self.is_json != (named == "jsonl") or wrong_delimiter):
            raise BulkError(f"the output keeps the input's format ({self.table.describe()}), so it cannot be {suffix}")

    def opening(self) -> str:
        if self.is_json:
            return ""
        # Excel takes a file without a BOM for Windows-1252.
        bom = "" if self.table.file.encoding == "utf-8" else "\ufeff"
        return bom if self.header else bom + self.dialect.join(["text", *self.source.added]) + self.table.newline

    def line(self, row: Row, answer: Answer | None) -> str:
        if answer is None:
            text = self._delimited(row, list(self.source.added)) if row.is_header else row.raw
        else:
            text = self._json(row, answer) if self.is_json else self._delimited(row, _cells(answer))
        return text + self.table.newline

    def _delimited(self, row: Row, added: list[str]) -> str:
        if not self.header:
            return self.dialect.join([row.raw, *added])
        width = len(self.header.names)
        if len(row.cells) > width:  # the new cells stay under their headers, and the surplus follows them
            surplus = row.cells[width:] if row.problem else []
            return self.dialect.join([*row.cells[:width], *added, *surplus])
        return row.raw + self.dialect.delimiter * (1 + width - len(row.cells)) + self.dialect.join(added)

    def _json(self, row: Row, answer: Answer) -> str:
        values = (answer.text, answer.achieved_grade, answer.status, answer.error)
        added = dict(zip(self.source.added, values, strict=True))
        if self.table.kind == "text" or row.values is None:
            return json.dumps({"raw" if row.problem else "text": row.raw} | added, ensure_ascii=False)
        # Parsing and writing the row again would change its numbers and its repeated keys.
        start = row.raw.rstrip().removesuffix("}") + (", " if row.values else "")
        return start + json.dumps(added, ensure_ascii=False).removeprefix("{")

"""Reads one source of training data: a file, or two aligned ones."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from model.config import Attribute
from tabular.cells import is_blank, key
from tabular.errors import TableError
from tabular.table import Table, open_table
from tabular.text import TextFile
from training.data import layouts
from training.data.drafts import Draft
from training.data.options import DataOptions
from training.data.records import EmptyCellError, RecordReader, join_rungs
from training.data.rows import Bounds, Ladder, Pair, Rated, Row
from training.data.scales import Scale, fit_scale


@dataclass(frozen=True)
class Source:
    rows: list[Row]
    entry: dict[str, Any]  # for the recipe
    report: list[str]
    stretched: Bounds | None  # the ends of its own scale of scores
    presumed: Bounds | None  # the lowest and highest of a table's scores, where they are only presumed to be grades


def _table_drafts(table: Table, reader: RecordReader) -> tuple[list[Draft], list[str]]:
    path, header = table.file.path, table.header
    if header and not header.wanted:
        found = ", ".join(repr(name[:30]) for name in header.names)
        cause = f"no column is the text among {found}; name it with --text-column, or see --no-header"
        raise TableError(path, header.line, cause)
    drafts: list[Draft] = []
    ladders: dict[str, list[Draft]] = {}
    empty: list[int] = []
    for row in table.rows():
        try:
            if row.problem:
                raise ValueError(row.problem)
            if row.values is None:
                continue
            if row.values.keys() >= layouts.GAB_COLUMNS:
                reader.used |= dict.fromkeys(sorted(layouts.GAB_COLUMNS))
                drafts += layouts.read_conversation(row.line, row.values)
            elif (read := reader.read(row.line, row.values))[0].kind == "rated" and (
                header and not is_blank(name := row.values.get("ladder"))
            ):
                ladders.setdefault(key(str(name)), []).extend(read)
            else:
                drafts += read
        except ValueError as error:
            if not (header and isinstance(error, EmptyCellError)):
                raise TableError(path, row.line, str(error)) from error
            empty.append(row.line)
    for column in reader.used:
        table.check_unique(column)
    notes = [f"{table.describe()}; columns read: {', '.join(reader.used) or 'none'}"]
    if empty:
        lines = ", ".join(map(str, empty[:5])) + (", ..." if len(empty) > 5 else "")
        notes.append(f"left out {len(empty):,} rows with an empty text, score or label: line {lines}")
    return drafts + [join_rungs(rungs) for rungs in ladders.values()], notes


def _finish(path: Path, draft: Draft, scale: Scale) -> Row:
    try:
        bounds = [scale.bounds(mark) for mark in draft.marks]
    except ValueError as error:
        raise TableError(path, draft.line, str(error)) from error
    if draft.kind == "rated":
        return Rated(draft.texts[0], bounds[0], draft.reported)
    if draft.kind == "pair":
        return Pair(draft.texts[0], draft.texts[1], bounds[0], bounds[1])
    rungs = sorted((sum(ends) / 2, text) for ends, text in zip(bounds, draft.texts, strict=True))
    return Ladder([text for _, text in rungs], [grade for grade, _ in rungs], draft.domain)


def _checksum(files: Sequence[TextFile]) -> str:
    digest = hashlib.sha256()
    for file in files:
        for _, line in file.lines():
            digest.update(line.encode())
    return digest.hexdigest()


def read_source(paths: Sequence[Path], attribute: Attribute, options: DataOptions, is_only: bool) -> Source:
    path, stands_alone, in_doubt = paths[0], is_only, False
    if label := layouts.class_of(path):
        files = [TextFile(each, options.encoding) for each in paths]
        drafts = layouts.read_aligned(*files) if len(files) == 2 else layouts.read_class(files[0], label)
        notes = [f"aligned with {paths[1].name}, and used both ways"] if len(files) == 2 else []
    else:
        reader = RecordReader(attribute, options)
        table = open_table(path, reader.is_header, encoding=options.encoding, has_header=options.has_header)
        files, stands_alone = [table.file], is_only or table.kind != "jsonl"
        drafts, notes = _table_drafts(table, reader)
        in_doubt = table.kind != "jsonl" and not any(column.endswith("grade") for column in reader.used)
    scale = fit_scale(drafts, attribute, options, stands_alone)
    rows = [_finish(path, draft, scale) for draft in drafts]
    entry: dict[str, Any] = {"name": path.name, "rows": len(rows), "sha256": _checksum(files)}
    if options != DataOptions():  # a run does not resume with the data read in another way
        entry["read_as"] = notes + scale.describe()
    kinds = Counter({"rated": "rated texts"}.get(draft.kind, f"{draft.kind}s") for draft in drafts)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "no rows"
    report = [f"read {path}: {counts}", *(f"  {note}" for note in notes + scale.describe())]
    presumed = (min(scale.scores), max(scale.scores)) if in_doubt and scale.scores and not scale.ends else None
    return Source(rows, entry, report, scale.ends, presumed)

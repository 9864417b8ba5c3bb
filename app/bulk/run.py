"""One run from top to bottom: survey the input, resume or start the output, rewrite, report."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from app.bulk.answers import Answer, BulkError, Rewriter
from app.bulk.journal import Journal, State, open_journal
from app.bulk.render import Renderer
from app.bulk.source import ADDED, Source, survey
from app.bulk.stream import rewrite_in_order
from tabular.errors import TableError
from tabular.table import Row

SAVE_SECONDS = 0.25
LOG_EVERY = 60  # saves between two lines of progress, where there is no terminal for a bar

Connect = Callable[[dict[str, Any], Callable[[Rewriter], Awaitable[None]]], Awaitable[None]]


@dataclass(frozen=True)
class Task:
    source: Path
    out: Path
    fields: dict[str, Any]  # of each /rewrite request, except its text
    column: str | None = None
    encoding: str | None = None
    has_header: bool = True
    concurrency: int = 8
    overwrite: bool = False


def _check(task: Task) -> None:
    out = task.out
    if not math.isfinite(task.fields["grade"]):
        raise BulkError("--grade must be a finite number")
    if task.source.resolve().parent == out.resolve().with_name(f"{out.name}.partial"):
        raise BulkError(f"the input lies in the output's unfinished run; copy it out of {task.source.parent} first")
    if not out.exists():
        return
    if task.source.exists() and out.samefile(task.source):
        raise BulkError(f"{out} is the input; give the output another name")
    if not out.is_file():
        raise BulkError(f"the output must be a regular file, and {out} is not")
    with out.open("rb") as file:
        start = file.read(2**16)
    if start and b"achieved_grade" not in start and not task.overwrite:
        raise BulkError(f"{out} exists and is not the output of an earlier run; replace it with --overwrite")


async def _keep_saving(journal: Journal, total: int, console: Console) -> None:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task("rewriting", total=total, completed=journal.state.statuses.total())
        for tick in count(1):
            await asyncio.sleep(SAVE_SECONDS)
            journal.save()
            progress.update(bar, completed=(done := journal.state.statuses.total()))
            if tick % LOG_EVERY == 0 and not console.is_terminal:
                console.print(f"{done:,} of {total:,} rows")


async def _write(
    task: Task, source: Source, renderer: Renderer, journal: Journal, console: Console, rewrite: Rewriter
) -> None:
    def put(row: Row, answer: Answer | None) -> None:
        opening = "" if journal.state.rows else renderer.opening()
        journal.add(opening + renderer.line(row, answer), row.line, answer)

    rows = islice(source.table.rows(), journal.state.rows, None)
    try:
        async with asyncio.TaskGroup() as group:
            saving = group.create_task(_keep_saving(journal, source.total, console))
            await rewrite_in_order(source, rows, rewrite, task.concurrency, put)
            saving.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _summarise(out: Path, state: State, console: Console) -> None:
    counts = ", ".join(f"{number:,} {status}" for status, number in state.statuses.most_common())
    console.print(f"wrote {out}: {counts or 'no rows'}")
    if state.first_error:
        console.print(f"the first error is at {state.first_error}")
    if len(state.models) > 1:
        console.print(f"warning: the model changed during the run: {', '.join(sorted(state.models))}")


async def _run(task: Task, connect: Connect, console: Console) -> None:
    _check(task)
    source = survey(task.source, task.column, task.encoding, task.has_header)
    renderer = Renderer(source, task.out)
    console.print(f"read {task.source}: {source.total:,} rows ({source.table.describe()}); column {source.column}")
    if source.added != ADDED:
        console.print(f"the usual names are taken, so the new columns are {', '.join(source.added)}")
    reading = [source.table.describe(), source.table.file.encoding, source.table.newline]
    plan = task.fields | {"input": [source.checksum, *reading], "column": source.column}
    with open_journal(task.out, plan, task.overwrite) as journal:
        if journal.state.rows:
            console.print(f"resuming after {journal.state.statuses.total():,} rows")
        given = {name: value for name, value in task.fields.items() if value is not None}
        try:
            await connect(given, lambda rewrite: _write(task, source, renderer, journal, console, rewrite))
        except BaseException:
            if journal.state.models:
                console.print(f"stopped after {journal.state.statuses.total():,} rows; repeat the command to resume")
            raise
    _summarise(task.out, journal.state, console)


def run(task: Task, connect: Connect) -> None:
    """`connect` is given the requests' fields, and calls back with a rewriter."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    try:
        asyncio.run(_run(task, connect, console))
    except TableError as error:
        raise BulkError(str(error)) from error
    except OSError as error:
        raise BulkError(f"cannot write {task.out}: {error.strerror or error}") from error

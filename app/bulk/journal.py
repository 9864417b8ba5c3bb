"""The unfinished output, kept in a folder beside its destination so that a run can resume."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from app.bulk.answers import Answer, BulkError

_ROWS, _STATE, _LOCK = "rows", "state.json", "lock"


class State(BaseModel):
    plan: dict[str, Any]  # whatever decides the output
    rows: int = 0  # of the input, data or not
    size: int = 0  # the bytes of output that they made
    statuses: Counter[str] = Field(default_factory=Counter)
    models: set[str] = Field(default_factory=set)
    first_error: str | None = None


class Journal:
    def __init__(self, folder: Path, file: BinaryIO, state: State) -> None:
        self.folder, self.state, self._file = folder, state, file
        self._saved = state.rows

    def add(self, text: str, line: int, answer: Answer | None) -> None:
        state = self.state
        state.size += self._file.write(text.encode(errors="backslashreplace"))
        state.rows += 1
        if answer:
            state.statuses[answer.status] += 1
            state.models.update([answer.model] if answer.model else [])
            if answer.error and not state.first_error:
                state.first_error = f"line {line}: {answer.error}"

    def save(self) -> None:
        """The rows reach the disk before the state that counts them, so a kill at any moment is safe."""
        if self._saved != self.state.rows:
            self._file.flush()
            os.fsync(self._file.fileno())
            with (self.folder / "state.new").open("wb") as file:
                file.write(self.state.model_dump_json().encode())
                file.flush()
                os.fsync(file.fileno())
            os.replace(file.name, self.folder / _STATE)
            self._saved = self.state.rows


def _resumed(folder: Path, plan: dict[str, Any], overwrite: bool) -> State:
    fresh = State(plan=plan)
    if not (folder / _STATE).exists() or not (folder / _ROWS).exists():
        (folder / _STATE).unlink(missing_ok=True)
        return fresh
    try:
        state = State.model_validate_json((folder / _STATE).read_bytes())
        changed = [name for name in plan if state.plan.get(name) != plan[name]]
        if not changed and state.size <= (folder / _ROWS).stat().st_size:
            return state
    except ValidationError:
        changed = []
    if not overwrite:
        cause = (
            f"had another {' and '.join(changed)}: repeat its command to finish it, or" if changed else "is damaged:"
        )
        raise BulkError(f"the unfinished run in {folder} {cause} start again with --overwrite")
    (folder / _STATE).unlink()
    return fresh


@contextmanager
def open_journal(out: Path, plan: dict[str, Any], overwrite: bool) -> Iterator[Journal]:
    """Leaving it without an error puts the output in its place."""
    folder = out.with_name(f"{out.name}.partial")
    folder.mkdir(parents=True, exist_ok=True)
    if {path.name for path in folder.iterdir()} - {_ROWS, _STATE, _LOCK, "state.new"}:
        raise BulkError(f"{folder} is needed for the unfinished output, but holds other files")
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise BulkError(f"another run is writing {out}") from None
    is_spent = False
    try:
        with lock:
            state = _resumed(folder, plan, overwrite)
            with (folder / _ROWS).open("ab") as file:
                file.truncate(state.size)
                journal = Journal(folder, file, state)
                try:
                    yield journal
                finally:
                    is_spent = not state.models  # nothing was rewritten, so there is nothing to resume
                    journal.save()
            os.replace(folder / _ROWS, out)
            is_spent = True
    finally:
        if is_spent:
            shutil.rmtree(folder)

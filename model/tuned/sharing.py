"""Lets more jobs run than there are cores, so that those waiting for one network share a pass over its weights.

A job holds a core while it runs Python, and gives it up to wait for a pass. A pass is put off while there is other
work, for longer the more weights it reads, and so gathers company. A job alone never waits, and a core that
would be idle may help with its pass.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

In = TypeVar("In")
Out = TypeVar("Out")
_job = threading.local()


@dataclass(eq=False)
class Pass(Generic[In, Out]):
    run: Callable[[Sequence[In], bool], Sequence[Out]]  # no output may depend on the other inputs, or on being helped
    patience: float  # seconds for which later passes without any go first
    takes_help: bool = False  # from a second core

    def __call__(self, inputs: In) -> Out:
        cores: Cores | None = getattr(_job, "cores", None)
        return cores.share(self, inputs) if cores else self.run([inputs], False)[0]


def _held() -> threading.Lock:
    lock = threading.Lock()
    lock.acquire()
    return lock


@dataclass(eq=False)
class _Turn:
    inputs: Any = None
    due: float = 0.0
    go: threading.Lock = field(default_factory=_held)
    leads: Sequence["_Turn"] = ()  # those whose pass its thread is to run
    outcome: Any = None


class Cores:
    def __init__(self, count: int) -> None:
        self._lock, self._free, self._in_python = threading.Lock(), count, 0
        self._ready: deque[_Turn] = deque()
        self._waiting: dict[Pass[Any, Any], list[_Turn]] = {}

    def _hand_out(self) -> None:
        """One core runs Python first. A second would mostly wait for the interpreter, so it prefers a pass."""
        while self._free and (self._ready or self._waiting):
            if self._ready and not (self._in_python and self._waiting):
                turn, self._in_python = self._ready.popleft(), self._in_python + 1
            else:
                turns = self._waiting.pop(min(self._waiting, key=lambda shared: self._waiting[shared][0].due))
                turn = turns[-1]  # most likely this thread's, which is awake
                turn.leads = turns
            self._free -= 1
            turn.go.release()

    def _leave(self) -> None:
        self._free, self._in_python = self._free + 1, self._in_python - 1
        self._hand_out()

    def enter(self) -> None:
        with self._lock:
            self._ready.append(turn := _Turn())
            self._hand_out()
        turn.go.acquire()
        _job.cores = self

    def leave(self) -> None:
        _job.cores = None
        with self._lock:
            self._leave()

    def share(self, shared: Pass[In, Out], inputs: In) -> Out:
        turn = _Turn(inputs, time.monotonic() + shared.patience)
        with self._lock:
            self._waiting.setdefault(shared, []).append(turn)
            self._leave()
        turn.go.acquire()
        if turn.leads:
            self._lead(shared, turn)
            turn.go.acquire()
        if isinstance(turn.outcome, Exception):
            raise turn.outcome
        outcome: Out = turn.outcome
        return outcome

    def _lead(self, shared: Pass[Any, Any], leader: _Turn) -> None:
        turns, leader.leads = leader.leads, ()
        with self._lock:
            helped = shared.takes_help and self._free > 0
            self._free -= helped
        try:
            outcomes = shared.run([turn.inputs for turn in turns], helped)
        except Exception as error:  # it may be the fault of one, or of their size together
            outcomes = [error] if len(turns) == 1 else [_alone(shared, turn.inputs) for turn in turns]
        for turn, outcome in zip(turns, outcomes, strict=True):
            turn.outcome = outcome
        with self._lock:
            self._ready += reversed(turns)
            self._free += 1 + helped
            self._hand_out()


def _alone(shared: Pass[In, Out], inputs: In) -> Out | Exception:
    try:
        return shared.run([inputs], False)[0]
    except Exception as error:
        return error


@contextmanager
def holding(cores: Cores | None) -> Iterator[None]:
    """Runs this thread as a job on `cores`, or with None, as while it waits for another job, on none."""
    before: Cores | None = getattr(_job, "cores", None)
    _move(before, cores)
    try:
        yield
    finally:
        _move(cores, before)


def _move(before: Cores | None, after: Cores | None) -> None:
    if before:
        before.leave()
    if after:
        after.enter()

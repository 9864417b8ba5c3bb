"""What becomes of one row, wherever it is rewritten."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import get_args

from model.errors import CtvaeError
from model.jobs import Reason

ERROR = "error"


class BulkError(CtvaeError):
    """The run cannot go on. What it has written is kept."""


@dataclass(frozen=True)
class Answer:
    status: str
    text: str | None = None
    achieved_grade: float | None = None
    error: str | None = None
    model: str | None = None


Rewriter = Callable[[str], Awaitable[Answer]]


def failed(cause: str) -> Answer:
    return Answer(ERROR, error=cause)


def refused(code: str, message: str, field: str | None) -> Answer:
    """A refusal of this text is the row's error. Any other would meet every row, so it stops the run."""
    if field == "text" or code in get_args(Reason):
        return failed(message)
    raise BulkError(message)

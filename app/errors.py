"""The error envelope, and the status of each kind of failure."""

from collections.abc import Sequence
from typing import Any

from model.errors import RequestError, TooLargeError


class MalformedError(RequestError):
    pass


class UnavailableError(RequestError):
    pass


class DeadlineError(RequestError):
    pass


class UnauthorizedError(RequestError):
    pass


class SlowBodyError(RequestError):
    pass


class CrashError(Exception):
    """An unforeseen exception as plain data, which crosses from a worker without bringing torch along."""

    def __init__(self, kind: str, detail: str, frames: str) -> None:
        super().__init__(kind, detail, frames)
        self.kind, self.detail, self.frames = kind, detail, frames


INTERNAL = RequestError("internal_error", "the service failed; its log has the cause")
_STATUS: dict[type[RequestError], int] = {
    MalformedError: 400,
    UnauthorizedError: 401,
    SlowBodyError: 408,
    TooLargeError: 413,
    UnavailableError: 503,
    DeadlineError: 504,
}


def envelope(error: RequestError) -> dict[str, Any]:
    def printable(text: str) -> str:  # a message may quote a lone surrogate
        return text.encode(errors="backslashreplace").decode()

    field = error.field and printable(error.field)
    return {"error": {"code": error.code, "message": printable(error.message), "field": field}}


def status_of(error: RequestError) -> int:
    return 500 if error is INTERNAL else _STATUS.get(type(error), 422)


def from_validation(problems: Sequence[Any]) -> RequestError:
    """The clearest of pydantic's complaints. An unknown field goes first: it is often a missing one misspelt."""
    problem = min(problems, key=lambda problem: problem["type"] != "extra_forbidden")
    kind, message = problem["type"], problem["msg"]
    field = next((part for part in problem["loc"] if part != "body" and isinstance(part, str)), None)
    if kind == "json_invalid":
        return MalformedError("malformed_json", f"the body is not valid JSON: {problem['ctx']['error']}")
    if field is None:
        return MalformedError("malformed_json", "expected a JSON object in UTF-8, sent as application/json")
    if kind == "extra_forbidden":
        return RequestError("unknown_field", f"{field} is not a field of this request; /docs lists them", field)
    if kind == "missing":
        return RequestError("missing_field", f"{field} is required", field)
    if kind == "text_too_long":
        return TooLargeError(kind, message, field)
    if kind in ("blank_text", "invalid_unicode"):
        return RequestError(kind, f"{field} {message}", field)
    return RequestError("invalid_field", f"{field}: {message}", field)

"""JSON logs on standard error, one object a line."""

import logging
import traceback
from contextvars import ContextVar

from pythonjsonlogger.json import JsonFormatter

from app.errors import CrashError

log = logging.getLogger("ctvae")
request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "message"],
            rename_fields={"levelname": "level", "name": "logger"},
            timestamp="time",
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(level.upper())


def as_crash(error: BaseException) -> CrashError:
    if isinstance(error, CrashError):
        return error
    return CrashError(type(error).__name__, str(error), "".join(traceback.format_tb(error.__traceback__)))


def log_crash(error: Exception, with_text: bool) -> None:
    """An exception's message may quote the user's text; its type and its frames cannot."""
    crash = as_crash(error)
    fields = {"request_id": request_id.get(), "exception": crash.kind, "traceback": crash.frames}
    log.error("request failed", extra=fields | ({"detail": crash.detail} if with_text else {}))

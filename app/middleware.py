"""What every request passes through, outermost first. All pure ASGI, which is cheap and sees disconnects."""

import asyncio
import hashlib
import hmac
import logging
import os
import re
import time
from collections.abc import Collection, Mapping

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import metrics
from app.errors import INTERNAL, SlowBodyError, UnauthorizedError, envelope, status_of
from app.logs import log, log_crash, request_id
from app.schemas import MAX_BODY_BYTES
from app.settings import Settings
from model.errors import RequestError, TooLargeError

PROBES = frozenset({"/healthz", "/readyz", "/metrics"})
CLIENT_LEFT = 499
BODY_SECONDS = 60  # without a limit, a stalled upload would hold up a shutdown for ever
_REQUEST_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def error_response(
    scope: Scope, error: RequestError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    scope["ctvae.error"] = error.code
    status = status or status_of(error)
    return JSONResponse(envelope(error), status, _ERROR_HEADERS.get(status, headers))


def _header(scope: Scope, name: bytes) -> bytes:
    return next((value for key, value in scope["headers"] if key == name), b"")


class Observe:
    """Gives a request its id, its metrics and its log line, and answers for whatever is raised below."""

    def __init__(self, app: ASGIApp, routes: Collection[str], settings: Settings) -> None:
        self.app, self.routes, self.log_text = app, routes, settings.log_text

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), CLIENT_LEFT
        given = _header(scope, b"x-request-id")
        name = given.decode() if _REQUEST_ID.fullmatch(given) else os.urandom(16).hex()
        request_id.set(name)

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", name.encode())]
            await send(message)

        try:
            await self.app(scope, receive, stamped)
        except RequestError as error:
            await error_response(scope, error)(scope, receive, stamped)
        except Exception as error:
            log_crash(error, self.log_text)
            if status == CLIENT_LEFT:
                await error_response(scope, INTERNAL)(scope, receive, stamped)
        self._record(scope, name, status, time.perf_counter() - started)

    def _record(self, scope: Scope, name: str, status: int, seconds: float) -> None:
        route = scope["path"] if scope["path"] in self.routes else "other"
        metrics.REQUESTS.labels(route, status).inc()
        metrics.REQUEST_SECONDS.labels(route).observe(seconds)
        fields = {"request_id": name, "route": route, "status": status, "ms": round(1000 * seconds, 2)}
        if "ctvae.error" in scope:
            fields["error"] = scope["ctvae.error"]
        if self.log_text and scope.get("ctvae.body"):
            fields["body"] = scope["ctvae.body"].decode(errors="replace")
        log.log(logging.DEBUG if route in PROBES else logging.INFO, "request", extra=fields)


class RequireKey:
    def __init__(self, app: ASGIApp, public: Collection[str], settings: Settings) -> None:
        self.app, self.public = app, public
        # Digests are all one length, so a comparison does not give away a key's.
        self.digests = [hashlib.sha256(key.get_secret_value().encode()).digest() for key in settings.api_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in self.public:
            scheme, _, key = _header(scope, b"authorization").partition(b" ")
            digest = hashlib.sha256(key.strip()).digest()
            matches = sum(hmac.compare_digest(digest, known) for known in self.digests)
            if scheme.lower() != b"bearer" or not matches:
                raise UnauthorizedError("unauthorized", "send a valid API key as `Authorization: Bearer KEY`")
        await self.app(scope, receive, send)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError("body_too_large", f"the body is over the limit of {MAX_BODY_BYTES} bytes")


async def _read_body(scope: Scope, receive: Receive) -> bytes | None:
    """Counts a body as it streams, since a chunked one declares no length. None if the client has left."""
    _check_size(int(_header(scope, b"content-length") or 0))
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                _check_size(len(body))
                if not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        raise SlowBodyError("body_too_slow", f"the body did not arrive within {BODY_SECONDS} seconds") from None
    return None


class WhileConnected:
    """Reads the body, and from then on listens for the client's leaving, which cancels the request."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        if (body := await _read_body(scope, receive)) is None:
            return
        scope["ctvae.body"] = body

        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async def watch() -> None:
            await receive()  # after the body, the only message left is the disconnect
            connected.reschedule(0)

        try:
            async with asyncio.timeout(None) as connected:
                watcher = asyncio.create_task(watch())
                try:
                    await self.app(scope, replay, send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not connected.expired():
                raise

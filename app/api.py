"""The HTTP routes."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import error_response, from_validation
from app.schemas import MAX_BODY_BYTES, Envelope
from app.service import Service
from model.errors import RequestError

_HTTP_CODES = {400: "malformed_json", 404: "not_found", 405: "method_not_allowed", 413: "body_too_large"}


class BodyLimit:
    """Counts a body as it streams, since a chunked one declares no length."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES} bytes")
            return message

        await self.app(scope, counted, send)


async def _answer_error(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestError):
        return error_response(error)
    if isinstance(error, RequestValidationError):
        return error_response(from_validation(error.errors()))
    if isinstance(error, HTTPException):
        message = f"{request.method} {request.url.path}: {error.detail}"
        problem = RequestError(_HTTP_CODES.get(error.status_code, "http_error"), message)
        return error_response(problem, error.status_code, error.headers)
    return error_response(RequestError("internal_error", "the service failed; its log has the cause"), 500)


def create_app(service: Service) -> FastAPI:
    errors: dict[int | str, dict[str, Any]] = {status: {"model": Envelope} for status in (400, 413, 422, 503, 504)}
    app = FastAPI(title="ctvae", summary="Rewrites text at a chosen strength of an attribute.", responses=errors)
    app.add_middleware(BodyLimit)
    for kind in (RequestError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)
    for route in (service.rewrite, service.variants, service.generate, service.score, service.encode):
        app.post(f"/{route.__name__}")(route)
    app.get("/attributes")(service.describe)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str]:
        """The models are loaded."""
        service.check_ready()
        return {"status": "ready"}

    return app

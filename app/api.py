"""The HTTP routes."""

from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, disable_created_metrics, generate_latest
from starlette.exceptions import HTTPException
from starlette.routing import Route

from app.errors import from_validation
from app.middleware import PROBES, Observe, RequireKey, WhileConnected, error_response
from app.playground import PUBLIC_PATHS, add_playground
from app.schemas import Envelope
from app.service import Service
from model.errors import RequestError

_HTTP_CODES = {400: "malformed_json", 404: "not_found", 405: "method_not_allowed"}
_PUBLIC = PROBES | PUBLIC_PATHS | {"/docs", "/redoc", "/openapi.json"}


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return error_response(request.scope, from_validation(error.errors()))
    assert isinstance(error, HTTPException)
    message = f"{request.method} {request.scope['path']}: {error.detail}"
    problem = RequestError(_HTTP_CODES.get(error.status_code, "http_error"), message)
    return error_response(request.scope, problem, error.status_code, error.headers)


def _add_probes(app: FastAPI, service: Service) -> None:
    disable_created_metrics()  # type: ignore[no-untyped-call]

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str]:
        """A worker is loaded and warm, and the service is not shutting down."""
        service.check_ready()
        return {"status": "ready"}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _document_keys(app: FastAPI) -> None:
    """Gives /docs its Authorize button. FastAPI keeps the document that is changed here."""
    document = app.openapi()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path in document["paths"].keys() - _PUBLIC:
        for operation in document["paths"][path].values():
            operation["security"] = [{"key": []}]


def create_app(service: Service) -> FastAPI:
    statuses = (400, 401, 408, 413, 422, 503, 504)
    errors: dict[int | str, dict[str, Any]] = {status: {"model": Envelope} for status in statuses}
    app = FastAPI(title="ctvae", summary="Rewrites text at a chosen strength of an attribute.", responses=errors)
    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _answer_error)
    for route in (service.rewrite, service.variants, service.generate, service.score, service.encode):
        app.post(f"/{route.__name__}")(route)
    app.post("/rewrite/batch")(service.batch)
    app.get("/attributes")(service.describe)
    _add_probes(app, service)
    add_playground(app)

    app.add_middleware(WhileConnected)
    if service.settings.api_keys:
        app.add_middleware(RequireKey, _PUBLIC, service.settings)
        _document_keys(app)
    app.add_middleware(Observe, {route.path for route in app.routes if isinstance(route, Route)}, service.settings)
    return app

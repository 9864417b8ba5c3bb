"""Starts the service: behind uvicorn, or for one request from the command line."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import uvicorn
from pydantic import ValidationError

from app.api import create_app
from app.backend import ThreadBackend
from app.errors import from_validation
from app.schemas import Request
from app.service import Service, find_attribute
from app.settings import Settings
from model.catalog import find_checkpoints

R = TypeVar("R", bound=Request)
T = TypeVar("T")
NO_DEADLINE_MS = 2**40


def _build(settings: Settings, only: str | None = None) -> tuple[Service, ThreadBackend]:
    checkpoints = find_checkpoints(settings.checkpoints)
    attributes = {name: located.attribute for name, located in checkpoints.items()}
    if only is not None:
        name = find_attribute(attributes, only).name
        checkpoints = {name: checkpoints[name]}
    backend = ThreadBackend(checkpoints)
    return Service(attributes, backend, settings), backend


async def serve(settings: Settings) -> None:
    """Listen at once, so that the probes answer while the models load."""
    service, backend = _build(settings)
    server = uvicorn.Server(uvicorn.Config(create_app(service), host=settings.host, port=settings.port))

    async def load() -> None:
        try:
            await backend.start()
        except Exception:
            server.should_exit = True
            raise
        logging.getLogger("uvicorn.error").info("Ready: %s", ", ".join(backend.models.values()))

    loading = asyncio.create_task(load())
    await server.serve()
    await loading


async def ask_once(settings: Settings, route: Callable[[Service, R], Awaitable[T]], kind: type[R], **fields: Any) -> T:
    """Load only the attribute that the request names, and answer it."""
    try:
        request = kind(**fields)
    except ValidationError as error:
        raise from_validation(error.errors()) from None
    service, backend = _build(settings.model_copy(update={"timeout_ms": NO_DEADLINE_MS}), request.attribute)
    await backend.start()
    return await route(service, request)

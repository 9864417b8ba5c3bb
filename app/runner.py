"""Starts the service: with its workers behind a socket, or in this process for the command line."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import ValidationError

from app.backend import ThreadBackend, load_engine
from app.errors import from_validation
from app.logs import configure_logs
from app.pool import WorkerPool
from app.settings import Settings
from app.worker import Loader
from model.catalog import find_checkpoints

if TYPE_CHECKING:
    from app.schemas import Request
    from app.service import Service

R = TypeVar("R", bound="Request")
T = TypeVar("T")
NO_DEADLINE_MS = 2**40


async def serve(settings: Settings, load: Loader = load_engine) -> None:
    """Listen at once, so that the probes answer while the models load. `load` is called in each worker."""
    configure_logs(settings.log_level)
    checkpoints = find_checkpoints(settings.checkpoints)
    async with WorkerPool(checkpoints, settings, load) as pool:
        from app.server import listen  # only now, so that the web stack is imported while the workers load

        await listen({name: located.attribute for name, located in checkpoints.items()}, pool, settings)


def _build(settings: Settings, only: str | None = None) -> tuple["Service", ThreadBackend]:
    from app.service import Service, find_attribute

    checkpoints = find_checkpoints(settings.checkpoints)
    attributes = {name: located.attribute for name, located in checkpoints.items()}
    if only is not None:
        name = find_attribute(attributes, only).name
        checkpoints = {name: checkpoints[name]}
    backend = ThreadBackend(checkpoints, settings)
    return Service(attributes, backend, settings), backend


async def ask_once(
    settings: Settings, route: Callable[["Service", R], Awaitable[T]], kind: type[R], **fields: Any
) -> T:
    """Load only the attribute that the request names, and answer it."""
    try:
        request = kind(**fields)
    except ValidationError as error:
        raise from_validation(error.errors()) from None
    service, backend = _build(settings.model_copy(update={"timeout_ms": NO_DEADLINE_MS}), request.attribute)
    await backend.start()
    return await route(service, request)

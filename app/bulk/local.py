"""Rewrites rows with the models in this process."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError

from app.bulk.answers import Answer, Rewriter, failed, refused
from app.bulk.gather import GatheringBackend
from app.errors import UnavailableError, from_validation
from app.runner import ask_once
from app.schemas import RewriteRequest
from app.service import Service
from app.settings import Settings
from model.errors import RequestError


async def _rewrite(service: Service, fields: dict[str, Any]) -> Answer:
    while True:
        try:
            result = await service.rewrite(RewriteRequest(**fields))
        except ValidationError as invalid:
            error = from_validation(invalid.errors())
            return refused(error.code, error.message, error.field)
        except UnavailableError:  # more rows are in flight than the settings admit
            await asyncio.sleep(0.1)
        except RequestError as error:
            return refused(error.code, error.message, error.field)
        except Exception as error:
            return failed(f"the model failed on this text: {error!r}")
        else:
            return Answer(result.status, result.text, result.achieved_grade, model=result.model)


async def with_models(settings: Settings, fields: dict[str, Any], work: Callable[[Rewriter], Awaitable[None]]) -> None:
    async def route(loaded: Service, _: RewriteRequest) -> None:
        service = Service(loaded.attributes, GatheringBackend(loaded.backend), loaded.settings)
        await work(lambda text: _rewrite(service, fields | {"text": text}))

    await ask_once(settings, route, RewriteRequest, text="The options are checked before the models load.", **fields)

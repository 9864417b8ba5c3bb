"""Rewrites rows through a running service, and waits for it when it asks."""

import math
import time
from asyncio import sleep
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from app.bulk.answers import Answer, BulkError, Rewriter, failed, refused
from app.schemas import Envelope

BACKOFF = (0.5, 1, 2, 4, 8, 15, 30, 30, 30)  # seconds between tries while the service is away
ROW_TRIES = 3  # for a failure that this very text may cause
TIMEOUT = httpx.Timeout(300, connect=10)


class _Result(BaseModel):
    text: str
    achieved_grade: float
    status: str
    model: str = "unknown"


def _retry_after(response: httpx.Response) -> float | None:
    """The header holds seconds or a date."""
    value = response.headers.get("Retry-After", "")
    try:
        seconds = float(value)
    except ValueError:
        date = parsedate_tz(value)
        seconds = mktime_tz(date) - time.time() if date else math.nan
    return max(seconds, 0.1) if math.isfinite(seconds) else None


def _row_fault(response: httpx.Response) -> str | None:
    """A failure that the text may cause. Two of them come with Retry-After, yet would come back for ever."""
    if response.status_code in (500, 504):
        return response.reason_phrase
    if response.status_code == 503:
        with suppress(ValidationError):
            code = Envelope.model_validate_json(response.content).error.code
            return code if code in ("worker_lost", "out_of_memory") else None
    return None


def _answer(response: httpx.Response) -> Answer:
    status, place = response.status_code, response.url.copy_with(userinfo=b"")
    if status in (401, 403):
        raise BulkError(f"{place} needs a valid API key: set CTVAE_API_KEY, or give --api-key")
    if status == 413:
        return failed("the text is over the service's size limit")
    try:
        if status == 200:
            result = _Result.model_validate_json(response.content)
            return Answer(result.status, result.text, result.achieved_grade, model=result.model)
        if status in (400, 422):
            error = Envelope.model_validate_json(response.content).error
            return refused(error.code, error.message, error.field)
    except ValidationError:
        pass
    raise BulkError(f"{place} answered {status}, and not as a ctvae service would; check --url")


class _Remote:
    def __init__(self, client: httpx.AsyncClient, url: httpx.URL, fields: dict[str, Any]) -> None:
        self.client, self.url, self.fields = client, url, fields
        self._not_before = 0.0  # one Retry-After holds back every row
        self._has_answered = False

    async def _post(self, text: str) -> httpx.Response:
        waits = iter(BACKOFF)
        while True:
            waited_for = 0.0
            while waited_for < self._not_before:
                waited_for = self._not_before
                await sleep(max(waited_for - time.monotonic(), 0))
            try:
                response = await self.client.post(self.url, json=self.fields | {"text": text})
            except httpx.RequestError as error:
                cause = str(error) or type(error).__name__
                if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and not self._has_answered:
                    waits = iter(())  # more likely a wrong address than a restart
            else:
                self._has_answered = True
                if response.status_code not in (408, 429, 502, 503) or _row_fault(response):
                    return response
                if (asked := _retry_after(response)) is not None:
                    self._not_before = max(self._not_before, time.monotonic() + asked)
                    continue
                cause = f"it answers {response.status_code}"
            if (wait := next(waits, None)) is None:
                raise BulkError(f"cannot reach {self.url.copy_with(userinfo=b'')}: {cause}")
            await sleep(wait)

    async def rewrite(self, text: str) -> Answer:
        for wait in (0, *BACKOFF[: ROW_TRIES - 1]):
            await sleep(wait)
            response = await self._post(text)
            if (fault := _row_fault(response)) is None:
                return _answer(response)
        return failed(f"the service answered {response.status_code} {fault}, {ROW_TRIES} times")


def _route(url: str) -> httpx.URL:
    try:
        route = httpx.URL(url.rstrip("/").removesuffix("/rewrite") + "/rewrite")
    except httpx.InvalidURL as error:
        raise BulkError(f"--url is not valid: {error}") from error
    if route.scheme not in ("http", "https") or not route.host or not 0 <= (route.port or 0) <= 65535:
        raise BulkError("--url must look like http://localhost:8000")
    return route


async def with_service(
    url: str, api_key: str | None, fields: dict[str, Any], work: Callable[[Rewriter], Awaitable[None]]
) -> None:
    route, api_key = _route(url), (api_key or "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise BulkError("the API key must be printable ASCII")
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    use_proxy = route.host not in ("localhost", "127.0.0.1", "::1")
    async with httpx.AsyncClient(headers=headers, timeout=TIMEOUT, trust_env=use_proxy) as client:
        await work(_Remote(client, route, fields).rewrite)

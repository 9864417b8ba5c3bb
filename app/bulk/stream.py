"""Keeps several rows in flight, and hands them over in the file's order."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from app.bulk.answers import Answer, Rewriter, failed
from app.bulk.source import Source
from tabular.table import Row

WINDOW = 4  # rows held for each one in flight, so that a slow row does not leave the others idle


async def rewrite_in_order(
    source: Source, rows: Iterable[Row], rewrite: Rewriter, concurrency: int, put: Callable[[Row, Answer | None], None]
) -> None:
    slots = asyncio.Semaphore(concurrency)
    window: deque[tuple[Row, asyncio.Task[Answer | None]]] = deque()

    async def answer(row: Row) -> Answer | None:
        if not row.is_data:
            return None
        try:
            text = source.text_of(row)
        except ValueError as error:
            return failed(str(error))
        async with slots:
            return await rewrite(text)

    async def drain(down_to: int) -> None:
        while len(window) > down_to:
            row, task = window[0]
            put(row, await task)
            window.popleft()

    try:
        for row in rows:
            window.append((row, asyncio.create_task(answer(row))))
            await drain(WINDOW * concurrency)
        await drain(0)
    finally:
        for _, task in window:
            task.cancel()
        await asyncio.gather(*(task for _, task in window), return_exceptions=True)

"""Requests that arrive together are answered together, since a batch costs little more than one."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any, NamedTuple

from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import CHUNK_ITEMS

# Clients that were just answered come back at once. Waiting for them keeps batches whole, and
# costs a lone client this share of the last batch's time.
_WAIT_SHARE, _LONGEST_WAIT = 0.05, 0.05


class _Request(NamedTuple):
    items: Sequence[Any]
    reply: asyncio.Future[list[Json]]


class Batcher:
    """For one event loop. `answer` runs on `worker`, and gives a record for each item."""

    def __init__(self, answer: Callable[[Sequence[Any]], list[Json]], worker: Executor) -> None:
        self._answer, self._worker = answer, worker
        self._waiting: deque[_Request] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._seconds = 0.0
        self.open_items = 0

    async def __call__(self, items: Sequence[Any]) -> list[Json]:
        reply: asyncio.Future[list[Json]] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(items, reply))
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        self.open_items += len(items)
        try:
            return await asyncio.shield(reply)
        finally:
            self.open_items -= len(items)

    async def _drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(min(_WAIT_SHARE * self._seconds, _LONGEST_WAIT))
            batch, size, began = [], 0, time.monotonic()
            while self._waiting and size < CHUNK_ITEMS:
                batch.append(self._waiting.popleft())
                size += len(batch[-1].items)
            await self._settle(batch)
            self._seconds = time.monotonic() - began

    async def _settle(self, batch: Sequence[_Request]) -> None:
        items = [item for request in batch for item in request.items]
        try:
            records = iter(await asyncio.wrap_future(self._worker.submit(self._answer, items)))
        except Exception as error:
            if len(batch) == 1:
                batch[0].reply.set_exception(error)
                return
            for request in batch:  # One request's fault must not fail the others.
                await self._settle([request])
            return
        for request in batch:
            request.reply.set_result([next(records) for _ in request.items])

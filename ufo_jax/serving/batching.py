"""Requests of like size wait in one lane, and those that wait together are answered together.

A batch costs little more than one request. Lanes take turns, so that a short request never waits
for a long one, and each runs one batch at a time, so that threads and memory are bounded.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ufo_jax.inference.encoder import Json
from ufo_jax.serving.turns import Dropped, Job, Turns

# Clients that were just answered come back at once. Waiting for them keeps batches whole, and
# costs a lone client this share of the last batch's time.
_WAIT_SHARE, _LONGEST_WAIT = 0.05, 0.05
_ITEM_BYTES = 64  # However short an item is, its hypotheses are read.
_FIRST_LANE_BYTES, _LANE_RATIO = 512, 4
_BATCH_BYTES = 1 << 14
Answer = Callable[[Sequence[Any]], list[Json]]


class QueueFull(Exception):
    pass


class _Request(NamedTuple):
    items: Sequence[Any]
    size: int
    reply: asyncio.Future[list[Json]]


class Batcher:
    """One model's lanes, for one event loop. `answer` gives a record for each item."""

    def __init__(self, name: str, answer: Answer, turns: Turns, max_queue: int) -> None:
        self._name, self._answer, self._turns, self._max_queue = name, answer, turns, max_queue
        self._lanes: dict[int, _Lane] = {}

    async def __call__(self, items: Sequence[Any], body_bytes: int) -> list[Json]:
        """Cancelling the call drops its work."""
        size = body_bytes + _ITEM_BYTES * len(items)
        number = max(0, math.ceil(math.log(size / _FIRST_LANE_BYTES, _LANE_RATIO)))
        if number not in self._lanes:
            self._lanes[number] = _Lane(self._name, number, self._answer, self._turns)
        if self._lanes[number].open_items + len(items) > self._max_queue:
            raise QueueFull
        return await self._lanes[number](items, size)


class _Lane:
    def __init__(self, model: str, number: int, answer: Answer, turns: Turns) -> None:
        self._model, self._number, self._answer, self._turns = model, number, answer, turns
        self._worker = ThreadPoolExecutor(1)
        self._waiting: deque[_Request] = deque()
        self._draining: asyncio.Task[None] | None = None
        self._seconds = 0.0
        self.open_items = 0

    async def __call__(self, items: Sequence[Any], size: int) -> list[Json]:
        request = _Request(items, size, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if not self._draining or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        self.open_items += len(items)
        try:
            return await request.reply
        finally:
            self.open_items -= len(items)
            if request.reply.cancelled():
                self._waiting = deque(other for other in self._waiting if other is not request)

    async def _drain(self) -> None:
        while self._waiting:
            await asyncio.sleep(min(_WAIT_SHARE * self._seconds, _LONGEST_WAIT))
            batch, size, began = [], 0, time.monotonic()
            while self._waiting and size < _BATCH_BYTES:
                batch.append(self._waiting.popleft())
                size += batch[-1].size
            await self._settle(batch)
            self._seconds = time.monotonic() - began

    async def _settle(self, batch: Sequence[_Request]) -> None:
        if not (batch := [request for request in batch if not request.reply.done()]):
            return
        try:
            records = iter(await self._answered(batch))
        except Dropped:
            return
        except Exception as error:
            if len(batch) > 1:
                for request in batch:  # One request's fault must not fail the others.
                    await self._settle([request])
            elif not batch[0].reply.done():
                batch[0].reply.set_exception(error)
            return
        for request in batch:
            own = [next(records) for _ in request.items]
            if not request.reply.done():
                request.reply.set_result(own)

    async def _answered(self, batch: Sequence[_Request]) -> list[Json]:
        job = Job(self._model, self._number)
        items = [item for request in batch for item in request.items]

        def drop_if_unwanted(_: object) -> None:
            if all(request.reply.done() for request in batch):
                self._turns.drop(job)

        for request in batch:
            request.reply.add_done_callback(drop_if_unwanted)
        running = self._worker.submit(self._turns.run, job, lambda: self._answer(items))
        return await asyncio.wrap_future(running)

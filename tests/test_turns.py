"""How the server shares its time, and joins requests."""

import asyncio
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ufo_jax.pausing import pause
from ufo_jax.serving import turns as turns_module
from ufo_jax.serving.batching import Batcher
from ufo_jax.serving.turns import Job, Turns


def test_models_share_the_time_equally_and_so_do_a_model_s_lanes(monkeypatch):
    clock, spent, turns = SimpleNamespace(now=0), Counter(), Turns()
    monkeypatch.setattr(turns_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(turns_module, "_LONGEST_TURN", 60)
    steps = {Job("a", 0): 1, Job("a", 1): 5, Job("b", 0): 2}

    def work(job, until):
        while clock.now < until:
            clock.now += steps[job]
            spent[job] += steps[job]
            pause()

    def start(job):
        while len(turns._waiting) < len(steps) - 1 and not spent:
            threading.Event().wait(0.01)
        work(job, 1400)

    earlier = next(iter(steps))
    turns.run(earlier, lambda: work(earlier, 1000))  # Time that nobody else wanted is not owed.
    spent.clear()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: turns.run(job, lambda: start(job)), steps))
    assert [spent[job] for job in steps] == pytest.approx([100, 100, 200], abs=10)


def test_a_step_that_never_pauses_holds_up_no_other_job():
    turns, begun, answered = Turns(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        stuck = pool.submit(turns.run, Job("a", 1), lambda: begun.set() or answered.wait(30))
        assert begun.wait(30)
        turns.run(Job("a", 0), answered.set)
        assert stuck.result()


def test_requests_are_joined_without_those_that_left_and_a_fault_stays_with_its_own():
    batches = []

    def answer(items):
        batches.append(items)
        return [1 / item for item in items]

    async def send():
        batcher = Batcher("a", answer, Turns(), 8)
        calls = [asyncio.create_task(batcher(items, 10)) for items in ([1, 2], [0], [5], [4])]
        await asyncio.sleep(0)
        calls.pop(2).cancel()
        return await asyncio.gather(*calls, return_exceptions=True)

    first, second, third = asyncio.run(send())
    assert batches[0] == [1, 2, 0, 4]
    assert (first, type(second), third) == ([1, 0.5], ZeroDivisionError, [0.25])

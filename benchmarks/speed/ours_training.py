"""Our compiled step on the paper's episode, with the frozen pass over fresh queries timed apart."""

import time
from typing import Any

import jax
import numpy as np

from benchmarks.speed.worker import Call, Job
from ufo_jax.data.episodes import Episodes, EpisodeSizes, Member, Pool
from ufo_jax.data.windows import cut_pairs
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.heads import Head
from ufo_jax.runtime import devices
from ufo_jax.runtime.runner import Runner
from ufo_jax.tasks import Pair
from ufo_jax.training.batches import Batches
from ufo_jax.training.loop import initial_state
from ufo_jax.training.recipes import Recipe
from ufo_jax.training.step import Setup, compiled_step


class GivenEpisodes(Episodes):
    """The driver's source pairs in the driver's order, so that every contender sees the same."""

    def __call__(self, step: int) -> list[Member]:
        support, count = len(self.source_support), self._sizes.source_queries
        queries = range(support + step * count, support + (step + 1) * count)
        return [
            *(Member(index, -1, True, False) for index in range(support)),
            *(Member(index, -1, False, True) for index in queries),
            *self._target_members(step),
        ]


def prepare(job: Job) -> Call:
    jax.config.update("jax_enable_compilation_cache", False)
    runner = Runner(load_backbone(job["model"]), job["precision"] == "bfloat16")

    def pool(rows: list[list[str]]) -> Pool:
        pairs = [Pair(premise, hypothesis) for premise, hypothesis, _ in rows]
        readings = cut_pairs(runner.backbone.tokenizer, pairs, job["max_length"])
        tokens = [reading.sequences[0] for reading in readings]
        return Pool(tokens, [row[2] for row in rows], [[index] for index in range(len(rows))])

    turns = job["source_queries"]
    sizes = EpisodeSizes(
        len(job["source_support"]) // 3,
        len(turns[0]),
        len(job["target_support"]),
        job["target_queries_per_class"],
    )
    source = pool(job["source_support"] + [row for turn in turns for row in turn])
    episodes = GivenEpisodes(source, pool(job["target_support"]), sizes, seed=0)
    recipe = Recipe("gated", len(turns), 1e-4, 1e-4, sizes, job["trainable_layers"])
    setup = Setup(runner.architecture, recipe, Head("gated", two_way=True))
    # Room for the two supports only, as in a long run, where each source query comes once.
    support_tokens = sum(
        map(len, [*source.tokens[: 3 * sizes.source_support], *episodes.target.tokens])
    )
    room = 4 * runner.architecture.width * support_tokens
    batches = Batches(runner, episodes, setup.depth, len(turns), 1, room)
    used = (jax.devices()[0],)
    step = compiled_step(setup, used, batches.shape)
    state = devices.replicate(initial_state(setup, runner, 0), used)

    def call(turn: int) -> dict[str, Any]:
        nonlocal state
        start = time.perf_counter()
        batch = batches(turn, [0])
        frozen_seconds = time.perf_counter() - start
        state, _ = jax.block_until_ready(step(state, batch, np.uint32(0), np.uint32(turn)))
        return {"frozen_pass_seconds": frozen_seconds}

    return call

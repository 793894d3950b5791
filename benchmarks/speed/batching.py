"""Give a scoring peer sorted pairs and its best batch size."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.speed.checkpoint_files import entailment_column, load_tokenizer, token_ids
from benchmarks.speed.worker import Call, Job

Pair = tuple[str, str]
Logits = Callable[[list[Pair], int], np.ndarray]

BATCH_SIZES = (1, 4, 8, 16)


def tuned_scoring(job: Job, logits: Logits) -> Call:
    """`logits(pairs, batch_size)` is the peer. Choosing its batch size also warms it up."""
    tokenizer = load_tokenizer(job["model"], job["max_length"])
    lengths = np.array([len(ids) for ids in token_ids(tokenizer, job["pairs"])])
    order = np.argsort(-lengths)
    pairs = [(job["pairs"][index][0], job["pairs"][index][1]) for index in order]
    batch_size = _best_batch_size(logits, pairs, lengths[order].tolist())
    column = entailment_column(job["model"])

    def call(turn: int) -> dict[str, Any]:
        odds = np.exp(logits(pairs, batch_size))[np.argsort(order)]
        entailment = odds[:, column] / odds.sum(axis=1)
        return {"entailment": entailment.tolist(), "batch_size": batch_size}

    return call


def _best_batch_size(logits: Logits, pairs: list[Pair], lengths: list[int]) -> int:
    """Time a few pairs of middling length, and scale by the padding of the whole set."""
    start = max(0, (len(pairs) - max(BATCH_SIZES)) // 2)
    subset = slice(start, start + max(BATCH_SIZES))

    def projected_seconds(size: int) -> float:
        began = time.perf_counter()
        logits(pairs[subset], size)
        seconds = time.perf_counter() - began
        return seconds * _padded_tokens(lengths, size) / _padded_tokens(lengths[subset], size)

    # Untimed, so that no candidate pays for reading the weights or growing the heap.
    logits(pairs[subset], max(BATCH_SIZES))
    return min(BATCH_SIZES, key=projected_seconds)


def _padded_tokens(lengths: Sequence[int], size: int) -> int:
    batches = (lengths[start : start + size] for start in range(0, len(lengths), size))
    return sum(len(batch) * max(batch) for batch in batches)

"""The matrix-product operations that a job cannot do without.

Padding is not counted, nor is the last layer's work on tokens that nothing reads.
"""

from collections.abc import Sequence

import numpy as np

from benchmarks.speed.checkpoint_files import load_tokenizer, read_config, token_ids
from benchmarks.speed.worker import Job

FORWARD_AND_BACKWARD = 3
DISTINCT_PROTOTYPES = 5
# Weights, in units of width squared, that meet each (prototype, query) pair: the quarter of W1
# that reads their product, then W2, W3 and W4.
MATCHING_WEIGHTS = 4 + 16 + 8 + 2


def scoring_flops(job: Job) -> float:
    return sum(_layer_flops(job, job["pairs"]))


def frozen_pass_flops(job: Job, turn: int) -> float:
    return sum(_layer_flops(job, job["source_queries"][turn])[: -job["trainable_layers"]])


def cached_step_flops(job: Job, turn: int) -> float:
    source_queries = job["source_queries"][turn]
    pairs = source_queries + job["source_support"] + job["target_support"]
    encoder = sum(_layer_flops(job, pairs)[-job["trainable_layers"] :])
    matches = DISTINCT_PROTOTYPES * (len(source_queries) + 2 * job["target_queries_per_class"])
    block = 2 * matches * MATCHING_WEIGHTS * read_config(job["model"])["hidden_size"] ** 2
    return FORWARD_AND_BACKWARD * (encoder + block)


def _layer_flops(job: Job, pairs: Sequence[Sequence[str]]) -> list[float]:
    config = read_config(job["model"])
    width, inner = config["hidden_size"], config["intermediate_size"]
    tokenizer = load_tokenizer(job["model"], job["max_length"])
    lengths = np.array([len(ids) for ids in token_ids(tokenizer, pairs)], float)
    keys_and_values = 4 * width**2 * lengths
    per_output_token = 4 * width**2 + 4 * width * inner + 4 * width * lengths
    whole = float((keys_and_values + lengths * per_output_token).sum())
    last = float((keys_and_values + per_output_token).sum())
    return [whole] * (config["num_hidden_layers"] - 1) + [last]

"""The k training examples, and fixed samples to score."""

import numpy as np

from ufo_jax.data.benchmarks import layouts, nli
from ufo_jax.data.benchmarks.split import Split
from ufo_jax.errors import InputError

# Any value serves, but a new one changes every figure that was scored on a sample.
_SCORING_SEED = 2020


def sample_examples(name: str, split: Split, k: int, seed: int) -> Split:
    """k examples per class; k questions of MCTest; k passages of GAP. -1 takes them all.

    For one seed, a larger k adds to the examples of a smaller one.
    """
    layouts.check_name(name)
    if k == -1:
        return split
    if k < 0:
        raise InputError(f"k is {k}; use a number of examples, or -1 for all of them")
    order = _shuffled(len(split.items), seed)
    if name in nli.LABELS:
        groups = {
            f"examples of {label}": [i for i in order if split.labels[i] == label]
            for label in nli.LABELS[name].values()
        }
    else:
        groups = {"questions" if name == "mctest" else "passages": order}
    unit, fewest = min(groups.items(), key=lambda group: len(group[1]))
    if len(fewest) < k:
        raise InputError(
            f"k is {k}, but {name} has only {len(fewest)} {unit}; lower k, or use -1 for all"
        )
    return split.take(group[rank] for rank in range(k) for group in groups.values())


def sample_items(split: Split, limit: int) -> Split:
    """At most `limit` items, the same in every run; a larger limit adds to them. 0 takes all."""
    if limit < 0:
        raise InputError(f"the limit is {limit}; use a number of items, or 0 for all of them")
    if limit == 0:
        return split
    return split.take(sorted(_shuffled(len(split.items), _SCORING_SEED)[:limit]))


def _shuffled(count: int, seed: int) -> list[int]:
    # Unlike Generator, RandomState promises the same stream in every version of numpy.
    return np.random.RandomState(seed % 2**32).permutation(count).tolist()

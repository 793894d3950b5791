"""Each class's share of a file, from a model's probabilities and a random labelled sample.

This is prediction-powered inference with a tuned weight (PPI++, Angelopoulos et al. 2023):

    share = mean(y over the sample) + weight * (mean(p over the file) - mean(p over the sample))

The weight is the slope of y on p, so a model that knows nothing leaves the sample's own share.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.intervals import wilson

LEVEL = 0.9
# A sample can miss a model's rare errors, so it is charged with as many as Wilson's interval adds.
_UNSEEN_ERRORS = NormalDist().inv_cdf((1 + LEVEL) / 2) ** 2 / 2


class Shares(NamedTuple):
    """Each is [classes], from 0 to 1. `low` and `high` bound the 90% interval."""

    share: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Sample(NamedTuple):
    """Rows drawn at random, and answered by a model that had not learnt from them."""

    probabilities: np.ndarray  # [n, classes]
    truths: np.ndarray  # [n, classes], of 0 and 1

    def take(self, rows: ArrayLike) -> "Sample":
        return Sample(self.probabilities[np.asarray(rows)], self.truths[np.asarray(rows)])


def estimate_shares(
    probabilities: ArrayLike,
    sample_probabilities: ArrayLike,
    sample_labels: ArrayLike,
    *,
    multi_label: bool = False,
) -> Shares:
    """The shares among N rows, of which n were drawn at random and labelled.

    >>> share, low, high = estimate_shares(p, p[drawn], labels[drawn])

    Args:
        probabilities: [N, classes], for every row, the sampled ones included.
        sample_probabilities: [n, classes], from a model that had not learnt from those rows.
        sample_labels: [n] class numbers, or [n, classes] of 0 and 1.
        multi_label: whether a row has any number of labels. If not, the shares add up to 1.
    """
    every, labels = np.asarray(probabilities, float), np.asarray(sample_labels)
    rows, classes = every.shape
    truths = np.eye(classes)[labels.astype(int)] if labels.ndim == 1 else labels.astype(float)
    sample = Sample(np.asarray(sample_probabilities, float).reshape(truths.shape), truths)
    if not rows or len(truths) > rows:
        raise ValueError(f"a sample of {len(truths)} cannot have been drawn from {rows} rows")
    return shares_from_mean(every.mean(0), rows, sample, multi_label=multi_label)


def tuned_weight(sample: Sample) -> np.ndarray:
    """For each class, the weight from 0 to 1 that leaves the least variance."""
    if len(sample.truths) < 3:  # A line fits any two points.
        return np.zeros(sample.truths.shape[1])
    centred = sample.probabilities - sample.probabilities.mean(0)
    slope = (centred * sample.truths).sum(0) / np.maximum((centred**2).sum(0), 1e-12)
    return np.asarray(slope.clip(0, 1))


def shares_from_mean(
    mean: np.ndarray,
    rows: int,
    sample: Sample,
    *,
    multi_label: bool = False,
    weight: np.ndarray | None = None,
    within: bool = True,
    unions: np.ndarray | None = None,
) -> Shares:
    """Like `estimate_shares`, from the mean of the rows' probabilities, which can be streamed.

    Args:
        weight: in place of the sample's own. A small group takes that of the whole sample.
        within: whether the sample is among the rows, or only from the same source.
        unions: [classes, U] of 0 and 1, to give the shares of U sets of classes instead.
    """

    def united(values: np.ndarray) -> np.ndarray:
        return values if unions is None else values @ unions

    size = len(sample.truths)
    if not size:
        return Shares(share := united(mean), np.zeros_like(share), np.ones_like(share))
    if within and size == rows:
        return Shares(*[united(sample.truths.mean(0))] * 3)
    weight = tuned_weight(sample) if weight is None else weight
    residuals = sample.truths - weight * sample.probabilities
    # The sampled rows' labels are known, so only the other rows' share is estimated.
    unknown = rows - size if within else rows
    known = sample.truths.sum(0) if within else np.zeros_like(mean)
    rest = (rows * mean - sample.probabilities.sum(0)) / unknown if within else mean
    share = (residuals.mean(0) + weight * rest).clip(0, 1)
    if not multi_label and share.any():
        share = share / share.sum()
    known, residuals = united(known), united(residuals)
    share = ((known + unknown * united(share)) / rows).clip(0, 1)

    # Wilson's interval, for the size of a plain sample that would be as exact as this one.
    squares = residuals.var(0) * size * size / max(size - 2, 1)
    gain = (size * share * (1 - share) + _UNSEEN_ERRORS) / (squares + _UNSEEN_ERRORS)
    effective = size * gain / (1 - size / rows if within else 1 + size / rows)
    low, high = np.array([wilson(*both, LEVEL) for both in zip(share, effective, strict=True)]).T
    return Shares(share, np.maximum(low, known / rows), np.minimum(high, (known + unknown) / rows))


def is_random(mean: np.ndarray, sample: Sample) -> bool:
    """Whether a random sample's probabilities could lie this far from the rows' `mean`.

    By the Chernoff bound, which holds for rare classes too, fewer than one in 10,000 fails.
    """
    found, expected = np.clip([sample.probabilities.mean(0), mean], 1e-12, 1 - 1e-12)
    divergence = found * np.log(found / expected)
    divergence += (1 - found) * np.log((1 - found) / (1 - expected))
    return bool(len(sample.truths) * divergence.max() < np.log(2 * len(mean) * 10_000))

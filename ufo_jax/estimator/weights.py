"""`sample_weight`. A fit takes a weight as a number of copies."""

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.examples import LabelledItems

MOST_COPIES = 32  # Each costs as much time as another example.


def read_weights(sample_weight: ArrayLike | None, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    try:
        weights = np.array(sample_weight, float)
    except (TypeError, ValueError):
        weights = np.array(np.nan)
    if weights.shape != (count,) or not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError(f"sample_weight needs {count} numbers, 0 or more; give one for each item")
    return weights


def repeated(examples: LabelledItems, weights: np.ndarray) -> LabelledItems:
    """The lightest example counts once, and the others in proportion. None may weigh 0."""
    ratios = weights[list(examples.places)] / weights[list(examples.places)].min()
    copies = np.rint(ratios)
    if copies.max() > MOST_COPIES:
        raise InputError(
            f"one sample_weight is {ratios.max():.0f} times another, and the limit is "
            f"{MOST_COPIES}; give the lightest examples 0, or more weight"
        )
    if not np.allclose(copies, ratios):
        notices.warning("sample_weight is rounded to whole multiples of the lightest weight")
    return examples.take(np.repeat(np.arange(len(copies)), copies.astype(int)).tolist())

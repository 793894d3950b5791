import numpy as np
import pytest

from ufo_jax.training.adapt import threshold_offset


@pytest.mark.parametrize(
    ("before", "after", "offset"),
    [
        ([1, -3], [5, -5], -1),  # Both classes rose by 1 on average, which is undone.
        ([-5, -7], [4, -4], -2),  # Zero-shot was far off: the threshold stays between the classes.
        ([-5, -7], [-5, -7], 0),
    ],
)
def test_the_threshold_offset(before, after, offset):
    assert threshold_offset(np.array(before), np.array(after), np.array([True, False])) == offset

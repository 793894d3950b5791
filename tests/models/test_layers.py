import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.models.layers import project


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 5), (4, 4), (5, 3)])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.1)])
def test_the_products_own_gradients_are_right(inputs, outputs, bfloat16, tolerance):
    random = np.random.default_rng(0)
    x, weight, upstream = (
        random.normal(size=shape).astype(np.float32)
        for shape in ((7, inputs), (outputs, inputs), (7, outputs))
    )
    _, backward = jax.vjp(lambda *both: project(*both, bfloat16), x, weight)
    by_x, by_weight = backward(upstream)
    assert_allclose(by_x, upstream @ weight, atol=tolerance)
    assert_allclose(by_weight, upstream.T @ x, atol=tolerance)

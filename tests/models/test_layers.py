import re

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.models.layers import Dropout, project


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


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="other back ends fold transposes freely")
def test_no_bfloat16_product_of_a_step_has_a_transpose_folded_in():
    def loss(x, weight):
        return (project(x, weight, True) ** 2).sum()

    arrays = np.ones((96, 128), np.float32), np.ones((160, 128), np.float32)
    program = jax.jit(jax.grad(loss, (0, 1))).lower(*arrays).compile().as_text()
    assert re.findall(r"_contracting_dims=\{(\d)\}", program) == ["1", "0"] * 3


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.7])
def test_dropout_drops_its_share_independently_and_keeps_the_mean(rate):
    ones = np.ones((401, 251), np.float32)
    first, again, other = (
        np.ravel(Dropout(rate).apply({}, ones, rngs={"dropout": jax.random.key(seed)}))
        for seed in (0, 0, 1)
    )
    dropped = first == 0
    assert dropped.mean() == pytest.approx(rate, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.02)
    # Neighbours come from one random word.
    assert (dropped[:-1:2] & dropped[1::2]).mean() == pytest.approx(rate**2, abs=0.008)
    assert (dropped & (other == 0)).mean() == pytest.approx(rate**2, abs=0.008)
    assert (first == again).all()

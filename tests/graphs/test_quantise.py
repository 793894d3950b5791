import numpy as np
import pytest

from ufo_jax.graphs.graph import Graph, Port
from ufo_jax.graphs.quantise import quantise, whole_weights
from ufo_jax.inference.sessions import open_session

WIDTH = 128


def error_and_operators(spoil):
    """Of one dense layer in int8, on the typical tokens of inputs that it has not seen."""
    random = np.random.default_rng(0)
    weight, x = (random.normal(size=(rows, WIDTH)).astype("f4") for rows in (32, 600))
    spoil(x)
    graph = Graph({"x": Port(x.dtype, ("tokens", WIDTH))})
    graph.give("y", graph.add("Gemm", "x", weight, np.ones(32, "f4"), transB=1))
    graph = quantise(graph, [{"x": x[:200]}, {"x": x[200:400]}])
    model, weights = graph.with_weights_as_inputs()
    (found,) = open_session(model).run(None, {"x": x[400:], **weights})
    error = np.median(abs(found - x[400:] @ weight.T - 1)) / WIDTH**0.5
    return error, {node.operator.split(".")[-1] for node in graph.nodes}


@pytest.mark.parametrize(
    ("spoilt", "size", "products"),
    [
        (np.s_[:, 3], 200, {"MatMulIntegerToFloat"}),
        (np.s_[::20, 3], 2000, {"MatMulIntegerToFloat", "Gemm"}),
        (np.s_[::20], 2000, {"Gemm"}),
    ],
    ids=["smoothed", "worst channels in float", "all in float"],
)
def test_outliers_get_the_cheapest_cure_that_works(spoilt, size, products):
    def spoil(x):
        x[spoilt] += size

    error, operators = error_and_operators(spoil)
    assert error < 0.02
    assert operators & {"MatMulIntegerToFloat", "Gemm"} == products


def test_no_two_neighbouring_products_can_saturate():
    weight = np.random.default_rng(0).uniform(-1, 1, (64, 256)).astype("f4")
    whole, scales = whole_weights(weight)
    assert abs(whole.astype(int).reshape(-1, 2).sum(1)).max() * 255 < 2**15
    assert (abs(whole * scales[:, None] - weight) <= scales[:, None] * 0.501).all()

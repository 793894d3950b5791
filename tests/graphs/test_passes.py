"""The ONNX graphs give what JAX gives, for every family and any shape of batch."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.data.packing import even_batches
from ufo_jax.graphs.convert import convert
from ufo_jax.graphs.graph import Port
from ufo_jax.graphs.passes import backbone_graph
from ufo_jax.inference.sessions import feed, open_session
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.runner import Runner

FAMILIES = Path(__file__).parents[1] / "fixtures" / "families"


@pytest.mark.parametrize("family", ["bert", "deberta-v2"])
def test_a_graph_agrees_with_jax(family, tmp_path):
    backbone = load_backbone(FAMILIES / family)
    tokenizer, random = backbone.tokenizer, np.random.default_rng(0)
    tokens = [tokenizer.pair(random.integers(5, 30, n), [7, 8]) for n in (50, 3, 9, 20, 12, 12)]
    sides = [tokenizer.sides(one) for one in tokens]
    backbone_graph(backbone.architecture, backbone.params, None, (1,)).write(tmp_path / "a.onnx")
    session = open_session(tmp_path / "a.onnx")
    expected = Runner(backbone, False).summaries(tokens, (1,))._asdict()
    layouts = even_batches([len(one) for one in tokens], 64)
    assert len({layout.segments.shape for layout in layouts}) > 1
    for layout in layouts:
        found = session.run(list(expected), feed(layout, tokens, sides))
        for ours, theirs in zip(found, expected.values(), strict=True):
            assert_allclose(ours, theirs[layout.members], atol=1e-5)


def test_a_primitive_without_a_rule_is_named():
    inputs = {"x": Port(np.dtype("f4"), ("n",))}
    with pytest.raises(NotImplementedError, match="JAX's sin"):
        convert(lambda params, x: {"y": jnp.sin(x)}, {}, inputs)

import importlib.util

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ufo_jax import InputError
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime import int8
from ufo_jax.runtime.int8 import Int8Runner
from ufo_jax.runtime.precision import runner_at
from ufo_jax.runtime.sentences import SentenceEncoder

TEXTS = ["the cat purrs", "stock prices fell sharply", "a goal in extra time. " * 9]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "cache_root", lambda: tmp_path)
    return tmp_path / "int8"


@pytest.fixture
def backbone(tiny_model):
    return load_backbone(tiny_model)


@pytest.fixture
def tokens(backbone):
    return [backbone.tokenizer.pair(ids, [9, 10]) for ids in backbone.tokenizer.encode(TEXTS)]


def test_it_is_near_float32_with_the_checkpoints_weights_and_with_trained_ones(backbone, tokens):
    trained = {"layer_1": backbone.params["layer_0"]}
    found = []
    for runner in (Int8Runner(backbone), runner_at(backbone, "float32")):
        found.append([runner.summaries(tokens, (1,), one) for one in (None, runner.place(trained))])
    for rounded, exact in zip(*found, strict=True):
        assert 1e-4 < abs(rounded.logits - exact.logits).max() < 0.05
        assert_allclose(rounded.means, exact.means, atol=0.05)
    assert abs(found[0][0].logits - found[0][1].logits).max() > 0.1


def test_batches_side_by_side_give_each_sequence_its_own_result(backbone, monkeypatch):
    monkeypatch.setattr(int8, "usable_cores", lambda: 2)
    monkeypatch.setattr(int8, "_BATCH_TOKENS", 1)
    tokens = [backbone.tokenizer.pair(range(9, 9 + n), [n]) for n in (7, 30, 5, 12, 21)]
    runner = Int8Runner(backbone)
    alone = [runner.summaries([one]).logits[0] for one in tokens]
    assert_allclose(runner.summaries(tokens).logits, alone, atol=1e-6)
    assert len(runner.weights[0].sessions) == 2


def test_training_reads_float32_activations(backbone, tokens):
    runners = Int8Runner(backbone), runner_at(backbone, "float32")
    assert_array_equal(*(runner.activations(tokens, 1)[0].states for runner in runners))


def test_a_sentence_encoder_runs_in_it_too(tiny_encoder):
    found = [SentenceEncoder.at(tiny_encoder, one).vectors(TEXTS) for one in ("int8", "float32")]
    assert 1e-5 < abs(found[0] - found[1]).max() < 0.02


def test_the_cache_is_used_and_mended_and_bounded(backbone, tokens, cache, monkeypatch):
    made, make = [], int8.int8_graph
    monkeypatch.setattr(int8, "int8_graph", lambda *given: made.append(1) or make(*given))
    first = Int8Runner(backbone).summaries(tokens).logits
    assert_array_equal(Int8Runner(backbone).summaries(tokens).logits, first)
    assert len(made) == 1
    (file,) = cache.glob("*/model.data")
    file.write_bytes(b"")
    assert_array_equal(Int8Runner(backbone).summaries(tokens).logits, first)
    monkeypatch.setattr(int8, "_MOST_CACHED_BYTES", 1)
    Int8Runner(backbone).summaries(tokens, (1,))
    assert len(made) == 3
    assert len(list(cache.iterdir())) == 1 and not file.exists()


def test_it_works_without_a_cache(backbone, tokens, cache, caplog):
    cache.write_text("in the way")
    assert np.isfinite(Int8Runner(backbone).summaries(tokens).logits).all()
    assert "UFO_JAX_CACHE" in caplog.text


def test_a_missing_package_is_named(backbone, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="int8 needs .*pip install onnx onnxruntime"):
        Int8Runner(backbone)

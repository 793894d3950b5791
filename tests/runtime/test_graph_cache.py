import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ufo_jax import UFOEntail, tasks
from ufo_jax.graphs import folder
from ufo_jax.inference import onnx_encoder
from ufo_jax.inference.arithmetic import log_softmax
from ufo_jax.inference.encoder import Adaptation
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.heads import Head
from ufo_jax.runtime import graph_cache, opener
from ufo_jax.runtime.activation_cache import MemoryCache
from ufo_jax.runtime.opener import Opener

TEXTS = ["the cat purrs", "stock prices fell sharply", "a goal in extra time. " * 9]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(graph_cache, "cache_root", lambda: tmp_path)
    return tmp_path / "graphs"


@pytest.fixture
def backbone(tiny_model):
    return load_backbone(tiny_model)


@pytest.fixture
def tokens(backbone):
    return [backbone.tokenizer.pair(ids, [9, 10]) for ids in backbone.tokenizer.encode(TEXTS)]


@pytest.fixture
def trained(backbone):
    params = {"layer_1": backbone.params["layer_0"]}
    return Adaptation(dataclasses.asdict(Head()), 1, params, np.zeros((6, 16), "f4"))


def unshared(backbone, adaptation=None):
    """As a new process would open it."""
    return graph_cache.CachedGraphs(
        graph_cache.Source(backbone.location, "nli", "int8", adaptation)
    )


def test_it_is_near_float32_with_the_checkpoints_weights_and_with_trained_ones(
    backbone, tokens, trained
):
    found = []
    for opens in (Opener("int8"), Opener("float32")):
        encoders = [
            opens.encoder("entailment", backbone.checkpoint, one) for one in (None, trained)
        ]
        outputs = [encoder.encode_pairs(tokens) for encoder in encoders]
        found.append([one._replace(logits=log_softmax(one.logits)) for one in outputs])
    for rounded, exact in zip(*found, strict=True):
        assert 1e-4 < abs(rounded.logits - exact.logits).max() < 0.05
        assert_allclose(rounded.means, exact.means, atol=0.05)
    assert abs(found[0][0].logits - found[0][1].logits).max() > 0.1


def test_batches_side_by_side_give_each_sequence_its_own_result(backbone, monkeypatch):
    monkeypatch.setattr(onnx_encoder, "usable_cores", lambda: 2)
    monkeypatch.setattr(onnx_encoder, "_BATCH_TOKENS", 1)
    tokens = [backbone.tokenizer.pair(range(9, 9 + n), [n]) for n in (7, 30, 5, 12, 21)]
    encoder = unshared(backbone)
    alone = [encoder.encode_pairs([one]).logits[0] for one in tokens]
    assert_array_equal(encoder.encode_pairs(tokens).logits, alone)
    assert len(encoder._sessions) == 2


def test_outputs_come_back_whole_from_a_cache_of_activations(backbone, tokens):
    plain, cached = (
        Opener("int8", cache=cache).encoder("entailment", backbone.checkpoint)
        for cache in (None, MemoryCache(1 << 20))
    )
    for _ in range(2):
        np.testing.assert_equal(cached.encode_pairs(tokens), plain.encode_pairs(tokens))


def test_training_reads_float32_activations(tiny_model):
    def trained_at(precision):
        model = UFOEntail(tasks.Entailment(), tiny_model, steps=1, trainable_layers=1)
        model.set_params(precision=precision, progress=False)
        model.fit([(text, "It is a pet.") for text in TEXTS[:2]], [True, False])
        assert model._model.scorer.encoder.precision == precision
        return model._model.scorer.encoder.adaptation.params

    np.testing.assert_equal(trained_at("int8"), trained_at("float32"))


def test_a_sentence_encoder_runs_in_it_too(tiny_encoder):
    found = [
        Opener(one).sentence_encoder(tiny_encoder).vectors(TEXTS) for one in ("int8", "float32")
    ]
    assert 1e-5 < abs(found[0] - found[1]).max() < 0.02


def test_the_cache_is_used_and_mended_and_bounded(backbone, tokens, trained, cache, monkeypatch):
    made, make = [], folder.write_encoder
    monkeypatch.setattr(folder, "write_encoder", lambda *given: made.append(1) or make(*given))
    first = unshared(backbone).encode_pairs(tokens).logits
    assert_array_equal(unshared(backbone).encode_pairs(tokens).logits, first)
    assert len(made) == 1
    (file,) = cache.glob("*/model.data")
    file.write_bytes(b"")
    assert_array_equal(unshared(backbone).encode_pairs(tokens).logits, first)
    monkeypatch.setattr(graph_cache, "_MOST_CACHED_BYTES", 1)
    unshared(backbone, trained)
    assert len(made) == 3
    assert len(list(cache.iterdir())) == 1 and not file.exists()


def test_it_works_without_a_cache(backbone, tokens, cache, caplog):
    cache.write_text("in the way")
    assert np.isfinite(unshared(backbone).encode_pairs(tokens).logits).all()
    assert "UFO_JAX_CACHE" in caplog.text


def test_auto_rounds_only_a_model_that_was_measured_or_fitted_so(backbone, monkeypatch):
    def opened(fitted_in=None, **options):
        encoder = Opener(**options).encoder("entailment", backbone.checkpoint, None, fitted_in)
        return type(encoder).__name__, encoder.precision

    assert opened() == ("CachedGraphs", "float32")
    assert opened("int8") == ("CachedGraphs", "int8")
    monkeypatch.setattr(opener, "_SAFE_IN_INT8", {backbone.location.name})
    assert opened() == ("CachedGraphs", "int8")
    assert opened("float32") == opened("bfloat16") == ("CachedGraphs", "float32")
    assert opened(prefers_jax=True) == opened(precision="float32") == ("JaxEncoder", "float32")
    monkeypatch.setattr(opener, "has_accelerator", lambda: True)
    assert opened()[0] == "JaxEncoder"

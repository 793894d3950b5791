import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.tiny import write_model
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.activation_cache import ActivationCache, MemoryCache
from ufo_jax.runtime.encoder import Encoder, Weights

SEQUENCES = [np.arange(4, 4 + length, dtype=np.int32) for length in (5, 9, 5)]


def test_the_folder_stays_within_its_limit_and_keeps_the_newest(tmp_path):
    cache = ActivationCache(tmp_path, 50_000)
    for number in range(100):
        cache.put("scope", np.array([number]), np.full(250, number, "f4"))
        assert sum(file.stat().st_size for file in tmp_path.glob("*/*")) <= 50_000
    assert cache.get("scope", np.array([0])) is None
    assert_array_equal(cache.get("scope", np.array([99])), np.full(250, 99))


def test_a_full_memory_cache_keeps_what_came_first():
    cache = MemoryCache(2500)
    for number in range(3):
        cache.put("scope", np.array([number]), np.full(250, number, "f4"))
    assert_array_equal(cache.get("scope", np.array([1])), np.ones(250))
    assert cache.get("scope", np.array([2])) is None
    assert cache.get("other", np.array([1])) is None


def test_a_damaged_entry_counts_as_absent(tmp_path):
    cache = ActivationCache(tmp_path, 50_000)
    cache.put("scope", SEQUENCES[0], np.ones(100))
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(file.read_bytes()[:200])
    assert cache.get("scope", SEQUENCES[0]) is None


def test_entries_are_reused_but_never_across_models_depths_or_weights(tmp_path, monkeypatch):
    cache = ActivationCache(tmp_path / "cache", 1 << 20)
    for seed in (0, 1):
        encoder = Encoder(load_backbone(write_model(tmp_path / "model", seed=seed)), False)
        for depth in (1, 2):
            cached = encoder.activations(SEQUENCES, depth, cache)
            assert_array_equal(cached[1], encoder.activations(SEQUENCES, depth)[1])
    plain = encoder.features(SEQUENCES, None, 1, cache)
    assert_allclose(plain, encoder.features(SEQUENCES), atol=1e-6)
    hidden = {"weight": np.zeros((16, 16), "f4"), "bias": np.zeros(16, "f4")}
    trained = Weights({"hidden": hidden}, encoder.weights)
    assert not encoder.features(SEQUENCES, trained, 1, cache).any()

    monkeypatch.delattr(Encoder, "_batch")
    assert_array_equal(encoder.features(SEQUENCES, None, 1, cache), plain)

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.tiny import write_model
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.activation_cache import ActivationCache, MemoryCache
from ufo_jax.runtime.runner import Runner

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
        runner = Runner(load_backbone(write_model(tmp_path / "model", layers=3, seed=seed)), False)
        for depth in (1, 2):
            cached = runner.activations(SEQUENCES, depth, (), cache)
            assert_array_equal(cached[1].states, runner.activations(SEQUENCES, depth)[1].states)
    plain = runner.summaries(SEQUENCES, (1, 2), None, 1, cache)
    for through_cache, direct in zip(plain, runner.summaries(SEQUENCES, (1, 2)), strict=True):
        assert_allclose(through_cache, direct, atol=1e-6)
    assert_allclose(plain.means[1, 1, 0], cached[1].states.mean(0), atol=1e-6)
    hidden = {"weight": np.zeros((16, 16), "f4"), "bias": np.zeros(16, "f4")}
    trained = runner.place({"hidden": hidden})
    assert not runner.summaries(SEQUENCES, (1, 2), trained, 1, cache).features.any()

    monkeypatch.setattr("ufo_jax.runtime.runner.forward", None)
    assert_array_equal(runner.summaries(SEQUENCES, (1, 2), None, 1, cache).means, plain.means)

import dataclasses
import functools
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ufo_jax.data.episodes import Episodes, EpisodeSizes, Pool
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.heads import Head
from ufo_jax.runtime.runner import Runner
from ufo_jax.tasks.base import NLI_CLASSES
from ufo_jax.training import loop, step
from ufo_jax.training.batches import Batches
from ufo_jax.training.recipes import Recipe

RECIPE = Recipe(
    "anchored", 4, 1e-3, 1e-2, EpisodeSizes(2, 5, 8), 2, 0.0, leave_one_out=True, ranking="margin"
)


def episodes(k=3, sizes=RECIPE.sizes):
    random = np.random.default_rng(0)

    def sequences(count):
        return [random.integers(4, 900, n).astype("i4") for n in random.integers(20, 90, count)]

    items = [[2 * item, 2 * item + 1] for item in range(k)]
    target = Pool(sequences(2 * k), ["entailment", "not_entailment"] * k, items)
    return Episodes(Pool(sequences(30), NLI_CLASSES * 10, []), target, sizes, seed=0)


class Log:
    def __init__(self):
        self.metrics, self.saved = [], {}

    def restore(self, like):
        return max(self.saved.items()) if self.saved else None

    def log(self, step, metrics):
        self.metrics.append(metrics)

    def best_step(self):
        scores = [row["dev_score"] for row in self.metrics if "dev_score" in row]
        return 1 + int(np.argmax(scores)) if scores else 0

    def is_due(self, step):
        return True

    def save(self, step, snapshot):
        self.saved[step] = snapshot

    def losses(self):
        return [(row["l_S"], row["l_T"]) for row in self.metrics]


def train(model, recipe=RECIPE, k=3, bfloat16=False, log=None, **options):
    runner, log = Runner(load_backbone(model), bfloat16), log or Log()
    setup = step.Setup(runner.architecture, recipe, Head(recipe.head, two_way=True))
    options = loop.LoopOptions(recorder=log, **options)
    return loop.train(setup, runner, episodes(k, recipe.sizes), 0, options), log


@pytest.fixture(scope="module")
def plain(tiny_model):
    return train(tiny_model)


def test_the_first_losses_are_those_of_the_checkpoint(tiny_model, plain):
    runner, drawn = Runner(load_backbone(tiny_model), False), episodes()

    def probabilities(tokens):
        return np.asarray(jax.nn.softmax(runner.summaries(tokens).logits))

    queries = [one.pair for one in drawn(0) if one.query and one.group < 0]
    source = probabilities([drawn.source.tokens[index] for index in queries])
    source_loss = -np.log(source[range(5), np.array(queries) % 3]).mean()
    right, wrong = probabilities(drawn.target.tokens).reshape(3, 2, 3).transpose(1, 0, 2)
    pairs = -np.log([right[:, 0], 1 - wrong[:, 0]]).mean()
    ranking = np.log1p((wrong[:, 0] / wrong[:, 2]) / (right[:, 0] / right[:, 2])).mean()
    assert_allclose(plain[1].losses()[0], [source_loss, pairs + ranking], rtol=1e-4)
    assert plain[1].losses()[-1][1] < plain[1].losses()[0][1]


def test_the_authors_loss_replaces_the_targets_alone(tiny_model, plain):
    recipe = RECIPE.updated(steps=1, ranking="none", authors_loss=True)
    logits = Runner(load_backbone(tiny_model), False).summaries(episodes().target.tokens).logits
    twice = jax.nn.log_softmax(jax.nn.softmax(logits) * np.array([[1], [-1]] * 3))
    expected = plain[1].losses()[0][0], -twice[:, 0].mean()
    assert_allclose(train(tiny_model, recipe)[1].losses()[0], expected, rtol=1e-4)


def test_the_gate_moves_to_the_side_that_is_right(tiny_model):
    runner, log, drawn = Runner(load_backbone(tiny_model), False), Log(), episodes(k=4)
    for tokens, label in zip(drawn.target.tokens, drawn.target.labels, strict=True):
        tokens[::2] = 5 if label == "entailment" else 6
    recipe = dataclasses.replace(
        RECIPE, steps=12, learning_rate=0, block_learning_rate=1e-4, gate_gain=500
    )
    setup = step.Setup(runner.architecture, recipe, Head("anchored", True, feature="means"))
    standard = Standardizer.of(runner.summaries(drawn.target.tokens, (1,)).means)._asdict()
    loop.train(setup, runner, drawn, 0, loop.LoopOptions(recorder=log), {"standard": standard})
    first, last = log.metrics[0], log.metrics[-1]
    assert last["target_accuracy"] == 1 > last["source_accuracy"]
    assert last["lambda"] < first["lambda"] - 0.03


def test_a_resumed_run_ends_with_the_same_bits(tiny_model, plain):
    log = Log()
    log.saved = {2: plain[1].saved[2]}
    jax.tree.map(assert_array_equal, train(tiny_model, log=log)[0], plain[0])
    assert len(log.metrics) == 2


def test_nothing_compiles_after_the_first_step(tiny_model, caplog):
    log, counts = Log(), []
    log.log = lambda *_: counts.append(sum("Compiling" in one for one in caplog.messages))
    step.compiled_step.cache_clear()
    with jax.log_compiles():
        train(tiny_model, log=log)
    assert len(counts) == 4
    assert counts[0] == counts[-1] > 0


def test_bfloat16_follows_float32_and_keeps_float32_weights(tiny_model, plain):
    _, log = train(tiny_model, bfloat16=True)
    assert_allclose(log.losses(), plain[1].losses(), rtol=0.03)
    assert log.losses() != plain[1].losses()
    assert {leaf.dtype.name for leaf in jax.tree.leaves(log.saved[4])} == {"float32", "int32"}


def test_rematerialising_changes_nothing(tiny_model, plain, monkeypatch):
    monkeypatch.setattr(step, "REMATERIALISE_ABOVE", 0)
    step.compiled_step.cache_clear()
    assert_allclose(train(tiny_model)[1].losses(), plain[1].losses(), rtol=1e-4)


def test_frozen_layers_run_once_a_pair_within_the_budget_and_again_past_it(tiny_model, monkeypatch):
    runner, drawn = Runner(load_backbone(tiny_model), False), episodes()
    seen, run = [], runner.activations
    monkeypatch.setattr(
        runner, "activations", lambda new, *rest, **how: seen.extend(new) or run(new, *rest, **how)
    )
    cached = Batches(runner, drawn, 1, 8, 1)
    batches = [cached(number, [0]) for number in range(8)]
    assert len(seen) == 36
    uncached = Batches(runner, drawn, 1, 8, 1, cache_bytes=0)
    for number, batch in enumerate(batches):
        assert_allclose(uncached(number, [0]).packed.values, batch.packed.values, atol=1e-5)
    assert len(seen) == 36 + 8 * 17


def test_dev_selection_keeps_the_best_step(tiny_model):
    scores = iter([50.0, 70.0, 70.0, 60.0])
    params, log = train(tiny_model, dev_score=lambda _: next(scores), dev_every=1)
    jax.tree.map(assert_array_equal, params, log.saved[2].state.params)


def test_a_run_stops_once_dev_has_stalled_and_stays_stopped(tiny_model):
    scores = iter([70.0, 70.0, 60.0, 99.0])
    options = {"dev_score": lambda _: next(scores), "dev_every": 1, "patience": 2}
    params, log = train(tiny_model, **options)
    resumed, _ = train(tiny_model, log=log, **options)
    assert list(log.saved) == [1, 2, 3]
    for kept in (params, resumed):
        jax.tree.map(assert_array_equal, kept, log.saved[1].state.params)


def test_a_non_finite_loss_stops_the_run_and_is_never_saved(tiny_model, monkeypatch):
    make = Batches.__call__

    def poisoned(self, number, devices):
        batch = make(self, number, devices)
        return batch._replace(weights=batch.weights * np.nan) if number == 2 else batch

    monkeypatch.setattr(Batches, "__call__", poisoned)
    log = Log()
    with pytest.raises(loop.Diverged, match="step 3"):
        train(tiny_model, log=log)
    assert list(log.saved) == [1, 2]


def compare_device_counts(model):
    """Adam hides a gradient's scale, so its first moments are compared too."""
    for k, counts in ((3, (2, 4)), (1, (4,))):
        recipe = dataclasses.replace(RECIPE, trainable_layers=1)
        _, alone = train(model, recipe, k, device_count=1)
        for count in counts:
            _, shared = train(model, recipe, k, device_count=count)
            assert_allclose(shared.losses()[0], alone.losses()[0], rtol=1e-5)
            # Adam makes whole steps out of the rounding in gradients that are nearly zero.
            assert_allclose(shared.losses(), alone.losses(), rtol=1e-3)
            for number, tolerance in ((1, 1e-6), (3, 2e-4)):
                moments = (log.saved[number].state.optimiser for log in (shared, alone))
                jax.tree.map(functools.partial(assert_allclose, atol=tolerance), *moments)
    print("compared on", jax.device_count())


def test_one_two_and_four_devices_agree(tiny_model):
    script = f"from tests.training.test_loop import *; compare_device_counts({tiny_model!r})"
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert "compared on 4" in done.stdout, done.stderr

import itertools
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.inference.arithmetic import unit
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.changes import as_changes, with_changes
from ufo_jax.runtime.jax_encoder import JaxEncoder, runner_at
from ufo_jax.training import texts
from ufo_jax.training.loop import LoopOptions


class Log:
    def __init__(self):
        self.losses = []

    def log(self, step, metrics):
        self.losses.append(metrics["loss"])

    def restore(self, like):
        return None

    def is_due(self, step):
        return False


def losses(model, device_count=1, multi_label=False, labels=3):
    runner, random = (
        runner_at(load_backbone(model, "sentence"), "float32"),
        np.random.default_rng(0),
    )
    tokens = [random.integers(4, 900, length, np.int32) for length in [200, *range(5, 34)]]
    vectors = unit(np.array([one[:128].mean(0) for one in JaxEncoder(runner).token_states(tokens)]))
    pooling, membership = (
        [np.ones(len(one)) for one in tokens],
        np.eye(labels)[np.arange(30) % labels],
    )
    options = LoopOptions(recorder=(log := Log()), device_count=device_count)
    given = texts.Texts(tokens, pooling, vectors, membership, multi_label)
    texts.train_on_texts(runner, given, 0, options)
    return log.losses


def test_a_text_meets_prototypes_made_without_it():
    random = np.random.default_rng(0)
    offsets, membership = random.normal(size=(7, 5)), random.dirichlet(np.ones(3), 7)
    found = texts.held_out_cosines(offsets, membership, membership.T @ offsets)
    for n, row in enumerate(found):
        others = np.delete(membership, n, 0).T @ np.delete(offsets, n, 0)
        assert_allclose(row, unit(others) @ unit(offsets[n]), atol=1e-5)


def test_a_labels_only_text_has_no_say_and_no_gradient_blows_up():
    offsets = np.array([[0.3, 0.4]], np.float32)

    def cosine(one):
        return texts.held_out_cosines(one, np.ones((1, 1)), one).sum()

    assert cosine(offsets) == pytest.approx(0, abs=1e-4)
    assert np.abs(jax.grad(cosine)(offsets)).max() < 1


@pytest.mark.parametrize("lengths", [[7] * 5, [128] * 9, [3] * 400, list(range(3, 129))])
def test_episodes_fit_their_rows_and_meet_every_text_in_the_first_pass(lengths):
    met = []
    for rows in itertools.islice(texts.episodes(lengths, 0), 40):
        members = [n for row in rows for n in row.members]
        assert len(set(members)) == len(members) <= 144 and 0 < len(rows) <= 6
        assert all(sum(lengths[n] for n in row.members) <= 128 for row in rows)
        met += members
    assert set(met[: len(lengths) + 12]) == set(range(len(lengths)))


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_loss_falls(tiny_encoder, multi_label):
    found = losses(tiny_encoder, multi_label=multi_label)
    assert found[-1] < 0.95 * found[1]


def test_as_many_texts_train_again_under_more_labels(tiny_encoder):
    assert losses(tiny_encoder, labels=3)[0] < losses(tiny_encoder, labels=10)[0]


def test_one_and_four_devices_agree(tiny_encoder):
    script = (
        f"from tests.training.test_texts import *; model = {tiny_encoder!r}; "
        "assert_allclose(losses(model, 4), losses(model, 1), rtol=1e-3); print(jax.device_count())"
    )
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.stdout.strip() == b"4", done.stderr


def test_changes_take_a_byte_each_and_come_back_within_a_step():
    random = np.random.default_rng(0)
    before = {"layer": {"weight": random.normal(size=(40, 50)), "bias": np.ones(40)}, "other": {}}
    change = random.normal(size=(40, 50)) * np.geomspace(1e-6, 1e-2, 40)[:, None]
    changes = as_changes(
        before, {"layer": before["layer"] | {"weight": before["layer"]["weight"] + change}}
    )
    assert changes["layer"]["weight"]["steps"].dtype == np.int8
    (found,) = with_changes(before, changes).values()
    error = found["weight"] - before["layer"]["weight"] - change
    assert (np.abs(error).max(1) < np.abs(change).max(1) / 250).all()
    assert (found["bias"] == 1).all()

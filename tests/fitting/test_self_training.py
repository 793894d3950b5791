import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.fitting.arrays import labels_for
from ufo_jax.fitting.label_spreading import LabelSpreading, log_prior
from ufo_jax.fitting.prototypes import (
    PseudoLabels,
    TextFeatures,
    fit_familiarity,
    fit_prototypes,
    name_prototypes,
)
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.familiarity import FAMILIAR

CENTRES = unit(np.random.default_rng(0).normal(size=(4, 48)))
NO_NAMES = np.zeros((3, 48))


def around(labels, seed):
    noise = np.random.default_rng(seed).normal(size=(len(labels), 48))
    return unit(CENTRES[labels] + 0.25 * noise)


def accuracy(texts, labels):
    truth, prototypes = np.arange(600) % 3, fit_prototypes(None, texts, labels).term
    return np.mean(prototypes.similarities(around(truth, 9)).argmax(1) == truth)


@pytest.mark.parametrize(
    ("pool", "gain"),
    [(np.arange(300) % 3, 0.05), (np.r_[np.zeros(270, int), np.arange(30) % 2 + 1], 0.0)],
    ids=["balanced", "nine in ten of one class"],
)
def test_unlabelled_texts_improve_the_prototypes(pool, gain):
    labels = np.arange(9) % 3
    texts, right = TextFeatures(around(labels, 1), NO_NAMES), labels_for(np.eye(3)[labels])
    spreading = LabelSpreading(texts.vectors, around(pool, 2), lambda near: 12 * near, False)
    with_pool = texts._replace(pseudo_labels=PseudoLabels(spreading.vectors, spreading.guess))
    assert accuracy(with_pool, right) >= accuracy(texts, right) + gain


def test_a_held_out_example_does_not_teach_its_neighbours():
    examples = CENTRES[:2]
    training = LabelSpreading(examples, around(np.zeros(3, int), 1), np.zeros_like, False)
    taught, untaught = (
        training.guess(np.eye(2), np.array([used, False]), name_prototypes(NO_NAMES[:2]))
        for used in (True, False)
    )
    assert (taught[:, 0] > 0.7).all()
    assert_allclose(untaught, 0.5)


def test_the_prior_follows_a_large_imbalance_and_ignores_a_small_one():
    assert_allclose(log_prior(np.eye(2)[[0] * 600 + [1] * 400]), 0)
    assert_allclose(np.exp(log_prior(np.eye(2)[[0] * 890 + [1] * 90])), [1, 0.4], rtol=1e-5)
    assert_allclose(log_prior(np.eye(2)[[0] * 890 + [1] * 90], np.array([0.9, 0.1])), 0, atol=1e-7)


def test_familiarity_keeps_most_texts_of_the_classes_and_turns_others_away():
    labels = np.arange(48) % 3
    texts, right = TextFeatures(around(labels, 1), NO_NAMES), labels_for(np.eye(3)[labels])
    familiarity = fit_familiarity(texts, right, fit_prototypes(None, texts, right))
    own, foreign = (around(np.full(500, label), 2) for label in (0, 3))
    assert 0.88 < np.mean(familiarity(own) >= FAMILIAR) < 0.99
    assert np.mean(familiarity(foreign) < FAMILIAR) > 0.7
    assert np.mean(familiarity(own, other=0) < FAMILIAR) > 0.7

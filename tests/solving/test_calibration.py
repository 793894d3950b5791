import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.solving import blend, calibration
from ufo_jax.solving.text_prototypes import ClassMeans, unit


def test_without_evidence_a_weight_is_its_priors_median():
    found = calibration.posterior_weights([calibration.Prior(0.7, 0.5)], lambda _: 0.0)
    assert_allclose(found, [0.7])


def test_with_much_evidence_the_true_scale_is_found():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (2000, 3))
    right = np.eye(3, dtype=bool)[(0.4 * logits + random.gumbel(size=logits.shape)).argmax(1)]
    (scale,) = calibration.posterior_weights(
        [calibration.Prior(0.7, 0.4)],
        lambda scale: calibration.log_likelihood(scale * logits, right, False),
    )
    assert scale == pytest.approx(0.4, abs=0.05)


def test_each_opinion_leads_where_it_is_the_better_one():
    random = np.random.default_rng(0)
    right = np.eye(4, dtype=bool)[np.arange(32) % 4]
    noise, signal = random.normal(size=(32, 4)), right + random.normal(0, 0.3, (32, 4))
    sentiment = blend.fit_weights(4 * signal, 0.15 * noise, right, False)
    topics = blend.fit_weights(3 * noise, 0.3 * signal, right, False)
    assert sentiment.entailment > 3 * topics.entailment
    assert topics.similarity > 2 * sentiment.similarity


def test_held_out_similarity_is_that_of_prototypes_without_one_example_of_each_class():
    random = np.random.default_rng(0)
    vectors, names = unit(random.normal(size=(6, 5))), unit(random.normal(size=(3, 5)))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    without = ClassMeans(vectors[1::2], membership[1::2], names).prototypes()
    found = ClassMeans(vectors, membership, names).held_out_similarity[0]
    assert_allclose(found, without.similarity(vectors[:1]), atol=1e-6)


def test_between_two_labels_a_hypothesis_counts_as_four_examples():
    examples, names = np.array([[3.0, 0], [-3, 0]]), np.array([[0, 0.1], [0, -0.1]])
    directions = ClassMeans(examples, np.eye(2), names).prototypes().directions
    assert_allclose(directions, [[0.6, 0.8], [-0.6, -0.8]], rtol=1e-6)

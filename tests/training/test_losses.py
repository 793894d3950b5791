import math

import numpy as np
from numpy.testing import assert_allclose

from ufo_jax.training import losses

LOG_PROBS = np.log([[0.5, 0.3, 0.2], [0.1, 0.5, 0.4], [0.6, 0.2, 0.2]])


def test_a_two_way_negative_may_be_neutral_or_contradiction():
    found = losses.pair_loss(LOG_PROBS, np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]]))
    assert_allclose(found, -np.log([0.5, 0.9, 0.2]), rtol=1e-6)


def test_the_authors_loss_takes_a_second_softmax_over_p_or_for_a_negative_over_1_less_p():
    found = losses.authors_two_way_loss(LOG_PROBS[:2], np.array([[1, 0, 0], [0, 1, 1]]))
    twice = np.exp([[0.5, 0.3, 0.2], [0.9, 0.5, 0.6]])
    assert_allclose(found, -np.log(twice[:, 0] / twice.sum(1)), rtol=1e-6)


def test_ranking_counts_only_examples_with_a_right_and_a_wrong_pair():
    right, groups = np.array([1.0, 0, 1]), np.array([[1.0, 0], [1, 0], [0, 1]])
    by_margin = losses.ranking_loss(losses.ranking_sums(LOG_PROBS, right, groups, "margin"))
    assert_allclose(by_margin, -math.log(2.5 / (2.5 + 0.25)), rtol=1e-5)
    by_odds = losses.ranking_loss(losses.ranking_sums(LOG_PROBS, right, groups, "log_odds"))
    assert_allclose(by_odds, -math.log(1 / (1 + 1 / 9)), rtol=1e-5)

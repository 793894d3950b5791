import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import Ridge

from tests.fitting.arrays import labels_for
from ufo_jax.fitting.fitters import FittedTerm, Prior
from ufo_jax.fitting.ridge import ridge
from ufo_jax.fitting.weighing import class_mix, posterior_mode, weigh


def weighed(right, multi_label=False, mix=None, **terms):
    labels = labels_for(right, multi_label)
    fitted = {name: FittedTerm(None, logits, prior) for name, (logits, prior) in terms.items()}
    return weigh(fitted, labels, class_mix(labels) if mix is None else np.array(mix))


def drawn(count, weight, bias=0):
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (count, 3))
    noisy = weight * logits + bias + random.gumbel(size=(count, 3))
    return logits, np.eye(3, dtype=bool)[noisy.argmax(1)]


@pytest.mark.parametrize("rows", [12, 90], ids=["fewer rows than features", "more"])
def test_ridge_and_its_held_out_rows_are_those_of_separate_solves(rows):
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(rows, 30)).astype("f"), random.normal(size=(rows, 2))
    features, targets = features - features.mean(0), targets - targets.mean(0)
    weights, held_out = ridge(features, targets, folds := np.arange(rows) % 3, 2.0)
    reference, others = Ridge(2.0, fit_intercept=rows < 30), folds != 1
    assert_allclose(weights, reference.fit(features, targets).coef_, atol=1e-3)
    expected = reference.fit(features[others], targets[others]).predict(features[~others])
    assert_allclose(held_out[~others], expected - (rows < 30) * targets[others].mean(0), atol=1e-3)


def test_held_out_rows_of_uneven_classes_say_nothing_where_the_features_are_noise():
    classes, folds, gaps = np.r_[0, 0, np.ones(6)], np.r_[0:2, 0:6], []
    for seed in range(100):
        features = np.random.default_rng(seed).normal(size=(8, 400)) / 20
        found = ridge(features - features.mean(0), (classes - classes.mean())[:, None], folds)[1]
        gaps.append(found[2:].mean() > found[:2].mean())
    assert 0.35 < np.mean(gaps) < 0.65


def test_one_example_on_values_worked_out_on_paper():
    # A weight w of variance 4 has its mode where w = 4 (1 − σ(w)).
    labels = labels_for([[True, False]], fixed=False)
    found = posterior_mode(np.array([[[1.0], [0]]]), labels, [Prior(0, 2)])
    assert found == pytest.approx([1.0426], abs=1e-4)


def test_a_term_of_which_the_examples_say_nothing_keeps_its_prior():
    found = weighed(np.eye(3, dtype=bool), term=(np.ones((3, 3)), Prior(0.6, 0.5)))
    assert found.weights["term"] == pytest.approx(0.6)


@pytest.mark.parametrize("true", [0.4, -0.3])
def test_with_much_evidence_the_true_weight_and_biases_are_found(true):
    logits, right = drawn(3000, true, [1, 0, -1])
    found = weighed(right, term=(logits, Prior(0.7, 0.4)))
    assert found.weights["term"] == pytest.approx(true, abs=0.05)
    assert_allclose(found.bias - found.bias.mean(), [1, 0, -1], atol=0.15)


def test_a_weight_stays_at_its_least_and_the_others_allow_for_that():
    logits, right = drawn(3000, 0.4)
    found = weighed(right, wrong=(-logits, Prior(1, 1, 0.2)), free=(logits, Prior(0, 0.05)))
    assert found.weights == pytest.approx({"wrong": 0.2, "free": 0.6}, abs=0.06)


def test_labels_that_stand_alone_find_their_offset():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (1500, 3))
    right = logits - 2 + random.logistic(size=logits.shape) > 0
    found = weighed(right, True, term=(logits, Prior(0.4, 0.4)))
    assert_allclose([found.weights["term"], *found.bias], [1, -2, -2, -2], atol=0.3)


def test_a_terms_usual_logit_does_not_move_where_labels_that_stand_alone_are_cut():
    right = np.eye(3, dtype=bool)
    plain, low = (
        weighed(right, True, odds=(4.0 * right + shift, Prior(0.4, 0))) for shift in (0, -5)
    )
    assert_allclose(low.bias - 5 * low.weights["odds"], plain.bias, atol=1e-4)


def test_each_term_leads_where_it_is_the_better_one():
    random = np.random.default_rng(0)
    right = np.eye(4, dtype=bool)[np.arange(32) % 4]
    noise, signal = random.normal(size=(32, 4)), right + random.normal(0, 0.3, (32, 4))
    sentiment, topics = (
        weighed(right, odds=(odds, Prior(0.2, 0.2)), prototypes=(near, Prior(9, 2.25))).weights
        for odds, near in ((4 * signal, 0.15 * noise), (3 * noise, 0.3 * signal))
    )
    assert sentiment["odds"] > 3 * topics["odds"]
    assert topics["prototypes"] > 2 * sentiment["prototypes"]


def test_the_logits_expect_the_mix_given_and_not_that_of_the_rows():
    right = np.eye(2, dtype=bool)[np.arange(200) % 2]
    found = weighed(right, mix=[0.9, 0.1], term=(0.0 * right, Prior(1, 1)))
    assert_allclose(softmax(found.bias), [0.9, 0.1], atol=1e-3)


@pytest.mark.parametrize(
    ("counts", "share"), [((3, 3), 0.5), ((2, 5), 12 / 27), ((40, 760), 50 / 820), ((0, 7), 0.5)]
)
def test_a_handful_says_little_of_the_mix_and_many_rows_say_all(counts, share):
    labels = labels_for(np.repeat(np.eye(2, dtype=bool), counts, 0))
    assert class_mix(labels)[0] == pytest.approx(share)

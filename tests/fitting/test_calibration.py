import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.fitting.calibration import Linear, Prior, Scores, calibrate, folds_of, pooled


def weights(right, multi_label=False, **terms):
    candidates = {name: Scores(None, logits, prior) for name, (logits, prior) in terms.items()}
    return calibrate(candidates, right, multi_label).weights


def drawn(count, weight):
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (count, 3))
    return logits, np.eye(3, dtype=bool)[
        (weight * logits + random.gumbel(size=(count, 3))).argmax(1)
    ]


def test_a_term_of_which_the_examples_say_nothing_keeps_its_prior():
    found = weights(np.eye(3, dtype=bool), term=(np.ones((3, 3)), Prior(0.6, 0.5)))
    assert found["term"] == pytest.approx(0.6 * np.mean([0.5, 1, 2]))


@pytest.mark.parametrize("true", [0.4, -0.3])
def test_with_much_evidence_the_true_weight_is_found_whatever_its_sign(true):
    logits, right = drawn(2000, true)
    assert weights(right, term=(logits, Prior(0.7, 0.4)))["term"] == pytest.approx(true, abs=0.05)


def test_labels_that_stand_alone_find_their_offset():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (1500, 3))
    right = logits - 2 + random.logistic(size=logits.shape) > 0
    found = weights(
        right, True, term=(logits, Prior(0.4, 0.4)), offset=(0 * logits + 1, Prior(0, 1.5))
    )
    assert_allclose([found["term"], found["offset"]], [1, -2], atol=0.15)


def test_each_term_leads_where_it_is_the_better_one():
    random = np.random.default_rng(0)
    right = np.eye(4, dtype=bool)[np.arange(32) % 4]
    noise, signal = random.normal(size=(32, 4)), right + random.normal(0, 0.3, (32, 4))
    sentiment, topics = (
        weights(right, entailment=(odds, Prior(0.2, 0.2)), prototypes=(similarity, Prior(9, 2.25)))
        for odds, similarity in ((4 * signal, 0.15 * noise), (3 * noise, 0.3 * signal))
    )
    assert sentiment["entailment"] > 3 * topics["entailment"]
    assert topics["prototypes"] > 2 * sentiment["prototypes"]


def probed(inputs, right, ordered=False, **options):
    inputs = np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)
    candidates = {
        "none": Scores(None, np.zeros(right.shape), Prior(0, 1)),
        "probe": Linear(lambda _, own: inputs @ own.T, None, inputs, ordered=ordered),
    }
    return calibrate(candidates, right, False, **options)


def test_a_probe_that_has_learnt_its_examples_by_heart_is_at_chance_when_they_are_held_out():
    labels = np.arange(60) % 2
    inputs = np.random.default_rng(0).normal(0, 0.1, (60, 400))
    found = probed(inputs, np.eye(2, dtype=bool)[labels], folds=folds_of(labels, np.arange(60), 5))
    assert (found.terms["probe"].argmax(1) == labels).mean() > 0.95
    assert (np.argmax(found.held_out, 1) == labels).mean() < 0.65


def test_on_a_scale_an_example_speaks_for_the_neighbouring_labels_too():
    right = np.eye(5, dtype=bool)
    plain, ordered = (probed(np.eye(5), right, one).terms["probe"][0] for one in (False, True))
    assert plain[1] == pytest.approx(plain[4], abs=1e-5)
    assert ordered[0] > ordered[1] > ordered[3] + 0.1


def test_a_pooled_model_keeps_its_say_though_the_other_explains_every_example():
    logits, right = drawn(30, 0.5)
    weak = {"weak": Scores(None, logits, Prior(0, 0.5))}
    perfect = {"perfect": Scores(None, 10.0 * right, Prior(1, 0))}
    folds = np.arange(30) % 5
    apart = [calibrate(one, right, False, folds=folds) for one in (weak, perfect)]
    found = pooled(*apart)
    assert found.weights["weak"] > 2 * calibrate(weak | perfect, right, False).weights["weak"]
    assert found.weights["weak"] == pytest.approx(0.6 * apart[0].weights["weak"])
    assert_allclose(found.held_out, 0.6 * np.add(apart[0].held_out, apart[1].held_out))


@pytest.mark.parametrize("learnt", ["features", "scores"])
def test_fine_tuning_makes_the_probe_neither_surer_nor_silent(learnt):
    right = np.eye(3, dtype=bool)[np.arange(30) % 3]
    inputs = (right + np.random.default_rng(0).normal(0, 0.7, right.shape)) / 2

    def terms(scores, inputs):
        with_bias = np.pad(inputs, ((0, 0), (0, 1)), constant_values=1)
        return {
            "entailment": Scores(None, scores, Prior(0.2, 0.2)),
            "probe": Linear(lambda _, own: inputs @ own[:, :-1].T, None, with_bias),
        }

    unseen = terms(0.0 * right, inputs)
    trained = (
        terms(0.0 * right, 2.0 * right) if learnt == "features" else terms(9.0 * right, inputs)
    )
    before, after = (
        calibrate(unseen, right, False, trained=one).terms["probe"] for one in (None, trained)
    )
    assert after.var(1).mean() == pytest.approx(before.var(1).mean(), rel=1e-3)
    assert (after.argmax(1) == right.argmax(1)).mean() > 0.6

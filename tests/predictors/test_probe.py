import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from ufo_jax import tasks
from ufo_jax.predictors import evidence, probe
from ufo_jax.predictors.probe_fitting import solve


def test_one_example_on_values_worked_out_on_paper():
    # The gap g has variance 4 and mode 4 (1 − σ(g)) = 1.0426, where the curvature is 0.1927.
    rows = evidence.Rows(np.zeros(2), np.array([1.0, 0]), np.array([2]), None, None)
    dual, log_evidence = evidence.most_probable(rows, np.zeros(2), 2 * np.eye(2))
    assert_allclose(2 * dual, [0.5213, -0.5213], atol=1e-4)
    expected = np.log(expit(1.0426)) - 1.0426**2 / 8 - np.log(1 + 4 * 0.1927) / 2
    assert log_evidence == pytest.approx(expected, abs=1e-4)
    assert np.exp(log_evidence) == pytest.approx(0.5, abs=0.02)  # The exact value, by symmetry.


def one_pair_items(count, zero_shot, feature, seed, classes=2):
    """Each strength says how well that source of knowledge tells the label."""
    random = np.random.default_rng(seed)
    right = np.eye(classes, dtype=bool)[np.arange(count) % classes]
    means = random.normal(size=(count, 1, 1, 2, 8))
    means[:, 0, 0, 0, :classes] += feature * right
    scores = zero_shot * right + random.normal(0, 2, right.shape)
    support = np.eye(classes, 1)
    return [probe.Seen(*one, support) for one in zip(scores, means, strict=True)], right


def accuracy(solved, items, right):
    return np.mean(
        [row[sum(solved.terms(one)).argmax()] for one, row in zip(items, right, strict=True)]
    )


@pytest.mark.parametrize(("zero_shot", "feature"), [(8, 0), (0, 5), (-8, 5)])
def test_whichever_foretells_the_examples_decides(zero_shot, feature):
    examples = one_pair_items(20, zero_shot, feature, seed=0)
    solved = solve(*examples, classes=True, multi_label=False)
    assert accuracy(solved, *one_pair_items(200, zero_shot, feature, seed=1)) > 0.85
    assert (solved.scale > 0.4) == (zero_shot > 0)


def test_a_trained_models_confidence_in_its_own_examples_earns_it_no_trust():
    (unseen, right), (trained, _) = one_pair_items(20, 0, 0, seed=0), one_pair_items(20, 9, 0, 0)
    honest = solve(unseen, right, trained, classes=True, multi_label=False)
    assert honest.scale == solve(unseen, right, classes=True, multi_label=False).scale
    assert honest.scale < solve(trained, right, classes=True, multi_label=False).scale


def test_a_class_without_examples_is_not_held_against():
    items, right = one_pair_items(30, 8, 0, seed=0, classes=3)
    taught = ~right[:, 2]
    some = [item for item, kept in zip(items, taught, strict=True) if kept]
    solved = solve(some, right[taught], classes=True, multi_label=False)
    assert not solved.own[2].any()
    assert accuracy(solved, items[2::3], right[2::3]) >= 0.9


def candidates(sizes, seed):
    random = np.random.default_rng(seed)
    right = [np.arange(size) == random.integers(size) for size in sizes]
    items = []
    for row in right:
        means = random.normal(size=(len(row), 1, 2, 8))
        means[row, 0, 1, 0] += 6
        items.append(probe.Seen(np.zeros(len(row)), means, np.eye(len(row))))
    return items, right


def test_candidates_share_one_head_however_many_an_item_has():
    solved = solve(*candidates([2, 4, 5] * 4, 0), classes=False, multi_label=False)
    assert accuracy(solved, *candidates([3, 6] * 50, 1)) > 0.9


def test_several_labels_each_pass_their_own_threshold():
    def texts(seed):
        random = np.random.default_rng(seed)
        right, means = random.random((40, 3)) < 0.4, random.normal(size=(40, 3, 1, 2, 8))
        means[..., 0, 1, 0] += 6 * right
        return [probe.Seen(np.zeros(3), one, np.eye(3)) for one in means], right

    solved = solve(*texts(0), classes=True, multi_label=True)
    items, right = texts(1)
    assert np.mean(np.array([sum(solved.terms(item)) > 0 for item in items]) == right) > 0.9


def test_an_answer_rests_on_the_pairs_that_it_would_make_true():
    item = {"text": "Ann met Bo, and she left.", "pronoun": "she", "candidates": ["Ann", "Bo"]}
    assert probe.supporting_pairs(tasks.Coreference(), item, 2).tolist() == [[1, 0], [0, 1], [0, 0]]
    assert probe.supporting_pairs(tasks.Entailment(), ("a", "b"), 1).tolist() == [[1], [0], [0]]


def test_a_label_without_examples_keeps_its_side_of_the_threshold():
    means = np.random.default_rng(0).normal(size=(12, 3, 1, 2, 8))
    items = [probe.Seen(np.full(3, -4.0), one, np.eye(3), "abc") for one in means]
    solved = solve(items, [np.array([True, True, False])] * 12, classes=True, multi_label=True)
    assert (sum(solved.terms(items[0], multi_label=True)) > 0).tolist() == [True, True, False]
    assert solved.terms(items[0], multi_label=True)[1][2] == 0


def test_classes_whose_examples_were_left_out_do_not_fall_behind():
    random = np.random.default_rng(0)
    wording = 3 * random.normal(size=(6, 1, 2, 8))
    means = wording + random.normal(size=(30, 6, 1, 2, 8))
    items = [probe.Seen(np.zeros(6), one, np.eye(6)) for one in means]
    right = np.eye(6, dtype=bool)[np.arange(30) % 3]
    solved = solve(items, right, classes=True, multi_label=False, every_class=False)
    added = np.mean([solved.terms(item)[1] for item in items], 0)
    assert abs(added[:3].mean() - added[3:].mean()) < 1


def test_a_link_teaches_a_relation_and_its_direction():
    def relations(seed):
        """Two wordings in two directions. Nothing but the link tells the four apart."""
        random = np.random.default_rng(seed)
        items, right = [], np.eye(4, dtype=bool)[np.arange(24) % 4]
        for wording, backwards in (divmod(number % 4, 2) for number in range(24)):
            means = (random.normal(size=8) + 8 * np.eye(8)[wording] + 20) * np.ones((1, 2, 1))
            link = probe.SeenLink(means, bool(backwards))
            pairs = random.normal(size=(4, 1, 2, 8))
            items.append(probe.Seen(np.zeros(4), pairs, np.eye(4), link=link))
        return items, right

    solved = solve(*relations(0), classes=True, multi_label=False)
    assert accuracy(solved, *relations(1)) > 0.9

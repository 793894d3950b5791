import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from ufo_jax import tasks
from ufo_jax.fitting import laplace, probe
from ufo_jax.fitting.calibration import calibrate
from ufo_jax.inference.features import Features, LinkMeans
from ufo_jax.inference.scorer import PairScore
from ufo_jax.inference.terms.probe import supporting_pairs


class Supported(tasks.Task):
    """An item is a matrix that marks, for each answer, the pairs that it would make true."""

    def __init__(self, classes, multi_label):
        self.classes, self.multi_label = classes, multi_label

    def fixed_answers(self):
        return self.classes

    def targets(self, item, answer):
        return ["entailment" if true else "not_entailment" for true in item[answer].ravel()]


def seen(scores, means, support, link=None):
    pairs = [PairScore(None, np.nan, None, one, "", None, False) for one in means]
    return Features(
        support,
        range(len(scores)),
        (),
        asked=range(len(pairs)),
        scores=pairs,
        task_scores=scores,
        link=link,
    )


class Solved:
    def __init__(self, unseen, right, trained=None, *, classes, multi_label, every_class=True):
        self.task = Supported(list(unseen[0].answers) if classes else None, multi_label)

        def candidates(batch):
            scores = probe.entailment_term(
                self.task, [one.task_scores for one in batch], not classes or np.any(right, 0).all()
            )
            own = probe.probe_term(self.task, batch, classes and every_class)
            return {"entailment": scores, "probe": own}

        options = {"counted": np.any(right, 0) if classes else None}
        options["trained"] = trained and candidates(trained)
        terms, weights, _ = calibrate(candidates(unseen), right, multi_label, **options)
        self.probe, self.scale = terms["probe"], weights["entailment"]

    def terms(self, item):
        """What the model says, and what the examples add."""
        return self.scale * item.task_scores, *self.probe.logits(self.task, [item])


def test_one_example_on_values_worked_out_on_paper():
    # The gap g has variance 4 and mode 4 (1 − σ(g)) = 1.0426, where the curvature is 0.1927.
    rows = laplace.Rows(np.array([1.0, 0]), np.array([2]))
    prior = laplace.Gaussian(np.zeros(2), np.eye(2), np.eye(2))
    dual = laplace.most_probable(rows, prior)
    log_evidence = laplace.log_evidence(rows, prior, dual)
    low_rank = laplace.Gaussian(np.zeros(2), 2**0.5 * np.eye(2))
    assert laplace.log_evidence(rows, low_rank, dual) == pytest.approx(log_evidence)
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
    return [seen(*one, support) for one in zip(scores, means, strict=True)], right


def accuracy(solved, items, right):
    return np.mean(
        [row[sum(solved.terms(one)).argmax()] for one, row in zip(items, right, strict=True)]
    )


@pytest.mark.parametrize(("zero_shot", "feature"), [(8, 0), (0, 5), (-8, 5)])
def test_whichever_foretells_the_examples_decides(zero_shot, feature):
    examples = one_pair_items(20, zero_shot, feature, seed=0)
    solved = Solved(*examples, classes=True, multi_label=False)
    assert accuracy(solved, *one_pair_items(200, zero_shot, feature, seed=1)) > 0.85
    assert (solved.scale > 0.4) == (zero_shot > 0)


def test_a_trained_models_confidence_in_its_own_examples_earns_it_no_trust():
    (unseen, right), (trained, _) = one_pair_items(20, 0, 0, seed=0), one_pair_items(20, 9, 0, 0)
    honest = Solved(unseen, right, trained, classes=True, multi_label=False)
    assert honest.scale < Solved(trained, right, classes=True, multi_label=False).scale


def test_a_class_without_examples_is_not_held_against():
    items, right = one_pair_items(30, 8, 0, seed=0, classes=3)
    taught = ~right[:, 2]
    some = [item for item, kept in zip(items, taught, strict=True) if kept]
    solved = Solved(some, right[taught], classes=True, multi_label=False)
    assert not solved.probe.own[2].any()
    assert accuracy(solved, items[2::3], right[2::3]) >= 0.9


def candidates(sizes, seed):
    random = np.random.default_rng(seed)
    right = [np.arange(size) == random.integers(size) for size in sizes]
    items = []
    for row in right:
        means = random.normal(size=(len(row), 1, 2, 8))
        means[row, 0, 1, 0] += 6
        items.append(seen(np.zeros(len(row)), means, np.eye(len(row))))
    return items, right


def test_candidates_share_one_head_however_many_an_item_has():
    solved = Solved(*candidates([2, 4, 5] * 4, 0), classes=False, multi_label=False)
    assert accuracy(solved, *candidates([3, 6] * 50, 1)) > 0.9


def test_several_labels_each_pass_their_own_threshold():
    def texts(seed):
        random = np.random.default_rng(seed)
        right, means = random.random((40, 3)) < 0.4, random.normal(size=(40, 3, 1, 2, 8))
        means[..., 0, 1, 0] += 6 * right
        return [seen(np.zeros(3), one, np.eye(3)) for one in means], right

    solved = Solved(*texts(0), classes=True, multi_label=True)
    items, right = texts(1)
    assert np.mean(np.array([sum(solved.terms(item)) > 0 for item in items]) == right) > 0.9


def test_an_answer_rests_on_the_pairs_that_it_would_make_true():
    item = {"text": "Ann met Bo, and she left.", "pronoun": "she", "candidates": ["Ann", "Bo"]}

    def support(task, item):
        features = Features.of(task, item)
        return supporting_pairs(
            task, features._replace(asked=range(len(features.pairs)), scores=features.pairs)
        ).tolist()

    assert support(tasks.Coreference(), item) == [[1, 0], [0, 1], [0, 0]]
    assert support(tasks.Entailment(), ("a", "b")) == [[1], [0], [0]]


def test_a_label_without_examples_keeps_its_side_of_the_threshold():
    means = np.random.default_rng(0).normal(size=(12, 3, 1, 2, 8))
    items = [seen(np.full(3, -4.0), one, np.eye(3)) for one in means]
    solved = Solved(items, [np.array([True, True, False])] * 12, classes=True, multi_label=True)
    assert (sum(solved.terms(items[0])) > 0).tolist() == [True, True, False]
    assert solved.terms(items[0])[1][2] == 0


def test_classes_whose_examples_were_left_out_do_not_fall_behind():
    random = np.random.default_rng(0)
    wording = 3 * random.normal(size=(6, 1, 2, 8))
    means = wording + random.normal(size=(30, 6, 1, 2, 8))
    items = [seen(np.zeros(6), one, np.eye(6)) for one in means]
    right = np.eye(6, dtype=bool)[np.arange(30) % 3]
    solved = Solved(items, right, classes=True, multi_label=False, every_class=False)
    added = np.mean([solved.terms(item)[1] for item in items], 0)
    assert abs(added[:3].mean() - added[3:].mean()) < 1


def test_a_link_teaches_a_relation_and_its_direction():
    def relations(seed):
        """Two wordings in two directions. Nothing but the link tells the four apart."""
        random = np.random.default_rng(seed)
        items, right = [], np.eye(4, dtype=bool)[np.arange(24) % 4]
        for wording, backwards in (divmod(number % 4, 2) for number in range(24)):
            means = (random.normal(size=8) + 8 * np.eye(8)[wording] + 20) * np.ones((1, 2, 1))
            link = LinkMeans(means, bool(backwards))
            pairs = random.normal(size=(4, 1, 2, 8))
            items.append(seen(np.zeros(4), pairs, np.eye(4), link=link))
        return items, right

    solved = Solved(*relations(0), classes=True, multi_label=False)
    assert (
        accuracy(solved, *relations(1)) > 0.8
    )  # Chance is a quarter, and a half without direction.

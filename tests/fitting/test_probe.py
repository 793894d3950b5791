import numpy as np
import pytest

from tests.fitting.arrays import labels_for
from ufo_jax import tasks
from ufo_jax.fitting.fitters import fit_terms
from ufo_jax.fitting.probe import PAIR_FITTERS, class_targets
from ufo_jax.fitting.weighing import class_mix, weigh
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
    def __init__(self, batch, right, *, classes, multi_label):
        self.task = Supported(list(batch[0].answers) if classes else None, multi_label)
        labels = labels_for(right, multi_label, classes)
        self.fitted = fit_terms(PAIR_FITTERS, self.task, batch, labels)
        self.weights, self.bias, self.held_out = weigh(self.fitted, labels, class_mix(labels))

    def logits(self, item):
        terms = (
            self.weights[name] * next(iter(fitted.term.logits(self.task, [item])))
            for name, fitted in self.fitted.items()
        )
        return sum(terms) + (self.bias if self.task.classes else 0)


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
        [row[solved.logits(one).argmax()] for one, row in zip(items, right, strict=True)]
    )


@pytest.mark.parametrize(("zero_shot", "feature"), [(8, 0), (0, 5), (-8, 5)])
def test_whichever_foretells_the_examples_decides(zero_shot, feature):
    examples = one_pair_items(20, zero_shot, feature, seed=0)
    solved = Solved(*examples, classes=True, multi_label=False)
    assert accuracy(solved, *one_pair_items(200, zero_shot, feature, seed=1)) > 0.85
    assert (solved.weights["entailment"] > 0.4) == (zero_shot > 0)


def test_a_probe_that_has_learnt_its_examples_by_heart_is_at_chance_when_they_are_held_out():
    right = np.eye(2, dtype=bool)[np.arange(60) % 2]
    means = np.random.default_rng(0).normal(size=(60, 1, 1, 2, 200))
    items = [seen(np.zeros(2), own, np.eye(2, 1)) for own in means]
    solved = Solved(items, right, classes=True, multi_label=False)
    probe = solved.fitted["probe"]
    assert (np.argmax(list(probe.term.logits(solved.task, items)), 1) == right.argmax(1)).all()
    assert (solved.held_out.argmax(1) == right.argmax(1)).mean() < 0.65


def test_on_a_scale_an_example_speaks_for_the_neighbouring_labels_too():
    plain, ordered = (
        class_targets(tasks.Classification(ordinal=ordinal), labels_for(np.eye(5)))[0]
        for ordinal in (False, True)
    )
    assert plain[1] == plain[4]
    assert ordered[0] > ordered[1] > ordered[3] + 0.1


def test_a_class_without_examples_is_not_held_against():
    items, right = one_pair_items(30, 8, 0, seed=0, classes=3)
    taught = ~right[:, 2]
    some = [item for item, kept in zip(items, taught, strict=True) if kept]
    solved = Solved(some, right[taught], classes=True, multi_label=False)
    assert not solved.fitted["probe"].term.own[2].any()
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
    assert np.mean(np.array([solved.logits(item) > 0 for item in items]) == right) > 0.9


def test_an_answer_rests_on_the_pairs_that_it_would_make_true():
    item = {"text": "Ann met Bo, and she left.", "pronoun": "she", "candidates": ["Ann", "Bo"]}

    def support(task, item):
        features = Features.of(task, item)
        return supporting_pairs(
            task, features._replace(asked=range(len(features.pairs)), scores=features.pairs)
        ).tolist()

    assert support(tasks.Coreference(), item) == [[1, 0], [0, 1], [0, 0]]
    assert support(tasks.Entailment(), ("a", "b")) == [[1], [0], [0]]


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

import numpy as np
import pytest

from ufo_jax.errors import InputError, ItemError
from ufo_jax.tasks import Entailment, Pair

ITEM = ("A cat sleeps.", "An animal sleeps.")
LOG_PROBS = np.log([[0.5, 0.3, 0.2]])


def test_without_labels_it_is_three_way():
    task = Entailment()
    assert task.pairs(ITEM) == [Pair(*ITEM)]
    assert task.three_way
    assert task.answers(ITEM) == ("entailment", "neutral", "contradiction")
    assert np.exp(task.scores(ITEM, LOG_PROBS)) == pytest.approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize(
    ("labels", "answers"),
    [
        (["not_entailment", "entailment"], ("entailment", "not_entailment")),
        (["neutral", "entails"], ("entails", "neutral")),
        (["contradiction", "entailment"], ("entailment", "contradiction")),
        (["false", "TRUE"], ("TRUE", "false")),
        (np.array([False, True]), (True, False)),
        (["no", "yes", "-", None], ("yes", "no")),
    ],
)
def test_two_way_labels_keep_their_spelling_and_type(labels, answers):
    task = Entailment().with_labels(labels)
    assert repr(task.answers(ITEM)) == repr(answers)
    assert not task.three_way
    assert [task.targets(ITEM, answer) for answer in answers] == [
        ["entailment"],
        ["not_entailment"],
    ]
    assert np.exp(task.scores(ITEM, np.log([[0.4, 0.35, 0.25]]))) == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize(
    ("labels", "answers"),
    [
        (["contradicts", "Neutral", "entails"], ("entails", "Neutral", "contradicts")),
        (["no", "maybe", "yes"], ("yes", "maybe", "no")),
        (["neutral", "contradiction"], ("entailment", "neutral", "contradiction")),
    ],
)
def test_three_way_labels(labels, answers):
    task = Entailment().with_labels(labels)
    assert task.answers(ITEM) == answers
    assert task.targets(ITEM, answers[2]) == ["contradiction"]


def test_two_spellings_of_a_class_become_the_commoner(caplog):
    task = Entailment().with_labels(["entailment", "entails", "entails", "no"])
    assert task.answers(ITEM) == ("entails", "no")
    assert "'entailment' as 'entails'" in caplog.text


@pytest.mark.parametrize("labels", [[0, 1], ["0", "1"], [0, 1, 2], ["entailment", "nuetral"]])
def test_unknown_labels_are_never_guessed(labels):
    with pytest.raises(InputError, match="positive="):
        Entailment().with_labels(labels)


def test_positive_decides_between_two_labels():
    assert Entailment(positive="0").with_labels([1, 0]).answers(ITEM) == (0, 1)
    task = Entailment(positive="same").with_labels(["different", "same"])
    assert task.targets(ITEM, "different") == ["not_entailment"]
    assert Entailment(positive="same").answers(ITEM) == ("same", "not_same")
    assert Entailment(["yes", "no"], positive="no").resolve(ITEM, True) == "yes"


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, ["entailment"], "only label"),
        ({}, ["entailment", "entails"], "at least two"),
        ({}, ["-"], "no labels"),
        ({"positive": "same"}, ["a", "b"], "one of the labels"),
        ({"positive": "a"}, ["a", "b", "c"], "needs two labels"),
    ],
)
def test_unusable_label_sets_are_refused_early(settings, labels, message):
    with pytest.raises(InputError, match=message):
        Entailment(**settings).with_labels(labels)


def test_declared_labels_allow_one_class_and_name_a_stray_example():
    task = Entailment(labels=["no", "yes"])
    assert task.with_labels(["yes"]).answers(ITEM) == ("yes", "no")
    with pytest.raises(ItemError, match="example 2"):
        task.with_labels(["yes", "perhaps"])


def test_resolve_collapses_three_classes_but_never_splits_two():
    task = Entailment(labels=[True, False])
    assert [task.resolve(ITEM, gold) for gold in Entailment().answers()] == [True, False, False]
    with pytest.raises(InputError):
        task.resolve(ITEM, 1)
    with pytest.raises(InputError):
        Entailment().resolve(ITEM, "not_entailment")


@pytest.mark.parametrize("labels", [("a", "b"), ("no", "partly", "yes"), (1, 2, 3, 4)])
def test_labels_of_the_users_own_start_level(labels, caplog):
    task = Entailment().with_labels(labels)
    assert (task.answers(), task.needs_examples(), task.three_way) == (labels, True, False)
    assert task.scores(ITEM, LOG_PROBS).tolist() == [0] * len(labels)
    assert "only their examples count" in caplog.text
    with pytest.raises(InputError, match="not one of"):
        task.resolve(ITEM, "entailment")


def test_a_symmetric_pair_is_read_both_ways():
    task = Entailment(positive="same", symmetric=True)
    assert task.pairs(ITEM) == task.pairs(ITEM[::-1]) == [Pair(*ITEM), Pair(*ITEM[::-1])]
    assert task.targets(ITEM, "same") == ["entailment"] * 2
    scores = task.scores(ITEM, np.log([[0.8, 0.1, 0.1], [0.2, 0.4, 0.4]]))
    assert np.exp(scores) == pytest.approx([0.4, 0.4])

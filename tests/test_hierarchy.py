import numpy as np
import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.evaluation.summary import Outcome, summarise
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.rule import DecisionRule

LABELS = ["pay > card > lost", "pay > card > fee", "pay > refund", "post > late", "post"]
TASK = tasks.Classification(labels=LABELS, hierarchy=" > ")


def decided(probabilities, **rule):
    decide = Decider(FittedModel(TASK, {}, {}), DecisionRule(**rule))
    prediction = Prediction(Features("", LABELS, ()), {}, np.log(probabilities))
    return decide.with_fallback(decide(prediction))


@pytest.mark.parametrize(
    ("least", "label", "confidence"),
    [
        (0, "pay > card > lost", 0.4),
        (0.35, "pay > card > lost", 0.4),
        (0.6, "pay > card", 0.7),
        (0.8, "pay", 0.85),
        (0.9, None, 0.4),
    ],
)
def test_the_answer_is_the_deepest_label_that_is_sure_enough(least, label, confidence):
    record = decided([0.4, 0.3, 0.15, 0.1, 0.05], min_confidence=least)
    assert (record["label"], record["confidence"]) == (label, pytest.approx(confidence))
    assert record["parent_scores"] == pytest.approx({"pay": 0.85, "pay > card": 0.7, "post": 0.15})


def test_the_sure_parent_need_not_be_that_of_the_likeliest_leaf():
    assert decided([0.2, 0.2, 0.25, 0.34, 0.01], min_confidence=0.6)["label"] == "pay"


def test_spacing_and_case_make_no_new_label_or_parent():
    labels = ["Billing > refund", "billing>refund", "Billing > refund", "billing  > invoice"]
    task = tasks.Classification(hierarchy=" > ").with_labels(labels)
    assert task.labels == ("Billing > refund", "billing > invoice")
    assert task.tree.parents == {"Billing": [0, 1]}
    assert task.resolve("", "billing >invoice") == "billing > invoice"
    slashed = tasks.Classification(labels=["net / tcp/ip", "net / dns"], hierarchy=" / ")
    assert list(slashed.tree.parents) == ["net"]


def test_each_level_is_scored():
    answers = ["pay > card > lost", "pay > card", "pay > refund", "post", None]
    outcomes = [Outcome(1, "", LABELS, LABELS[0], answer, 0.9, None) for answer in answers]
    summary = summarise(outcomes, tree=TASK.tree)
    found = [(level.accuracy, level.answered) for level in summary.levels]
    assert found == [(60, 80), (40, 60), (20, 40)]
    assert summary.accuracy == 20


def test_it_outlasts_a_save_and_takes_new_leaves(tiny_model, tmp_path):
    model = UFOEntail(tasks.Classification(hierarchy=" > "), tiny_model, min_confidence=0.99)
    model.fit(["Pay me.", "Bill me."], ["pay > refund", "pay > invoice"]).save(tmp_path)
    model = ufo_jax.load(tmp_path).partial_fit(["No card.", "Pay!"], ["pay>card", "pay>refund"])
    assert len(model.classes_) == 3
    assert model.predict(["Money?"]) == ["pay"]


@pytest.mark.parametrize("more", [{"hierarchy": " "}, {"multi_label": True}, {"ordinal": True}])
def test_what_cannot_be_a_hierarchy_is_refused(more):
    with pytest.raises(InputError, match="hierarchy"):
        tasks.Classification(**{"hierarchy": ">"} | more)

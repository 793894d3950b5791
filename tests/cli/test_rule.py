"""The decision rule is saved with a model, and everything that answers follows it."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.export.program import Model
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.records import StoredExample
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.store.migration import with_mix

ABC = tasks.Classification(labels=["a", "b", "c"])
SEVERAL = tasks.Classification(labels=["a", "b", "c"], multi_label=True)
TEXTS = ["I was charged twice.", "Where is my parcel?", "%%%%%%"]


def decided(logits, task=ABC, prior=None, examples=(), probe=1.0, **rule):
    terms = {} if prior is None else {"prior": prior}
    kept = [StoredExample("", "", label) for label in examples]
    saved = with_mix({"terms": {}, "weights": {"prior": 1.0, "text_probe": probe}}, task, kept)
    model = FittedModel(task, {}, saved["weights"], fitted=True, mix=saved["mix"])
    prediction = Prediction(Features.of(task, "text"), terms, np.array(logits, float))
    return Decider(model, DecisionRule(**rule))(prediction)


def scores(*given, **rule):
    return list(decided(*given, **rule)["scores"].values())


def test_a_text_that_says_nothing_gets_the_shares_whatever_the_model_expected():
    shares, wanted, mix = {"a": 0.04}, [0.04, 0.48, 0.48], np.log([8, 2, 2])
    assert_allclose(scores([0, 0, 0], shares=shares), wanted)
    assert_allclose(scores(mix, ABC, mix, shares=shares), wanted)
    assert_allclose(scores(mix, ABC, None, "aaaaaaabc", shares=shares), wanted)
    assert_allclose(scores([0, 0, 0], ABC, None, "aaaaaaabc", 0.0, shares=shares), wanted)
    assert_allclose(scores(mix / 2, ABC, None, "aaaaaaabc", 0.5, shares=shares), wanted, atol=0.005)
    assert_allclose(scores([0, 0, 0], SEVERAL, shares=shares), [0.04, 0.5, 0.5])


@pytest.mark.parametrize(
    ("thresholds", "one", "several"),
    [
        ({"c": 0.05}, "c", ["a", "c"]),
        ({"a": 0.7}, "b", []),
        ({"b": 0.1, "c": 0.05}, "b", ["a", "b", "c"]),
        (dict.fromkeys("abc", 0.9), None, []),
    ],
)
def test_a_label_is_answered_from_its_threshold_and_not_below(thresholds, one, several):
    odds = np.array([0.6, 0.3, 0.1])
    assert decided(np.log(odds), thresholds=thresholds)["label"] == one
    assert decided(np.log(odds / (1 - odds)), SEVERAL, thresholds=thresholds)["label"] == several


@pytest.mark.parametrize(
    ("task", "rule", "message"),
    [
        (ABC, {"shares": {"a": 0.7, "b": 0.4}}, "leaves nothing for 'c'"),
        (ABC, {"shares": dict.fromkeys("abc", 0.2)}, "add up to 0.6"),
        (ABC, {"shares": {"a": 0.1, "A": 0.2}}, "twice"),
        (ABC, {"shares": {"a": 0}}, "above 0 and below 1"),
        (ABC, {"shares": [0.1]}, "give a dict"),
        (ABC, {"thresholds": {"d": 0.5}}, "names 'd'; use one of 'a'"),
        (tasks.MultipleChoice(), {"shares": {"a": 0.5}}, "which choice lacks"),
        (tasks.Extraction(labels=["a"]), {"shares": {"a": 0.5}}, "which extraction lacks"),
        (tasks.Entailment(), {"other": "none"}, "does not apply to entailment"),
    ],
)
def test_a_rule_that_cannot_act_is_refused(task, rule, message):
    with pytest.raises(InputError, match=message):
        DecisionRule(**rule).check(task)


def test_a_bad_rule_stops_a_fit_before_any_model_opens(cli):
    result = cli("fit", "tickets/train.csv", "--out", "m", "--model", "absent", "--share", "x=0.1")
    assert result.status == 2 and "names 'x'" in result.err


def test_the_rule_is_saved_kept_by_add_and_overridden(cli, tiny_model):
    rule = ["--other", "none", "--share", "billing=0.04", "--threshold", "shipping=0"]
    cli("fit", "tickets/train.csv", "--out", "m", "--model", tiny_model, "--fast", *rule)
    assert cli("add", "m", "tickets/more.csv", "--min-confidence", "1").status == 0
    model = ufo_jax.load("m")
    assert (model.other, model.shares, model.min_confidence) == ("none", {"billing": 0.04}, 1)
    Path("new.txt").write_text("\n".join(TEXTS[:2]))
    assert [one["label"] for one in cli("predict", "m", "new.txt").json] == [None, None]
    records = cli("predict", "m", "new.txt", "--min-confidence", "0", "--other", "").json
    assert [one["label"] for one in records] == ["shipping"] * 2
    assert_allclose(model.predict_proba(TEXTS[:1])[0], [*records[0]["scores"].values()], atol=1e-5)
    assert model.set_params(min_confidence=0).score(["%%%%%%"], ["none"]) == 1


def test_calibrate_saves_what_it_expects_and_zero_shot_follows_the_rule(cli, fitted):
    Path("sample.csv").write_text(Path("tickets/test.csv").read_text() + "%%%%%%,none\n")
    flags = ["--other", "none", "--target-recall", "billing=0.5", "--out", "m", "--json"]
    (expected,) = cli("calibrate", fitted, "sample.csv", *flags).json
    (found,) = cli("evaluate", "m", "sample.csv", "--json").json
    assert found["accuracy"] == pytest.approx(expected["accuracy"], abs=0.01)
    assert {one["label"]: one["recall"] for one in found["classes"]}["billing"] >= 50
    assert ufo_jax.load("m").zero_shot().predict(["%%%%%%"]) == ["none"]
    assert ufo_jax.load(fitted).shares is None


def test_shares_of_every_label_make_room_for_a_new_one():
    rule = DecisionRule(shares={"a": 0.5, "b": 0.25, "c": 0.25}, thresholds={"c": 0.5})
    after = tasks.Classification(labels=["a", "b", "d"])
    assert_allclose(rule.carried(ABC, after).traffic(after), [4 / 9, 2 / 9, 1 / 3])
    assert rule.carried(ABC, after).thresholds is None


def test_an_export_answers_alike_without_the_examples_of_other(tiny_model, tmp_path):
    texts = [f"{word} {n}" for word in ("money", "the cat purrs", "it rains") for n in range(3)]
    rule = {"other": "rest", "shares": {"pets": 0.1}, "thresholds": {"pay": 0.2}}
    model = UFOEntail(tasks.Classification(), tiny_model, fast=True, progress=False)
    model.fit(texts[1:], ["pay"] * 2 + ["pets"] * 3 + ["rest"] * 3).set_params(**rule)
    model.export(tmp_path)
    ours, theirs = model.predict_details(texts + TEXTS), Model(tmp_path).predict(texts + TEXTS)
    assert ours[8]["label"] == "rest"
    for one, own in zip(ours, theirs, strict=True):
        assert one.pop("scores") == pytest.approx(own.pop("scores"), abs=1e-4)
        assert one == pytest.approx(own, abs=1e-3)


def test_zero_shot_gives_a_labels_own_name_that_label():
    task = tasks.Classification(labels=["music", "cooking"], multi_label=True)
    prediction = Prediction(Features.of(task, "Cooking."), {}, np.array([-3.0, -3.0]))
    zero_shot, fitted = (Decider(FittedModel(task, {}, {}, fitted=one)) for one in (False, True))
    assert (zero_shot(prediction)["label"], fitted(prediction)["label"]) == (["cooking"], [])

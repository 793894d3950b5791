"""Estimating, suggesting, adding, unlabelled texts, the fast model and "none of these"."""

import enum
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from tests.fitting.topics import about
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.files import read_examples
from ufo_jax.fitting.label_spreading import LabelSpreading
from ufo_jax.fitting.review import estimate
from ufo_jax.fitting.suggesting import are_near_copies, character_runs
from ufo_jax.inference.scorer import Scorer
from ufo_jax.tasks.registry import KINDS

EXAMPLES = Path(__file__).parents[2] / "examples"
FIXTURES = Path(__file__).parents[1] / "fixtures"
TRAIN, TEST = (read_examples(EXAMPLES / "tickets" / f"{name}.csv") for name in ("train", "test"))
OFF_TOPIC = (FIXTURES / "off_topic.txt").read_text().strip().splitlines()


@pytest.fixture(scope="module")
def tickets(make):
    return make().fit(TRAIN.items, TRAIN.labels)


@pytest.fixture
def guessed(monkeypatch):
    """For each fit, the vectors of the unlabelled texts whose labels it guessed."""
    found, start = [], LabelSpreading.__init__

    def record(self, *given):
        start(self, *given)
        found.append(self.vectors)

    monkeypatch.setattr(LabelSpreading, "__init__", record)
    return found


def reopened(model, folder, **options):
    model.save(folder, **options)
    return ufo_jax.load(folder)


def rows_with(examples, keep):
    rows = [row for row in zip(examples.items, examples.labels, strict=True) if keep(row[1])]
    return list(zip(*rows, strict=True))


def test_the_interval_is_wilsons_with_room_for_the_examples_left_out():
    assert estimate(0.8, 20, 0.8, 0.2).interval == pytest.approx((0.6216, 0.9069), abs=1e-3)
    assert estimate(0.8, 20, 0.6, 0.2).interval[1] == pytest.approx(0.9569, abs=1e-3)
    assert estimate(0.9, 10**6, 0.4, 0.2).interval[1] == pytest.approx(0.925, abs=1e-3)


@pytest.mark.parametrize("copies", [1, 3])
def test_labels_that_mean_nothing_are_not_estimated_to_be_learnt(make, copies):
    labels = [f"T{n}" for n in np.random.default_rng(0).permutation(len(TEST.items)) % 4]
    assert make().fit(TEST.items * copies, labels * copies).estimate_.accuracy < 0.45


def test_held_out_examples_that_are_missed_by_chance_do_not_turn_the_model_against_them(tickets):
    assert tickets.estimate_.accuracy < 0.5 < tickets.score(TRAIN.items, TRAIN.labels)


def test_the_estimate_is_saved_and_pickled(make, tickets, tmp_path):
    assert reopened(tickets, tmp_path).review_ == tickets.review_
    assert pickle.loads(pickle.dumps(tickets)).estimate_ == tickets.estimate_
    assert not hasattr(make(), "estimate_")


@pytest.mark.parametrize("fast", [False, True])
def test_a_class_added_later_is_as_if_fitted_at_once(make, tmp_path, fast):
    old = rows_with(TRAIN, lambda label: label != "billing")
    new = rows_with(TRAIN, lambda label: label == "billing")
    model = reopened(make(fast=fast).fit(*old), tmp_path).partial_fit(*new)
    at_once = make(fast=fast).fit(old[0] + new[0], old[1] + new[1])
    assert list(model.classes_) == sorted(set(TRAIN.labels))
    assert_allclose(model.predict_proba(TEST.items), at_once.predict_proba(TEST.items), atol=1e-4)


def test_an_example_counts_once_with_the_label_given_last(tickets, tmp_path):
    model, text = reopened(tickets, tmp_path), TRAIN.items[0]
    model.partial_fit([text.upper()], [TRAIN.labels[0].upper()])
    assert model.review_ == tickets.review_
    other = next(label for label in TRAIN.labels if label != TRAIN.labels[0])
    model.partial_fit([text, "Something new."], [other, other])
    assert model.review_.examples == len(TRAIN.items) + 1
    assert [one.label for one in model._model.examples if one.premise == text] == [other]


@pytest.mark.parametrize("folder", ["entailment", "choice", "coreference", "relation"])
def test_every_kind_estimates_suggests_and_adds(make, tmp_path, folder):
    examples = read_examples(next((EXAMPLES / folder).glob("train.*")))
    items, labels = examples.items, examples.labels
    model = reopened(make(KINDS[examples.kind](), steps=0).fit(items[2:], labels[2:]), tmp_path)
    accuracy, (low, high) = model.estimate_
    assert 0 <= low <= accuracy <= high <= 1
    assert sorted(model.suggest(items, n=5)) == [0, 1]
    at_once = make(KINDS[examples.kind](), steps=0).fit(items, labels).predict_proba(items)
    added = model.partial_fit(items, labels).predict_proba(items)
    assert_allclose(np.concatenate(added), np.concatenate(at_once), atol=1e-3)


def test_a_model_of_format_2_takes_more_examples_and_keeps_its_tuned_layers(monkeypatch):
    monkeypatch.chdir(FIXTURES / "formats" / "v2")
    model = ufo_jax.load("classification")
    tuned = model._model.scorer.encoder.adaptation
    model.partial_fit(["heavy rain tomorrow"], ["weather"])
    assert list(model.classes_) == ["money", "pets", "sport", "weather"]
    assert model.review_.examples == 4
    assert model._model.scorer.encoder.adaptation is tuned


def test_zero_shot_and_a_new_fit_do_not_inherit_the_chosen_template(make, tmp_path):
    moods = ["happy", "very angry"] * (len(TRAIN.items) // 2)
    model = make(tasks.Classification()).fit(TRAIN.items, moods)
    loaded, default = reopened(model, tmp_path), tasks.Classification().template
    assert loaded.task_.template == model.task_.template != default
    assert loaded.zero_shot().task_.template == loaded.task.template == default
    assert model.fit(TRAIN.items, TRAIN.labels).task_.template == default


def test_adding_needs_the_examples(tickets, tmp_path):
    with pytest.raises(InputError, match="fit again, on the old and new together"):
        reopened(tickets, tmp_path, examples=False).partial_fit(["Hello."], ["billing"])


def test_a_third_class_of_entailment_is_added_and_a_misspelt_one_refused(make):
    model = make(tasks.Entailment()).fit([("a", "b"), ("c", "d")], ["entailment", "contradiction"])
    with pytest.raises(InputError, match="nuetral"):
        model.partial_fit([("e", "f")], ["nuetral"])
    model.partial_fit([("e", "f"), ("g", "h")], ["neutral", "entails"])
    assert [one.label for one in model._model.examples][2:] == ["neutral", "entailment"]


def test_a_typo_is_named_and_goes_when_it_is_corrected(tickets, tmp_path, caplog):
    model = reopened(tickets, tmp_path).partial_fit(["@shop, a bill please"], ["biling"])
    assert "may be a typo for 'billing'" in caplog.text
    model.partial_fit(["'@shop, a bill please"] * 2, ["returns", "billing"])
    assert list(model.classes_) == list(tickets.classes_)
    assert [one.label for one in model._model.examples[len(TRAIN.items) :]] == ["billing"]


def test_added_labels_take_the_models_type_and_the_first_call_may_declare_them(make):
    model = make().partial_fit(["one", "two"], [0, 0], classes=np.array([0, 1]))
    assert model.partial_fit(["three"], ["4"]).classes_.tolist() == [0, 1, 4]
    assert model.fit(["a", "b", "c"], [0, 1, 4]).classes_.tolist() == [0, 1, 4]


def test_a_users_task_adds_with_its_own_answers_and_all_its_fields(make, tmp_path):
    tone = enum.Enum("Tone", "calm loud")

    class Toned(tasks.Task):
        def pairs(self, item):
            return [tasks.Pair(item["text"], f"It is {one.name}.") for one in tone]

        def answers(self, item):
            return list(tone)

        def scores(self, item, log_probs):
            return item["gain"] * log_probs[:, 0]

    items = [{"text": text, "gain": 2} for text in TRAIN.items[:3]]
    make(Toned(), steps=0).fit(items[:2], list(tone)).save(tmp_path)
    assert ufo_jax.load(tmp_path, Toned()).partial_fit(items[2:], [tone.loud]).review_.examples == 3


def test_a_save_without_examples_names_no_answer(tickets, tmp_path):
    assert tickets.review_.doubtful
    assert not reopened(tickets, tmp_path, examples=False).review_.doubtful


def test_unrelated_long_texts_are_not_near_copies():
    words = " ".join(TEST.items + OFF_TOPIC).split()
    one, other = (" ".join(np.random.default_rng(seed).choice(words, 2000)) for seed in (0, 1))
    assert not are_near_copies([character_runs(one)], [character_runs(other)])
    assert are_near_copies([character_runs(one)], [character_runs(one[40:])])


def test_a_save_keeps_no_column_that_the_task_does_not_read(make, tmp_path):
    frame = pd.DataFrame({"text": TRAIN.items, "email": "ann@example.org"})
    make().fit(frame, TRAIN.labels).save(tmp_path)
    (stored,) = (json.loads(file.read_text()) for file in tmp_path.glob("*/examples.json"))
    assert [one["item"] for one in stored] == [{"text": text} for text in TRAIN.items]


@pytest.mark.parametrize("fitted", [True, False])
def test_suggestions_hold_one_near_copy_and_no_example(make, tickets, fitted):
    copies = [f"Where is my order number {4000 + n}? It is late." for n in range(40)]
    texts = [*copies, "", None, *TEST.items[:8], *(TRAIN.items if fitted else ())]
    chosen = (tickets if fitted else make()).suggest(texts, n=20)
    assert sum(index < 40 for index in chosen) == 1
    assert sorted(chosen)[1:] == list(range(42, 50))


def test_unlabelled_texts_count_once_are_saved_and_outlast_adding(make, tickets, tmp_path, guessed):
    def fitted(unlabelled):
        return make().fit(TRAIN.items, TRAIN.labels, unlabelled=unlabelled)

    model, plain = fitted(TEST.items), tickets.predict_proba(OFF_TOPIC)
    found = model.predict_proba(OFF_TOPIC)
    assert not np.allclose(found, plain, atol=1e-3)
    assert_allclose(fitted([*TEST.items * 2, *TRAIN.items, ""]).predict_proba(OFF_TOPIC), found)
    assert_allclose(fitted(TRAIN.items).predict_proba(OFF_TOPIC), plain)
    loaded = reopened(model, tmp_path)
    assert_allclose(loaded.predict_proba(OFF_TOPIC), found, atol=1e-6)
    vector = guessed[0][0]
    index = int((model._model.unlabelled.vectors == vector).all(1).argmax())
    guessed.clear()
    loaded.partial_fit([TEST.items[index]], ["jobs"])
    assert not (guessed[0] == vector).all(1).any()
    assert loaded._model.unlabelled.log_odds.shape == (len(TEST.items), 5)
    assert reopened(model, tmp_path, examples=False)._model.unlabelled is None


def test_unlabelled_texts_may_come_with_added_examples_or_with_none_new(make):
    at_once = make().fit(TRAIN.items, TRAIN.labels, unlabelled=TEST.items).predict_proba(OFF_TOPIC)
    model = make().fit(TRAIN.items[:-1], TRAIN.labels[:-1])
    model.partial_fit(TRAIN.items[-1:], TRAIN.labels[-1:], unlabelled=TEST.items)
    assert_allclose(model.predict_proba(OFF_TOPIC), at_once, atol=1e-4)
    model.partial_fit(TRAIN.items[:1], TRAIN.labels[:1], unlabelled=TEST.items[:9])
    assert len(model._model.unlabelled.vectors) == 9
    assert not np.allclose(model.predict_proba(OFF_TOPIC), at_once, atol=1e-3)
    first = make().partial_fit(TRAIN.items, TRAIN.labels, unlabelled=TEST.items)
    assert_allclose(first.predict_proba(OFF_TOPIC), at_once)


def test_a_class_that_the_unlabelled_texts_lack_is_not_starved(make, tmp_path, caplog):
    old, late = ["water", "the", "woman"], ["man"]

    def recall(model):
        return model.score(*about(late, 100, seed=3))

    plain, model = (
        reopened(make().fit(*about(old, 10, seed=0), unlabelled=texts), tmp_path)
        for texts in (None, about(old, 100, seed=1)[0])
    )
    for one in (plain, model):
        one.partial_fit(*about(late, 10, seed=2))
    assert recall(plain) > 0.5
    assert recall(model) >= recall(plain) - 0.02
    assert "the unlabelled texts were given before 'man'" in caplog.text
    plain, model = (
        reopened(one, tmp_path / "again").partial_fit(*about(old, 1, 4)) for one in (plain, model)
    )
    assert recall(model) >= recall(plain) - 0.02


def test_a_fast_model_never_asks_entailment(make, tmp_path, monkeypatch):
    model = make(fast=True).fit(TRAIN.items, TRAIN.labels, unlabelled=TEST.items)
    monkeypatch.setattr(Scorer, "score_groups", None)
    loaded = reopened(model, tmp_path)
    assert loaded.fast and loaded.model == model.model
    assert_allclose(loaded.predict_proba(OFF_TOPIC), model.predict_proba(OFF_TOPIC), atol=1e-6)
    assert loaded.predict_details(TRAIN.items[:1], explain=True)[0]["explanation"]["words"]


@pytest.mark.parametrize("option", [{"fast": True}, {"unlabelled": [("a", "b")]}])
def test_options_of_classification_are_refused_elsewhere(make, option):
    model = make(tasks.Entailment(), fast="fast" in option)
    with pytest.raises(InputError, match="is for classification"):
        model.fit([("a", "b"), ("c", "d")], [True, False], unlabelled=option.get("unlabelled"))


def test_examples_of_other_mark_what_does_not_belong(make):
    model = make().fit(TRAIN.items + OFF_TOPIC, TRAIN.labels + ["Other"] * len(OFF_TOPIC))
    details = model.predict_details([*OFF_TOPIC, ""], other="other")
    *labels, unusable = (one["label"] for one in details)
    assert labels.count("Other") > len(labels) / 2 and unusable is None
    assert details[0]["scores"].keys() == set(TRAIN.labels)
    assert details[-1]["familiarity"] is None
    assert model.predict(TRAIN.items, other="other").count("Other") < len(TRAIN.items) / 2


def test_other_needs_examples(make):
    with pytest.raises(InputError, match="none to go by"):
        make(tasks.Classification(labels=["a b", "c d"])).predict(["Hi."], other="other")


def test_a_label_that_every_example_has_is_answered_as_zero_shot(make):
    task, kitchen = (
        tasks.Classification(multi_label=True),
        read_examples(FIXTURES / "positives_only.csv"),
    )
    model = make(task).fit(kitchen.items, kitchen.labels)
    assert_allclose(model.predict_proba(OFF_TOPIC), model.zero_shot().predict_proba(OFF_TOPIC))
    with pytest.raises(InputError, match="every example has 'kitchen'"):
        make(task, fast=True).fit(kitchen.items, kitchen.labels)


def test_the_real_model_turns_strangers_away_and_names_a_wrong_label(small_model):
    model = UFOEntail(tasks.Classification("This message is about {}."), "small", progress=False)
    model.fit(TRAIN.items, TRAIN.labels)
    assert model.predict(OFF_TOPIC, other="other").count("other") >= 7
    assert model.predict(TEST.items[::3], other="other").count("other") <= 2
    (details,) = model.predict_details(["Hello, my parcel is late."], explain=True)
    assert details["explanation"]["words"][0]["words"] in ("parcel", "late")
    model.partial_fit(["The courier lost my parcel."], ["account"])
    assert model.review_.doubtful[0][:3] == (0, "account", "shipping")

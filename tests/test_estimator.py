import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

import ufo_jax
from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.files import read_examples
from ufo_jax.fitting.start import SHORTLIST
from ufo_jax.inference.scorer import Scorer
from ufo_jax.models import forward
from ufo_jax.runtime import runner
from ufo_jax.tasks.registry import KINDS

EXAMPLES = Path(__file__).parents[1] / "examples"
TEXTS = ["the cat purrs", "stock prices fell", "goal in extra time"] * 2
TOPICS = ["pets", "money", "sport"] * 2
LONG = " ".join(f"Line {number} is filler." for number in range(40))


@pytest.fixture
def make(tiny_model):
    def estimator(task=None, **settings):
        settings = {"steps": 0, "progress": False} | settings
        if settings["steps"]:
            settings.setdefault("trainable_layers", 1)
        return UFOEntail(task or tasks.Classification(), model=tiny_model, **settings)

    return estimator


@pytest.mark.parametrize("folder", ["tickets", "entailment", "choice", "coreference", "relation"])
def test_training_fits_every_kind_better_than_zero_shot(make, folder):
    examples = read_examples(next((EXAMPLES / folder).glob("train.*")))
    task = KINDS[examples.kind]()
    fitted = make(task, steps=12).fit(examples.items, examples.labels)

    def pair_loss(estimator):
        judged = (one.features for one in estimator._model.predict_all(examples.items))
        total = 0.0
        for item, label, one in zip(examples.items, examples.labels, judged, strict=True):
            right = np.array(fitted.task_.targets(item, label))[list(one.asked)] == "entailment"
            entailed = np.exp(one.log_probs[:, 0])
            total -= np.log(np.where(right, entailed, 1 - entailed)).sum()
        return total

    assert pair_loss(fitted) < pair_loss(fitted.zero_shot())
    (details,) = fitted.predict_details(examples.items[:1], explain=True)
    explanation = details["explanation"]
    assert sum(explanation["gate"].values()) == pytest.approx(1)
    assert explanation["nearest_examples"][0]["similarity"] > 0.9
    assert explanation["passage"] in [one["passage"] for one in explanation["hypotheses"]]


@pytest.mark.parametrize(
    "labels",
    [["zebra", "apple", "mango"], [10, 2, 1], [True, False, True], np.array(["b", "c", "a"])],
)
def test_labels_keep_their_type_and_match_the_columns(make, labels):
    fitted = make().fit(TEXTS, list(labels) * 2)
    predicted = fitted.predict(TEXTS)
    assert fitted.classes_[fitted.predict_proba(TEXTS).argmax(1)].tolist() == predicted
    assert {type(label) for label in predicted} == {type(np.array(labels).tolist()[0])}


def test_labels_that_mean_nothing_learn_from_their_examples(make, caplog):
    assert make().fit(TEXTS, ["T3", "0", "7"] * 2).predict(TEXTS[:3]) == ["T3", "0", "7"]
    assert "'T3'" in caplog.text


def test_entailment_runs_on_a_shortlist_however_many_labels(make, monkeypatch):
    names = [
        f"topic {a}{b}ing" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrstuvwxy"
    ]
    counts, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *args: counts.append(len(args[1])) or score(*args))
    for labels in (names[:10], names):
        found = make(tasks.Classification(labels=labels)).predict_proba(TEXTS)
        assert found.shape == (6, len(labels))
        assert_allclose(found.sum(1), 1)
    assert counts == [len(set(TEXTS)) * SHORTLIST] * 2


def test_a_fit_passes_each_pair_through_the_frozen_layers_once(tmp_path, monkeypatch):
    seen, run = [], runner.Runner._run

    def counted(self, inputs, frozen, *rest):
        seen.extend(tokens.tobytes() for tokens in inputs if frozen is None)
        return run(self, inputs, frozen, *rest)

    monkeypatch.setattr(runner.Runner, "_run", counted)
    one_frozen_layer = write_model(tmp_path / "model", layers=6)
    fitted = UFOEntail(tasks.Classification(encoder=None), one_frozen_layer, steps=2)
    fitted.fit(TEXTS[:3], ["a cat", "cash", "a game"])
    assert len(seen) == len(set(seen)) == 9
    assert fitted._model.scorer.encoder.cache.closed


def test_several_labels_a_text(make):
    labels = [["pets"], ["money", "news"], []] * 2
    fitted = make(tasks.Classification(multi_label=True)).fit(TEXTS, labels)
    above = fitted.predict_proba(TEXTS) > 0.5
    assert [fitted.classes_[row].tolist() for row in above] == fitted.predict(TEXTS)
    first = fitted.predict(TEXTS[:1])[0]
    one_off = sorted(set(first) ^ {"news"})
    assert fitted.score(TEXTS[:1] * 2, [first[::-1], one_off]) == 0.5


@pytest.mark.parametrize("counts", [(1, 1), (1, 50)])
def test_few_or_lopsided_examples_give_finite_scores(make, counts):
    labels = ["cats"] * counts[0] + ["dogs"] * counts[1]
    fitted = make(steps=2).fit([f"text number {n}" for n in range(len(labels))], labels)
    assert fitted._model.scorer.encoder.adaptation
    assert_allclose(fitted.predict_proba(TEXTS).sum(1), 1)


def test_examples_with_one_kind_of_answer_leave_the_model_zero_shot(make, caplog):
    item = {"text": "Ann met Bo, and she left.", "pronoun": "she", "candidates": ["Ann", "Bo"]}
    fitted = make(tasks.Coreference(), steps=2).fit([item], ["neither"])
    assert fitted._model.scorer.encoder.adaptation is None
    assert "stays zero-shot" in caplog.text


def test_a_score_does_not_depend_on_its_company(make):
    estimator = make(tasks.Classification(labels=["pets", "money"]))
    together = estimator.predict_proba([LONG, *TEXTS[:3], LONG * 9])
    alone = [estimator.predict_proba([text])[0] for text in [LONG, *TEXTS[:3], LONG * 9]]
    assert_allclose(together, alone, atol=1e-5)


def test_questions_with_different_options_are_answered_as_if_apart(make):
    estimator = make(tasks.MultipleChoice())
    words = ["red", "green", "blue", "pink", "grey"]
    items = [{"context": LONG, "question": "What is it?", "options": words[:n]} for n in (2, 4, 5)]
    for item, found in zip(items, estimator.predict_proba(items), strict=True):
        (backwards,) = estimator.predict_proba([item | {"options": item["options"][::-1]}])
        assert_allclose(found, backwards[::-1], atol=1e-5)
    assert all(one["truncated"] for one in estimator.predict_details(items))


def test_a_long_premise_leaves_the_hypotheses_whole(make):
    pairs = [(LONG * 12, f"The last thing is a {word}") for word in ("cat", "dog")]
    first, second = make(tasks.Entailment()).predict_details(pairs)
    assert first["scores"] != second["scores"]
    assert not first["truncated"]


def test_512_tokens_work_and_513_are_refused(make):
    estimator = make(tasks.Entailment(), max_length=512)
    (judged,) = estimator._model.predict_all([("\x01" * 507, "\x01")])
    assert len(judged.features.scores[0].tokens) == 512
    assert np.isfinite(judged.logits).all()
    with pytest.raises(InputError, match="513"):
        make(tasks.Entailment(), max_length=513).predict([("a", "b")])


def test_unusable_items_keep_their_rows(make, caplog):
    estimator = make(tasks.Classification(labels=["pets", "money"]))
    predicted = estimator.predict(["", None, "the cat purrs"])
    assert predicted == [None, None, *estimator.predict(["the cat purrs"])]
    assert "item 2 has no answer" in caplog.text
    assert estimator.predict_proba([None]).tolist() == [[0.5, 0.5]]
    assert estimator.predict([]) == []
    assert estimator.predict_proba([]).shape == (0, 2)


def test_min_confidence_abstains(make):
    estimator = make(tasks.Classification(labels=["pets", "money"]))
    (found,) = estimator.predict_details(TEXTS[:1])
    for margin, label in ((-1e-6, found["label"]), (1e-6, None)):
        least = found["confidence"] + margin
        assert estimator.predict_details(TEXTS[:1], min_confidence=least)[0]["label"] == label


def fit_b(model):
    estimator = UFOEntail(tasks.Classification(), model, steps=2, trainable_layers=1)
    return estimator.fit(TEXTS, TOPICS).predict_proba(TEXTS).tolist()


def test_a_fit_does_not_depend_on_earlier_fits_or_the_hash_seed(make, tiny_model):
    make(steps=2).fit(TEXTS, ["sport", "pets", "money"] * 2)
    script = f"from tests.test_estimator import fit_b; print(fit_b({tiny_model!r}))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    alone = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert alone.strip() == str(fit_b(tiny_model))


def test_compilations_level_off(make):
    estimator, random = make(tasks.Entailment()), np.random.default_rng(0)

    def programs_after(calls):
        for length in random.integers(1, 500, calls):
            estimator.predict([("\x01" * length, "b")])
        compiled = (forward.embed, forward.whole_layer, forward.token_means, forward.head_feature)
        return sum(runner.compiled(stage)._cache_size() for stage in compiled)

    assert 0 < programs_after(150) == programs_after(300)


def test_it_works_with_scikit_learn_and_pandas(make):
    estimator = make().fit(pd.DataFrame({"text": TEXTS}), pd.Series([0, 1, 2] * 2))
    assert clone(estimator).get_params() == estimator.get_params()
    assert not hasattr(clone(estimator), "classes_")
    assert_array_equal(cross_val_score(estimator, TEXTS, [0, 1, 2] * 2, cv=2), [1, 1])


class Broken(tasks.Task):
    def pairs(self, item):
        return [(item, "It is good.")]

    def answers(self, item):
        return ["good", "bad"]


class OwnOptions(tasks.Task):
    """Its answers need an item."""

    def answers(self, item):
        if not item:
            raise ValueError("no item")
        return item.split()[:2]

    def pairs(self, item):
        return [(item, f"It is {word}.") for word in self.answers(item)]

    def scores(self, item, log_probs):
        return log_probs[:, 0]

    def targets(self, item, label):
        return ["entailment" if word == label else "neutral" for word in self.answers(item)]


def test_a_task_that_reads_its_item_is_fitted(make, tmp_path):
    task, labels = OwnOptions(), [text.split()[1] for text in TEXTS]
    fitted = make(task).fit(TEXTS, labels)
    assert fitted.task_ is task
    assert not hasattr(fitted, "classes_")
    fitted.save(tmp_path)
    assert ufo_jax.load(tmp_path, task=task).predict(TEXTS) == labels


def test_items_of_one_pair_are_learnt_by_the_probe_alone_even_against_the_checkpoint(make):
    pairs = [(f"{text} {n}", "Something happened.") for text in TEXTS[:2] for n in range(6)]
    for labels in ([True] * 6 + [False] * 6, [False] * 6 + [True] * 6):
        fitted = make(tasks.Entailment(), steps=None).fit(pairs[1:-1], labels[1:-1])
        assert fitted.predict([pairs[0], pairs[-1]]) == [labels[0], labels[-1]]
        assert fitted._model.scorer.encoder.adaptation is None
    (details,) = fitted.predict_details(pairs[:1], explain=True)
    assert details["explanation"]["gate"]["target"] > 0.5


def test_past_its_limit_the_probe_takes_examples_of_every_class(make, monkeypatch, caplog):
    monkeypatch.setattr("ufo_jax.fitting.reading.MOST_PAIRS", 9)
    texts, labels = [TEXTS[0]] * 9 + TEXTS[1:3], ["pets"] * 9 + ["money", "sport"]
    fitted = make(tasks.Classification(encoder=None)).fit(texts, labels)
    assert "learning from 3 of the 11" in caplog.text
    assert fitted._model.terms["probe"].own.any(1).all()


def test_an_english_model_given_another_language_says_so_once(make, caplog):
    estimator = make(tasks.Classification(labels=["billing", "shipping"]))
    estimator.predict(["I was charged twice for my order."])
    assert "multilingual" not in caplog.text
    for _ in range(2):
        estimator.predict(["Mein Paket ist seit einer Woche unterwegs und kommt nicht an."])
    assert caplog.text.count("--model multilingual") == 1


def test_a_changed_setting_forgets_the_fit_but_progress_does_not(make, caplog):
    fitted = make().fit(TEXTS, TOPICS)
    assert len(fitted.set_params(progress=True).classes_) == 3
    assert not hasattr(fitted.set_params(seed=1), "classes_")
    assert "seed changed" in caplog.text


def test_zero_shot_says_when_label_names_mean_nothing(make, caplog):
    assert make(tasks.Classification(labels=["T1", "T2"])).predict(TEXTS[:1])[0] in ("T1", "T2")
    assert "T1" in caplog.text


def test_a_custom_task_that_does_not_add_up_is_told_so(make):
    with pytest.raises(InputError, match="Broken.scores gave .* for 2 answers"):
        make(Broken()).predict(["x"])
    with pytest.raises(InputError, match="Broken.targets gave .* for 1 pairs"):
        make(Broken()).fit(["x"], ["good"])


@pytest.mark.parametrize(
    "setting", [{"k": 0}, {"steps": -1}, {"seed": -1}, {"trainable_layers": 0}, {"precision": "x"}]
)
def test_a_bad_setting_is_named(make, setting):
    with pytest.raises(InputError, match=f"^{next(iter(setting))} is"):
        make(**setting).fit(TEXTS, TOPICS)


def test_the_default_model_depends_on_the_kind_of_task(tiny_model, tmp_path, monkeypatch):
    other = str(write_model(tmp_path, seed=3))
    monkeypatch.setattr("ufo_jax.pretrained.hub.ALIASES", {"base": other, "large": tiny_model})
    for task, expected in (
        (tasks.Classification(labels=["pets", "money"]), other),
        (tasks.Extraction(["city"]), other),
        (tasks.MultipleChoice(), other),
        (tasks.Entailment(), tiny_model),
    ):
        assert UFOEntail(task)._model.scorer.encoder.checkpoint.name == expected


def test_a_task_must_be_a_subclass(make):
    methods = {name: vars(OwnOptions)[name] for name in ("answers", "pairs", "scores", "targets")}
    with pytest.raises(InputError, match="subclass of tasks.Task"):
        make(type("Alike", (), methods)()).predict(TEXTS)


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (tasks.Classification(), {"source": "builtin"}, "source= would change nothing"),
        (tasks.Classification(), {"trainable_layers": 1}, "trainable_layers= would change"),
        (tasks.Classification(), {"steps": None, "trainable_layers": 1}, "trainable_layers="),
        (tasks.Classification(), {"steps": 2, "fast": True}, "only through unlabelled texts"),
        (tasks.Classification(encoder=None), {"fast": True}, "with a sentence encoder"),
        (tasks.Entailment(), {"steps": 2}, "not classes of entailment"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(make, task, settings, message):
    items = [{"text": text, "premise": text, "hypothesis": "It did."} for text in TEXTS]
    with pytest.raises(InputError, match=message):
        make(task, **settings).fit(items, TOPICS)

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.experiments.config import default_config
from ufo_jax.experiments.run import run
from ufo_jax.export.program import Model
from ufo_jax.files import read_examples
from ufo_jax.fitting import span_review
from ufo_jax.fitting.tagger import Tagged
from ufo_jax.inference import extraction
from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.word_states import word_states
from ufo_jax.text.words import words_of

INVOICES = Path(__file__).parents[2] / "examples/invoices"


@pytest.fixture(scope="module")
def marked():
    examples = read_examples(INVOICES / "train.csv")
    return examples.items, examples.labels


@pytest.fixture(scope="module")
def model(tiny_model, marked):
    return UFOEntail(tasks.Extraction(), tiny_model).fit(*marked)


def places(answers):
    return [[(one["start"], one["end"], one["label"]) for one in spans] for spans in answers]


def test_a_fit_learns_its_examples(model, marked):
    assert model.score(*marked) > 0.9
    assert list(model.classes_) == ["date", "number", "supplier"]
    low, high = model.estimate_.interval
    assert low <= model.estimate_.accuracy <= high < 0.9  # A random encoder can only memorise.


def test_spans_are_the_text_as_given(model, marked):
    text = f" 🎉\xa0北京 \ud83d {marked[0][3]}".replace("â", "a\u0302")
    (spans,) = model.predict([{"text": text}])
    assert spans and all(text[one["start"] : one["end"]] == one["text"] for one in spans)
    assert model.predict(["", "\u200b", text]) == [[], [], spans]


def test_min_confidence_cuts_spans(model, marked):
    every = [one for spans in model.predict(marked[0]) for one in spans]
    least = float(np.median([one["confidence"] for one in every]))
    records = model.predict_details(marked[0], min_confidence=least)
    kept = [one for record in records for one in record["spans"]]
    assert kept == [one for one in every if one["confidence"] >= least] != every


def test_windows_give_each_word_once(model):
    words = words_of("pay 12 to " * 100 + "x" * 900 + " now")
    runs = [run for _, run in word_states(model._model.scorer, [words])]
    assert len(runs) > 2 and [word for run in runs for word in run.words[1:-1]] == words
    assert all(np.abs(run.states[1:-1]).sum((1, 2)).all() for run in runs)


def test_a_span_across_windows_comes_once(tiny_model):
    name = "Alpha " + "Beta " * 30 + "Gamma"
    text = f"we paid them at noon, and {name} was glad of it"
    spans = [{"start": text.index(name), "end": text.index(" was"), "label": "firm"}]
    fitted = UFOEntail(tasks.Extraction(), tiny_model, max_length=24).fit([text], [spans])
    assert [one["text"] for one in fitted.predict([text])[0]] == [name]


@pytest.mark.parametrize("bias", [-8.0, 8.0])
def test_zero_shot_asks_about_phrases_whatever_the_model_s_bias(tiny_model, monkeypatch, bias):
    def odds(_, pairs):
        for pair in pairs:
            is_town = pair.hypothesis == '"New York" is a town.'
            yield bias + 6 * is_town + 3 * pair.hypothesis.endswith("a word.")

    task = tasks.Extraction(["person", "city"], {"city": "a town"})
    zero_shot = UFOEntail(task, tiny_model)
    assert len(zero_shot.predict(["Ann left New York.", "of the"])) == 2
    monkeypatch.setattr("ufo_jax.inference.extraction.entailment_odds", odds)
    assert places(zero_shot.predict(["of the", "Ann left New York."])) == [[], [(9, 17, "city")]]


def test_questions_use_descriptions_and_keep_to_their_budget(model):
    scorer, words = model._model.scorer, words_of("pay 12 to them " * 20)
    task = tasks.Extraction(["number"], {"number": "a sum"})
    found = [Candidate(n, n + 1, 0, 0.3 - n / 1000) for n in range(len(words))]
    asked = extraction.questions(scorer, task, words, found)
    assert 0 < len(asked) < len(found) and list(asked) == found[::-1][: len(asked)]
    assert asked[found[-1]].hypothesis == '"them" is a sum.'
    spent = sum(len(score.tokens) for score in scorer.score(list(asked.values())))
    assert spent <= 2 * (len(scorer.encoder.tokenizer.encode(["pay 12 to them " * 20])[0]) + 2)


@pytest.mark.parametrize(("weight", "odds", "count"), [(0.3, 5, 1), (0.3, -5, 0), (0, -5, 1)])
def test_entailment_settles_a_doubtful_span(model, monkeypatch, weight, odds, count):
    fitted = dataclasses.replace(model._model, weights={"tagger": 1.0, "entailment": weight})
    odds += fitted.terms["tagger"].usual_odds
    monkeypatch.setattr(
        extraction, "shaped_candidates", lambda *_: ([Candidate(1, 2, 0, 0.25)], None)
    )
    monkeypatch.setattr(extraction, "entailment_odds", lambda _, pairs: (odds for _ in pairs))
    (found,) = extraction.propose(fitted, ["pay 12 to them " * 20])
    assert len(extraction.decode(found.candidates)) == count


@pytest.mark.parametrize(
    ("texts", "sign", "low", "high"), [(0, 1, 0.2, 0.2), (40, 1, 0.3, 2), (40, -1, 0, 0)]
)
def test_the_examples_weigh_entailment(model, monkeypatch, texts, sign, low, high):
    def odds(_, pairs):
        return (7 + sign * (3 if '"12"' in pair.hypothesis else -3) for pair in pairs)

    monkeypatch.setattr(span_review, "entailment_odds", odds)
    run = Tagged(np.zeros(0), [(1, 2, 0)], 0, words_of("pay 12 to them " * 20))
    found = [(run, [Candidate(n, n + 1, 0, 0.3) for n in (1, 3)])] * texts
    weight, usual, _ = span_review.with_entailment(model._model.scorer, model._model.task, found)
    assert low <= weight <= high and usual == (7 if texts else 0)


def test_saving_without_examples_gives_no_text_back(model, marked, tmp_path):
    model.save(tmp_path, examples=False)
    content = b"".join(file.read_bytes() for file in tmp_path.rglob("*.*"))
    assert b"Kestrel" not in content and b"5208" not in content
    expected = model.predict(marked[0])
    assert ufo_jax.load(tmp_path).predict(marked[0]) == expected
    assert pickle.loads(pickle.dumps(model)).predict(marked[0]) == expected


def test_adding_a_label_whose_one_span_cannot_be_hidden(model, tmp_path):
    model.save(tmp_path)
    more = ufo_jax.load(tmp_path).partial_fit(["It costs 90 euros"], [[(9, 17, "amount")]])
    assert places(more.predict(["It costs 90 euros"])) == [[(9, 17, "amount")]]
    with pytest.raises(InputError, match="one span stands alone under 'amount'"):
        more.save(tmp_path, examples=False)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_an_export_finds_the_same_spans(model, marked, tmp_path, precision):
    model.export(tmp_path, precision=precision)
    found = [record["spans"] for record in Model(tmp_path).predict(marked[0])]
    assert places(found) == places(model.predict(marked[0]))


def test_a_run_on_files(tiny_model, tmp_path):
    files = {f"{name}_file": str(INVOICES / "train.csv") for name in ("train", "eval")}
    results = run(default_config(task="files", model=tiny_model, k=-1, **files), tmp_path)
    assert results["metric"] == "f1" and results["score"] > 90
    first = json.loads((tmp_path / "predictions.jsonl").read_text().splitlines()[0])
    assert ufo_jax.load(tmp_path / "model").predict([first["item"]])[0][0]["text"] == "5208"


@pytest.mark.parametrize(
    ("settings", "spans", "message"),
    [
        ({}, [[], []], "no span is marked"),
        ({}, [[], "city"], "example 2: the spans are 'city'"),
        ({}, [[], [(0, 1, "a"), (1, 3, "b")]], "example 2: .* no word of its own"),
        ({"steps": 3}, [[], [(0, 3, "a")]], "fine-tunes nothing"),
    ],
)
def test_mistakes(tiny_model, settings, spans, message):
    with pytest.raises(InputError, match=message):
        UFOEntail(tasks.Extraction(), tiny_model, **settings).fit(["one", "two"], spans)

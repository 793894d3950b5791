import copy
import json
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.export.program import Model
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.serving.served import Served
from ufo_jax.store import questions as sharing

TEXTS = [f"{start} order {n}1 now" for n, start in enumerate(["Refund", "Ship", "Pay", "Send"] * 2)]
NEW = ["Refund order 93 now", "Where is it?"]


def number(text):
    return [{"start": (start := text.index(" now") - 2), "end": start + 2, "label": "number"}]


ROWS = [
    {"intent": ["refund", "delivery"][n % 2], "urgency": ["low", "high"][n // 4], "ids": number(t)}
    for n, t in enumerate(TEXTS)
]
del ROWS[0]["urgency"]
ROWS[1]["intent"] = ""


def task():
    urgency = tasks.Classification(labels=["low", "high"], ordinal=True)
    return tasks.Questions(intent=tasks.Classification(), urgency=urgency, ids=tasks.Extraction())


@pytest.fixture(scope="module")
def fitted(tiny_model):
    return UFOEntail(task(), tiny_model).fit(TEXTS, ROWS)


def rounded(records):
    return json.loads(json.dumps(records), parse_float=lambda text: round(float(text), 3))


def test_each_answer_is_that_of_a_model_fitted_on_its_question_alone(fitted, tiny_model):
    found = fitted.predict_details(NEW)
    for name, question in task().questions.items():
        alone = UFOEntail(question, tiny_model).fit(TEXTS, [row.get(name) for row in ROWS])
        own = [record["answers"][name] for record in found]
        assert rounded(own) == rounded(alone.predict_details(NEW))
        assert [row[name] for row in fitted.predict(NEW)] == [r[question.answer_field] for r in own]
    assert [len(part._model.examples) for part in fitted.questions_.values()] == [7, 7, 8]


def test_a_text_is_encoded_once_and_nothing_is_kept(fitted, monkeypatch):
    read, embed = Counter(), SentenceEncoder.embed

    def counting(self, texts, *args, **options):
        read.update(texts)
        return embed(self, texts, *args, **options)

    monkeypatch.setattr(SentenceEncoder, "embed", counting)
    monkeypatch.setattr(sharing, "CHUNK_ITEMS", 2)
    records = fitted.predict_details([*NEW, "", "Ship it"])
    assert read == dict.fromkeys([*NEW, "Ship it"], 1)
    assert ["notice" in record for record in records] == [False, False, True, False]
    assert fitted._whole._sharing[0]._bytes == 0


def test_adding_changes_only_the_questions_that_are_answered(fitted, tmp_path):
    fitted.save(tmp_path)
    model = ufo_jax.load(tmp_path)
    assert rounded(model.predict_details(NEW)) == rounded(fitted.predict_details(NEW))
    before = model._whole
    with pytest.raises(InputError, match="question 'urgency'"):
        model.partial_fit(["Any in stock?"], [{"intent": "stock", "urgency": "soon"}])
    assert model._whole is before
    model.partial_fit(["Any in stock?"], [{"intent": "stock"}])
    assert model.questions_["intent"].classes_.tolist() == ["delivery", "refund", "stock"]
    assert model._whole.models["urgency"] is before.models["urgency"]


def test_the_rule_names_each_label_with_its_question(fitted, tmp_path):
    model = copy.deepcopy(fitted)
    for label in ("low", "high"):
        model.set_params(thresholds={f"urgency:{label}": 0}).save(tmp_path)
        assert {row["urgency"] for row in ufo_jax.load(tmp_path).predict(NEW)} == {label}
    with pytest.raises(InputError, match="put its question first"):
        model.set_params(thresholds={"high": 0}).predict(NEW)


def test_calibration_outlasts_a_save(fitted, tmp_path):
    texts = [f"Order {n} is {'late' if n % 4 else 'wrong'}" for n in range(40)]
    rows = [{"intent": "delivery" if n % 4 else "refund", "ids": []} for n in range(40)]
    model = copy.deepcopy(fitted).calibrate(texts, rows)
    assert list(model.expected_) == ["intent"]
    assert model.shares["intent:refund"] == pytest.approx(0.25, abs=0.01)
    model.save(tmp_path)
    found = rounded(ufo_jax.load(tmp_path).predict_details(NEW))
    assert found == rounded(model.predict_details(NEW)) != rounded(fitted.predict_details(NEW))


def test_a_text_that_the_questions_single_out_together_is_not_handed_on(fitted, tmp_path):
    model = copy.deepcopy(fitted).partial_fit(TEXTS[:1], [{"urgency": "low"}])
    for part in model.questions_.values():
        part.save(tmp_path, examples=False)
    with pytest.raises(InputError, match="single out the example 'Ship order 11 now'"):
        model.save(tmp_path, examples=False)


def test_an_export_holds_each_encoder_once_and_is_served(fitted, tiny_model, tmp_path):
    fitted.export(tmp_path)
    assert sorted(graph.parent.name for graph in tmp_path.glob("*/model.onnx")) == [
        "encoder",
        "entailment",
    ]
    assert tiny_model not in (tmp_path / "manifest.json").read_text()
    served, expected = Served(ufo_jax.load(tmp_path)), fitted.predict(NEW)
    served.warm_up()
    for records in (Model(tmp_path).predict(NEW), served.answer([{"text": t} for t in NEW])):
        assert [r["answers"]["intent"]["label"] for r in records] == [r["intent"] for r in expected]
    assert served.describe()["questions"]["urgency"]["labels"] == ["low", "high"]


def test_only_a_row_that_answers_nothing_is_called_skipped(fitted, caplog):
    fitted.score(TEXTS, ROWS)
    assert "skipped" not in caplog.text
    fitted.score(TEXTS, [{}, *ROWS[1:]])
    assert "question 'intent': skipped 1 of 8" in caplog.text


def test_score_count_and_suggest_ask_every_question(fitted):
    parts = fitted.questions_.items()
    scores = [part.score(TEXTS, [row.get(name) for row in ROWS]) for name, part in parts]
    assert fitted.score(TEXTS, ROWS) == pytest.approx(sum(scores) / 3)
    assert list(fitted.count(NEW)["questions"]) == ["intent", "urgency"]
    assert sorted(fitted.suggest([*TEXTS[2:], *NEW], 2)) == [6, 7]


def test_its_zero_shot_twin_is_a_model_that_was_only_given_the_labels(fitted, tiny_model):
    expected = UFOEntail(task().with_labels(ROWS), tiny_model).predict_details(NEW)
    assert rounded(fitted.zero_shot().predict_details(NEW)) == rounded(expected)
    assert rounded(expected) != rounded(fitted.predict_details(NEW))


@pytest.mark.parametrize("names", [["number"], ["number", "verb"]])
def test_a_frame_has_a_column_for_each_question_or_field(fitted, tiny_model, names):
    rows = [{"number": text.split()[2], "verb": text.split()[0]} for text in TEXTS[:7]]
    frame = pd.DataFrame([*rows, {}])[names]
    model = UFOEntail(tasks.Fields(), tiny_model).fit(TEXTS, frame).partial_fit(TEXTS, frame)
    assert (model.task_.names, len(model._model.examples)) == (names, 7)
    assert model.score(TEXTS, frame) == model.score(TEXTS[:7], frame[:7].to_dict("records"))
    intents = [row["intent"] for row in ROWS]
    alone = fitted.questions_["intent"].score(TEXTS, intents)
    assert fitted.score(TEXTS, pa.table({"intent": intents})) == alone


def test_scikit_learn_can_clone_it_and_reach_a_question():
    model = clone(UFOEntail(task())).set_params(task__intent__template="I want a {}.")
    assert model.questions_["intent"].task.template == "I want a {}."


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"intnet": "a"}] * 8, "example 1: there is no question 'intnet'"),
        (["refund"] * 8, "example 1: .* give a mapping"),
        ([{"urgency": "low"}] * 8, "question 'intent': no row answers it"),
        ([*ROWS[:7], {"intent": ["a", "b"]}], "example 8: question 'intent': .* several labels"),
    ],
)
def test_faulty_labels_are_named(rows, message):
    with pytest.raises(InputError, match=message):
        UFOEntail(task(), "no-such-model").fit(TEXTS, rows)


@pytest.mark.parametrize("question", [tasks.Entailment(), tasks.Classification("{x} is {}."), "a"])
def test_a_question_reads_the_text_alone(question):
    with pytest.raises(InputError, match="the question 'first'"):
        tasks.Questions(first=question)

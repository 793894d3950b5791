import json
from pathlib import Path

import numpy as np
import pytest

from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.evaluation.spans import Redaction, SpanOutcome
from ufo_jax.files import read_examples
from ufo_jax.inference.decoding import Candidate
from ufo_jax.inference.redaction import mask_values, to_mask
from ufo_jax.inference.span_shapes import SpanShapes, shaped_candidates
from ufo_jax.text.patterns import matches
from ufo_jax.text.words import joined, words_of

NOTES = Path(__file__).parents[2] / "examples/notes"


@pytest.fixture(scope="module")
def notes():
    examples = read_examples(NOTES / "train.csv")
    return examples.items, examples.labels


@pytest.fixture(scope="module")
def model(tiny_model, notes):
    return UFOEntail(tasks.Extraction(), tiny_model).fit(*notes)


def hidden(text, chosen, doubtful=()):
    words = words_of(text)
    chances = np.array([[0.1 * (word.form in doubtful)] for word in words])
    found = to_mask(words, [Candidate(*place, 0, 0.9) for place in chosen], chances)
    return [joined(words[span.first : span.stop]) for span in found]


def test_a_value_is_masked_wherever_it_recurs():
    text = "Ann Lee wrote. ANN  LEE, or Lee, sat in the lee of Leeds."
    assert hidden(text, [(0, 2)]) == ["Ann Lee", "ANN LEE", "Lee"]
    assert hidden("Will said that we will ask Will.", [(0, 1)]) == ["Will", "Will"]
    assert mask_values("5550132, 2.5, 25", {"555-0132": "tel", "25": "age"}) == "[tel], 2.5, [age]"


@pytest.mark.parametrize(
    ("text", "stop", "masked"),
    [
        ("Jo Wu came; Jo Wu left", 2, ["Jo Wu"] * 2),
        ("王小明来了。王小明走了", 3, ["王小明"] * 2),
        ("B12 is the flat; again, B12", 2, ["B12"] * 2),
        ("12-34 is the PIN; again, 12-34", 3, ["12-34"] * 2),
        ("Ann McCoy came; McCoy left", 2, ["Ann McCoy", "McCoy"]),
        ("ANN LEE came; LEE left", 2, ["ANN LEE", "LEE"]),
    ],
)
def test_short_values_and_surnames_of_any_case_recur_too(text, stop, masked):
    assert hidden(text, [(0, stop)]) == masked


def test_doubtful_words_and_the_rest_of_a_number_are_masked():
    assert hidden("Ask Bo on 555-0132.", [(3, 4)], ["Bo", "."]) == ["Bo", "555-0132"]


def test_a_record_holds_nothing_that_was_masked(model, notes):
    text = "Nothing to see here. " * 60 + notes[0][0]
    (record,) = model._answer([notes[0][0]], redacted=True)
    assert record["redacted"].startswith("[name] ") and "[phone]" in record["redacted"]
    assert "Lopez" not in json.dumps(record) and "7788" not in json.dumps(record)
    assert "6011" not in model.redact([f"{text} 6011-1111-1111-1117"])[0]


def test_an_unusable_item_is_not_quoted(model, caplog):
    assert model.redact([["Ann Lee", "Bo"], "Hello"])[0] is None
    assert "item 1" in caplog.text and "Ann" not in caplog.text


def test_a_high_threshold_masks_no_less(model, notes):
    strict = UFOEntail(model.task_, min_confidence=1.0)._use(model._model)
    assert strict.predict(notes[0][:1]) == [[]]
    assert strict.redact(notes[0]) == model.redact(notes[0])


def test_other_tasks_do_not_redact(tiny_model):
    with pytest.raises(InputError, match="extraction model"):
        UFOEntail(tasks.Classification(labels=["a", "b"]), tiny_model).redact(["Hello"])


@pytest.mark.parametrize(
    ("number", "is_phone"), [("0-306-40615-2", False), ("10.20.30.40", False), ("555-0132", True)]
)
def test_a_checked_number_of_another_kind_is_no_phone(number, is_phone):
    words = words_of(number)
    logits = np.zeros((len(words), 4))
    logits[0, 1] = logits[1:, 2] = 6
    spans, chances = shaped_candidates(logits, words, matches(words), [SpanShapes.of([words])])
    assert any(span.probability > 0.2 for span in spans) == is_phone
    assert (chances.min() > 0.9) == (number != "0-306-40615-2")  # An IP address is still masked.


def test_a_label_with_only_a_description_is_found(tiny_model, notes, monkeypatch, caplog):
    def odds(_, pairs):
        for pair in pairs:
            yield 9 * (pair.hypothesis == '"printer" is a product.') + 4 * (
                "word" in pair.hypothesis
            )

    task = tasks.Extraction(descriptions={"account": "an IBAN", "item": "a product"})
    fitted = UFOEntail(task, tiny_model).fit(*notes)
    assert "only the description counts" in caplog.text
    monkeypatch.setattr("ufo_jax.inference.extraction.entailment_odds", odds)
    found = fitted.predict([notes[0][9], "Pay BE68 5390 0754 7034 now"])
    named = {(span["label"], span["text"]) for spans in found for span in spans}
    assert named >= {("item", "printer"), ("account", "BE68 5390 0754 7034")}


def test_a_target_recall_sets_a_threshold(model, notes):
    own = UFOEntail(model.task_, min_confidence=0.0)._use(model._model)
    sample = notes[0] * 3, notes[1] * 3
    own.calibrate(*sample, recall={"name": 0.5})
    expected = next(label for label in own.expected_.labels if label.label == "name")
    found = [span for spans in own.predict(notes[0]) for span in spans if span["label"] == "name"]
    assert 0.5 <= expected.recall.value == len(found) / 7 < 1
    with pytest.raises(InputError, match="too few"):
        own.calibrate(*sample, recall={"name": 0.99})


def test_a_span_with_one_letter_left_counts_as_unmasked():
    truth, masked = [(0, 7, "a"), (11, 13, "a")], [(0, 6, "a"), (8, 13, "a")]
    assert Redaction.of([SpanOutcome(1, "Ann Lee or Bo is", truth, [], masked)]) == (50, 50)

"""`predict`'s output as the input of `fit` and `add`."""

import csv
import io
from pathlib import Path

import pytest

from ufo_jax import tasks
from ufo_jax.errors import InputError
from ufo_jax.evaluation.spreadsheet import Spreadsheet
from ufo_jax.files import open_items, read_examples
from ufo_jax.inference.answer_columns import answer_columns
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.tasks import Classification

CORRECTED = Path(__file__).parent / "samples" / "corrected_answers.csv"
INVOICES = tasks.Extraction(["date", "number", "supplier"])
ITEMS = [
    {"text": "t"},
    {"premise": "p", "hypothesis": "h"},
    {"question": "q", "options": "a|b"},
    {"text": "a said she left", "pronoun": "she", "candidates": "a|b"},
    {"text": "x met y", "head": "x", "tail": "y"},
]


@pytest.fixture
def predicted(save):
    def predicted(item, *answers, name="out.csv"):
        delimiter = "\t" if name.endswith("tsv") else ","
        columns = answer_columns(Classification(), DecisionRule())
        sheet = Spreadsheet(out := io.StringIO(), delimiter, list(item), columns)
        for label, confidence in answers:
            sheet.add(item, [label, confidence, False, None])
        return save(out.getvalue(), name)

    return predicted


def words(examples):
    return [
        [text[span["start"] : span["end"]] for span in spans]
        for text, spans in zip(examples.items, examples.labels, strict=True)
    ]


def edited(save, change):
    rows = list(csv.DictReader(io.StringIO(CORRECTED.read_text())))
    change(rows)
    writer = csv.DictWriter(out := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return save(out.getvalue())


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@pytest.mark.parametrize("item", ITEMS)
def test_an_answer_is_learnt_only_where_a_person_has_checked_it(predicted, item, name):
    path = predicted(item, ("a", 0.9), ("b", 0.8), name=name)
    with pytest.raises(InputError, match="model's own; empty the 'confidence' cell .* label=label"):
        read_examples(path, remembered={"label": "label"})
    assert read_examples(path, columns={"label": "label"}).labels == ["a", "b"]
    assert len(list(open_items(path, labelled=False))) == 2
    examples = read_examples(predicted(item, ("a", 0.9), ("b", None), name=name))
    assert (examples.labels, examples.skipped) == (["b"], 1)


@pytest.mark.parametrize("column", ["label", "category"])
def test_the_inputs_own_labels_are_read_and_a_checked_answer_goes_before(predicted, column):
    item = {"text": "t", column: "gold"}
    assert read_examples(predicted(item, ("a", 0.9))).labels == ["gold"]
    assert read_examples(predicted(item, ("a", 0.9), ("b", None))).labels == ["b"]


@pytest.mark.parametrize(
    "row",
    [
        {"text": "t", "label": "a", "confidence": 0.912345},
        {"text": "t", "label": ["a"], "confidence": 1.0, "scores": {"a": 1.0}, "truncated": False},
        {"text": "t", "spans": [{"start": 0, "end": 1, "label": "a", "confidence": 0.912345}]},
        {"row": 1, "label": "a", "confidence": 0.9, "truncated": False},
    ],
)
def test_answers_in_json_are_not_labels(save, row):
    with pytest.raises(InputError, match="model's own|needs a column 'text'"):
        read_examples(save([row]))


@pytest.mark.parametrize(
    "options", [{}, {"task": INVOICES}, {"task": INVOICES, "remembered": {"fields": "date,number"}}]
)
def test_edited_values_are_never_passed_over(options):
    with pytest.raises(InputError, match="line 2: 'date' is '', but 'spans' has '6 November'"):
        read_examples(CORRECTED, **options)


@pytest.mark.parametrize("task", [None, INVOICES])
def test_the_mends_learn_the_edits(save, task):
    def check_three(rows):
        for row in rows[:3]:
            row["spans"] = ""

    edits = [["9127", "Oxbow Stationery"], ["Couriers", "K-310"], []]
    examples = read_examples(edited(save, check_three), task=task)
    assert (words(examples), examples.skipped) == (edits, 1)
    examples = read_examples(CORRECTED, task=task, columns={"fields": "date,number,supplier"})
    assert words(examples) == [*edits, ["Marlow Glass", "Thursday", "20874"]]


def test_unedited_spans_are_refused_and_marks_are_learnt(save):
    def unedited(rows):
        del rows[:2]

    def marked(rows):
        del rows[:2]
        rows[1]["text"] = rows[1]["text"].replace("Glass", "[Glass](supplier)")

    with pytest.raises(InputError, match="the answer is the model's own"):
        read_examples(edited(save, unedited), task=INVOICES)
    assert words(read_examples(edited(save, marked), task=INVOICES)) == [["Glass"]]

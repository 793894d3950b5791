import json
import re
from pathlib import Path

import numpy as np
import pytest

from ufo_jax.errors import InputError
from ufo_jax.tasks import MultipleChoice, Pair

STORY = "Mia woke early. The sky was grey. She packed a kite. Leo stayed home. Leo baked bread."
ITEM = {"context": STORY, "question": "What did Mia pack?", "options": ["A kite", "Bread"]}


def test_the_premise_is_the_most_relevant_sentences_in_order():
    assert MultipleChoice(sentences=3).pairs(ITEM)[1] == Pair(
        "Mia woke early. She packed a kite. Leo baked bread.", "Mia packed bread.", partial=True
    )


@pytest.mark.parametrize("sentences", [None, 5])
def test_a_whole_context_is_not_partial(sentences):
    assert MultipleChoice(sentences).pairs(ITEM)[0] == Pair(STORY, "Mia packed a kite.")


def test_given_statements_are_used_as_they_are():
    pairs = MultipleChoice().pairs({**ITEM, "statements": ["one", "two"]})
    assert [pair.hypothesis for pair in pairs] == ["one", "two"]
    with pytest.raises(InputError, match="2 options and 1 statements"):
        MultipleChoice().pairs({**ITEM, "statements": ["one"]})


def test_without_a_context_the_question_is_the_premise():
    item = {"question": "What is 2 + 2?", "options": [4, 5], "context": None}
    assert MultipleChoice().pairs(item)[0] == Pair("What is 2 + 2?", "The answer is 4.")
    assert MultipleChoice().answers(item) == [4, 5]


def test_scores_are_entailment_against_contradiction():
    scores = MultipleChoice().scores(ITEM, np.log([[0.6, 0.1, 0.3], [0.1, 0.5, 0.4]]))
    assert np.exp(scores) == pytest.approx([2, 0.25])


@pytest.mark.parametrize("label", ["Bread", " bread", "B", "(b)", 1])
def test_a_label_is_a_text_a_letter_or_an_index(label):
    assert MultipleChoice().targets(ITEM, label) == ["not_entailment", "entailment"]


@pytest.mark.parametrize("label", ["C", "1", 2, -2, True, "Toast"])
def test_other_labels_are_refused(label):
    with pytest.raises(InputError, match="not one of the options"):
        MultipleChoice().resolve(ITEM, label)


def test_text_wins_over_a_letter_or_an_index():
    assert MultipleChoice().resolve({"question": "?", "options": ["B", "A"]}, "A") == "A"
    assert MultipleChoice().resolve({"question": "?", "options": ["1", "2"]}, 1) == "1"


def test_letters_follow_the_columns_past_an_empty_cell():
    item = {"question": "?", "option_1": "x", "option_2": "", "option_3": "z"}
    assert MultipleChoice().resolve(item, "C") == "z"
    with pytest.raises(InputError):
        MultipleChoice().resolve(item, "B")


@pytest.mark.parametrize("sentences", [0, 1.5, "4"])
def test_a_bad_sentence_count_is_refused(sentences):
    with pytest.raises(InputError, match="1 or more"):
        MultipleChoice(sentences)


EXAMS = (Path(__file__).parents[1] / "fixtures" / "exam_questions.jsonl").read_text().splitlines()


@pytest.mark.parametrize("line", EXAMS)
def test_a_reader_that_knows_the_facts_passes_the_exam(line):
    item, task = json.loads(line), MultipleChoice()
    holds = [
        not re.search("cinema|pool|allowed|Tuesday|Friday|Sunday", pair.hypothesis)
        for pair in task.pairs(item)
    ]
    scores = task.scores(item, np.log([[0.8, 0.1, 0.1] if h else [0.1, 0.8, 0.1] for h in holds]))
    assert task.answers(item)[scores.argmax()] == task.resolve(item, item["label"])
    assert [target == "entailment" for target in task.targets(item, item["label"])] == holds


def test_ready_statements_and_bare_questions_keep_their_negation():
    item = {"question": "What did Mia NOT pack?", "options": ["A kite", "Bread"]}
    for asked in (item, item | {"context": STORY, "statements": ["one", "two"]}):
        assert MultipleChoice().targets(asked, "B") == ["not_entailment", "entailment"]

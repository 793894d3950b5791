import numpy as np
import pytest

from ufo_jax.tasks import Pair
from ufo_jax.tasks.paper import PaperChoice, PaperCoreference, PaperEntailment

LOG_PROBS = np.log([[0.4, 0.35, 0.25], [0.1, 0.2, 0.7]])


def test_two_way_entailment_takes_the_highest_of_three():
    scores = PaperEntailment(labels=["yes", "no"]).scores(("a", "b"), LOG_PROBS[:1])
    assert np.exp(scores) == pytest.approx([0.4, 0.35])


def test_choice_reads_the_whole_story():
    story = "One. Two. Three. Four. Five. Six."
    item = {"context": story, "question": "?", "options": ["a", "b"], "statements": ["A.", "B."]}
    assert PaperChoice().pairs(item) == [Pair(story, "A."), Pair(story, "B.")]
    assert np.exp(PaperChoice().scores(item, LOG_PROBS)) == pytest.approx([0.4, 0.1])


def test_coreference_repeats_the_passage_and_makes_every_her_possessive():
    item = {"text": "Hi. Ann met Sue. I saw her.", "pronoun": "her", "candidates": ["Ann", "Sue"]}
    task = PaperCoreference(threshold=0.3)
    assert task.pairs(item)[1] == Pair(item["text"], "Hi. Ann met Sue. I saw Sue's.")
    assert np.exp(task.scores(item, LOG_PROBS)) == pytest.approx([0.4, 0.1, 0.3])

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.data.source import load_source

SENTENCES = list(dict.fromkeys(pair.premise for pair in load_source("builtin")[0]))[:60]
QUESTION = ("The flat has a garden.", "Does the lease allow pets?")


def copies_and_strangers(sentences):
    pairs = [(one, f"Well, {one}") for one in sentences[::2]]
    pairs += zip(sentences[1::2], sentences[2::2] + sentences[:1], strict=True)
    return pairs, ["copy"] * (len(pairs) // 2) + ["stranger"] * (len(pairs) // 2)


@pytest.mark.parametrize("positive", ["copy", None])
def test_similarity_tells_duplicates_where_entailment_is_random(tiny_model, tmp_path, positive):
    task = tasks.Entailment(positive=positive, symmetric=True)
    fitted = UFOEntail(task, tiny_model).fit(*copies_and_strangers(SENTENCES[:32]))
    pairs, labels = copies_and_strangers(SENTENCES[32:])
    assert fitted.score(pairs, labels) > 0.95
    fitted.save(tmp_path)
    assert_allclose(ufo_jax.load(tmp_path).predict_proba(pairs), fitted.predict_proba(pairs))


def test_a_model_that_has_learnt_nothing_says_so_and_is_unsure(tiny_model, caplog):
    pairs = list(zip(SENTENCES[:30], SENTENCES[30:], strict=True))
    fitted = UFOEntail(tasks.Entailment(), tiny_model).fit(
        pairs[:20], ["yes", "yes", "no", "no"] * 5
    )
    assert "better than chance" in caplog.text and "Add examples" in caplog.text
    assert fitted.predict_proba(pairs[20:]).max(1).mean() < 0.7
    caplog.clear()
    UFOEntail(tasks.Entailment(), tiny_model).fit(*copies_and_strangers(SENTENCES[:20]))
    assert "chance" not in caplog.text


def test_a_yes_no_question_is_worded_and_set_against_contradiction():
    log_probs = np.log([[0.2, 0.7, 0.1]])
    task = tasks.Entailment(["yes", "no"])
    assert task.pairs(QUESTION)[0].hypothesis == "The lease allows pets."
    assert_allclose(np.exp(task.scores(QUESTION, log_probs)), [0.2, 0.1])
    assert_allclose(np.exp(task.scores(("a", "It allows pets."), log_probs)), [0.2, 0.8])


@pytest.mark.parametrize(
    ("task", "premise"),
    [
        (tasks.Entailment(questions=False), QUESTION[0]),
        (tasks.Entailment(["duplicate", "related", "unrelated"]), QUESTION[0]),
        (tasks.Entailment(positive="duplicate"), "Are pets allowed?"),
    ],
)
def test_a_question_that_is_compared_and_not_answered_stays_as_asked(task, premise):
    assert task.pairs((premise, QUESTION[1]))[0].hypothesis == QUESTION[1]

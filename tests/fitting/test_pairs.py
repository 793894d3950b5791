import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.data.source import load_source
from ufo_jax.inference.terms.codes import code_agreement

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


@pytest.mark.parametrize(
    ("first", "second", "agreement"),
    [
        ("Phone KX-TG9341T, 2 lines", "phone kxtg9341t", 1),
        ("Phone KX-TG9341T, 2 lines", "phone KX TG9341T", 0.875),
        ("Phone KX-TG9341T, 2 lines", "phone KX-TG9342T, 2 lines", -0.75),
        ("It costs 1,200.", "It costs 1200", 0.5),
        ("It costs 12.", "It costs 120.", -0.25),
        ("A 500GB disk", "A 1500GB disk", -0.625),
        ("Phone KX-TG934", "Phone KX-TG9341", -0.875),
        ("Take 1.5 mg", "Take 15 mg", -0.25),
        ("Phone KX-TG9341T", "a cordless phone", 0),
    ],
)
def test_codes_agree_whatever_their_punctuation(first, second, agreement):
    assert code_agreement(first, second) == code_agreement(second, first) == agreement


@pytest.mark.parametrize("positive", ["same", None])
def test_records_that_differ_in_one_digit_are_told_apart(tiny_model, tmp_path, positive):
    def records(numbers):
        pairs = [(f"kettle AB-{n}X", f"kettle ab{n + n % 2}x") for n in numbers]
        return pairs, ["other" if n % 2 else "same" for n in numbers]

    task = tasks.Entailment(positive=positive, symmetric=True)
    UFOEntail(task, tiny_model).fit(*records(range(51200, 52200, 47))).save(tmp_path)
    assert ufo_jax.load(tmp_path).score(*records(range(73000, 74000, 31))) == 1


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_claim_on_an_article_is_searched_though_it_would_fit(tiny_model, tmp_path, symmetric):
    task = tasks.Entailment(positive="copy", symmetric=symmetric)
    UFOEntail(task, tiny_model).fit(*copies_and_strangers(SENTENCES[:8])).save(tmp_path)
    model = ufo_jax.load(tmp_path)._model
    sizes = np.cumsum(list(map(len, model.scorer.encoder.tokenizer.encode(SENTENCES))))
    articles = [" ".join(SENTENCES[: np.searchsorted(sizes, size)]) for size in (200, 400)]
    found = model.predict_all([(article, "It rained.") for article in articles])
    searched = [any(score.sentences for score in own.features.scores) for own in found]
    assert searched == [False, not symmetric]

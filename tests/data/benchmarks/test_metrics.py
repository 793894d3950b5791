import numpy as np
import pytest
from sklearn.metrics import f1_score, ndcg_score

from ufo_jax.data.benchmarks import Split, evaluate


def questions(answers, pronouns=None):
    pronouns = pronouns or ["he"] * len(answers)
    items = [{"answer_index": a, "pronoun": p} for a, p in zip(answers, pronouns, strict=True)]
    return Split(items, [""] * len(items))


def test_accuracy_follows_the_order_of_classes():
    three_way = Split([None] * 4, ["entailment", "neutral", "contradiction", "neutral"])
    assert evaluate("mnli", three_way, np.eye(3)[[0, 1, 2, 2]]) == {"accuracy": 75}
    two_way = Split([None] * 2, ["not_entailment", "entailment"])
    assert evaluate("scitail", two_way, np.eye(2)[[1, 0]]) == {"accuracy": 100}


def test_mctest_worked_by_hand():
    # The right option is first, third, and tied for first and second.
    metrics = evaluate("mctest", questions([0, 1, 0]), [[4, 3, 2, 1], [3, 2, 4, 1], [5, 5, 0, 0]])
    assert list(metrics) == ["accuracy", "ndcg4"]
    assert metrics["accuracy"] == pytest.approx(100 * (1 + 0 + 0.5) / 3)
    assert metrics["ndcg4"] == pytest.approx(100 * (1 + 0.5 + (1 + 0.63093) / 2) / 3, abs=1e-3)


def test_gap_worked_by_hand():
    # Masculine: 2 true positives, 1 false positive, 1 false negative. Feminine: 1, 1 and 2.
    split = questions([0, 1, 0, 2, 0, 2, 1, 1], ["He", "his", "him", "he", "She", *["her"] * 3])
    metrics = evaluate("gap", split, np.eye(3)[[0, 1, 1, 2, 0, 0, 2, 2]])
    assert next(iter(metrics)) == "f1"
    assert metrics == pytest.approx(
        {"f1": 600 / 11, "f1_masculine": 200 / 3, "f1_feminine": 40, "bias": 0.6}
    )


def test_gap_has_no_bias_ratio_when_one_gender_scores_nothing():
    metrics = evaluate("gap", questions([0]), [[1, 0, 0]])
    assert metrics == {"f1": 100, "f1_masculine": 100, "f1_feminine": 0}


def test_agreement_with_scikit_learn():
    random = np.random.default_rng(0)
    gold, scores = random.integers(3, size=200), random.integers(5, size=(200, 4))
    ndcg = evaluate("mctest", questions(gold), scores)["ndcg4"]
    assert ndcg == pytest.approx(100 * ndcg_score(np.eye(4)[gold], scores))
    names, predicted = np.eye(3)[:, :2], scores[:, :3].argmax(axis=1)
    f1 = evaluate("gap", questions(gold), scores[:, :3])["f1"]
    assert f1 == pytest.approx(100 * f1_score(names[gold].ravel(), names[predicted].ravel()))


@pytest.mark.parametrize("scores", [[[1, 0]], [[1, 0, 0]] * 2, [[np.nan, 0, 0]]])
def test_malformed_scores_are_refused(scores):
    with pytest.raises(ValueError, match="scores"):
        evaluate("gap", questions([0]), scores)

"""Each benchmark's official figures."""

from collections.abc import Sequence

import numpy as np

from ufo_jax.data.benchmarks import gap, layouts, nli
from ufo_jax.data.benchmarks.split import Split

_GAP_NEITHER = 2


def evaluate(name: str, split: Split, scores: Sequence[np.ndarray]) -> dict[str, float]:
    """The metrics in percent, the headline first. GAP's `bias` is a plain ratio.

    `scores[i]` has one score for each answer of item i, and the highest wins. MNLI: entailment,
    neutral, contradiction. RTE and SciTail: entailment, not_entailment. MCTest: the four options.
    GAP: A, B, neither.
    """
    layouts.check_name(name)
    if name in nli.LABELS:
        classes = list(nli.LABELS[name].values())
        gold = np.array([classes.index(label) for label in split.labels])
        predicted = _as_matrix(scores, len(gold), len(classes)).argmax(axis=1)
        return {"accuracy": _percent(predicted == gold)}
    gold = np.array([item["answer_index"] for item in split.items])
    if name == "mctest":
        return _ranking_metrics(_as_matrix(scores, len(gold), 4), gold)
    genders = np.array([gap.GENDERS[item["pronoun"].lower()] for item in split.items])
    return _gap_metrics(_as_matrix(scores, len(gold), 3).argmax(axis=1), gold, genders)


def _as_matrix(scores: Sequence[np.ndarray], items: int, answers: int) -> np.ndarray:
    matrix = np.asarray(scores, dtype=np.float64)
    if matrix.shape != (items, answers):
        raise ValueError(f"expected scores of shape {(items, answers)}, got {matrix.shape}")
    if np.isnan(matrix).any():
        raise ValueError("the scores include NaN")
    return matrix


def _ranking_metrics(scores: np.ndarray, gold: np.ndarray) -> dict[str, float]:
    """Options that tie share their ranks, so that the order of the options earns nothing."""
    gold_scores = np.take_along_axis(scores, gold[:, None], axis=1)
    ranks = np.arange(1, scores.shape[1] + 1)
    above = (scores > gold_scores).sum(axis=1, keepdims=True)
    tied = (scores == gold_scores).sum(axis=1, keepdims=True)
    rank_shares = ((ranks > above) & (ranks <= above + tied)) / tied
    return {
        "accuracy": _percent(rank_shares[:, 0]),
        "ndcg4": _percent(rank_shares @ (1 / np.log2(ranks + 1))),
    }


def _gap_metrics(predicted: np.ndarray, gold: np.ndarray, genders: np.ndarray) -> dict[str, float]:
    metrics = {"f1": _name_f1(predicted, gold)}
    for gender in ("masculine", "feminine"):
        metrics[f"f1_{gender}"] = _name_f1(predicted[genders == gender], gold[genders == gender])
    if metrics["f1_masculine"] and metrics["f1_feminine"]:
        metrics["bias"] = metrics["f1_feminine"] / metrics["f1_masculine"]
    return metrics


def _name_f1(predicted: np.ndarray, gold: np.ndarray) -> float:
    """F1 over (pronoun, name) decisions: a right "neither" is two true negatives, and no gain."""
    true_positives = np.sum((predicted == gold) & (gold != _GAP_NEITHER))
    named = np.sum(predicted != _GAP_NEITHER) + np.sum(gold != _GAP_NEITHER)
    return float(200 * true_positives / named) if named else 0.0


def _percent(values: np.ndarray) -> float:
    return float(100 * np.mean(values))

"""One run: a task, a model and a draw of examples → its figures, in percent."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.suite.problems import Problem
from ufo_jax import UFOEntail
from ufo_jax.evaluation.figures import expected_calibration_error


def score(answers: Sequence[Any], truths: Sequence[Any]) -> float:
    """Accuracy or, with several labels a text, micro F1."""
    if not isinstance(truths[0], list):
        return 100 * float(np.mean([a == b for a, b in zip(answers, truths, strict=True)]))
    both = sum(len({*a} & {*b}) for a, b in zip(answers, truths, strict=True))
    return 200 * both / (sum(map(len, answers)) + sum(map(len, truths)))


def commonest_class(problem: Problem, split: str) -> float:
    """The score of always giving one answer, or one place among the options."""
    items, truths = problem.rows(split)
    if "options" in items[0]:
        truths = [item["options"].index(one) for item, one in zip(items, truths, strict=True)]
    if isinstance(truths[0], list):
        return max(score([[one]] * len(truths), truths) for one in set().union(*truths))
    return score([Counter(truths).most_common(1)[0][0]] * len(truths), truths)


def measure(
    problem: Problem,
    model: str,
    split: str,
    k: int,
    draw: int,
    cache: object = None,
    *,
    fast: bool = False,
    unlabelled: int = 0,
    precision: str = "auto",
    rows: int | None = None,
    every_text: bool = False,
) -> dict[str, Any]:
    """A `k` of 0 is zero-shot, and the `model` "default" is whichever the task gets unasked.

    The first `unlabelled` rows of the pool are given without their labels. With `rows`, only the
    first so many of the split are scored.
    """
    task, (items, truths) = problem.task, problem.rows(split)
    items, truths = items[:rows], truths[:rows]
    examples = problem.examples(k or 10, draw)
    task = task if k else task.with_labels(examples[1])
    base = problem.settings.get("model", None if model == "default" else model)
    estimator = UFOEntail(task, base, progress=False, fast=fast, precision=precision)
    estimator._cache = cache
    others = problem.rows("pool")[0][:unlabelled] if unlabelled else None
    began = time.monotonic()
    if k:
        estimator.fit(*examples, unlabelled=others)
    seconds = time.monotonic() - began
    records = estimator.predict_details(items)
    truths = [estimator.task_.resolve(*one) for one in zip(items, truths, strict=True)]
    answers = [one["label"] for one in records]
    right = np.array([a == b for a, b in zip(answers, truths, strict=True)])
    figures = {
        "score": score(answers, truths),
        "ece": expected_calibration_error([one["confidence"] for one in records], right),
        "commonest": commonest_class(problem, split),
        "balanced": _like_the_examples(right, truths, examples[1], estimator),
    }
    if k:
        low, high = estimator.estimate_.interval
        figures |= {"estimate_low": 100 * low, "estimate_high": 100 * high}
    if k and estimator._model.shortlist:
        figures |= _at_the_cut(estimator, items, truths, records, right, every_text)
    if fast and estimator._model.embedder:
        trained = estimator._model.embedder.encoder.adaptation
        figures |= {"layers": trained.last_layer} if trained else {}
    if k and cache is None:
        figures["fit_seconds"] = seconds
    run = {"task": problem.name, "model": model, "split": split, "k": k, "draw": draw}
    run |= {"precision": precision, "rows": len(items)}
    return run | {name: round(value, 2) for name, value in figures.items()}


def _at_the_cut(
    estimator: UFOEntail,
    items: Sequence[Any],
    truths: Sequence[Any],
    records: Sequence[dict[str, Any]],
    right: np.ndarray,
    every_text: bool,
) -> dict[str, float]:
    """The share of texts that entailment reads, each side's confidence, and the uncut score."""
    model = estimator._model
    read = np.array([bool(found.features.scores) for found in model.predict_all(items)])
    confidences = np.array([record["confidence"] for record in records])
    figures = {"read": 100 * float(read.mean())}
    for side, rows in (("read", read), ("unread", ~read)):
        figures[f"confidence_{side}"] = 100 * float(confidences[rows].sum()) / len(rows)
        figures[f"right_{side}"] = 100 * float(right[rows].sum()) / len(rows)
    if every_text:
        model.shortlist = model.shortlist._replace(cut=np.inf)
        figures["every_text"] = score(estimator.predict(items), truths)
    return figures


def _like_the_examples(
    right: np.ndarray, truths: Sequence[Any], labels: Sequence[Any], estimator: UFOEntail
) -> float:
    """The accuracy on rows weighted to the examples' mix of labels, which the estimate is of."""
    if not hasattr(estimator, "classes_"):
        return 100 * float(right.mean())
    taught = Counter(repr(estimator.task_.resolve(None, label)) for label in labels)
    met = Counter(map(repr, truths))
    return 100 * float(np.average(right, weights=[taught[repr(t)] / met[repr(t)] for t in truths]))

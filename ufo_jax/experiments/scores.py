"""Scoring a split, shared out between hosts, and the paper's choices on the dev set."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from ufo_jax.evaluation.figures import expected_calibration_error
from ufo_jax.experiments import extraction
from ufo_jax.experiments.datasets import Dataset, Scored
from ufo_jax.fitting.examples import label_members
from ufo_jax.inference.decision import Decider, answer_of
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import CHUNK_ITEMS, FittedModel, Prediction
from ufo_jax.progress import progress_bar
from ufo_jax.runtime import devices
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.paper import PaperCoreference

_THRESHOLDS = np.arange(1, 100) / 100
_RANDOM_DRAWS = 100


class Outcome(NamedTuple):
    """`marks` are as `Scored` gives them, and `answers` are the method's fields of each item."""

    metrics: dict[str, float]
    marks: np.ndarray
    answers: Sequence[Json]


def score_items(
    model: FittedModel, items: Sequence[Item], label: str | None = None
) -> list[np.ndarray]:
    """Each item's answer logits, on every host. `label` names a progress bar."""
    hosts = jax.process_count()
    widths = [len(model.task.answers(item)) for item in items]
    share = items[jax.process_index() :: hosts]
    logits = np.zeros((-(-len(items) // hosts), max(widths)), np.float32)
    with progress_bar(label if devices.is_lead_host() else None, len(share)) as bar:
        for first in range(0, len(share), CHUNK_ITEMS):
            chunk = list(model.predict_all(share[first : first + CHUNK_ITEMS]))
            for row, prediction in enumerate(chunk, first):
                logits[row, : len(prediction.logits)] = prediction.logits
            bar.update(len(chunk))
    gathered = devices.gather_from_hosts(logits)
    return [gathered[index % hosts, index // hosts, :width] for index, width in enumerate(widths)]


def outcome(model: FittedModel, evaluation: Scored, label: str | None) -> Outcome:
    if isinstance(model.task, Extraction):
        return Outcome(*extraction.scored(model, *evaluation.split))
    split, answers, decide = evaluation.split, [], Decider(model)
    logits = score_items(model, split.items, label)
    for item, row in zip(split.items, logits, strict=True):
        record = decide(Prediction(Features(item, model.task.answers(item), ()), {}, row))
        answers.append(
            {
                "prediction": record["label"],
                "confidence": record["confidence"],
                "scores": record["scores"],
            }
        )
    correct = [one["prediction"] == right for one, right in zip(answers, split.labels, strict=True)]
    error = expected_calibration_error([one["confidence"] for one in answers], correct)
    return Outcome(evaluation.metrics(logits) | {"ece": error}, evaluation.marks(logits), answers)


def predictions(evaluation: Scored, found: Outcome, zero_shot: Outcome | None) -> list[Json]:
    """The lines of `predictions.jsonl`."""
    return [
        {
            **({"row": evaluation.rows[index]} if evaluation.rows else {}),
            "item": item,
            "label": label,
            **found.answers[index],
            "zero_shot_prediction": zero_shot and zero_shot.answers[index]["prediction"],
            "earned": float(found.marks[index, 0]),
            "possible": float(found.marks[index, 1]),
        }
        for index, (item, label) in enumerate(zip(*evaluation.split, strict=True))
    ]


def dev_score(model: FittedModel, dev: Scored) -> float:
    """For the paper's coreference, it is that of the best threshold."""
    if isinstance(model.task, PaperCoreference):
        return max(_scores_by_threshold(model, dev))
    return dev.score(score_items(model, dev.split.items))


def with_best_threshold(model: FittedModel, dev: Scored) -> FittedModel:
    """The paper's coreference takes the best of 99 on dev. No other task has one."""
    if not isinstance(model.task, PaperCoreference):
        return model
    best = float(_THRESHOLDS[np.argmax(_scores_by_threshold(model, dev))])
    return dataclasses.replace(model, task=dataclasses.replace(model.task, threshold=best))


def _scores_by_threshold(model: FittedModel, dev: Scored) -> list[float]:
    logits, found = np.array(score_items(model, dev.split.items)), []
    for threshold in _THRESHOLDS:
        logits[:, -1] = np.log(threshold)
        found.append(dev.score(list(logits)))
    return found


def majority_outcome(dataset: Dataset) -> Outcome:
    """The commonest training class; without classes, the mean of random picks among the pairs."""
    task, (split, metrics, marks, _) = dataset.task, dataset.evaluation
    if classes := task.fixed_answers():
        sets = (tuple(label_members(label)) for label in dataset.examples.labels)
        commonest = Counter(sets).most_common(1)[0][0]
        rows = [np.array([label in commonest for label in classes], float)] * len(split.items)
        answer = {"prediction": answer_of(task, classes, rows[0])}
        return Outcome(metrics(rows), marks(rows), [answer] * len(rows))
    random = np.random.default_rng(0)
    open_to_chance = [
        np.arange(len(task.answers(item))) < len(task.pairs(item)) for item in split.items
    ]
    picks = [
        [random.random(len(row)) * row for row in open_to_chance] for _ in range(_RANDOM_DRAWS)
    ]
    draws = [metrics(rows) for rows in picks]
    means = {name: float(np.mean([one[name] for one in draws if name in one])) for name in draws[0]}
    expected = np.mean([marks(rows) for rows in picks], 0)
    return Outcome(means, expected, [{"prediction": None}] * len(split.items))

"""Scoring a split, shared out between hosts, and the paper's choices on the dev set."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from ufo_jax.data.benchmarks import Split
from ufo_jax.evaluation.figures import expected_calibration_error
from ufo_jax.experiments.datasets import Dataset, Scored
from ufo_jax.fitting.solver import CHUNK_ITEMS, Solver
from ufo_jax.predictors.calibration import log_softmax
from ufo_jax.runtime import devices
from ufo_jax.runtime.progress import progress_bar
from ufo_jax.tasks import Task
from ufo_jax.tasks.paper import PaperCoreference

_THRESHOLDS = np.arange(1, 100) / 100
_RANDOM_DRAWS = 100


def score_items(solver: Solver, items: Sequence[Any], label: str | None = None) -> list[np.ndarray]:
    """Each item's answer logits, on every host. `label` names a progress bar."""
    hosts = jax.process_count()
    widths = [len(solver.task.answers(item)) for item in items]
    share = items[jax.process_index() :: hosts]
    logits = np.zeros((-(-len(items) // hosts), max(widths)), np.float32)
    with progress_bar(label if devices.is_lead_host() else None, len(share)) as bar:
        for first in range(0, len(share), CHUNK_ITEMS):
            chunk = list(solver.judge_all(share[first : first + CHUNK_ITEMS]))
            for row, judgement in enumerate(chunk, first):
                logits[row, : len(judgement.logits)] = judgement.logits
            bar.update(len(chunk))
    gathered = devices.gather_from_hosts(logits)
    return [gathered[index % hosts, index // hosts, :width] for index, width in enumerate(widths)]


def calibration_error(task: Task, split: Split, logits: Sequence[np.ndarray]) -> float:
    confidences = [float(np.exp(log_softmax(row)).max()) for row in logits]
    rows = zip(*split, logits, strict=True)
    correct = [task.answers(item)[int(row.argmax())] == label for item, label, row in rows]
    return expected_calibration_error(confidences, correct)


def tuned_on_dev(solver: Solver, dev: Scored) -> tuple[Solver, float]:
    """The dev score; for the paper's coreference, under the best of 99 thresholds."""
    logits = np.array(score_items(solver, dev.split.items))
    if not isinstance(solver.task, PaperCoreference):
        return solver, next(iter(dev.metrics(list(logits)).values()))

    def score(threshold: float) -> float:
        logits[:, -1] = np.log(threshold)
        return next(iter(dev.metrics(list(logits)).values()))

    best = float(max(_THRESHOLDS, key=score))
    task = dataclasses.replace(solver.task, threshold=best)
    return dataclasses.replace(solver, task=task), score(best)


def majority_metrics(dataset: Dataset) -> dict[str, float]:
    """The commonest training class; without classes, the mean of random picks among the pairs."""
    task, (split, metrics) = dataset.task, dataset.evaluation
    if classes := task.fixed_answers():
        commonest = Counter(dataset.examples.labels).most_common(1)[0][0]
        return metrics([np.eye(len(classes))[classes.index(commonest)]] * len(split.items))
    random = np.random.default_rng(0)
    open_to_chance = [
        np.arange(len(task.answers(item))) < len(task.pairs(item)) for item in split.items
    ]
    draws = [
        metrics([random.random(len(row)) * row for row in open_to_chance])
        for _ in range(_RANDOM_DRAWS)
    ]
    return {name: float(np.mean([one[name] for one in draws if name in one])) for name in draws[0]}

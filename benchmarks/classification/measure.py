"""Time one system on one problem, and score its probabilities."""

import time
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from benchmarks.classification.problems import Problem

BINS = 10


class System(Protocol):
    def load(self, problem: Problem) -> None:
        """Read the pretrained weights."""

    def fit(self, problem: Problem) -> dict[str, Any]:
        """Learn from the examples, and return the settings worth recording."""

    def predict_proba(self, problem: Problem) -> np.ndarray:
        """One row per test text, one column per member of `problem.labels`."""


def measure(system: System, problem: Problem) -> dict[str, Any]:
    _, load_seconds, _ = _timed(system.load, problem)
    settings, fit_seconds, fit_cpu_seconds = _timed(system.fit, problem)
    probabilities, predict_seconds, predict_cpu_seconds = _timed(system.predict_proba, problem)
    correct = np.array(problem.labels)[probabilities.argmax(axis=1)] == problem.test_labels
    figures = {
        "accuracy": 100 * correct.mean(),
        "ece": 100 * calibration_error(probabilities.max(axis=1), correct),
        "load_seconds": load_seconds,
        "fit_seconds": fit_seconds,
        "fit_cpu_seconds": fit_cpu_seconds,
        "predict_seconds": predict_seconds,
        "predict_cpu_seconds": predict_cpu_seconds,
        "texts_per_second": len(correct) / predict_seconds,
    }
    return {name: round(float(value), 2) for name, value in figures.items()} | settings


def calibration_error(confidence: np.ndarray, correct: np.ndarray) -> float:
    """Expected calibration error of the top label, over bins of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    gaps = np.bincount(bins, weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(correct))


def _timed(work: Callable[[Problem], Any], problem: Problem) -> tuple[Any, float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(problem)
    return result, time.perf_counter() - wall, time.process_time() - cpu

"""Our estimator, with its defaults."""

from typing import Any

import numpy as np

from benchmarks.classification.problems import Problem
from ufo_jax import UFOEntail, tasks


class UFOSystem:
    def __init__(self, model: str, precision: str) -> None:
        self.model = model
        self.precision = precision

    def load(self, problem: Problem) -> None:
        self.estimator = UFOEntail(
            tasks.Classification(template=problem.template, labels=tuple(problem.labels)),
            model=self.model,
            seed=problem.seed or 0,
            precision=self.precision,
            progress=False,
        )
        # The estimator loads on first use: one word reads the weights, which `fit` then shares.
        self.estimator.predict(problem.label_names[:1])

    def fit(self, problem: Problem) -> dict[str, Any]:
        if problem.train_texts:  # k = 0 is our zero-shot answer.
            self.estimator.fit(problem.train_texts, problem.train_labels)
        return {"model": self.model}

    def predict_proba(self, problem: Problem) -> np.ndarray:
        columns = [list(self.estimator.classes_).index(label) for label in problem.labels]
        return np.asarray(self.estimator.predict_proba(problem.test_texts))[:, columns]

"""Our estimator, with its defaults."""

from typing import Any

import numpy as np

from benchmarks.classification.problems import Problem
from ufo_jax import UFOEntail, tasks


class UFOSystem:
    """`variant` is a model's name, alone or with "_unlabelled"."""

    def __init__(self, variant: str, precision: str) -> None:
        self.model, _, self.option = variant.partition("_")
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
        if not problem.train_texts:  # k = 0 is our zero-shot answer.
            return {"model": self.model}
        unlabelled = [text for text, _ in problem.pool] if self.option else None
        self.estimator.fit(problem.train_texts, problem.train_labels, unlabelled=unlabelled)
        interval = [round(100 * end, 2) for end in self.estimator.estimate_.interval]
        return {"model": self.model, "estimate_interval": interval}

    def predict_proba(self, problem: Problem) -> np.ndarray:
        columns = [list(self.estimator.classes_).index(label) for label in problem.labels]
        return np.asarray(self.estimator.predict_proba(problem.test_texts))[:, columns]

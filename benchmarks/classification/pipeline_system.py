"""The transformers zero-shot classification pipeline."""

from typing import Any

import numpy as np
from transformers import pipeline

from benchmarks.autocast import set_precision
from benchmarks.classification.problems import Problem

BATCH_SIZE = 64


class PipelineSystem:
    def __init__(self, model: str, precision: str) -> None:
        self.model = model
        self.precision = precision

    def load(self, problem: Problem) -> None:
        self.classifier = pipeline("zero-shot-classification", model=self.model, device="cpu")
        set_precision(self.classifier.model, self.precision)

    def fit(self, problem: Problem) -> dict[str, Any]:
        return {"model": self.model, "batch_size": BATCH_SIZE}

    def predict_proba(self, problem: Problem) -> np.ndarray:
        names = problem.label_names
        # The pipeline does not sort, and would otherwise spend much of its time on padding.
        order = np.argsort([len(text) for text in problem.test_texts])
        answers = self.classifier(
            [problem.test_texts[index] for index in order],
            candidate_labels=names,
            hypothesis_template=problem.template,
            batch_size=BATCH_SIZE,
        )
        probabilities = np.zeros((len(order), len(names)))
        for index, answer in zip(order, answers, strict=True):
            probabilities[index, [names.index(n) for n in answer["labels"]]] = answer["scores"]
        return probabilities

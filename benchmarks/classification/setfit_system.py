"""SetFit with its default sampling, loss and logistic head."""

import math
import tempfile
from collections import Counter
from typing import Any

import numpy as np
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments, get_templated_dataset

from benchmarks.autocast import set_precision
from benchmarks.classification.problems import Problem

MPNET = "sentence-transformers/all-mpnet-base-v2"
E5, E5_PREFIX = "intfloat/e5-base-v2", "query: "


class SetFitSystem:
    def __init__(self, variant: str, precision: str, max_steps: int) -> None:
        on_e5 = variant.startswith("e5")
        self.templated = on_e5 or variant == "templated"
        self.unscaled = variant.endswith("unscaled")
        self.name, self.prefix = (E5, E5_PREFIX) if on_e5 else (MPNET, "")
        self.precision = precision
        self.max_steps = max_steps

    def load(self, problem: Problem) -> None:
        self.model = SetFitModel.from_pretrained(self.name, device="cpu")
        if self.unscaled:
            # The last module gives embeddings unit length, which leaves the head underconfident.
            del self.model.model_body[-1]
        set_precision(self.model.model_body[0].auto_model, self.precision)

    def fit(self, problem: Problem) -> dict[str, Any]:
        label_ids = [problem.labels.index(label) for label in problem.train_labels]
        examples = Dataset.from_dict({"text": problem.train_texts, "label": label_ids})
        if self.templated:
            examples = get_templated_dataset(
                examples, candidate_labels=problem.label_names, template=problem.template
            )
        examples = examples.map(lambda example: {"text": self.prefix + example["text"]})
        default_steps = _default_steps(list(examples["label"]))
        capped = 0 < self.max_steps < default_steps
        with tempfile.TemporaryDirectory() as scratch:
            arguments = TrainingArguments(
                output_dir=scratch,
                seed=problem.seed,
                max_steps=self.max_steps if capped else -1,
                save_strategy="no",
                report_to="none",
            )
            trainer = Trainer(model=self.model, args=arguments, train_dataset=examples)
            trainer.train()
        steps = trainer.st_trainer.state.global_step
        return {"model": self.name, "steps": steps, "default_steps": default_steps}

    def predict_proba(self, problem: Problem) -> np.ndarray:
        texts = [self.prefix + text for text in problem.test_texts]
        return self.model.predict_proba(texts, as_numpy=True)


def _default_steps(labels: list[int]) -> int:
    """One epoch of oversampling: the rarer kind of pair is repeated to match the commoner."""
    alike = sum(count * (count + 1) // 2 for count in Counter(labels).values())
    unlike = len(labels) * (len(labels) + 1) // 2 - alike
    return math.ceil(2 * max(alike, unlike) / TrainingArguments().embedding_batch_size)

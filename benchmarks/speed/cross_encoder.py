"""Scoring with sentence-transformers' CrossEncoder."""

import numpy as np
import torch
from sentence_transformers import CrossEncoder

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.batching import Pair, tuned_scoring
from benchmarks.speed.worker import Call, Job


def prepare(job: Job) -> Call:
    model = CrossEncoder(CHECKPOINTS[job["model"]], max_length=job["max_length"], device="cpu")

    def logits(pairs: list[Pair], batch_size: int) -> np.ndarray:
        return model.predict(
            pairs, batch_size=batch_size, activation_fn=torch.nn.Identity(), show_progress_bar=False
        )

    return tuned_scoring(job, logits)

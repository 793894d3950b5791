"""Zero-shot scoring through our estimator."""

from typing import Any

import jax
import numpy as np

from benchmarks.speed.worker import Call, Job
from ufo_jax import UFOEntail, tasks


def prepare(job: Job) -> Call:
    # A compilation cached by an earlier run would hide the compile time.
    jax.config.update("jax_enable_compilation_cache", False)
    estimator = UFOEntail(
        tasks.Entailment(),
        model=job["model"],
        max_length=job["max_length"],
        precision=job.get("precision", "float32"),
        progress=False,
    )
    pairs = [(premise, hypothesis) for premise, hypothesis, _ in job["pairs"]]

    def call(turn: int) -> dict[str, Any]:
        probabilities = np.asarray(estimator.predict_proba(pairs))
        column = list(estimator.classes_).index("entailment")
        return {"entailment": probabilities[:, column].tolist()}

    return call

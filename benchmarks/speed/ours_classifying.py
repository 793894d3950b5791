"""A fast model in int8, from this checkout or from the job's `checkout`."""

import sys
from typing import Any

from benchmarks.speed.worker import Call, Job


def prepare(job: Job) -> Call:
    sys.path.insert(0, job.get("checkout", "."))
    from ufo_jax import UFOEntail, tasks

    model = UFOEntail(tasks.Classification(), "small", precision="int8", fast=True, progress=False)
    model.fit(job["examples"], job["labels"])

    def call(turn: int) -> dict[str, Any]:
        return {"answers": len(model.predict(job["texts"]))}

    return call

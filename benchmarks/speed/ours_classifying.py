"""Our classification. It is fitted once, and saved."""

from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Call, Job
from ufo_jax import UFOEntail, load, tasks


def prepare(job: Job) -> Call:
    if not Path(job["folder"]).exists():
        model = UFOEntail(tasks.Classification(), progress=False, **job["settings"])
        model.fit(job["examples"], job["labels"], unlabelled=job.get("unlabelled"))
        model.save(job["folder"])
    model = load(job["folder"])

    def call(turn: int) -> dict[str, Any]:
        return {"answers": len(model.predict(job["texts"]))}

    return call

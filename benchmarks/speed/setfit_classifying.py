"""SetFit as it comes. Only its head is fitted, since training the body changes no timing."""

from typing import Any

from setfit import SetFitModel

from benchmarks.speed.worker import Call, Job


def prepare(job: Job) -> Call:
    model = SetFitModel.from_pretrained(job["encoder"], device="cpu")
    model.fit(job["examples"], job["labels"], num_epochs=1)

    def call(turn: int) -> dict[str, Any]:
        return {"answers": len(model.predict(job["texts"]))}

    return call

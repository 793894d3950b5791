"""Scoring with the transformers text-classification pipeline."""

from typing import Any

from transformers import pipeline

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.worker import Call, Job


def prepare(job: Job) -> Call:
    classify = pipeline("text-classification", model=CHECKPOINTS[job["model"]], device="cpu")
    inputs = [{"text": premise, "text_pair": hypothesis} for premise, hypothesis, _ in job["pairs"]]

    def call(turn: int) -> dict[str, Any]:
        answers: list[Any] = classify(inputs, top_k=None)
        scores = (score for answer in answers for score in answer)
        return {"entailment": [s["score"] for s in scores if s["label"].lower() == "entailment"]}

    return call

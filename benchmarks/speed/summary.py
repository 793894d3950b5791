"""A contest's timed calls -> the figures that are kept."""

import statistics
from typing import Any

import numpy as np

from benchmarks.speed import flops
from benchmarks.speed.contests import OURS
from benchmarks.speed.worker import Job

Result = dict[str, Any]

OURS_CACHED = f"{OURS}, source queries already cached"


def summarise(job: Job, calls: dict[str, list[Result]]) -> dict[str, Result]:
    """Figures by contender, ours first. `calls` includes turn 0 for those that ran it."""
    timed = {name: [call for call in made if call["turn"]] for name, made in calls.items()}
    figures = {name: _timing(made) for name, made in timed.items()}
    first = next(iter(calls))
    ours = figures[first]
    if first == OURS:
        ours["compile_seconds"] = calls[OURS][0]["seconds"] - ours["median_seconds"]
    if "source_queries" in job:
        ours["gflops"], cached = _training_figures(job, timed[OURS])
        return {OURS: ours, OURS_CACHED: cached} | figures
    if first == OURS:
        ours["gflops"] = flops.scoring_flops(job) / ours["median_seconds"] / 1e9
    for name, made in timed.items():
        figures[name] |= _answers(job, made[-1], timed[first][-1])
    return figures


def _timing(calls: list[Result]) -> Result:
    seconds = [call["seconds"] for call in calls]
    return {
        "median_seconds": statistics.median(seconds),
        "seconds": [round(value, 4) for value in seconds],
        "peak_gb": calls[-1]["peak_gb"],
    }


def _training_figures(job: Job, calls: list[Result]) -> tuple[float, Result]:
    """Our rate over whole steps, and our figures without the frozen pass."""
    cached = _timing([c | {"seconds": c["seconds"] - c["frozen_pass_seconds"]} for c in calls])
    step_flops = sum(flops.cached_step_flops(job, call["turn"]) for call in calls)
    frozen_flops = sum(flops.frozen_pass_flops(job, call["turn"]) for call in calls)
    cached["gflops"] = step_flops / sum(cached["seconds"]) / 1e9
    return (step_flops + frozen_flops) / sum(call["seconds"] for call in calls) / 1e9, cached


def _answers(job: Job, call: Result, our_call: Result) -> Result:
    entailment = np.array(call["entailment"])
    entailed = np.array([label == "entailment" for _, _, label in job["pairs"]])
    return {
        "accuracy": 100 * float(((entailment > 0.5) == entailed).mean()),
        "largest_difference": float(np.abs(entailment - our_call["entailment"]).max()),
        "batch_size": call.get("batch_size") if len(entailed) > 1 else None,
    }

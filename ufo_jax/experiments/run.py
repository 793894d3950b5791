"""One experiment: a config in, `results.json` and `model/` out."""

import dataclasses
import json
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from ufo_jax import saving
from ufo_jax.experiments import scores, workdir
from ufo_jax.experiments.config import check_config, identity
from ufo_jax.experiments.datasets import Dataset, conversion_of, digest, load_dataset
from ufo_jax.experiments.methods import PAPER, Plan, plan_training
from ufo_jax.experiments.spans import SpanScorer
from ufo_jax.models import hub
from ufo_jax.models.backbone import Role, export_backbone, has_nli_head, load_backbone
from ufo_jax.paths import write_atomically
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import ActivationCache
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.solving import fitting
from ufo_jax.solving.solver import Solver
from ufo_jax.solving.start import zero_shot_scorer, zero_shot_solver
from ufo_jax.training.adapt import adapt, source_pool
from ufo_jax.training.loop import LoopOptions

Results = dict[str, Any]
_FROM_LANGUAGE_MODEL = ("target_only", "spans")


def run(config: ConfigDict, folder: Path, *, keep_model: bool = True) -> Results | None:
    """Run, resume, or read back a finished run. Hosts other than the lead may get None."""
    check_config(config)
    with workdir.claim(folder):
        dataset = load_dataset(config)
        cache_folder = Path(config.cache_dir or folder / "activations").expanduser()
        cache = ActivationCache(cache_folder, int(config.cache_gb * 2**30))
        start, reference = _scorers(config, cache)
        plan = plan_training(config, dataset, start.encoder.sizes)
        weights = start.encoder.backbone.fingerprint
        known = {"data": dataset.digest(), "weights": weights, "plan": digest(plan)}
        workdir.require_same(folder, identity(config) | known)
        file = folder / workdir.RESULTS
        has_model = not _leaves_model(config, keep_model) or saving.is_saved_model(folder / "model")
        if devices.gather_from_hosts(np.array(file.exists() and has_model))[0]:
            return workdir.read_json(file) if devices.is_lead_host() else None
        results = _carry_out(config, folder, dataset, plan, start, reference, keep_model)
        if devices.is_lead_host():
            write_atomically(file, json.dumps(results, indent=2) + "\n")
            if not keep_model:
                shutil.rmtree(folder / "checkpoints", ignore_errors=True)
            if not config.cache_dir:
                cache.clear()
        return results


def _leaves_model(config: ConfigDict, keep_model: bool) -> bool:
    return keep_model and config.method not in ("majority", "spans")


def _scorers(config: ConfigDict, cache: ActivationCache) -> tuple[Scorer, Scorer | None]:
    """The scorer that training starts from, and the zero-shot one if `model` has an NLI head."""
    paper = conversion_of(config) == "paper"
    length = config.max_length or (PAPER[config.task].length if paper else None)

    def scorer(model: str, role: Role) -> Scorer:
        plain = zero_shot_scorer(model, config.precision, length, role)
        return dataclasses.replace(plain, cut=paper, cache=cache)

    if config.method not in _FROM_LANGUAGE_MODEL:
        reference = scorer(config.model, "nli")
        return reference, reference
    if not has_nli_head(hub.locate(config.model).folder):
        return scorer(config.language_model or config.model, "language_model"), None
    size = "large" if load_backbone(config.model).architecture.width >= 1024 else "base"
    start = scorer(config.language_model or f"FacebookAI/roberta-{size}", "language_model")
    return start, None if config.method == "spans" else scorer(config.model, "nli")


def _carry_out(
    config: ConfigDict,
    folder: Path,
    dataset: Dataset,
    plan: Plan | None,
    start: Scorer,
    reference: Scorer | None,
    keep_model: bool,
) -> Results:
    began, split = time.monotonic(), dataset.evaluation.split
    solver = zero_shot_solver(dataset.task, start, to_fit=plan is not None)
    if plan:
        solver = _train(config, folder, dataset, plan, solver, keep_model)
    training_seconds = time.monotonic() - began
    if _leaves_model(config, keep_model) and devices.is_lead_host():
        _save(config, solver, folder / "model")

    zero_shot = None
    if reference:
        unadapted = zero_shot_solver(dataset.task, reference)
        label = "scoring zero-shot" if config.progress else None
        zero_shot = dataset.evaluation.metrics(scores.score_items(unadapted, split.items, label))
    if config.method == "majority":
        metrics = scores.majority_metrics(dataset)
    elif config.method == "zero_shot" and zero_shot:
        metrics = zero_shot
    else:
        logits = scores.score_items(solver, split.items, "scoring" if config.progress else None)
        metrics = dataset.evaluation.metrics(logits)
        metrics["ece"] = scores.calibration_error(solver.task, split, logits)
    metric = next(iter(metrics))
    return {
        **{field: config[field] for field in ("task", "method", "recipe", "k", "seed", "model")},
        "split": config.eval_split,
        "n": len(split.items),
        "metric": metric,
        "score": metrics[metric],
        "zero_shot_score": zero_shot and zero_shot[metric],
        "used_dev_labels": dataset.dev is not None,
        "metrics": metrics,
        "zero_shot_metrics": zero_shot,
        "examples": len(dataset.examples.items),
        "steps": plan.recipe.steps if plan else 0,
        "training_seconds": round(training_seconds, 1),
        "config": identity(config),
    }


def _train(
    config: ConfigDict, folder: Path, dataset: Dataset, plan: Plan, start: Solver, keep_model: bool
) -> Solver:
    task, examples, dev = dataset.task, dataset.examples, dataset.dev
    recipe, source = plan.recipe, source_pool(start.scorer, *plan.source)
    recorder = workdir.RunRecorder(
        folder, recipe.steps, config.checkpoint_seconds, save_last=keep_model
    )
    options = LoopOptions(
        progress=config.progress and devices.is_lead_host(),
        recorder=recorder,
        dev_every=config.dev_every,
        cache_bytes=int(config.memory_gb * 2**30),
    )
    dev_score = dev and (lambda scorer: scores.tuned_on_dev(Solver(task, scorer), dev)[1])
    with recorder.recording():
        if config.method == "spans":
            spans = SpanScorer(
                start.scorer.encoder, start.scorer.max_length, cache=start.scorer.cache
            )
            target = spans.pool(task, examples)
            solver = Solver(
                task, adapt(spans, recipe, source, target, config.seed, options, dev_score)
            )
        else:
            # Calibration trusts the zero-shot scores, which a fresh head does not have.
            calibrate = config.recipe == "default" and config.method in ("ufo", "stilts")
            solver = fitting.fit(
                start,
                examples,
                recipe,
                source,
                config.seed,
                options,
                calibrate=calibrate,
                dev_score=dev_score,
            )
    return scores.tuned_on_dev(solver, dev)[0] if dev else solver


def _save(config: ConfigDict, solver: Solver, folder: Path) -> None:
    settings = {field: config[field] for field in saving.SETTINGS}
    adaptation = solver.scorer.adaptation
    if config.task != "mnli" or not adaptation or adaptation.head.kind != "classifier":
        saving.save(solver, settings, folder)
        return
    # Pretraining leaves a base model, which any other run can name as its `model`.
    export_backbone(solver.scorer.encoder.backbone, adaptation.params, folder)
    exported = zero_shot_scorer(folder, config.precision, None)
    saving.save(Solver(solver.task, exported), settings, folder, inside=True)


def closing_line(results: Results) -> str:
    line = "{task} {split}, {n} items, {method}: {metric} {score:.2f}".format(**results)
    if (zero_shot := results["zero_shot_score"]) is not None:
        line += f" (zero-shot {zero_shot:.2f}, {results['score'] - zero_shot:+.2f})"
    return line + ("; dev labels chose the step" if results["used_dev_labels"] else "")

"""One experiment: a config in, `results.json`, `predictions.jsonl` and `model/` out."""

import copy
import dataclasses
import json
import shutil
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from ufo_jax import saving
from ufo_jax.experiments import own_files, provenance, scores, workdir
from ufo_jax.experiments.config import (
    FROM_LANGUAGE_MODEL,
    UNFITTED,
    check_config,
    default_config,
    identity,
)
from ufo_jax.experiments.datasets import Dataset, conversion_of, digest, load_dataset
from ufo_jax.experiments.methods import PAPER, Plan, plan_training, weighs
from ufo_jax.experiments.significance import score_interval
from ufo_jax.experiments.spans import SpanScorer
from ufo_jax.fitting.fit import fit, trainer
from ufo_jax.fitting.solver import Solver
from ufo_jax.fitting.start import zero_shot_scorer, zero_shot_solver
from ufo_jax.models import hub
from ufo_jax.models.backbone import Role, export_backbone, has_nli_head, load_backbone
from ufo_jax.paths import local_path, write_atomically
from ufo_jax.predictors.base import Json, Teaching
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import ActivationCache
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.training.adapt import source_pool
from ufo_jax.training.loop import LoopOptions

Results = Json


class Experiment(NamedTuple):
    """A config, resolved. `reference` scores zero-shot, where `model` has an NLI head."""

    dataset: Dataset
    start: Scorer
    reference: Scorer | None
    plan: Plan | None
    weighs: bool


def prepare(config: ConfigDict, cache: ActivationCache | None) -> Experiment:
    dataset = load_dataset(config)
    start, reference = _scorers(config, cache)
    plan = plan_training(config, dataset, start.runner.architecture)
    return Experiment(dataset, start, reference, plan, weighs(config))


def run(config: ConfigDict, folder: Path, *, keep_model: bool = True) -> Results | None:
    """Run, resume, or read back a finished run. Hosts other than the lead get None."""
    check_config(config)
    with workdir.claim(folder):
        if workdir.predates_feature(folder) and not config.feature:
            config = copy.deepcopy(config)
            config.feature = "first_token"
        cache_folder = local_path(config.cache_dir or folder / "activations", "cache_dir")
        cache = ActivationCache(cache_folder, int(config.cache_gb * 2**30))
        experiment = prepare(config, cache)
        known = {
            "data": experiment.dataset.digest(),
            "wording": digest(getattr(experiment.dataset.task, "descriptions", None)),
            "weights": experiment.start.runner.backbone.fingerprint,
            "training": digest(experiment.plan),
        }
        workdir.require_same(folder, identity(config) | known, identity(default_config()))
        file = folder / workdir.RESULTS
        has_model = not _leaves_model(config, keep_model) or saving.is_saved_model(folder / "model")
        if not devices.gather_from_hosts(np.array(file.exists() and has_model))[0]:
            results, predictions = _carry_out(config, folder, experiment, keep_model)
            if devices.is_lead_host():  # The results go last: they mark the run as done.
                workdir.write_lines(folder / workdir.PREDICTIONS, predictions)
                write_atomically(file, json.dumps(results, indent=2) + "\n")
        if not devices.is_lead_host():
            return None
        results = workdir.read_json(file)
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)
        if not config.cache_dir:
            cache.clear()
        return results


def _leaves_model(config: ConfigDict, keep_model: bool) -> bool:
    return keep_model and config.method not in ("majority", "spans")


def _scorers(config: ConfigDict, cache: ActivationCache | None) -> tuple[Scorer, Scorer | None]:
    """The scorer that training starts from, and the zero-shot one if `model` has an NLI head."""
    paper = conversion_of(config) == "paper"
    length = config.max_length or (PAPER[config.task].length if paper else None)

    def scorer(model: str, role: Role) -> Scorer:
        plain = zero_shot_scorer(model, config.precision, length, role)
        return dataclasses.replace(plain, cut=paper, cache=cache)

    if config.method not in FROM_LANGUAGE_MODEL:
        reference = scorer(config.model, "nli")
        return reference, reference
    if not has_nli_head(hub.locate(config.model).folder):
        return scorer(config.language_model or config.model, "language_model"), None
    size = "large" if load_backbone(config.model).architecture.width >= 1024 else "base"
    start = scorer(config.language_model or f"FacebookAI/roberta-{size}", "language_model")
    return start, None if config.method == "spans" else scorer(config.model, "nli")


def _carry_out(
    config: ConfigDict, folder: Path, experiment: Experiment, keep_model: bool
) -> tuple[Results, list[Json]]:
    dataset, start, reference, plan, _ = experiment
    began, evaluation = time.monotonic(), dataset.evaluation
    solver = zero_shot_solver(dataset.task, start, to_fit=config.method not in UNFITTED)
    if plan:
        solver = _train(config, folder, experiment, solver, keep_model)
    elif experiment.weighs:
        solver = fit(solver, dataset.examples, Teaching(None, True, config.seed))
    training_seconds = time.monotonic() - began
    if _leaves_model(config, keep_model) and devices.is_lead_host():
        _save(config, solver, folder / "model")

    zero_shot = None
    if reference:
        label = "scoring zero-shot" if config.progress else None
        zero_shot = scores.outcome(zero_shot_solver(dataset.task, reference), evaluation, label)
    if config.method == "majority":
        found = scores.majority_outcome(dataset)
    elif config.method == "zero_shot" and zero_shot:
        found = zero_shot
    else:
        found = scores.outcome(solver, evaluation, "scoring" if config.progress else None)
    metric, fields = next(iter(found.metrics)), provenance.without_folders(identity(config))
    settings = provenance.settings_used(solver, plan.recipe if plan else None)
    results = {
        **{field: fields[field] for field in ("task", "method", "recipe", "k", "seed", "model")},
        "split": config.eval_split,
        "n": len(evaluation.split.items),
        "metric": metric,
        "score": found.metrics[metric],
        "score_interval": score_interval(found.marks),
        "zero_shot_score": zero_shot and zero_shot.metrics[metric],
        "used_dev_labels": dataset.dev is not None,
        "metrics": found.metrics,
        "zero_shot_metrics": zero_shot and zero_shot.metrics,
        "examples": len(dataset.examples.items),
        "steps": settings["training"]["steps"] if settings["training"] else 0,
        "training_seconds": round(training_seconds, 1),
        "config": fields,
        "settings": settings | {"conversion": conversion_of(config), "probe": experiment.weighs},
        **provenance.environment(),
    }
    return results, scores.predictions(evaluation, found, zero_shot)


def _train(
    config: ConfigDict, folder: Path, experiment: Experiment, start: Solver, keep_model: bool
) -> Solver:
    dataset, scorer, _, plan, weigh = experiment
    assert plan
    task, examples, dev = dataset.task, dataset.examples, dataset.dev
    recipe, source = plan.recipe, source_pool(scorer, *plan.source)
    recorder = workdir.RunRecorder(
        folder, recipe.steps, config.checkpoint_seconds, save_last=keep_model
    )
    options = LoopOptions(
        progress=config.progress and devices.is_lead_host(),
        recorder=recorder,
        dev_every=config.dev_every,
        patience=config.patience,
        cache_bytes=int(config.memory_gb * 2**30),
    )

    def alone(trained: Scorer) -> Solver:
        return Solver(task, EntailmentPredictor(trained))

    dev_score = dev and (lambda trained: scores.tuned_on_dev(alone(trained), dev)[1])
    train = trainer(recipe, source, config.seed, options, dev_score)
    with recorder.recording():
        if config.method == "spans":
            spans = SpanScorer(scorer.runner, scorer.max_length, cache=scorer.cache)
            solver = alone(train(spans, spans.pool(task, examples)))
        else:
            solver = fit(start, examples, Teaching(train, weigh, config.seed))
    return scores.tuned_on_dev(solver, dev)[0] if dev else solver


def _save(config: ConfigDict, solver: Solver, folder: Path) -> None:
    settings = {field: config[field] for field in saving.SETTINGS}
    settings["columns"] = dict(own_files.as_flags(config).column or ())
    scorer = solver.predictor.models.scorer
    adaptation = scorer and scorer.adaptation
    if (
        config.task != "mnli"
        or not scorer
        or not adaptation
        or adaptation.head.kind != "classifier"
    ):
        saving.save(solver, settings, folder)
        return
    # Pretraining leaves a base model, which any other run can name as its `model`.
    export_backbone(scorer.runner.backbone, adaptation.params, folder)
    exported = zero_shot_scorer(folder, config.precision, None)
    saving.save(Solver(solver.task, EntailmentPredictor(exported)), settings, folder, inside=True)


def closing_line(results: Results) -> str:
    line = "{task} {split}, {n} items, {method}: {metric} {score:.2f}".format(**results)
    if interval := results.get("score_interval"):
        line += " [{:.2f}, {:.2f}]".format(*interval)
    if (zero_shot := results["zero_shot_score"]) is not None:
        line += f" (zero-shot {zero_shot:.2f}, {results['score'] - zero_shot:+.2f})"
    return line + ("; dev labels chose the step" if results["used_dev_labels"] else "")

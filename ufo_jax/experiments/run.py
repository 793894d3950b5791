"""One experiment: a config in, `results.json`, `predictions.jsonl` and `model/` out."""

import dataclasses
import functools
import json
import shutil
import time
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from ufo_jax.experiments import extraction, migration, own_files, provenance, scores, workdir
from ufo_jax.experiments.config import UNFITTED, check_config, identity
from ufo_jax.experiments.datasets import Dataset, conversion_of, digest, load_dataset
from ufo_jax.experiments.methods import preset, zero_shot_preset
from ufo_jax.experiments.significance import score_interval
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fit import fit
from ufo_jax.fitting.start import zero_shot
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.models.backbone import export_backbone, load_backbone
from ufo_jax.paths import local_path, write_atomically
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import ActivationCache
from ufo_jax.store import folder as saved
from ufo_jax.store.manifest import is_saved_model
from ufo_jax.store.tree import to_tree
from ufo_jax.training.loop import LoopOptions

Results = Json


def run(config: ConfigDict, folder: Path, *, keep_model: bool = True) -> Results | None:
    """Run, resume, or read back a finished run. Hosts other than the lead get None."""
    check_config(config)
    with workdir.claim(folder):
        config = migration.as_it_began(config, workdir.begun_config(folder))
        cache_folder = local_path(config.cache_dir or folder / "activations", "cache_dir")
        cache = ActivationCache(cache_folder, int(config.cache_gb * 2**30))
        dataset = load_dataset(config)
        method = dataclasses.replace(preset(config, dataset), cache=cache)
        known = {
            "data": dataset.digest(),
            "wording": digest(getattr(dataset.task, "descriptions", None)),
            "weights": (backbone := load_backbone(method.model, method.role)).fingerprint,
            "base_configuration": backbone.checkpoint.configuration,
            "training": digest(method.plan),
        }
        workdir.require_same(folder, identity(config) | known)
        file = folder / workdir.RESULTS
        has_model = not _leaves_model(config, keep_model) or is_saved_model(folder / "model")
        if not devices.gather_from_hosts(np.array(file.exists() and has_model))[0]:
            results, predictions = _carry_out(config, folder, dataset, method, keep_model)
            if devices.is_lead_host():  # The results go last: they mark the run as done.
                workdir.write_lines(folder / workdir.PREDICTIONS, predictions)
                write_atomically(file, json.dumps(results, indent=2) + "\n")
        if not devices.is_lead_host():
            return None
        results = migration.upgrade_results(workdir.read_json(file))
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)
        if not config.cache_dir:
            cache.clear()
        return results


def _leaves_model(config: ConfigDict, keep_model: bool) -> bool:
    return keep_model and config.method not in ("majority", "spans")


def _carry_out(
    config: ConfigDict, folder: Path, dataset: Dataset, method: FitConfig, keep_model: bool
) -> tuple[Results, list[Json]]:
    began, evaluation = time.monotonic(), dataset.evaluation
    if config.method in UNFITTED:
        model = zero_shot(dataset.task, method)
    else:
        model = _fit(config, folder, dataset, method, keep_model)
    training_seconds = time.monotonic() - began
    if _leaves_model(config, keep_model) and devices.is_lead_host():
        _save(config, model, folder / "model")

    unaided = None
    if (reference := zero_shot_preset(config)) and extraction.has_baseline(config, dataset.task):
        start = zero_shot(dataset.task, dataclasses.replace(reference, cache=method.cache))
        unaided = scores.outcome(
            start, evaluation, "scoring zero-shot" if config.progress else None
        )
    if config.method == "majority":
        found = scores.majority_outcome(dataset)
    elif config.method == "zero_shot" and unaided:
        found = unaided
    else:
        found = scores.outcome(model, evaluation, "scoring" if config.progress else None)
    metric, fields = next(iter(found.metrics)), provenance.without_folders(identity(config))
    settings = provenance.settings_used(model, method.plan.recipe if method.plan else None)
    results = {
        **{field: fields[field] for field in ("task", "method", "recipe", "k", "seed", "model")},
        "split": config.eval_split,
        "n": len(evaluation.split.items),
        "metric": metric,
        "score": found.metrics[metric],
        "score_interval": score_interval(found.marks),
        "zero_shot_score": unaided and unaided.metrics[metric],
        "used_dev_labels": dataset.dev is not None,
        "metrics": found.metrics,
        "zero_shot_metrics": unaided and unaided.metrics,
        "examples": len(dataset.examples.items),
        "steps": settings["training"]["steps"] if settings["training"] else 0,
        "training_seconds": round(training_seconds, 1),
        "config": fields,
        "settings": settings | {"conversion": conversion_of(config), "probe": method.calibrates},
        **provenance.environment(),
    }
    return results, scores.predictions(evaluation, found, unaided)


def _fit(
    config: ConfigDict, folder: Path, dataset: Dataset, method: FitConfig, keep_model: bool
) -> FittedModel:
    """`fit`, with the workdir's checkpoints and logs, and any dev split to choose by."""
    if not method.plan:
        return fit(dataset.task, dataset.examples, method).model
    steps, dev = method.plan.recipe.steps, dataset.dev
    recorder = workdir.RunRecorder(folder, steps, config.checkpoint_seconds, save_last=keep_model)
    loop = LoopOptions(
        progress=config.progress and devices.is_lead_host(),
        recorder=recorder,
        dev_every=config.dev_every,
        patience=config.patience,
        cache_bytes=int(config.memory_gb * 2**30),
        source_cache=method.cache if config.cache_dir else None,
    )
    dev_score = functools.partial(scores.dev_score, dev=dev) if dev else None
    method = dataclasses.replace(method, loop=loop, dev_score=dev_score)
    with recorder.recording():
        model = fit(dataset.task, dataset.examples, method).model
    return scores.with_best_threshold(model, dev) if dev else model


def _save(config: ConfigDict, model: FittedModel, folder: Path) -> None:
    assert model.scorer
    encoder = model.scorer.encoder
    settings = {"seed": config.seed, "k": config.k, "indicator": False, "chooses_template": False}
    settings["columns"] = own_files.task_options(config).columns
    if trained := encoder.adaptation:
        settings |= {field: config[field] for field in ("steps", "trainable_layers")}
        settings["source"] = config.source if trained.head["kind"] != "classifier" else None
    if config.task != "mnli" or not trained or trained.head["kind"] != "classifier":
        saved.save(model, settings, folder)
        return
    # Pretraining leaves a base model, which any other run can name as its `model`.
    name, revision, role, *_ = encoder.checkpoint
    export_backbone(load_backbone(name, role, revision), trained.params, folder)
    pretrained = zero_shot(
        model.task, FitConfig(folder, precision=config.precision, prefers_jax=True)
    )
    tree = to_tree(pretrained)
    tree["entailment"]["checkpoint"]["name"] = "."
    saved.save(pretrained, settings, folder, tree=tree)


def closing_line(results: Results) -> str:
    line = "{task} {split}, {n} items, {method}: {metric} {score:.2f}".format(**results)
    if interval := results["score_interval"]:
        line += " [{:.2f}, {:.2f}]".format(*interval)
    if (zero_shot := results["zero_shot_score"]) is not None:
        line += f" (zero-shot {zero_shot:.2f}, {results['score'] - zero_shot:+.2f})"
    return line + ("; dev labels chose the step" if results["used_dev_labels"] else "")

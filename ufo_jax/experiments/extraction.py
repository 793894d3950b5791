"""Where a run on files of spans differs from the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from ufo_jax.errors import InputError
from ufo_jax.evaluation.spans import SpanOutcome, summarise_spans
from ufo_jax.experiments.config import RECIPE_OVERRIDES, default_config
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.span_records import span_records
from ufo_jax.tasks import Extraction, Task
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.spans import span_marks


def check_config(config: ConfigDict) -> None:
    if config.method not in ("ufo", "probe", "zero_shot"):
        raise InputError(f"extraction has no method {config.method}; use ufo or zero_shot")
    defaults = default_config()
    for field in (*RECIPE_OVERRIDES, "trainable_layers", "source", "probe"):
        if config[field] != defaults[field]:
            raise InputError(f"extraction fine-tunes nothing; leave out config.{field}")


def has_baseline(config: ConfigDict, task: Task) -> bool:
    """Zero-shot extraction takes a hundred times as long as the tagger, so it is a run apart."""
    return config.method == "zero_shot" or not isinstance(task, Extraction)


def scored(
    model: FittedModel, items: Sequence[Item], truths: Sequence[Any]
) -> tuple[dict[str, float], np.ndarray, list[Json]]:
    """The metrics, with F1 first; each item's marks; and its line of the predictions."""
    task, records = model.task, list(span_records(model, items, DecisionRule()))
    assert isinstance(task, Extraction)
    spans = list(map(task.as_spans, items, map(task.resolve, items, truths), records))
    rows = enumerate(zip(items, spans, strict=True), 1)
    summary = summarise_spans([SpanOutcome(number, item, *own) for number, (item, own) in rows])
    metrics = {name: getattr(summary, name) for name in ("f1", "precision", "recall", "ece")}
    metrics = {name: one for name, one in metrics.items() if one is not None}
    lines = [{"prediction": task.answer_in(record)} for record in records]
    return metrics, span_marks(*zip(*spans, strict=True)), lines

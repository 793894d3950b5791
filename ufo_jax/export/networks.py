"""Write a model's tokenizer and graphs, and give the settings that go with them."""

from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np

from ufo_jax.graphs.convert import convert
from ufo_jax.graphs.graph import Graph, Port
from ufo_jax.graphs.passes import backbone_graph
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.family import Params
from ufo_jax.models.features import taps_of
from ufo_jax.predictors.base import Json
from ufo_jax.runtime.int8 import int8_graph
from ufo_jax.runtime.scoring import Adaptation, Scorer
from ufo_jax.runtime.sentences import SentenceEncoder


def write_scorer(scorer: Scorer, folder: Path, precision: str) -> Json:
    backbone, adaptation = scorer.runner.backbone, scorer.adaptation
    trained, taps = adaptation.params if adaptation else {}, taps_of(backbone.architecture)
    settings = _write(backbone, trained, None, taps, folder, precision)
    settings |= {"max_length": scorer.max_length, "has_head": False, "offset": 0.0}
    if adaptation:
        settings |= {"has_head": adaptation.head.kind != "classifier", "offset": adaptation.offset}
        if settings["has_head"]:
            _head_graph(adaptation, len(taps)).write(folder / "head.onnx")
    return settings


def write_encoder(encoder: SentenceEncoder, folder: Path, precision: str) -> Json:
    backbone = encoder.runner.backbone
    settings = _write(backbone, {}, backbone.architecture.layers, (), folder, precision)
    followed = ("pooling", "modules", "lower_case", "prefix_apart")
    return (
        settings | encoder.prompt._asdict() | {one: getattr(encoder.spec, one) for one in followed}
    )


def _write(
    backbone: Backbone,
    trained: Params,
    stop: int | None,
    taps: Sequence[int],
    folder: Path,
    precision: str,
) -> Json:
    folder.mkdir()
    if precision == "int8":
        graph = int8_graph(backbone, trained, stop, taps)
    else:
        graph = backbone_graph(backbone.architecture, backbone.params | trained, stop, taps)
    graph.write(folder / "model.onnx")
    backbone.tokenizer.save(folder)
    return backbone.tokenizer.markers()


def _head_graph(adaptation: Adaptation, taps: int) -> Graph:
    """From a backbone's three outputs to the trained head's log-probabilities."""
    head, width = adaptation.head, adaptation.prototypes.shape[-1]

    def outputs(
        params: Params, logits: jax.Array, features: jax.Array, means: jax.Array
    ) -> dict[str, jax.Array]:
        vectors = head.vectors(params, features, means)
        found = head.apply(params.get("block", {}), params["prototypes"], vectors, logits)
        return {"log_probs": found.log_probs}

    shapes = {"logits": (3,), "features": (width,), "means": (taps, 2, width)}
    inputs = {name: Port(np.dtype("f4"), ("sequences", *shape)) for name, shape in shapes.items()}
    return convert(outputs, adaptation.params | {"prototypes": adaptation.prototypes}, inputs)

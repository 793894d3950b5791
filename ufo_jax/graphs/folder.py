"""A backbone with any trained weights → the folder that `OnnxEncoder` runs."""

import json
from pathlib import Path

import jax
import numpy as np

from ufo_jax.data import packing
from ufo_jax.data.source import load_source
from ufo_jax.graphs.convert import convert
from ufo_jax.graphs.graph import Graph, Port
from ufo_jax.graphs.passes import backbone_graph
from ufo_jax.graphs.quantise import quantise
from ufo_jax.inference.encoder import Adaptation
from ufo_jax.inference.onnx_encoder import DESCRIPTION, FROZEN_TOP, GRAPH, HEAD, TUNED_TOP
from ufo_jax.inference.sessions import feed, open_session
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.family import Architecture, Params
from ufo_jax.models.heads import Head

_SAMPLE_BATCH_TOKENS = 512
_SHORT_SAMPLES = 30
_SENTENCES_IN_LONG_SAMPLES = (4, 8, 24)  # Long texts reach values that short ones never do.


def write_encoder(
    backbone: Backbone, adaptation: Adaptation | None, precision: str, folder: Path
) -> None:
    """In "float32" or "int8". A trained head is small, and stays in float32."""
    model, frozen = backbone.architecture, backbone.params
    tuned = frozen | (backbone.trained_parts(adaptation) if adaptation else {})
    samples = _samples(backbone) if precision == "int8" else []
    folder.mkdir(exist_ok=True)

    def write(name: str, graph: Graph) -> None:
        (quantise(graph, samples) if samples else graph).write(folder / name)

    if backbone.role != "sentence":
        write(GRAPH, backbone_graph(model, tuned, None, model.taps))
        if adaptation:
            _head_graph(adaptation, model).write(folder / HEAD)
    elif not adaptation:
        write(GRAPH, backbone_graph(model, frozen, model.layers))
    else:
        write(GRAPH, backbone_graph(model, frozen, adaptation.depth))
        below = open_session(folder / GRAPH) if samples else None
        samples = [one | {"tokens": below.run(None, one)[0]} for one in samples if below]
        write(FROZEN_TOP, backbone_graph(model, frozen, model.layers, start=adaptation.depth))
        write(
            TUNED_TOP, backbone_graph(model, tuned, adaptation.last_layer, start=adaptation.depth)
        )
    backbone.tokenizer.save(folder)
    described = {
        "checkpoint": backbone.checkpoint._asdict(),
        "traits": backbone.traits._replace(tuned=bool(adaptation))._asdict(),
        "precision": precision,
    }
    (folder / DESCRIPTION).write_text(json.dumps(described, indent=1) + "\n")


def _samples(backbone: Backbone) -> list[dict[str, np.ndarray]]:
    """Batches of the built-in source pairs, on which int8's scales are set."""
    tokenizer, room = backbone.tokenizer, backbone.architecture.max_length
    source = load_source("builtin")[0]
    spacing = len(source) // _SHORT_SAMPLES
    texts = [pair[:2] for pair in source[::spacing]]
    for offset, count in enumerate(_SENTENCES_IN_LONG_SAMPLES, 1):
        joined = " ".join(pair.premise for pair in source[offset::spacing][:count])
        texts.append((joined, source[offset].hypothesis))
    samples = []
    for premise, hypothesis in map(tokenizer.encode, texts):
        claim = hypothesis[: room // 4]
        premise = premise[: room - tokenizer.pair_markers - len(claim)]
        alone = backbone.role == "sentence"
        samples.append(
            tokenizer.single(premise + claim) if alone else tokenizer.pair(premise, claim)
        )
    sides = [tokenizer.sides(tokens) for tokens in samples]
    layouts = packing.even_batches([len(tokens) for tokens in samples], _SAMPLE_BATCH_TOKENS)
    return [feed(layout, samples, sides) for layout in layouts]


def _head_graph(adaptation: Adaptation, model: Architecture) -> Graph:
    """From a backbone's three outputs to the trained head's."""
    head, bias = Head(**adaptation.head), np.array([adaptation.entailment_bias, 0, 0], "f4")

    def outputs(
        params: Params, logits: jax.Array, features: jax.Array, means: jax.Array
    ) -> dict[str, jax.Array]:
        vectors = head.vectors(params, features, means)
        found = head.apply(params.get("block", {}), params["prototypes"], vectors, logits)
        return {"scores": found.log_probs + bias} | ({"gate": found.gate} if head.has_block else {})

    shapes = {
        "logits": (3,),
        "features": (model.width,),
        "means": (len(model.taps), 2, model.width),
    }
    inputs = {name: Port(np.dtype("f4"), ("sequences", *shape)) for name, shape in shapes.items()}
    return convert(outputs, adaptation.params | {"prototypes": adaptation.prototypes}, inputs)

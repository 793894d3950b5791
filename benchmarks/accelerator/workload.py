"""A model with random weights and some random pairs: the same in every process."""

import dataclasses
import functools
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import tokenizers

from ufo_jax.data.episodes import Episodes, Pool
from ufo_jax.data.tokens import Tokenizer
from ufo_jax.experiments.side_by_side import run_side_by_side
from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.bert import ROBERTA
from ufo_jax.models.family import Architecture, Packed, Params, layer_name
from ufo_jax.models.heads import Head
from ufo_jax.pretrained.hub import Location
from ufo_jax.runtime.runner import Runner
from ufo_jax.tasks.base import ENTAILMENT, NLI_CLASSES, NOT_ENTAILMENT
from ufo_jax.training import loop
from ufo_jax.training.checkpoints import Checkpoints
from ufo_jax.training.recipes import default_recipe
from ufo_jax.training.step import Setup

_MARKERS = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3}
_EXAMPLES = 12  # Of two pairs each: the most that one step of the default recipe takes.
_SOURCE_PAIRS = 12  # Likewise, so every step sees every pair.
_CHECKED_PAIRS = 16
_GAIN = 0.64  # RoBERTa's 0.02 at `large`'s width. With less, the layers and their faults fade.


class Size(NamedTuple):
    architecture: Architecture
    trainable_layers: int
    longest: int  # Tokens in a pair; the shortest has half as many.
    steps: int
    timed_pairs: int
    product: int  # The side of the matrices whose product stands for the device's peak.


SIZES = {
    "large": Size(Architecture(ROBERTA, 50265, 1024, 16, 24, 4096, 514, 2), 5, 128, 24, 2048, 8192),
    "tiny": Size(Architecture(ROBERTA, 500, 32, 2, 3, 64, 514, 2), 2, 32, 8, 16, 256),
}


def _tokenizer() -> Tokenizer:
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(_MARKERS, "<unk>"))
    backend.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    with tempfile.TemporaryDirectory() as folder:
        backend.save(f"{folder}/tokenizer.json")
        return Tokenizer(Path(folder))


def random_backbone(model: Architecture) -> Backbone:
    key, ids, width = jax.random.key(0), np.zeros((1, 1), np.int32), model.width
    states = np.zeros((1, 1, width), np.float32)
    embeddings = jax.eval_shape(ROBERTA.embeddings(model).init, key, Packed(*[ids] * 5))
    layer = jax.eval_shape(ROBERTA.layer(model).init, key, states, ids, None)
    shapes = {layer_name(index): layer["params"] for index in range(model.layers)}
    shapes["embeddings"] = embeddings["params"]
    for part, outputs in (("hidden", width), ("classifier", 3)):
        shapes[part] = {"weight": np.zeros((outputs, width)), "bias": np.zeros(outputs)}
    random = np.random.default_rng(0)

    def draw(path: jax.tree_util.KeyPath, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
        noise = random.standard_normal(leaf.shape, np.float32) * (_GAIN * width**-0.5)
        return noise + 1 if path[-1].key == "scale" else noise

    params = jax.tree.map_with_path(draw, shapes)
    return Backbone(Location("random", None, Path()), "random", model, params, _tokenizer(), "nli")


class Record:
    """A `Recorder` that keeps step 1's gradient; with a folder, also what tests a resume."""

    def __init__(self, steps: int, folder: Path | None = None) -> None:
        self._checkpoints = Checkpoints(folder) if folder else None
        self._due = (1, steps - 2, steps) if folder else (1,)
        self.losses: list[float] = []
        self.times: list[float] = []
        self.gradient: Params = {}
        self.checkpointed: Params = {}
        self.last_moments: Params = {}

    def restore(self, like: loop.Snapshot) -> tuple[int, loop.Snapshot] | None:
        return self._checkpoints.restore(like) if self._checkpoints else None

    def log(self, step: int, metrics: dict[str, float]) -> None:
        self.losses.append(metrics["l_S"] + metrics["l_T"])
        self.times.append(time.perf_counter())

    def best_step(self) -> int:
        return 0  # There is no dev split.

    def is_due(self, step: int) -> bool:
        return step in self._due

    def save(self, step: int, snapshot: loop.Snapshot) -> None:
        if step == 1:
            self.gradient = _first_moments(snapshot)
        elif step == self._due[-1]:
            self.last_moments = _first_moments(snapshot)
        elif self._checkpoints:
            self._checkpoints.save(step, snapshot)
            self.checkpointed = snapshot.state.params


def _first_moments(snapshot: loop.Snapshot) -> dict[str, np.ndarray]:
    """By part. After one step they are a tenth of the gradient, whose scale the weights hide."""
    parts: dict[str, list[np.ndarray]] = {}
    for path, leaf in jax.tree.leaves_with_path(snapshot.state.optimiser):
        names = jax.tree_util.keystr(path, simple=True, separator="/").split("/")
        if "mu" in names:
            parts.setdefault(names[names.index("mu") + 1], []).append(leaf.ravel())
    return {part: np.concatenate(leaves) for part, leaves in parts.items()}


class Workload:
    """Scoring and the default recipe's training, at one precision."""

    def __init__(self, size: Size, backbone: Backbone, bfloat16: bool) -> None:
        self.size, self.runner = size, Runner(backbone, bfloat16)
        model = self.runner.architecture
        recipe = dataclasses.replace(
            default_recipe(model.width, _EXAMPLES, 2 * _EXAMPLES, "log_odds"),
            steps=size.steps,
            trainable_layers=size.trainable_layers,
            annealed=False,  # Clipping would hide a gradient of the wrong scale.
        )
        self.setup = Setup(model, recipe, Head(recipe.head, True, feature=recipe.feature))
        source = Pool(self.pairs(_SOURCE_PAIRS, 1), NLI_CLASSES * (_SOURCE_PAIRS // 3), [])
        items = [(2 * item, 2 * item + 1) for item in range(_EXAMPLES)]
        target = Pool(self.pairs(2 * _EXAMPLES, 2), [ENTAILMENT, NOT_ENTAILMENT] * _EXAMPLES, items)
        self.episodes = Episodes(source, target, recipe.sizes, seed=0)
        shape = len(model.taps), 2, model.width
        self.constants = {
            "standard": Standardizer(
                np.zeros(shape, np.float32), np.ones(shape, np.float32)
            )._asdict()
        }

    def pairs(self, count: int, seed: int) -> list[np.ndarray]:
        random, tokenizer = np.random.default_rng(seed), self.runner.backbone.tokenizer
        lengths = random.integers(self.size.longest // 2, self.size.longest + 1, count)
        texts = (
            random.integers(len(_MARKERS), self.size.architecture.vocabulary, length).tolist()
            for length in lengths - tokenizer.pair_markers
        )
        return [tokenizer.pair(ids[:-6], ids[-6:]) for ids in texts]

    def score(self) -> dict[str, np.ndarray]:
        taps = self.runner.architecture.taps
        return self.runner.summaries(self.pairs(_CHECKED_PAIRS, 0), taps)._asdict()

    def train(self, record: Record, device_count: int | None = 1, seed: int = 0) -> Params:
        options = loop.LoopOptions(recorder=record, device_count=device_count)
        return loop.train(self.setup, self.runner, self.episodes, seed, options, self.constants)

    def sweep(self, on_each_device: int) -> list[Record]:
        """Seeds side by side, from 0, as `sweep --side-by-side` runs them."""
        records = [
            Record(self.size.steps) for _ in range(on_each_device * jax.local_device_count())
        ]
        runs = [functools.partial(self.train, one, seed=seed) for seed, one in enumerate(records)]
        run_side_by_side(runs, on_each_device)
        return records

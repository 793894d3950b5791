"""One step of the `paper` recipe against PyTorch's, value for value:

python -m benchmarks.reproduction.one_step --data-dir DATA --peer-python .venv-peers/bin/python
"""

import argparse
import dataclasses
import json
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
from ml_collections import ConfigDict

from benchmarks.experiments import ROOT
from benchmarks.records import RESULTS
from ufo_jax.data.episodes import Episodes
from ufo_jax.experiments.config import default_config
from ufo_jax.experiments.datasets import load_dataset
from ufo_jax.experiments.methods import preset
from ufo_jax.experiments.tables import markdown_table
from ufo_jax.fitting.fit import fit
from ufo_jax.fitting.supervision import examples_of, pair_classes
from ufo_jax.fitting.tuning import target_pool
from ufo_jax.inference.scorer import Scorer
from ufo_jax.models import weights
from ufo_jax.models.backbone import Backbone, load_backbone
from ufo_jax.models.family import Params
from ufo_jax.tasks import Pair
from ufo_jax.training.adapt import source_pool
from ufo_jax.training.loop import LoopOptions, Snapshot

RESULT = RESULTS / "one_step.json"
Values = dict[str, np.ndarray]
_FIRST_MOMENT_SHARE = 0.1  # Adam's first moment after one step is this much of the gradient.
_W1_PARTS = ("prototype", "query", "product", "difference")
_TITLES = {
    "l_S": "l_S",
    "l_T": "l_T",
    "encoder gradient": "the gradient of the top layers and the hidden layer",
    "block gradient": "the gradient of W1 to W7",
    "encoder change": "AdamW's change to the top layers and the hidden layer",
    "block change": "AdamW's change to W1 to W7",
    "prototypes": "the six prototypes after the step",
    "features": "the features of unseen pairs",
    "gate": "their λ",
    "probabilities": "their probabilities",
}


def paper_config(**overrides: object) -> ConfigDict:
    """Two programs cannot draw the same dropout masks, so there are none."""
    one_step = {"recipe": "paper", "steps": 1, "dropout": 0.0, "precision": "float32"}
    one_step["authors_adam"] = False  # PyTorch's AdamW has the usual ε.
    return default_config(**one_step, eval_limit=8, **overrides)


class Witness:
    """A recorder that keeps the loop's start, its losses and its end."""

    def restore(self, like: Snapshot) -> tuple[int, Snapshot]:
        """The usual start has zero biases and a level gate, which would hide faults in them."""
        random = np.random.default_rng(0)

        def drawn(leaf: np.ndarray) -> np.ndarray:
            return random.normal(0, leaf.shape[-1] ** -0.5, leaf.shape).astype(np.float32)

        self.before = like.state.params | {"block": jax.tree.map(drawn, like.state.params["block"])}
        params = jax.tree.map(np.copy, self.before)
        return 0, like._replace(state=like.state._replace(params=params))

    def log(self, step: int, metrics: dict[str, float]) -> None:
        self.metrics = metrics

    def best_step(self) -> int:
        return 0  # There is no dev split.

    def is_due(self, step: int) -> bool:
        return True

    def save(self, step: int, snapshot: Snapshot) -> None:
        self.after, optimiser = snapshot.state
        # The encoder's Adam and the block's each hold moments for their own parts alone.
        self.gradient = {
            part: jax.tree.map(lambda moment: moment / _FIRST_MOMENT_SHARE, moments)
            for _, by_part in optax.tree.get_all_with_path(optimiser, "mu")
            for part, moments in by_part.items()
            if jax.tree.leaves(moments)
        }


class OurStep:
    """Takes the step as `train.py` does. `episode` is what PyTorch is told of it."""

    def __init__(self, config: ConfigDict) -> None:
        dataset, witness = load_dataset(config), Witness()
        method = dataclasses.replace(preset(config, dataset), loop=LoopOptions(recorder=witness))
        task, scorer = dataset.task, fit(dataset.task, dataset.examples, method).model.scorer
        assert method.plan and scorer
        recipe, source = method.plan
        unseen = [pair for item in dataset.evaluation.split.items for pair in task.pairs(item)]
        self.backbone = load_backbone(method.model)
        self.block = _torch_block(witness.before["block"])
        self.values = _our_values(witness, self.backbone, scorer, unseen)

        examples = examples_of(task, dataset.examples, 0)
        episodes = Episodes(
            source_pool(self.backbone.tokenizer, scorer.max_length, *source),
            target_pool(task, scorer, examples),
            recipe.sizes,
            config.seed,
        )
        pools = {
            "source": list(zip(*source, strict=True)),
            "target": [
                row
                for one in examples
                for row in zip(one.features.pairs, pair_classes(task, one), strict=True)
            ],
        }
        self.episode: dict[str, Any] = {
            "model": str(self.backbone.location.folder),
            "max_length": scorer.max_length,
            "trainable_layers": recipe.trainable_layers,
            "rate": recipe.learning_rate,
            "unseen": [pair[:2] for pair in unseen],
        }
        for member in episodes(0):
            side = "source" if member.group < 0 else "target"
            pair, label = pools[side][member.pair]
            for role in ["support"] * member.support + ["queries"] * member.query:
                self.episode.setdefault(f"{side}_{role}", []).append([*pair[:2], label])


def _our_values(
    witness: Witness, backbone: Backbone, trained: Scorer, unseen: Sequence[Pair]
) -> Values:
    assert trained.encoder.adaptation
    change = jax.tree.map(np.subtract, witness.after, witness.before)
    scores = trained.score(unseen)
    values = {name: np.array(witness.metrics[name]) for name in ("l_S", "l_T")}
    for kind, params in (("gradient", witness.gradient), ("change", change)):
        values[f"encoder {kind}"] = _encoder_vector(params, backbone)
        values[f"block {kind}"] = _vector(_torch_block(params["block"]))
    return values | {
        "prototypes": trained.encoder.adaptation.prototypes,
        "features": np.array([score.features for score in scores]),
        "gate": np.array([score.gate for score in scores]),
        "probabilities": np.exp([score.log_probs for score in scores]),
    }


def torch_values(ours: OurStep, python: str) -> Values:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "episode.json").write_text(json.dumps(ours.episode))
        np.savez(Path(folder, "block.npz"), **ours.block)
        command = [python, "-m", "benchmarks.reproduction.torch_step", folder]
        subprocess.run(command, check=True, cwd=ROOT)
        found = dict(np.load(Path(folder, "found.npz")))
    model, folder = ours.backbone.architecture, ours.backbone.location.folder
    tensors = weights.read_tensors(folder, model.family)
    zeros = {name: np.zeros(tensor.shape, np.float32) for name, tensor in tensors.items()}
    for kind in ("gradient", "change"):
        named = _under(f"{kind}/", found)
        given = zeros | named | _under("roberta.", named)
        params = weights.to_params(given, model, [0, 1, 2], "PyTorch's step")
        found[f"encoder {kind}"] = _encoder_vector(params, ours.backbone)
        found[f"block {kind}"] = _vector(_under("block.", named))
    return {name: found[name] for name in _TITLES}


def _under(prefix: str, named: Mapping[str, np.ndarray]) -> Values:
    return {name[len(prefix) :]: value for name, value in named.items() if name.startswith(prefix)}


def _torch_block(block: Params) -> Values:
    """Our block's weights under the names and in the layout of `NearestNeighbourBlock`."""
    matching, gate = block["matching"], block["gate"]
    layers = {name: matching[name] for name in ("w2", "w3", "w4", "w5")}
    whole = np.concatenate([matching[f"w1_{part}"] for part in _W1_PARTS], 1)
    layers["w1"] = {"weight": whole, "bias": matching["w1_bias"]}
    layers |= {name: {"weight": one["kernel"].T, "bias": one["bias"]} for name, one in gate.items()}
    return {f"{name}.{kind}": layer[kind] for name, layer in layers.items() for kind in layer}


def _encoder_vector(params: Params, backbone: Backbone) -> np.ndarray:
    """Every layer that moved, so that one which only one side trains shows as a difference."""
    return _vector(
        {
            part: params[part]
            for part in backbone.params.keys() & params.keys()
            if any(leaf.any() for leaf in jax.tree.leaves(params[part]))
        }
    )


def _vector(tree: Params) -> np.ndarray:
    return np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(tree)])


def relative_differences(ours: Values, theirs: Mapping[str, np.ndarray]) -> dict[str, float]:
    """For each value, the length of the difference over the length of PyTorch's."""
    return {
        name: float(np.linalg.norm(ours[name] - theirs[name]) / np.linalg.norm(theirs[name]))
        for name in _TITLES
    }


def table() -> str:
    rows = [
        [_TITLES[name], f"{found['numbers']:,}", f"{found['difference']:.0e}"]
        for name, found in json.loads(RESULT.read_text()).items()
    ]
    return markdown_table(["Value", "Numbers", "Relative difference"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--peer-python", required=True)
    options = parser.parse_args()
    ours = OurStep(paper_config(task="scitail", source="mnli", data_dir=options.data_dir))
    differences = relative_differences(ours.values, torch_values(ours, options.peer_python))
    found = {
        name: {"numbers": ours.values[name].size, "difference": difference}
        for name, difference in differences.items()
    }
    RESULT.write_text(json.dumps(found, indent=2) + "\n")
    print(table())


if __name__ == "__main__":
    main()

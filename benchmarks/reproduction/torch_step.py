"""One step of the paper's Algorithm 1, from raw text, with `transformers` and `torch.optim`.

It shares no code with ufo_jax. Its one argument is a folder: it reads `episode.json` and
`block.npz` there, and writes `found.npz`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast

from benchmarks.speed.torch_block import NearestNeighbourBlock

CLASSES = ("entailment", "neutral", "contradiction")
_PAIRS_AT_ONCE = 8
Rows = list[list[str]]  # A premise, a hypothesis and, where it is known, a label.


class Model(torch.nn.Module):
    def __init__(self, episode: dict[str, Any]) -> None:
        super().__init__()
        self.episode = episode
        tokenizer_file = f"{episode['model']}/tokenizer.json"
        self.tokenizer = PreTrainedTokenizerFast(tokenizer_file=tokenizer_file, pad_token="<pad>")
        network = AutoModelForSequenceClassification.from_pretrained(episode["model"])
        self.roberta, self.classifier = network.roberta, network.classifier
        self.block = NearestNeighbourBlock(network.config.hidden_size)
        self.requires_grad_(False).eval()
        top = self.roberta.encoder.layer[-episode["trainable_layers"] :]
        for part in (top, self.classifier.dense, self.block):
            part.requires_grad_(True)

    def encode(self, rows: Rows) -> Tensor:
        """The paper's RoBERTa(x): the head's hidden layer over the first token."""
        order = sorted(range(len(rows)), key=lambda row: len(rows[row][0] + rows[row][1]))
        first_tokens = []
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            inputs = self.tokenizer(
                [tuple(rows[row][:2]) for row in order[start : start + _PAIRS_AT_ONCE]],
                truncation=True,
                max_length=self.episode["max_length"],
                padding=True,
                return_tensors="pt",
            )
            states = self.roberta(inputs["input_ids"], inputs["attention_mask"])[0]
            first_tokens.append(states[:, 0])
        return self.classifier.dense(torch.cat(first_tokens)[np.argsort(order)]).tanh()

    def prototypes(self) -> Tensor:
        """Equation 1. A two-way target has one prototype for neutral and contradiction."""

        def mean(side: str, label: str) -> Tensor:
            return self.encode([row for row in self.episode[side] if row[2] == label]).mean(0)

        source = [mean("source_support", label) for label in CLASSES]
        entailed, others = (mean("target_support", one) for one in (CLASSES[0], "not_entailment"))
        return torch.stack([*source, entailed, others, others])

    def loss(self, prototypes: Tensor, rows: Rows) -> Tensor:
        probabilities = self.block(prototypes, self.encode(rows))
        of_label = [
            row[CLASSES.index(label)] if label in CLASSES else 1 - row[0]
            for row, (_, _, label) in zip(probabilities, rows, strict=True)
        ]
        return -torch.stack(of_label).log().mean()


def one_step(model: Model) -> dict[str, Tensor]:
    episode = model.episode
    trained = {name: value for name, value in model.named_parameters() if value.requires_grad}
    plain = {name for name in trained if name.endswith("bias") or "LayerNorm" in name}
    groups = [
        {"params": [trained[name] for name in trained.keys() - plain], "weight_decay": 0.01},
        {"params": [trained[name] for name in plain], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, lr=episode["rate"])
    before = {name: value.detach().clone() for name, value in trained.items()}

    prototypes = model.prototypes()
    found = {
        "l_S": model.loss(prototypes, episode["source_queries"]),
        "l_T": model.loss(prototypes, episode["target_queries"]),
    }
    (found["l_S"] + found["l_T"]).backward()
    optimiser.step()

    with torch.no_grad():
        for name, value in trained.items():
            found |= {f"gradient/{name}": value.grad, f"change/{name}": value - before[name]}
        model.block.w7.register_forward_hook(
            lambda _, __, output: found.update(gate=output.sigmoid().mean(-1))
        )
        found["prototypes"] = model.prototypes()
        found["features"] = model.encode(episode["unseen"])
        found["probabilities"] = model.block(found["prototypes"], found["features"])
    return found


def main(folder: Path) -> None:
    model = Model(json.loads((folder / "episode.json").read_text()))
    block = np.load(folder / "block.npz")
    model.block.load_state_dict({name: torch.tensor(value) for name, value in block.items()})
    found = {name: value.detach().numpy() for name, value in one_step(model).items()}
    np.savez(folder / "found.npz", **found)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

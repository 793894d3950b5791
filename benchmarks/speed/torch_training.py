"""One UFO-Entail training step in PyTorch, with every layer run on every pair.

Style "released" follows the authors' scheme: pairs padded to the full length, dropout in every
layer. Style "sorted" is the best we know without a cache: pairs sorted into small, dynamically
padded batches, no dropout in frozen layers, and the fused optimiser.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.autocast import set_precision
from benchmarks.speed.checkpoint_files import load_tokenizer, token_ids
from benchmarks.speed.pairs import SOURCE_CLASSES
from benchmarks.speed.torch_block import NearestNeighbourBlock
from benchmarks.speed.worker import Call, Job

Pairs = list[Sequence[str]]

RELEASED_BATCH_PAIRS = 32
SORTED_BATCH_TOKENS = 512


def prepare(job: Job) -> Call:
    trainer = Trainer(job)
    # A tiny step reads the weights and allocates AdamW's state, so the first real step is warm.
    one_per_class = (
        list({pair[2]: pair for pair in job[name]}.values())
        for name in ("source_support", "target_support")
    )
    trainer.step(job["source_queries"][0][:1], *one_per_class)

    def call(turn: int) -> dict[str, Any]:
        queries = job["source_queries"][turn]
        return {"loss": trainer.step(queries, job["source_support"], job["target_support"])}

    return call


class Trainer:
    def __init__(self, job: Job) -> None:
        torch.manual_seed(0)
        self.job = job
        self.released = job["style"] == "released"
        self.tokenizer = load_tokenizer(job["model"], job["max_length"])
        self.network = AutoModelForSequenceClassification.from_pretrained(CHECKPOINTS[job["model"]])
        set_precision(self.network.roberta, job["precision"])
        self.block = NearestNeighbourBlock(self.network.config.hidden_size)
        top_layers = self.network.roberta.encoder.layer[-job["trainable_layers"] :]
        trained = torch.nn.ModuleList([*top_layers, self.network.classifier.dense, self.block])
        self.network.requires_grad_(False).train(self.released)
        trained.requires_grad_(True).train()
        self.optimiser = torch.optim.AdamW(trained.parameters(), lr=1e-4, fused=not self.released)

    def step(self, source_queries: Pairs, source_support: Pairs, target_support: Pairs) -> float:
        groups = (source_queries, source_support, target_support)
        vectors = self._encode([pair for group in groups for pair in group])
        queries, source, target = vectors.split([len(group) for group in groups])
        entailed = _members(target, target_support, "entailment")
        others = _members(target, target_support, "not_entailment")
        classes = [_members(source, source_support, label) for label in SOURCE_CLASSES]
        prototypes = torch.stack([rows.mean(0) for rows in (*classes, entailed, others, others)])

        count = self.job["target_queries_per_class"]
        batches = [queries, entailed[:count], others[:count]]
        probabilities = self.block(prototypes, torch.cat(batches))
        of_source, of_entailed, of_others = probabilities.split([len(batch) for batch in batches])
        labels = torch.tensor([SOURCE_CLASSES.index(pair[2]) for pair in source_queries])
        source_loss = torch.nn.functional.nll_loss(of_source.log(), labels)
        target_loss = -torch.cat([of_entailed[:, 0], 1 - of_others[:, 0]]).log().mean()
        loss = source_loss + target_loss

        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()

    def _encode(self, pairs: Pairs) -> Tensor:
        ids = token_ids(self.tokenizer, pairs)
        order = torch.tensor([len(row) for row in ids]).argsort(descending=True)
        pad_id = self.network.config.pad_token_id
        first_tokens = []
        for rows, length in self._batches([ids[index] for index in order]):
            padded = torch.tensor([row + [pad_id] * (length - len(row)) for row in rows])
            first_tokens.append(self.network.roberta(padded, padded != pad_id)[0][:, 0])
        return self.network.classifier.dense(torch.cat(first_tokens)[order.argsort()]).tanh()

    def _batches(self, longest_first: list[list[int]]) -> Iterator[tuple[list[list[int]], int]]:
        while longest_first:
            length = self.job["max_length"] if self.released else len(longest_first[0])
            size = RELEASED_BATCH_PAIRS if self.released else SORTED_BATCH_TOKENS // length
            yield longest_first[:size], length
            longest_first = longest_first[size:]


def _members(vectors: Tensor, pairs: Pairs, label: str) -> Tensor:
    return vectors[torch.tensor([pair[2] == label for pair in pairs])]

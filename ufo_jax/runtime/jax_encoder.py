"""The `Encoder` on JAX."""

import dataclasses
import functools
import hashlib
import sys
from collections.abc import Sequence

import jax
import numpy as np

from ufo_jax.data.tokens import Tokenizer
from ufo_jax.inference.encoder import Adaptation, Checkpoint, PairOutputs, Traits
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.family import Params
from ufo_jax.models.heads import Head, HeadOutput
from ufo_jax.pretrained.sharing import shared
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import Cache, MemoryCache
from ufo_jax.runtime.runner import Runner, Summaries, Weights

_HEAD_BATCHES = (4, 64)


def runner_at(backbone: Backbone, precision: str) -> Runner:
    """One runner a checkpoint and precision. What int8 cannot run, it leaves to float32."""
    # In bfloat16 an item's scores depend on its batch, so on a CPU the user must ask for it.
    automatic = precision == "auto" and jax.default_backend() != "cpu"
    return _runner(backbone, automatic or precision == "bfloat16")


@shared
def _runner(backbone: Backbone, bfloat16: bool) -> Runner:
    return Runner(backbone, bfloat16)


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply_head(head: Head, bfloat16: bool, block: Params, *arrays: jax.Array) -> HeadOutput:
    return head.apply(block, *arrays, bfloat16=bfloat16)


@dataclasses.dataclass(frozen=True, eq=False)
class JaxEncoder:
    """Only the trained weights are its own. The runner holds the checkpoint's."""

    runner: Runner
    adaptation: Adaptation | None = None
    cache: Cache | None = None

    @property
    def checkpoint(self) -> Checkpoint:
        return self.runner.backbone.checkpoint

    @property
    def traits(self) -> Traits:
        return self.runner.backbone.traits._replace(tuned=bool(self.adaptation))

    @property
    def tokenizer(self) -> Tokenizer:
        return self.runner.backbone.tokenizer

    @property
    def precision(self) -> str:
        return self.runner.precision

    @functools.cached_property
    def _weights(self) -> Weights | None:
        trained = self.adaptation and self.runner.backbone.trained_parts(self.adaptation)
        return self.runner.place(trained) if trained else None

    @functools.cached_property
    def _weights_name(self) -> str:
        """Only a prototypical network's weights, which the target never moves, recur in a sweep."""
        if not (self.cache and self.adaptation and self.adaptation.head["kind"] == "nearest"):
            return ""
        digest = hashlib.sha256()
        for leaf in jax.tree.leaves(self.adaptation.params):
            digest.update(np.asarray(leaf).tobytes())
        return digest.hexdigest()

    def encode_pairs(self, sequences: Sequence[np.ndarray]) -> PairOutputs:
        found = self.summaries(sequences)
        logits, gate = self.classify(self.vectors(found), found.logits)
        return PairOutputs(logits, gate, found.features, found.means)

    def token_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self._token_states(sequences, bool(self.adaptation), self.cache)

    def frozen_and_tuned(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        # The lower layers run once, for both.
        cache = self.cache if self.cache and not self.cache.closed else MemoryCache(sys.maxsize)
        both = (self._token_states(sequences, tuned, cache) for tuned in (False, True))
        return [np.stack(states, 1) for states in zip(*both, strict=True)]

    def _token_states(
        self, sequences: Sequence[np.ndarray], tuned: bool, cache: Cache | None
    ) -> list[np.ndarray]:
        runner, trained = self.runner, self.adaptation
        depth = trained.depth if trained else runner.usual_depth
        if tuned and trained:
            return runner.token_states(sequences, self._weights, depth, trained.last_layer, cache)
        return runner.token_states(sequences, None, depth, runner.architecture.layers, cache)

    def tapped_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return self.runner.tapped_states(sequences, self.cache)

    def summaries(self, sequences: Sequence[np.ndarray]) -> Summaries:
        depth = self.adaptation.depth if self.adaptation else self.runner.usual_depth
        taps = self.runner.architecture.taps
        return self.runner.summaries(
            sequences, taps, self._weights, depth, self.cache, self._weights_name
        )

    def vectors(self, found: Summaries) -> np.ndarray:
        """What the head's prototypes are made of: → [N, D]."""
        if not self.adaptation:
            return found.features
        head = Head(**self.adaptation.head)
        return head.vectors(self.adaptation.params, found.features, found.means)

    def classify(self, vectors: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[N, D] and the checkpoint's [N, 3] → the head's logits [N, 3] and its gate [N]."""
        gate = np.full(count := len(vectors), np.nan)
        if not (self.adaptation and self._weights):
            return logits, gate
        if (head := Head(**self.adaptation.head)).kind != "classifier":
            few, many = _HEAD_BATCHES
            size = few if count <= 2 * few else many
            batches = (
                np.pad(rows, ((0, -count % size), (0, 0))).reshape(-1, size, rows.shape[1])
                for rows in (vectors, logits)
            )
            bfloat16 = self.runner.architecture.bfloat16
            block = self._weights[devices.local_numbers()[0]].get("block")
            outputs = [
                _apply_head(head, bfloat16, block, self.adaptation.prototypes, *batch)
                for batch in zip(*batches, strict=True)
            ]
            logits = np.array([output.log_probs for output in outputs]).reshape(-1, 3)[:count]
            if head.has_block:
                gate = np.array([output.gate for output in outputs]).reshape(-1)[:count]
        return logits + np.array([self.adaptation.entailment_bias, 0, 0]), gate

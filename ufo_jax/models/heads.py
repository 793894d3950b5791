"""What sits on the encoder: features [Q, D] and prototypes → class log-probabilities [Q, 3]."""

import dataclasses
from typing import Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from ufo_jax.models.matching import Gate, MatchingBlock
from ufo_jax.models.roberta import Params

HeadKind = Literal["classifier", "nearest", "gated", "anchored", "spans"]


class HeadOutput(NamedTuple):
    log_probs: jax.Array  # [Q, 3]
    lean: jax.Array  # [Q], the mean of λ: 1 is all source. Zero where there is no gate.


class CrossTaskBlock(nn.Module):
    """The paper's cross-task nearest neighbour block: the mixture and λ, both [Q, 3]."""

    head: "Head"
    dropout: float = 0.0
    bfloat16: bool = False

    @nn.compact
    def __call__(self, prototypes: jax.Array, queries: jax.Array) -> tuple[jax.Array, jax.Array]:
        silent = self.head.kind == "anchored"
        match = MatchingBlock(self.dropout, silent, self.bfloat16, name="matching")
        if self.head.two_way:
            scores = match(prototypes[..., :5, :], queries)[:, jnp.array([0, 1, 2, 3, 4, 4])]
        else:
            scores = match(prototypes, queries)
        scores = nn.sigmoid(scores)
        return Gate(name="gate")(scores[:, :3], scores[:, 3:])


@dataclasses.dataclass(frozen=True)
class Head:
    """A head's form. Its weights are the `classifier` and `block` parts of the parameters.

    classifier: the checkpoint's own logistic regression.
    nearest: a prototypical network, by squared distance to the target's prototypes.
    gated: the paper's equation 11.
    anchored: the checkpoint's logits plus the gated scores, which start equal for all classes.
    spans: a logistic regression on [pronoun, entity] vectors.
    """

    kind: HeadKind = "classifier"
    two_way: bool = False
    reach: float = 4.0  # The most that the block can move an anchored logit.

    @property
    def has_block(self) -> bool:
        return self.kind in ("gated", "anchored")

    @property
    def uses_prototypes(self) -> bool:
        return self.has_block or self.kind == "nearest"

    def init(self, key: jax.Array, width: int) -> Params:
        """The weights that the head adds to the checkpoint's."""
        if self.kind == "spans":
            return {"block": {"weight": jnp.zeros((3, 2 * width)), "bias": jnp.zeros(3)}}
        if not self.has_block:
            return {}
        variables = CrossTaskBlock(self).init(key, jnp.zeros((6, width)), jnp.zeros((1, width)))
        return {"block": variables["params"]}

    def apply(
        self,
        params: Params,
        prototypes: jax.Array,
        queries: jax.Array,
        *,
        bfloat16: bool = False,
        dropout: float = 0.0,
        key: jax.Array | None = None,
    ) -> HeadOutput:
        """`prototypes` is [6, D], or [Q, 6, D] where each query has its own."""
        lean = jnp.zeros(len(queries))
        if self.kind == "nearest":
            logits = _nearness(prototypes[..., 3:, :], queries, self.two_way)
        elif self.kind == "gated":
            logits = jnp.zeros((len(queries), 3))
        else:
            linear = params["block" if self.kind == "spans" else "classifier"]
            logits = queries @ linear["weight"].T + linear["bias"]
        if self.has_block:
            mixture, gate = CrossTaskBlock(self, dropout, bfloat16).apply(
                {"params": params["block"]},
                prototypes,
                queries,
                rngs=None if key is None else {"dropout": key},
            )
            logits += jnp.asarray(mixture) * (self.reach if self.kind == "anchored" else 1.0)
            lean = jnp.asarray(gate).mean(-1)
        return HeadOutput(jax.nn.log_softmax(logits), lean)


def _nearness(prototypes: jax.Array, queries: jax.Array, two_way: bool) -> jax.Array:
    logits = -jnp.square(prototypes - queries[:, None]).sum(-1) * queries.shape[-1] ** -0.5
    # A shared prototype stands twice, and must not count twice.
    return logits - two_way * jnp.log(jnp.array([1.0, 2.0, 2.0]))

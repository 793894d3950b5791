"""What sits on the backbone: its logits, features and prototypes → log-probabilities [Q, 3]."""

import dataclasses
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.inference.standardizer import Standardizer
from ufo_jax.models.family import Params
from ufo_jax.models.layers import Array, project
from ufo_jax.models.matching import Gate, MatchingBlock

ArrayT = TypeVar("ArrayT", np.ndarray, jax.Array)
HeadKind = Literal["classifier", "nearest", "gated", "anchored", "spans"]
Feature = Literal["first_token", "means"]
# For the source's side and the target's. Class means of standardised features differ by about a
# tenth of their length, and the source's say nothing of a target query until they are trained.
_NEARNESS_AT_START = ((0.0,), (10.0,))


class HeadOutput(NamedTuple):
    """Without a block, the last two are zero."""

    log_probs: jax.Array  # [Q, 3]
    gate: jax.Array  # [Q], the mean of λ: 1 is all source
    sides: jax.Array  # [Q, 2, 3], g_S and g_T


class CrossTaskBlock(nn.Module):
    """The paper's cross-task nearest neighbour block: the mixture, λ, and g_S and g_T."""

    head: "Head"
    dropout: float = 0.0
    bfloat16: bool = False

    @nn.compact
    def __call__(self, prototypes: Array, queries: Array) -> tuple[jax.Array, ...]:
        silent = self.head.kind == "anchored"
        match = MatchingBlock(self.dropout, silent, self.bfloat16, name="matching")
        if self.head.two_way:
            scores = match(prototypes[..., :5, :], queries)[:, jnp.array([0, 1, 2, 3, 4, 4])]
        else:
            scores = match(prototypes, queries)
        scores = scores.reshape(-1, 2, 3)
        if self.head.feature == "means":
            # The target's side starts as a nearest-prototype rule. Equal sides give λ no gradient.
            near = -jnp.square(prototypes - queries[:, None]).mean(-1).reshape(-1, 2, 3) / 2
            weight = self.param("nearness", lambda _: jnp.array(_NEARNESS_AT_START))
            scores += weight * (near - near.mean(-1, keepdims=True))
        sides = nn.sigmoid(scores)
        return *Gate(name="gate")(sides[:, 0], sides[:, 1]), sides


@dataclasses.dataclass(frozen=True)
class Head:
    """A head's form. Its weights are the `block` and `standard` parts of the parameters.

    classifier: the checkpoint's own logistic regression.
    nearest: a prototypical network, by squared distance to the target's prototypes.
    gated: the paper's equation 11.
    anchored: the checkpoint's logits plus the gated scores.
    spans: a logistic regression on [pronoun, entity] vectors.
    """

    kind: HeadKind = "classifier"
    two_way: bool = False
    block_weight: float = 4.0  # The most that the block can move an anchored logit.
    feature: Feature = "first_token"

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

    def vectors(self, params: Mapping[str, Params], first_tokens: ArrayT, means: ArrayT) -> ArrayT:
        """What prototypes are made of: [N, D] or [N, T, 2, D] → [N, D]."""
        if self.feature == "first_token":
            return first_tokens
        summed = Standardizer(**params["standard"])(means).sum((1, 2))
        return summed / ((summed**2).mean(-1, keepdims=True) + 1e-6) ** 0.5

    def apply(
        self,
        block: Params,
        prototypes: Array,
        queries: Array,
        logits: Array,
        *,
        bfloat16: bool = False,
        dropout: float = 0.0,
        key: jax.Array | None = None,
    ) -> HeadOutput:
        """`prototypes` is [6, D], or [Q, 6, D] where each query has its own."""
        gate, sides = jnp.zeros(queries.shape[0]), jnp.zeros((queries.shape[0], 2, 3))
        if self.kind == "nearest":
            logits = _nearness(prototypes[..., 3:, :], queries, self.two_way)
        elif self.kind == "spans":
            logits = project(queries, block["weight"]) + block["bias"]
        elif self.has_block:
            rngs = None if key is None else {"dropout": key}
            module = CrossTaskBlock(self, dropout, bfloat16).bind({"params": block}, rngs=rngs)
            mixture, lambdas, sides = module(prototypes, queries)
            logits = logits + self.block_weight * mixture if self.kind == "anchored" else mixture
            gate = lambdas.mean(-1)
        return HeadOutput(jax.nn.log_softmax(logits), gate, sides)


def _nearness(prototypes: Array, queries: Array, two_way: bool) -> jax.Array:
    logits = -jnp.square(prototypes - queries[:, None]).sum(-1) * queries.shape[-1] ** -0.5
    # A shared prototype stands twice, and must not count twice.
    return logits - two_way * jnp.log(jnp.array([1.0, 2.0, 2.0]))

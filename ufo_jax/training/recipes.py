"""How each method trains. A baseline is a head plus the make-up of its episodes."""

import dataclasses
from typing import Literal

from ufo_jax.data.episodes import EpisodeSizes
from ufo_jax.models.heads import HeadKind
from ufo_jax.models.roberta import Architecture

Ranking = Literal["none", "log_odds", "margin"]
TRAINABLE_LAYERS = 5


@dataclasses.dataclass(frozen=True)
class Recipe:
    head: HeadKind
    steps: int
    learning_rate: float
    block_learning_rate: float
    sizes: EpisodeSizes
    trainable_layers: int = TRAINABLE_LAYERS
    dropout: float = 0.1
    weight_decay: float = 0.01
    annealed: bool = False  # Warm-up, linear decay and clipping; otherwise a constant rate.
    leave_one_out: bool = False  # Keep a target query's example out of the prototypes it meets.
    ranking: Ranking = "none"  # Adds a softmax over each example's pairs to l_T.
    pair_weight: float = 1.0
    reach: float = 4.0

    def depth(self, sizes: Architecture) -> int:
        """How many layers stay frozen."""
        return 0 if self.trainable_layers < 0 else max(0, sizes.layers - self.trainable_layers)

"""How each method trains. A baseline is a head plus the make-up of its episodes."""

import dataclasses
import math
from typing import TYPE_CHECKING, Any

from ufo_jax.data.episodes import TRAINABLE_LAYERS, EpisodeSizes
from ufo_jax.tasks.base import Ranking

if TYPE_CHECKING:
    from ufo_jax.models.family import Architecture
    from ufo_jax.models.heads import Feature, HeadKind


@dataclasses.dataclass(frozen=True)
class Recipe:
    head: "HeadKind"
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
    feature: "Feature" = "first_token"  # What the prototypes are made of.
    gate_gain: float = 1.0  # λ's weights learn this many times faster than the rest of the block.
    needs_contrast: bool = False  # Train nothing if all pairs have one label.
    kept_change: float = 1.0  # The final weights lie this far from the checkpoint's to the trained.
    # As the authors' code has them. They are not in the `repr`, which checkpoints are matched by.
    authors_adam: bool = dataclasses.field(default=False, repr=False)
    authors_loss: bool = dataclasses.field(default=False, repr=False)

    def depth(self, architecture: "Architecture") -> int:
        """How many layers stay frozen."""
        return (
            0 if self.trainable_layers < 0 else max(0, architecture.layers - self.trainable_layers)
        )

    def updated(self, **changes: object) -> "Recipe":
        """A copy with the fields, its own or its episodes', that are not None."""
        given: dict[str, Any] = {
            name: value for name, value in changes.items() if value is not None
        }
        sizes = {name: given.pop(name) for name in list(given) if hasattr(self.sizes, name)}
        return dataclasses.replace(self, sizes=dataclasses.replace(self.sizes, **sizes), **given)

    def without_block(self) -> "Recipe":
        """Plain fine-tuning, the paper's STILTS, with the same schedule and loss."""
        return self.updated(
            head="classifier", feature="first_token", source_support=0, source_queries=0
        )


def default_recipe(width: int, examples: int, pairs: int, ranking: Ranking) -> Recipe:
    """One recipe for every task: fit the examples hard, then keep only part of the change.

    `pairs` is how many pairs one pass over the examples trains on.
    """
    episode = EpisodeSizes(source_support=2, source_queries=6, target_pairs=24)
    return Recipe(
        head="anchored",
        steps=min(48, max(12, math.ceil(3 * pairs / episode.target_pairs))),
        learning_rate=0.09 / max(width, 768),  # A wider layer moves more.
        block_learning_rate=1e-4,
        sizes=episode,
        dropout=0.0,
        annealed=True,
        leave_one_out=True,
        ranking=ranking,
        feature="means",
        # Adam moves a weight by about its rate a step, and λ has only seven of them to move it.
        gate_gain=500.0,
        needs_contrast=True,
        kept_change=examples / (examples + 5),
    )

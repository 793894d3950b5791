"""What a fitted model keeps of its fit, beside its terms."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ufo_jax.inference.encoder import Json
from ufo_jax.tasks.base import Answer, Item


class StoredExample(NamedTuple):
    """A training example, as `--explain` shows it. With its `item` it can be fitted again."""

    premise: str
    hypothesis: str
    label: Answer
    item: Item = None
    suggested: bool = False  # A model asked for it, so it is harder than real traffic.
    memorised: bool = False  # The sentence encoder was trained on it.


class Unlabelled(NamedTuple):
    """What the encoders made of U unlabelled texts, kept so that examples can be added."""

    vectors: np.ndarray  # [U, D]
    log_odds: np.ndarray  # [U, C], of entailment; NaN for a text that it did not read
    later: Sequence[int] = ()  # The labels that were added after the texts were given
    distilled: bool = False  # Up to format 7, a fast model kept its teacher's logits here.


class Estimate(NamedTuple):
    """The accuracy to expect on items like the examples, and its 90% interval, from 0 to 1."""

    accuracy: float
    interval: tuple[float, float]


class Doubt(NamedTuple):
    """`place` is the example's index in what the fit was given."""

    place: int
    label: Answer
    likelier: Answer
    probability: float  # Of its own label


class Review(NamedTuple):
    estimate: Estimate
    zero_shot: float | None  # None in extraction and fast models, where it costs more than the fit
    examples: int
    confused: Sequence[tuple[Answer, Answer, int]]  # A label, what it was taken for, how often
    doubtful: Sequence[Doubt]

    @classmethod
    def from_json(cls, fields: Json) -> Self:
        accuracy, (low, high) = fields["estimate"]
        confused = [tuple(one) for one in fields["confused"]]
        doubtful = [Doubt(*one) for one in fields["doubtful"]]
        estimate = Estimate(accuracy, (low, high))
        return cls(estimate, fields["zero_shot"], fields["examples"], confused, doubtful)

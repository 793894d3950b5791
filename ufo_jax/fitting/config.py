"""How to fit. The paper's recipe and its baselines are presets, in `experiments/methods.py`."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Role
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer
from ufo_jax.runtime.activation_cache import Cache, MemoryCache
from ufo_jax.runtime.opener import Opener
from ufo_jax.tasks import Pair

if TYPE_CHECKING:
    from ufo_jax.training.loop import LoopOptions
    from ufo_jax.training.recipes import Recipe

_CACHE_BYTES = 1 << 29


class Plan(NamedTuple):
    """A fine-tuning, in full. A run's checkpoints hold a digest of its `repr`."""

    recipe: "Recipe"
    source: tuple[list[Pair], list[str]]


@dataclasses.dataclass(frozen=True)
class FitConfig:
    """The fields down to `bases` are those of `UFOEntail` and `load`. The rest are for presets.

    Attributes:
        role: "language_model" starts from a checkpoint without an NLI head.
        scorer: how pairs are read.
        cut: truncate long pairs, as the paper does.
        plan: in place of what `steps`, `trainable_layers` and `source` imply.
        calibrates: whether the examples also solve for further terms and their weights. If not,
            the trained model answers alone, as in the paper.
        reviews: whether the fit also chooses a template and estimates its accuracy.
        dev_score: if given, training keeps the step that it rates highest.
        loop: the checkpoints and logs of training.
        cache: for frozen activations, in place of one that lasts for a training.
        prefers_jax: as for `Opener`.
    """

    model: str | os.PathLike[str] = "large"
    seed: int = 0
    steps: int | None = None
    trainable_layers: int = TRAINABLE_LAYERS
    source: str | None = None
    max_length: int | None = None
    precision: str = "auto"
    progress: bool = False
    fast: bool = False
    bases: Sequence[Path] = ()

    role: Role = "nli"
    scorer: type[Scorer] = Scorer
    cut: bool = False
    plan: Plan | None = None
    calibrates: bool = True
    reviews: bool = True
    dev_score: Callable[[FittedModel], float] | None = None
    loop: "LoopOptions | None" = None
    cache: Cache | None = None
    prefers_jax: bool = False

    def __post_init__(self) -> None:
        check_settings(self.seed, self.steps, self.trainable_layers)

    @property
    def opener(self) -> Opener:
        return Opener(self.precision, self.bases, cache=self.cache, prefers_jax=self.prefers_jax)

    @property
    def tuning_setting(self) -> str | None:
        """The first setting that asks for fine-tuning, as a message names it."""
        asked = {
            "--steps (steps=)": bool(self.steps),
            "source=": self.source is not None,
            "trainable_layers=": self.trainable_layers != TRAINABLE_LAYERS,
        }
        return next((name for name in asked if asked[name]), None)

    @contextlib.contextmanager
    def sharing_frozen_layers(self, trains: bool = True) -> Iterator["FitConfig"]:
        """Training and reading both pass the examples through them, so their output is kept."""
        with contextlib.closing(MemoryCache(_CACHE_BYTES)) as scratch:
            yield dataclasses.replace(self, cache=scratch) if trains and not self.cache else self

    def bar(self, name: str, texts: int) -> str | None:
        """A progress bar's name, unless the work is done before one could be read."""
        return name if self.progress and texts >= 500 else None


def check_settings(seed: object, steps: object, trainable_layers: object) -> None:
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**31:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to {2**31 - 1}")
    if steps is not None and (not isinstance(steps, Integral) or int(steps) < 0):
        raise InputError(f"steps is {steps!r}; give a whole number, 0 or more")
    if not isinstance(trainable_layers, Integral) or not (
        int(trainable_layers) > 0 or trainable_layers == -1
    ):
        raise InputError(f"trainable_layers is {trainable_layers!r}; give 1 or more, or -1 for all")

"""A hierarchy's figures at each level."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ufo_jax.evaluation import figures
from ufo_jax.tasks.hierarchy import Hierarchy


class LevelFigures(NamedTuple):
    """In percent. An answer that stops above the level is no answer there."""

    level: int  # From 1, at the top
    accuracy: float
    accuracy_interval: tuple[float, float]
    answered: float
    answered_accuracy: float | None


def by_level(tree: Hierarchy, truths: Sequence[Any], answers: Sequence[Any]) -> list[LevelFigures]:
    """A class that lies above a level stands for itself there."""
    found, total = [], len(truths)
    for level in range(1, tree.depth + 1):
        right = []
        for truth, answer in zip(truths, answers, strict=True):
            true, given = (tree.paths.get(label, (label,))[:level] for label in (truth, answer))
            stops_short = len(given) < level and answer in tree.parents and given != true
            if answer is not None and not stops_short:
                right.append(given == true)
        accuracy, interval = 100 * sum(right) / total, figures.wilson_interval(sum(right), total)
        of_answered = 100 * sum(right) / len(right) if right else None
        found.append(LevelFigures(level, accuracy, interval, 100 * len(right) / total, of_answered))
    return found

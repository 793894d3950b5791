"""Labels that are paths, such as "billing > refund"."""

from collections.abc import Sequence

import numpy as np

from ufo_jax.tasks.labels import Label, label_key
from ufo_jax.text.names import plain_words

Path = tuple[str, ...]


class Hierarchy:
    """The parents of some labels. A label may also be the parent of others.

    Attributes:
        names: each label in plain words.
        paths: for each label and parent, its parents from the top down, and then itself.
        parents: each parent's name → the places of the labels at or under it.
    """

    def __init__(self, labels: Sequence[Label], separator: str) -> None:
        steps = [steps_of(label, separator) for label in labels]
        self.names = [": ".join(map(plain_words, own)) for own in steps]
        # A parent has one name, however each label spells it.
        names: dict[Path, Label] = {
            _key(own): label for own, label in zip(steps, labels, strict=True)
        }
        self.paths: dict[Label, tuple[Label, ...]] = {}
        for label, own in zip(labels, steps, strict=True):
            above = (own[:depth] for depth in range(1, len(own)))
            parents = (names.setdefault(_key(path), separator.join(path)) for path in above)
            self.paths[label] = (*parents, label)
        self.parents: dict[Label, list[int]] = {
            parent: [] for path in self.paths.values() for parent in path[:-1]
        }
        for place, path in enumerate(list(self.paths.values())):
            for depth, name in enumerate(path, 1):
                if name in self.parents:
                    self.parents[name].append(place)
                    self.paths[name] = path[:depth]

    @property
    def depth(self) -> int:
        return max(map(len, self.paths.values()))

    def parent_scores(self, probabilities: np.ndarray) -> dict[Label, float]:
        return {
            parent: min(float(probabilities[places].sum()), 1.0)
            for parent, places in self.parents.items()
        }

    def deepest(self, scores: dict[Label, float], least: float) -> Label | None:
        """Of the parents whose score is at `least`, the deepest, and of those the likeliest."""
        reached = [parent for parent, score in scores.items() if score >= least]
        return max(reached, key=lambda name: (len(self.paths[name]), scores[name]), default=None)


def steps_of(label: object, separator: str) -> Path:
    """People leave out the spaces around a >, but a tight - or / may be part of a name."""
    mark = separator.strip()
    parts = str(label).split(mark if mark.strip("-/&+:.,") else separator)
    return tuple(filter(None, map(str.strip, parts))) or (str(label),)


def _key(path: Path) -> Path:
    return tuple(map(label_key, path))

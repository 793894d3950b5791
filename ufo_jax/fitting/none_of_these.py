"""Answering with a label of the user's for a text that belongs to no class."""

import dataclasses
import functools

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.solver import Solver
from ufo_jax.predictors.base import Json, Judgement
from ufo_jax.predictors.familiarity import FAMILIAR
from ufo_jax.tasks.labels import Label, LabelIndex, single_label


@dataclasses.dataclass(eq=False)
class NoneOfThese:
    """If `label` is one of the model's own, its examples mark what does not belong."""

    solver: Solver
    label: Label

    def __post_init__(self) -> None:
        prototypes = self.solver.prototypes
        if prototypes is None or prototypes.familiarity is None:
            raise InputError(
                "--other (other=) sets a text against the examples of a classification with a "
                "sentence encoder, and this model has none to go by; fit one, or fit this again"
            )
        self._familiarity = prototypes.familiarity
        labels = self.solver.task.answers(None)
        self._place = LabelIndex(labels).find(single_label(self.label))
        if self._place is not None:
            if len(labels) == 1:
                raise InputError(f"{self.label!r} is the model's only label; give --other another")
            self.label = labels[self._place]
            if not self.solver.memory:
                notices.warning(
                    "the model was saved without its examples of %r, so they do not count",
                    self.label,
                )
        if np.bincount(self._familiarity.owners + 1)[1:].max(initial=0) < 2:
            notices.warning("no class has two examples, so familiarity says little; add more")

    @functools.cached_property
    def _is_other(self) -> np.ndarray:
        own = (self.label, [self.label])
        return np.array([one.label in own for one in self.solver.memory], bool)

    def record(self, judgement: Judgement, min_confidence: float) -> Json:
        """`scores` are those of the classes, given that the text belongs to one."""
        assert judgement.embedding
        vector, lead = judgement.embedding.vector, np.inf
        if self._is_other.any() and not self._is_other.all():
            cosines = self.solver.example_vectors @ vector
            lead = cosines[~self._is_other].max() - cosines[self._is_other].max()
        familiarity = float(self._familiarity(vector[None], self._place, lead)[0])
        is_class = np.arange(len(judgement.logits)) != self._place
        classes = judgement._replace(logits=np.where(is_class, judgement.logits, -np.inf))
        record = self.solver.record(classes, min_confidence)
        record["familiarity"] = familiarity
        record["scores"].pop(self.label, None)
        if familiarity >= FAMILIAR:
            return record
        label = [self.label] if self.solver.task.multi_label else self.label
        confidence = 1 - familiarity
        return record | {
            "label": label if confidence >= min_confidence else None,
            "confidence": confidence,
        }

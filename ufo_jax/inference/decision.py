"""Logits → an answer. Nothing else decides one."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.tasks.base import Answer, Task
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.labels import Label, LabelIndex, single_label


@dataclasses.dataclass(frozen=True)
class DecisionRule:
    """What turns probabilities into an answer, beyond taking the likeliest.

    Attributes:
        other: the answer for a text that is unlike the examples. If it is one of the model's own
            labels, its examples mark what does not belong.
        min_confidence: below it there is no answer.
    """

    other: Label | None = None
    min_confidence: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise InputError(
                f"min_confidence is {self.min_confidence!r}; give a number from 0 to 1"
            )


def chosen(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    """Marks the likeliest answer or, where each stands alone, all that are likelier than not."""
    return logits > 0 if multi_label else np.arange(len(logits)) == logits.argmax()


def answer_of(task: Task, answers: Sequence[Answer], logits: np.ndarray) -> Answer:
    picked = [answers[n] for n in np.flatnonzero(chosen(logits, task.multi_label)).tolist()]
    return picked if task.multi_label else picked[0]


class Decider:
    """A rule, checked against a model. Calling it gives the record that `predict` prints."""

    def __init__(self, model: FittedModel, rule: DecisionRule | None = None) -> None:
        self._model, self._rule = model, rule or DecisionRule()
        self._other, self._place = self._rule.other, None
        if self._other is None:
            return
        if model.familiarity is None:
            raise InputError(
                "--other (other=) sets a text against the examples of a classification with a "
                "sentence encoder, and this model has none to go by; fit one, or fit this again"
            )
        labels = model.task.answers(None)
        self._place = LabelIndex(labels).find(single_label(self._other))
        if self._place is not None:
            if len(labels) == 1:
                raise InputError(f"{self._other!r} is the model's only label; give --other another")
            self._other = labels[self._place]
            if not model.examples:
                notices.warning(
                    "the model was saved without its examples of %r, so they do not count",
                    self._other,
                )
        if model.familiarity.sizes.max() < 2:
            notices.warning("no class has two examples, so familiarity says little; add more")
        own = (self._other, [self._other])
        self._is_other = np.array([one.label in own for one in model.examples], bool)

    def __call__(self, prediction: Prediction) -> Json:
        """With several labels a text, the confidence is that of the whole set being right."""
        task, (features, _, logits) = self._model.task, prediction
        if self._place is not None:  # `scores` are the classes', given that the text is of one.
            logits = np.where(np.arange(len(logits)) == self._place, -np.inf, logits)
        probabilities = self._model.probabilities(logits)
        answers = list(map(plain, features.answers))
        scores: dict[Answer, float] = {}
        for answer, probability in zip(answers, probabilities.tolist(), strict=True):
            scores[answer] = scores.get(answer, 0.0) + probability
        label = answer_of(task, answers, logits)
        if task.multi_label:
            confidence = float(np.maximum(probabilities, 1 - probabilities).prod())
        else:
            confidence = scores[label]
        extra = task.extra_fields(probabilities)
        if self._other is not None:
            scores.pop(self._other, None)
            extra = extra | {"familiarity": (familiarity := self._familiarity(prediction))}
            if familiarity < FAMILIAR:
                label = [self._other] if task.multi_label else self._other
                confidence = 1 - familiarity
        return {
            "label": label if confidence >= self._rule.min_confidence else None,
            "confidence": confidence,
            "scores": scores,
            "truncated": features.truncated,
            **extra,
        }

    def unanswered(self, notice: str) -> Json:
        """The record of an item that cannot be used."""
        blank: Json = {"label": None, "confidence": None, "scores": {}, "truncated": False}
        return blank | ({} if self._other is None else {"familiarity": None}) | {"notice": notice}

    def _familiarity(self, prediction: Prediction) -> float:
        model, embedding, lead = self._model, prediction.features.embedding, np.inf
        assert embedding and model.familiarity
        if self._is_other.any() and not self._is_other.all():
            cosines = model.example_vectors @ embedding.vector
            lead = cosines[~self._is_other].max() - cosines[self._is_other].max()
        return float(model.familiarity(embedding.vector[None], self._place, lead)[0])

"""Logits → an answer. Nothing else decides one."""

from collections.abc import Sequence

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.inference.model import FittedModel, Prediction
from ufo_jax.inference.rule import DecisionRule, named
from ufo_jax.inference.terms.base import rows_by_name
from ufo_jax.inference.terms.constant import BIAS, PRIOR, Constant
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Answer, Task
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.labels import LabelIndex

_OWN_NAME = 4.0  # The least logit, zero-shot, of a label whose name is the whole text


def chosen(logits: np.ndarray, multi_label: bool) -> np.ndarray:
    """Marks the likeliest answer or, where each stands alone, all that are likelier than not."""
    return logits > 0 if multi_label else np.arange(len(logits)) == logits.argmax()


def answer_of(task: Task, answers: Sequence[Answer], logits: np.ndarray) -> Answer:
    picked = [answers[n] for n in np.flatnonzero(chosen(logits, task.multi_label)).tolist()]
    return picked if task.multi_label else picked[0]


class Decider:
    """A rule, checked against a model. Calling it gives the record that `predict` prints."""

    def __init__(self, model: FittedModel, rule: DecisionRule | None = None) -> None:
        self._model, self._rule = model, (rule := rule or DecisionRule())
        rule.check(task := model.task)
        self._thresholds = rule.placed(task, rule.thresholds, "thresholds")
        self._shift: np.ndarray | float = 0.0
        if (shares := rule.traffic(task)) is not None:
            self._shift = _shift_to(shares, model)
        # Which texts are close, and so go to entailment, depends on the shares.
        self.gate_shift = np.copy(self._shift)
        if rule.shares and isinstance(prior := model.terms.get(PRIOR), Constant):
            guess = rows_by_name(prior.values, prior.answers, task.answers(None))
            self.gate_shift -= model.weights[PRIOR] * guess
        if offsets := rule.placed(task, rule.offsets, "offsets"):
            self._shift += np.array([offsets.get(n, 0.0) for n in range(len(task.answers(None)))])
        self._classes = list(map(plain, task.answers())) if type(task) is Classification else []
        self._tree = task.tree if isinstance(task, Classification) else None
        self._names = None
        if isinstance(task, Classification) and task.multi_label and not model.fitted:
            self._names = LabelIndex(task.answers())
        # The answer for a text of no class, and its place if it is one of the model's labels.
        self.other, self._place = None, None
        if rule.other is None:
            return
        if model.familiarity is None:
            raise InputError(
                f"{named('other')} sets a text against the examples of a classification with a "
                "sentence encoder, and this model has none to go by; fit one, or fit this again"
            )
        labels = rule.labels(task)
        place = LabelIndex(labels).position(rule.other)
        if len(labels) == 1:
            raise InputError(f"{rule.other!r} is the model's only label; give --other another")
        self.other, self._place = labels[place], place if place < len(task.answers(None)) else None
        self._foreign_from = self._thresholds.pop(place, None)
        if model.familiarity.sizes.max() < 2:
            notices.warning("no class has two examples, so familiarity says little; add more")

    def logits(self, prediction: Prediction) -> np.ndarray:
        """For the traffic that the rule describes."""
        logits = prediction.logits.astype(np.float64)
        if self._rule.shares and PRIOR in prediction.terms:  # It was only a guess at them.
            logits -= self._model.weights[PRIOR] * prediction.terms[PRIOR]
        # Entailment needs a sentence, and makes little of a bare name.
        if self._names and (pairs := prediction.features.pairs):
            own = self._names.find(pairs[0].premise.rstrip(".!?") or ".")
            if own is not None:
                logits[own] = max(logits[own], _OWN_NAME)
        return self._rule.scale * logits + self._shift

    def __call__(self, prediction: Prediction) -> Json:
        """With several labels a text, the confidence is that of the whole set being right."""
        task, features = self._model.task, prediction.features
        logits = every = self.logits(prediction)
        if self._place is not None:  # `scores` are the classes', given that the text is of one.
            logits = np.where(np.arange(len(logits)) == self._place, -np.inf, logits)
        likelihoods = self._model.probabilities(logits)
        answers = self._classes or list(map(plain, features.answers))
        scores = dict(zip(answers, likelihoods.tolist(), strict=True))
        if len(scores) < len(answers):  # An option that stands twice has both chances.
            scores = dict.fromkeys(answers, 0.0)
            for answer, probability in zip(answers, likelihoods.tolist(), strict=True):
                scores[answer] += probability
        marks = self._marks(logits, likelihoods)
        picked = [answers[n] for n in np.flatnonzero(marks).tolist()]
        label: Answer
        if task.multi_label:
            label, confidence = picked, float(np.where(marks, likelihoods, 1 - likelihoods).prod())
        else:
            label, confidence = (picked[0], scores[picked[0]]) if picked else (None, 0.0)
        extra = task.extra_fields(likelihoods)
        if self.other is not None:
            scores.pop(self.other, None)
            extra = extra | {"familiarity": (familiarity := self._familiarity(prediction, every))}
            if self._is_foreign(familiarity):
                label = [self.other] if task.multi_label else self.other
                confidence = 1 - familiarity
        record = {
            "label": label if confidence >= self._rule.min_confidence else None,
            "confidence": confidence,
            "scores": scores,
            "truncated": features.truncated,
            **extra,
        }
        if self._tree:
            record["parent_scores"] = self._tree.parent_scores(likelihoods)
        return record

    def with_fallback(self, record: Json) -> Json:
        """In a hierarchy, an answer that is withheld gives way to the deepest sure parent."""
        if not self._tree or record["label"] is not None or not self._rule.min_confidence:
            return record
        if self.other is not None and self._is_foreign(record["familiarity"]):
            return record
        scores = record["parent_scores"]
        if (parent := self._tree.deepest(scores, self._rule.min_confidence)) is None:
            return record
        return record | {"label": parent, "confidence": scores[parent]}

    def unanswered(self, notice: str) -> Json:
        """The record of an item that cannot be used."""
        blank: Json = {"label": None, "confidence": None, "scores": {}, "truncated": False}
        return blank | ({} if self.other is None else {"familiarity": None}) | {"notice": notice}

    def contested(self, record: Json) -> dict[Answer, float]:
        """What each label's threshold is set against. An unfamiliar text reaches no class's."""
        if (familiarity := record.get("familiarity")) is None:
            return dict(record["scores"])
        scores = {} if self._is_foreign(familiarity) else record["scores"]
        return {**scores, self.other: 1 - familiarity}

    def _is_foreign(self, familiarity: float) -> bool:
        if self._foreign_from is None:
            return familiarity < FAMILIAR
        return 1 - familiarity >= self._foreign_from

    def _marks(self, logits: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
        """Labels that reach their thresholds come first, and those that do not are out."""
        multi_label = self._model.task.multi_label
        if not self._thresholds:
            return chosen(logits, multi_label)
        limits = np.full(len(logits), np.nan)
        limits[list(self._thresholds)] = list(self._thresholds.values())
        reached, free = likelihoods >= limits, np.isnan(limits) & (logits > -np.inf)
        if multi_label:
            return reached | (free & chosen(logits, True))
        allowed = reached if reached.any() else free
        return allowed & chosen(np.where(allowed, logits, -np.inf), False)

    def _familiarity(self, prediction: Prediction, logits: np.ndarray) -> float:
        model, embedding = self._model, prediction.features.embedding
        assert embedding and model.familiarity
        familiarity = float(model.familiarity(embedding.vector[None], self._place)[0])
        if self._place is None:
            return familiarity
        # What was learnt from the examples of `other` counts too: the best class must beat it.
        rival = np.delete(logits, self._place).max()
        lead = (max(rival, 0) if model.task.multi_label else rival) - logits[self._place]
        return min(familiarity, float(probabilities(lead, True)))


def _shift_to(shares: np.ndarray, model: FittedModel) -> np.ndarray:
    """Bayes' rule: from the mix of labels that the model has learnt to expect, to `shares`."""
    mix: np.ndarray | float = 0.5
    if model.mix is not None:
        names = getattr(model.terms.get(BIAS), "answers", ())
        known = rows_by_name(model.mix, names, model.task.answers(None))
        mix = np.where(known > 0, known, model.mix.mean())
    if not model.task.multi_label:
        return np.asarray(np.log(shares / mix))
    return np.asarray(np.nan_to_num(np.log(shares / (1 - shares) * (1 - mix) / mix)))

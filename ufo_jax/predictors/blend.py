"""Classification's two opinions, entailment and text prototypes, and the weight of each.

Axes: N examples, C labels.
"""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.predictors.base import (
    Json,
    Judgement,
    Lesson,
    Models,
    Opener,
    Query,
    Remembered,
    Saved,
    Teaching,
)
from ufo_jax.predictors.calibration import Prior, log_likelihood, posterior_weights, sharpening
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.text_prototypes import PrototypePredictor, bar_name
from ufo_jax.runtime.progress import progress_bar
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Task, entailment_log_odds

# Entailment runs on this many labels of each text, whatever the number of labels.
SHORTLIST = 5
MULTI_LABEL_SHORTLIST = 12
# Beliefs about each weight before any example is seen, chosen on cuts of training sets.
ENTAILMENT_PRIOR = Prior(0.3, 0.6)
_MULTI_LABEL_ENTAILMENT_PRIOR = Prior(0.5, 0.4)
_OFFSET_PRIOR = Prior(1.0, 1.5)  # Of exp(offset).
_UNLISTED_LOG_ODDS = -3.0  # With several labels a text, one off the shortlist is unlikely.
_CALIBRATION_PAIRS = 480  # Enough for three weights, and it bounds the time.


def similarity_prior(labels: int) -> Prior:
    """Two labels point opposite ways, which doubles the gap between their similarities."""
    return Prior(18 * (1 - 1 / max(labels, 2)), 0.4)


class BlendWeights(NamedTuple):
    entailment: float
    similarity: float
    offset: float = 0.0  # Matters only with several labels a text.

    def logits(self, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        return self.entailment * log_odds + self.similarity * similarity + self.offset


@dataclasses.dataclass(frozen=True, eq=False)
class BlendPredictor:
    name: ClassVar[str] = "blend"

    entailment: EntailmentPredictor
    prototypes: PrototypePredictor
    weights: BlendWeights
    worded: np.ndarray  # The labels whose hypothesis says anything.
    most_pairs: int

    @classmethod
    def of(
        cls, task: Classification, entailment: EntailmentPredictor, prototypes: PrototypePredictor
    ) -> Self:
        worded = np.flatnonzero(task.meaningful)
        if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
            return cls(entailment, prototypes, BlendWeights(1, 0), worded, MULTI_LABEL_SHORTLIST)
        closeness = similarity_prior(len(task.hypotheses)).median
        weights = BlendWeights(ENTAILMENT_PRIOR.median, closeness)
        return cls(entailment, prototypes, weights, worded, SHORTLIST)

    @property
    def models(self) -> Models:
        return Models(self.entailment.scorer, self.prototypes.encoder)

    def shortlist(self, similarity: np.ndarray) -> np.ndarray:
        """The likeliest of the worded labels."""
        ranked = np.argsort(-similarity[self.worded], kind="stable")
        return np.sort(self.worded[ranked[: self.most_pairs]])

    def spread(self, task: Task, shortlist: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
        """The shortlist's log-odds → [C].

        A label off the list takes the lowest of them, and one with no wording their mean.
        """
        full = np.zeros(len(task.answers(None)))
        if len(shortlist):
            ceiling = _UNLISTED_LOG_ODDS if task.multi_label else np.inf
            full[:] = 0.0 if task.multi_label else log_odds.mean()
            full[self.worded] = min(log_odds.min(), ceiling)
            full[shortlist] = log_odds
        return full

    def fit(self, task: Task, lessons: Sequence[Lesson], teaching: Teaching) -> Self:
        prototypes = self.prototypes.fit(task, lessons, teaching)
        assert prototypes.means
        asked = []
        name = bar_name("shortlisting", len(lessons), self.prototypes.progress)
        with progress_bar(name, len(lessons)) as bar:
            similarity = prototypes.means.held_out_similarity
            # An example trains on the pairs that prediction would ask about, and on its right ones.
            for lesson, row in zip(lessons, similarity, strict=True):
                own = self.worded[lesson.right[self.worded]]
                asked.append(np.union1d(self.shortlist(row), own))
                bar.update()
        lessons = [
            one._replace(pairs=[one.pairs[i] for i in some], targets=[one.targets[i] for i in some])
            for one, some in zip(lessons, asked, strict=True)
        ]
        trained = self.entailment.trained(lessons, teaching)
        fitted = dataclasses.replace(self, entailment=trained, prototypes=prototypes)
        if not teaching.weigh:
            return fitted

        sample = _calibration_sample(lessons, teaching.seed)
        unseen, after = (
            _log_odds(predictor, [lessons[index] for index in sample])
            for predictor in (self.entailment, trained)
        )
        held_out = []
        for index, log_odds in zip(sample, unseen, strict=True):
            shortlist = self.shortlist(similarity[index])
            held_out.append(
                self.spread(task, shortlist, log_odds[np.isin(asked[index], shortlist)])
            )
        right = np.array([lessons[index].right for index in sample])
        name = bar_name("calibrating", right.shape[1], self.prototypes.progress)
        weights = fit_weights(np.array(held_out), similarity[sample], right, task.multi_label, name)
        trained = dataclasses.replace(
            trained, scale=1 / sharpening(unseen, after, task.multi_label)
        )
        return dataclasses.replace(fitted, entailment=trained, weights=weights)

    def judge(self, task: Task, queries: Sequence[Query]) -> list[Judgement | InputError]:
        alone = self.prototypes.judge(task, queries)
        asked = [self.shortlist(judgement.logits) for judgement in alone]
        groups = [[one.pairs[i] for i in some] for one, some in zip(queries, asked, strict=True)]
        results: list[Judgement | InputError] = []
        found = self.entailment.score_groups(groups)
        for judgement, some, pairs, scores in zip(alone, asked, groups, found, strict=True):
            if isinstance(scores, InputError):
                results.append(scores)
                continue
            both = judgement._replace(asked=some.tolist(), pairs=pairs, scores=scores)
            log_odds = self.entailment.scale * entailment_log_odds(both.log_probs)
            logits = self.weights.logits(self.spread(task, some, log_odds), judgement.logits)
            results.append(both._replace(logits=logits))
        return results

    def explain(self, judgement: Judgement) -> Json:
        return self.entailment.explain(judgement) | self.prototypes.explain(judgement)

    def locate(self, judgement: Judgement) -> np.ndarray:
        return self.prototypes.locate(judgement)

    def locate_examples(self, examples: Sequence[Remembered]) -> np.ndarray:
        return self.prototypes.locate_examples(examples)

    def saved(self) -> Saved:
        first, second = self.entailment.saved(), self.prototypes.saved()
        own = {
            "weights": self.weights._asdict(),
            "worded": self.worded.tolist(),
            "shortlist": self.most_pairs,
        }
        return Saved(first.fields | {"blend": second.fields | own}, first.arrays | second.arrays)

    @classmethod
    def restore(cls, task: Task, saved: Saved, opener: Opener) -> Self:
        own = saved.fields["blend"]
        return cls(
            EntailmentPredictor.restore(task, saved, opener),
            PrototypePredictor.restore(task, Saved(own, saved.arrays), opener),
            BlendWeights(**own["weights"]),
            np.array(own["worded"], int),
            own["shortlist"],
        )


def fit_weights(
    log_odds: np.ndarray,
    similarity: np.ndarray,
    right: np.ndarray,
    multi_label: bool,
    progress: str | None = None,
) -> BlendWeights:
    """From held-out scores and the right labels, all [N, C]. `progress` names a progress bar."""

    def weights(entailment: float, closeness: float, odds: float = 1.0) -> BlendWeights:
        return BlendWeights(entailment, closeness, float(np.log(odds)))

    def evidence(*values: float) -> float:
        bar.update()
        return log_likelihood(weights(*values).logits(log_odds, similarity), right, multi_label)

    priors = [
        _MULTI_LABEL_ENTAILMENT_PRIOR if multi_label else ENTAILMENT_PRIOR,
        similarity_prior(right.shape[1]),
        *([_OFFSET_PRIOR] if multi_label else []),
    ]
    with progress_bar(progress, total=0) as bar:  # It counts the weights tried.
        return weights(*posterior_weights(priors, evidence))


def _calibration_sample(lessons: Sequence[Lesson], seed: int) -> list[int]:
    order = np.random.default_rng(seed).permutation(len(lessons))
    pairs = np.cumsum([max(1, len(lessons[index].pairs)) for index in order])
    return order[: max(1, np.searchsorted(pairs, _CALIBRATION_PAIRS, "right"))].tolist()


def _log_odds(predictor: EntailmentPredictor, lessons: Sequence[Lesson]) -> list[np.ndarray]:
    return [
        entailment_log_odds(np.array([score.log_probs for score in scores]).reshape(-1, 3))
        for scores in predictor.score_lessons(lessons)
    ]

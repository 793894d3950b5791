"""Classification's two opinions, entailment and text prototypes, and the weight of each.

Axes: N texts, C labels.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import ClassVar, Self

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
    source_share,
)
from ufo_jax.predictors.blend_weights import (
    ENTAILMENT_PRIOR,
    BlendWeights,
    fit_scaling,
    fit_weights,
    similarity_prior,
)
from ufo_jax.predictors.calibration import probabilities, sharpening
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.familiarity import FAMILIAR
from ufo_jax.predictors.self_training import SelfTraining, Unlabelled, log_prior
from ufo_jax.predictors.text_prototypes import PrototypePredictor, Scaling, bar_name
from ufo_jax.runtime.progress import progress_bar
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Task, entailment_log_odds

# Entailment runs on this many labels of each text, whatever the number of labels.
SHORTLIST = 5
MULTI_LABEL_SHORTLIST = 12
# Entailment may put a label this far behind its favourite, in log-odds. Few gaps are wider, and a
# bound tells which texts it cannot change.
_REACH = 8.0
_UNLISTED_LOG_ODDS = -3.0  # With several labels a text, one off the shortlist is unlikely.
_CALIBRATION_PAIRS = 480  # Enough for three weights, and it bounds the time.
_SAME_TEXT = 1e-8  # The squared distance that rounding leaves between two vectors of one text
_UNLABELLED_PAIRS = 1000  # Entailment reads the unlabelled texts that are least clear, up to this.


@dataclasses.dataclass(frozen=True, eq=False)
class BlendPredictor:
    name: ClassVar[str] = "blend"

    entailment: EntailmentPredictor
    prototypes: PrototypePredictor
    weights: BlendWeights
    worded: np.ndarray  # The labels whose hypothesis says anything.
    most_pairs: int
    reach: float | None = None
    # With several labels a text, those that every example has. Nothing says where they end, so
    # entailment answers for them as it does zero-shot.
    unbounded: Sequence[int] = ()
    held_out_log_odds: np.ndarray | None = None  # [N, C], as in `logits`. It is not saved.

    @classmethod
    def of(
        cls, task: Classification, entailment: EntailmentPredictor, prototypes: PrototypePredictor
    ) -> Self:
        worded = np.flatnonzero(task.meaningful)
        if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
            return cls(entailment, prototypes, BlendWeights(1, 0), worded, MULTI_LABEL_SHORTLIST)
        closeness = similarity_prior(len(task.hypotheses)).median
        weights = BlendWeights(ENTAILMENT_PRIOR.median, closeness)
        prototypes = dataclasses.replace(prototypes, scaling=Scaling(closeness))
        return cls(entailment, prototypes, weights, worded, SHORTLIST)

    @property
    def models(self) -> Models:
        return Models(self.entailment.scorer, self.prototypes.encoder)

    def asking(self, labels: Sequence[int]) -> Self:
        """A copy that puts these labels to entailment, and no other, whatever the text."""
        return dataclasses.replace(self, worded=np.intersect1d(self.worded, labels), reach=None)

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
            if self.reach:
                log_odds = np.maximum(log_odds, log_odds.max() - self.reach)
            ceiling = _UNLISTED_LOG_ODDS if task.multi_label else np.inf
            full[:] = 0.0 if task.multi_label else log_odds.mean()
            full[self.worded] = min(log_odds.min(), ceiling)
            full[shortlist] = log_odds
        return full

    def logits(self, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        """All [..., C], and before the prior. `log_odds` is NaN for a text that went unread."""
        logits = self.weights.logits(log_odds, similarity)
        logits[..., list(self.unbounded)] = log_odds[..., list(self.unbounded)]
        return np.where(np.isnan(logits), self.prototypes.scaling.logits(similarity), logits)

    def _is_settled(self, similarity: np.ndarray, alone: np.ndarray) -> bool:
        """Whether the label that leads by similarity would win whatever entailment said."""
        if not self.reach:
            return False
        logits = self.weights.similarity * similarity + self.prototypes.log_prior
        second, first = np.partition(logits, -2)[-2:]
        return first - second > self.weights.entailment * self.reach and (
            logits.argmax() == alone.argmax()
        )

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
        unseen = _log_odds(self.entailment, [lessons[index] for index in sample])
        if trained.scorer.adaptation:
            after = _log_odds(trained, [lessons[index] for index in sample])
            scale = 1 / sharpening(unseen, after, task.multi_label)
            trained = dataclasses.replace(trained, scale=scale)
        if task.multi_label:
            everywhere = prototypes.means.membership[:, self.worded].all(0)
            fitted = dataclasses.replace(fitted, unbounded=self.worded[everywhere].tolist())
        else:
            fitted = dataclasses.replace(fitted, reach=_REACH)
        held_out = np.full(similarity.shape, np.nan, np.float32)
        for index, log_odds in zip(sample, unseen, strict=True):
            some = self.shortlist(similarity[index])
            held_out[index] = fitted.spread(task, some, log_odds[np.isin(asked[index], some)])
        fitted = dataclasses.replace(fitted, entailment=trained, held_out_log_odds=held_out)
        fitted = fitted._weighed(task, prototypes)
        unlabelled = fitted._read(task, teaching.unlabelled) or prototypes.unlabelled
        return fitted._self_trained(task, unlabelled) if unlabelled else fitted

    def _weighed(self, task: Task, prototypes: PrototypePredictor) -> Self:
        means, log_odds = prototypes.means, self.held_out_log_odds
        assert means and log_odds is not None
        labels = np.setdiff1d(np.arange(log_odds.shape[1]), self.unbounded)
        cells = np.ix_(~np.isnan(log_odds[:, 0]), labels)
        similarity, right = means.held_out_similarity[cells], means.membership[cells] > 0
        name = bar_name("calibrating", len(labels), prototypes.progress)
        scaling = fit_scaling(similarity, right, task.multi_label)
        return dataclasses.replace(
            self,
            prototypes=dataclasses.replace(prototypes, scaling=scaling),
            weights=fit_weights(log_odds[cells], similarity, right, task.multi_label, name),
        )

    def _read(self, task: Task, queries: Sequence[Query]) -> Unlabelled | None:
        if not queries:
            return None
        texts, shown = [query.pairs[0].premise for query in queries], self.prototypes.progress
        vectors = self.prototypes.encoder.vectors(texts, "reading unlabelled" if shown else None)
        similarity = self.prototypes.prototypes.similarities(vectors)
        beliefs = probabilities(self.prototypes.scaling.logits(similarity), task.multi_label)
        clarity = np.abs(beliefs - 0.5).min(1) if task.multi_label else beliefs.max(1)
        each = max(1, min(self.most_pairs, len(self.worded)))
        unclear = np.argsort(clarity, kind="stable")[: _UNLABELLED_PAIRS // each]
        log_odds = np.full(similarity.shape, np.nan, np.float32)
        with progress_bar("judging unlabelled" if shown else None, len(unclear)) as bar:
            for rows in np.array_split(unclear, 1 + len(unclear) // 64):
                asked = [self.shortlist(similarity[row]) for row in rows]
                scored = self._ask(task, [queries[row] for row in rows], asked)
                for row, found in zip(rows, scored, strict=True):
                    if not isinstance(found, InputError):
                        log_odds[row] = found.logits
                bar.update(len(rows))
        return Unlabelled(vectors, log_odds)

    def _self_trained(self, task: Task, unlabelled: Unlabelled) -> Self:
        from scipy.spatial.distance import cdist  # Slow to import, and predicting needs none.

        prototypes = dataclasses.replace(self.prototypes, unlabelled=unlabelled)
        means, vectors = prototypes.means, unlabelled.vectors
        assert means and prototypes.familiarity
        similarity = prototypes.prototypes.similarities(vectors)
        kept = prototypes.familiarity(vectors) >= FAMILIAR
        kept |= task.multi_label  # There a text of no class is an example like any other.
        # A text that has been labelled since must not count again, with a guess.
        kept &= cdist(vectors, means.vectors, "sqeuclidean").min(1) > _SAME_TEXT
        if not kept.any():
            return dataclasses.replace(self, prototypes=prototypes)
        logits = functools.partial(self.logits, unlabelled.log_odds[kept])
        training = SelfTraining(means.vectors, vectors[kept], logits, task.multi_label)
        prototypes = prototypes.made_of(dataclasses.replace(means, self_training=training))
        if not task.multi_label:
            guessed = training.guess(similarity[kept], means.membership, means.folds >= 0)
            prototypes = dataclasses.replace(prototypes, log_prior=log_prior(guessed))
        return self._weighed(task, prototypes)

    def _ask(
        self, task: Task, queries: Sequence[Query], asked: Sequence[np.ndarray]
    ) -> list[Judgement | InputError]:
        """Entailment's own opinion of the labels `asked`, with its log-odds [C] as the logits."""
        groups = [[one.pairs[i] for i in some] for one, some in zip(queries, asked, strict=True)]
        results: list[Judgement | InputError] = []
        found = self.entailment.score_groups(groups)
        for some, pairs, scores in zip(asked, groups, found, strict=True):
            if isinstance(scores, InputError):
                results.append(scores)
                continue
            read = Judgement(task.answers(None), np.zeros(0), some.tolist(), pairs, scores)
            log_odds = self.entailment.scale * entailment_log_odds(read.log_probs)
            results.append(read._replace(logits=self.spread(task, some, log_odds)))
        return results

    def judge(self, task: Task, queries: Sequence[Query]) -> list[Judgement | InputError]:
        alone = self.prototypes.judge(task, queries)
        similarity, asked = {}, {}
        for index, one in enumerate(alone):
            assert one.embedding
            similarity[index] = self.prototypes.prototypes.similarity(one.embedding.windows)
            if not self._is_settled(similarity[index], one.logits):
                asked[index] = self.shortlist(similarity[index])
        results: list[Judgement | InputError] = list(alone)
        scored = self._ask(task, [queries[index] for index in asked], list(asked.values()))
        for index, found in zip(asked, scored, strict=True):
            if not isinstance(found, InputError):
                logits = self.logits(found.logits, similarity[index]) + self.prototypes.log_prior
                if self.entailment.scorer.adaptation:
                    model = self.weights.entailment * found.logits
                    share = source_share(model, logits - model, task.multi_label)
                    found = found._replace(source_share=share)
                found = found._replace(logits=logits, embedding=alone[index].embedding)
            results[index] = found
        return results

    def explain(self, judgement: Judgement) -> Json:
        return self.entailment.explain(judgement)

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
            "reach": self.reach,
            "unbounded": list(self.unbounded),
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
            own.get("reach"),
            own.get("unbounded", ()),
        )


def _calibration_sample(lessons: Sequence[Lesson], seed: int) -> list[int]:
    order = np.random.default_rng(seed).permutation(len(lessons))
    pairs = np.cumsum([max(1, len(lessons[index].pairs)) for index in order])
    return order[: max(1, np.searchsorted(pairs, _CALIBRATION_PAIRS, "right"))].tolist()


def _log_odds(predictor: EntailmentPredictor, lessons: Sequence[Lesson]) -> list[np.ndarray]:
    return [
        entailment_log_odds(np.array([score.log_probs for score in scores]).reshape(-1, 3))
        for scores in predictor.score_lessons(lessons)
    ]

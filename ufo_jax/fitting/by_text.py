"""The fit of a classification, whose texts are read alone as well as in pairs.

Axes: N examples, C labels.
"""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.fitting import unlabelled as unlabelled_rules
from ufo_jax.fitting.calibration import Calibrated, Linear, Scores, calibrate, pooled
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.encoder_tuning import tuned_share, with_tuned_prototypes
from ufo_jax.fitting.probe import entailment_term, probe_term
from ufo_jax.fitting.prototypes import ClassMeans, offset_term, prototype_term, text_probe_term
from ufo_jax.fitting.supervision import Example, HeldOut, answers_taught, scored, solvable
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms.base import Term, weighted_sum
from ufo_jax.inference.terms.constant import OFFSET, PRIOR
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.probe import PROBE
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.inference.terms.text_probe import TEXT_PROBE
from ufo_jax.progress import progress_bar
from ufo_jax.tasks import Classification
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.labels import listing

# Entailment runs on this many labels of each text, whatever the number of labels.
SHORTLIST = 5
MULTI_LABEL_SHORTLIST = 12
# With more labels the probes cost much, and the prototypes have examples enough to learn from.
MOST_PROBED_LABELS = 20
_ZERO_SHOT = {ENTAILMENT: 0.3, PROTOTYPES: 18.0}
_WIDEST_GAP = 8.0  # Few gaps in log-odds are wider.
# They bound the time. A few hundred pairs are enough to weigh terms, but not to solve a probe.
_WEIGHED_PAIRS, _PROBED_PAIRS = 480, 1000


def _names(task: Classification, embedder: SentenceEncoder, config: FitConfig) -> np.ndarray:
    vectors = embedder.vectors(task.hypotheses, config.bar("reading labels", len(task.hypotheses)))
    return np.asarray(unit(vectors) * np.array(task.meaningful)[:, None])


def zero_shot_by_text(
    task: Classification, scorer: Scorer, embedder: SentenceEncoder, config: FitConfig
) -> FittedModel:
    """With no examples, each label's hypothesis is its prototype."""
    names = _names(task, embedder, config)
    means = ClassMeans(names[:0], np.zeros((0, len(names)), np.float32), names)
    terms: dict[str, Term] = {ENTAILMENT: EntailmentScores(), PROTOTYPES: means.prototypes()}
    size, weights = SHORTLIST, _ZERO_SHOT | {PROTOTYPES: _ZERO_SHOT[PROTOTYPES] * means.apartness}
    if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
        size, weights = MULTI_LABEL_SHORTLIST, {ENTAILMENT: 1.0, PROTOTYPES: 0.0}
    alone = {PROTOTYPES: weights[PROTOTYPES] or 1.0}
    shortlist = Shortlist(np.flatnonzero(task.meaningful), size, alone)
    return FittedModel(task, terms, weights, scorer, embedder, shortlist)


def class_means(
    start: FittedModel, examples: Sequence[Example], config: FitConfig
) -> tuple[ClassMeans, list[str]]:
    """Under the frozen encoder, with the examples' texts."""
    assert isinstance(start.task, Classification) and start.embedder
    texts = [one.features.pairs[0].premise for one in examples]
    means = ClassMeans(
        start.embedder.vectors(texts, config.bar("reading examples", len(texts))),
        np.array([one.right for one in examples], np.float32),
        _names(start.task, start.embedder, config),
        np.array([one.place for one in examples]),
    )
    return means, texts


def fit_by_text(
    start: FittedModel,
    examples: Sequence[Example],
    tune: Callable[[Sequence[Example]], Scorer],
    config: FitConfig,
    unlabelled: Sequence[Item] | Unlabelled | None,
) -> tuple[FittedModel, HeldOut | None]:
    task, shortlist = start.task, start.shortlist
    assert isinstance(task, Classification) and shortlist
    means, texts = class_means(start, examples, config)
    with progress_bar(config.bar("shortlisting", len(texts)), len(texts)) as bar:
        listed = [shortlist.choose({PROTOTYPES: row}) for row in means.held_out_similarity]
        bar.update(len(listed))
    # An example trains on the pairs that prediction would ask about, and on its right ones.
    rights = [shortlist.worded[one.right[shortlist.worded]] for one in examples]
    asked = [np.union1d(*both).tolist() for both in zip(listed, rights, strict=True)]
    tuned = tune([one.asking(pairs) for one, pairs in zip(examples, asked, strict=True)])
    model = means.placed_in(dataclasses.replace(start, scorer=tuned))
    if not config.calibrates:
        return model, None

    examples = [one.asking(some.tolist()) for one, some in zip(examples, listed, strict=True)]
    shortlist = shortlist._replace(widest_gap=None if task.multi_label else _WIDEST_GAP)
    start, model = (dataclasses.replace(one, shortlist=shortlist) for one in (start, model))
    with progress_bar(config.bar("calibrating", len(task.hypotheses)), 1) as bar:
        sample = _Sample(start, model, examples, config)
        if unlabelled:
            model = sample.calibrated(model, means, probes=False)[0]
            model, means = unlabelled_rules.self_trained(model, means, unlabelled, config)
        model, held_out = sample.calibrated(model, means, probes=sample.is_probed, fast=config.fast)
        bar.update()
    if share := tuned_share(model, means, config):
        model = with_tuned_prototypes(model, means, texts, share, config)
    return model, HeldOut(examples, means.folds, held_out, share)


class _Sample:
    """The examples that entailment reads, before any fine-tuning and after it."""

    def __init__(
        self, start: FittedModel, tuned: FittedModel, examples: Sequence[Example], config: FitConfig
    ) -> None:
        self._task, self._all = start.task, examples
        self.is_probed = len(examples[0].right) <= MOST_PROBED_LABELS
        most = (_PROBED_PAIRS if self.is_probed else _WEIGHED_PAIRS) // max(
            1, len(examples[0].features.asked)
        )
        self._rows = solvable(start.task, examples, config.seed, most, probed=self.is_probed)
        self._readers = (
            [start, tuned] if tuned.scorer and tuned.scorer.encoder.traits.tuned else [start]
        )
        self._batches: list[list[Features]] = []

    def calibrated(
        self, model: FittedModel, means: ClassMeans, *, probes: bool, fast: bool = False
    ) -> tuple[FittedModel, np.ndarray]:
        """The model, and every example's logits as if held out."""
        task, shortlist, rows = self._task, model.shortlist, self._rows
        assert shortlist and isinstance(task, Classification)
        # Nothing says where a label that every example has ends, so entailment alone answers it.
        unbounded = np.asarray(means.membership.all(0)) & task.multi_label
        unbounded &= np.isin(np.arange(len(unbounded)), shortlist.worded)
        counted = ~unbounded & (means.membership.any(0) | task.multi_label)
        right, folds = means.membership[rows] > 0, means.folds[rows]
        prior = {PRIOR: model.terms[PRIOR]} if PRIOR in model.terms else {}  # The traffic's
        offset: dict[str, Scores | Linear] = (
            {OFFSET: offset_term(right)} if task.multi_label else {}
        )

        def weighed(*candidates: dict[str, Scores | Linear]) -> Calibrated:
            unseen, *trained = (one | offset for one in candidates)
            return calibrate(
                *(unseen, right, task.multi_label),
                counted=counted,
                folds=folds,
                trained=trained[0] if trained else None,
            )

        of_text: dict[str, Scores | Linear] = {PROTOTYPES: prototype_term(means, rows)}
        found = weighed(of_text)
        alone = found.weights | dict.fromkeys(prior, 1.0)
        held_out = weighted_sum(
            found.weights, {PROTOTYPES: means.held_out_similarity, OFFSET: np.ones(())}
        )
        if probes:
            of_text[PROTOTYPES] = prototype_term(means, rows, beside_probe=True)
            of_text[TEXT_PROBE] = text_probe_term(means, rows, task.ordinal)
            found = weighed(of_text)
        if fast and unbounded.any():
            labels = listing(task.answers(None)[n] for n in np.flatnonzero(unbounded).tolist())
            raise InputError(
                f"every example has {labels}, so a fast model cannot learn where that ends; add "
                "examples without it, or leave out --fast"
            )
        if fast:
            model = model.without_entailment()
        else:
            model = dataclasses.replace(model, shortlist=shortlist._replace(weights=alone))
            of_pairs = [self._of_pairs(one, probes) for one in self._read()]
            # With several labels a text, where to cut must be found for the two together.
            if PROBE in of_pairs[0] and not task.multi_label:
                found = pooled(found, weighed(*of_pairs))
            else:
                found = weighed(*(of_text | one for one in of_pairs))
        weights: dict[str, float | np.ndarray] = {**found.weights, **dict.fromkeys(prior, 1.0)}
        held_out[rows] = found.held_out
        if unbounded.any():
            weights = {
                name: np.where(unbounded, name == ENTAILMENT, weights[name]) for name in weights
            }
            held_out[:, unbounded] = 1  # Every example has them.
        return dataclasses.replace(model, terms=found.terms | prior, weights=weights), held_out

    def _read(self) -> list[list[Features]]:
        if not self._batches:
            self._batches = [
                scored(one, [self._all[n] for n in self._rows]) for one in self._readers
            ]
        return self._batches

    def _of_pairs(self, batch: list[Features], probes: bool) -> dict[str, Scores | Linear]:
        scores = np.array([one.task_scores for one in batch])
        all_taught = len(answers_taught(self._all)) == scores.shape[1]
        terms: dict[str, Scores | Linear] = {
            ENTAILMENT: entailment_term(self._task, scores, all_taught)
        }
        return terms | (
            {PROBE: probe_term(self._task, batch, True)} if probes and batch[0].scores else {}
        )

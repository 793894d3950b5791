"""Classification's terms, and their weights: entailment, text prototypes, and a prior.

Axes: N examples, U unlabelled texts, C labels.
"""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.calibration import Prior, calibrate, sharpening
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.prototypes import ClassMeans
from ufo_jax.fitting.self_training import SelfTraining, log_prior
from ufo_jax.fitting.supervision import Example, HeldOut, HeldOutTerms, scored
from ufo_jax.inference.arithmetic import probabilities, unit
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.inference.features import Features
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Unlabelled
from ufo_jax.inference.scorer import Scorer
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.inference.shortlist import Shortlist
from ufo_jax.inference.terms.base import Term, weighted_sum
from ufo_jax.inference.terms.constant import OFFSET, PRIOR, Constant
from ufo_jax.inference.terms.entailment import ENTAILMENT, EntailmentScores
from ufo_jax.inference.terms.prototypes import PROTOTYPES
from ufo_jax.progress import progress_bar
from ufo_jax.tasks import Classification, Task
from ufo_jax.tasks.base import Item, entailment_log_odds
from ufo_jax.tasks.labels import listing

# Entailment runs on this many labels of each text, whatever the number of labels.
SHORTLIST = 5
MULTI_LABEL_SHORTLIST = 12
# Beliefs about each weight before any example is seen, chosen on cuts of training sets.
ENTAILMENT_PRIOR = Prior(0.3, 0.6)
_MULTI_LABEL_ENTAILMENT_PRIOR = Prior(0.5, 0.4)
OFFSET_PRIOR = Prior(0.0, 1.5, positive=False)
_WIDEST_GAP = 8.0  # Few gaps in log-odds are wider.
_CALIBRATION_PAIRS = 480  # Enough for three weights, and it bounds the time.
_SAME_TEXT = 1e-8  # The squared distance that rounding leaves between two vectors of one text
_UNLABELLED_PAIRS = 1000  # Entailment reads the unlabelled texts that are least clear, up to this.


def _priors(task: Task) -> dict[str, Prior]:
    # Two labels point opposite ways, which doubles the gap between their similarities.
    similarity = Prior(18 * (1 - 1 / max(len(task.answers(None)), 2)), 0.4)
    if not task.multi_label:
        return {ENTAILMENT: ENTAILMENT_PRIOR, PROTOTYPES: similarity}
    return {ENTAILMENT: _MULTI_LABEL_ENTAILMENT_PRIOR, PROTOTYPES: similarity, OFFSET: OFFSET_PRIOR}


def _names(task: Classification, embedder: SentenceEncoder, config: FitConfig) -> np.ndarray:
    vectors = embedder.vectors(task.hypotheses, config.bar("reading labels", len(task.hypotheses)))
    return np.asarray(unit(vectors) * np.array(task.meaningful)[:, None])


def zero_shot_blend(
    task: Classification, scorer: Scorer, embedder: SentenceEncoder, config: FitConfig
) -> FittedModel:
    """With no examples, each label's hypothesis is its prototype."""
    names = _names(task, embedder, config)
    means = ClassMeans(names[:0], np.zeros((0, len(names)), np.float32), names)
    terms: dict[str, Term] = {ENTAILMENT: EntailmentScores(), PROTOTYPES: means.prototypes()}
    if task.multi_label:  # Similarity ranks labels, but only examples can say where to cut.
        terms[OFFSET] = Constant(np.ones(len(names), np.float32))
        size, weights = MULTI_LABEL_SHORTLIST, {ENTAILMENT: 1.0, PROTOTYPES: 0.0, OFFSET: 0.0}
    else:
        size, weights = SHORTLIST, {name: one.median for name, one in _priors(task).items()}
    alone = {PROTOTYPES: weights[PROTOTYPES] or 1.0}
    shortlist = Shortlist(np.flatnonzero(task.meaningful), size, alone)
    return FittedModel(task, terms, weights, scorer, embedder, shortlist)


def fit_blend(
    start: FittedModel,
    examples: Sequence[Example],
    tune: Callable[[Sequence[Example]], Scorer],
    config: FitConfig,
    unlabelled: Sequence[Item] | Unlabelled | None,
) -> tuple[FittedModel, HeldOut | None]:
    task, embedder, shortlist = start.task, start.embedder, start.shortlist
    assert isinstance(task, Classification) and embedder and shortlist
    texts = [one.features.pairs[0].premise for one in examples]
    means = ClassMeans(
        embedder.vectors(texts, config.bar("reading examples", len(texts))),
        np.array([one.right for one in examples], np.float32),
        _names(task, embedder, config),
        np.array([one.place for one in examples]),
    )
    # An example trains on the pairs that prediction would ask about, and on its right ones.
    with progress_bar(config.bar("shortlisting", len(texts)), len(texts)) as bar:
        listed = [shortlist.choose({PROTOTYPES: row}) for row in means.held_out_similarity]
        bar.update(len(listed))
    examples = [
        one.asking(np.union1d(some, shortlist.worded[one.right[shortlist.worded]]).tolist())
        for one, some in zip(examples, listed, strict=True)
    ]
    model = _with_prototypes(dataclasses.replace(start, scorer=tune(examples)), means)
    if not config.calibrates:
        return model, None

    sample = _calibration_sample(examples, config.seed)
    unseen = scored(start, [examples[n] for n in sample])
    shortlist = shortlist._replace(widest_gap=None if task.multi_label else _WIDEST_GAP)
    log_odds = np.full(means.membership.shape, np.nan, np.float32)
    for n, features in zip(sample, unseen, strict=True):
        log_odds[n] = shortlist.task_scores(task, _narrowed(features, listed[n].tolist()))
    if model.scorer and model.scorer.encoder.traits.tuned:
        after = scored(model, [examples[n] for n in sample])
        rows = ([entailment_log_odds(one.log_probs) for one in some] for some in (unseen, after))
        shortlist = shortlist._replace(scale=1 / sharpening(*rows, multi_label=task.multi_label))
    with progress_bar(config.bar("calibrating", len(task.hypotheses)), 1) as bar:
        model = _calibrated(dataclasses.replace(model, shortlist=shortlist), means, log_odds)
        bar.update()

    if unlabelled and not isinstance(unlabelled, Unlabelled):
        unlabelled = _read(model, unlabelled, config)
    if isinstance(unlabelled, Unlabelled):
        model, means = _self_trained(dataclasses.replace(model, unlabelled=unlabelled), means)
        model = _calibrated(model, means, log_odds)
    read = np.full_like(log_odds, np.nan) if config.fast else log_odds
    return model, HeldOut(examples, means.folds, _logits(model, read, means.held_out_similarity))


def _with_prototypes(model: FittedModel, means: ClassMeans) -> FittedModel:
    terms = {**model.terms, PROTOTYPES: means.prototypes()}
    return dataclasses.replace(model, terms=terms, familiarity=means.familiarity())


def _narrowed(features: Features, asked: list[int]) -> Features:
    scores = dict(zip(features.asked, features.scores, strict=True))
    return features._replace(asked=asked, scores=[scores[n] for n in asked])


def _calibration_sample(examples: Sequence[Example], seed: int) -> list[int]:
    order = np.random.default_rng(seed).permutation(len(examples))
    pairs = np.cumsum([max(1, len(examples[index].features.asked)) for index in order])
    return order[: max(1, np.searchsorted(pairs, _CALIBRATION_PAIRS, "right"))].tolist()


def _terms(log_odds: np.ndarray, similarity: np.ndarray) -> HeldOutTerms:
    """The prior is that of the traffic, so the examples are judged without it."""
    return {ENTAILMENT: log_odds, PROTOTYPES: similarity, OFFSET: np.ones(()), PRIOR: np.zeros(())}


def _logits(model: FittedModel, log_odds: np.ndarray, similarity: np.ndarray) -> np.ndarray:
    """All [..., C]. `log_odds` is NaN for a text that entailment did not read."""
    assert model.shortlist
    terms = _terms(log_odds, similarity)
    logits = weighted_sum(model.weights, terms)
    return np.where(np.isnan(logits), weighted_sum(model.shortlist.weights, terms), logits)


def _calibrated(model: FittedModel, means: ClassMeans, log_odds: np.ndarray) -> FittedModel:
    task, shortlist, priors = model.task, model.shortlist, _priors(model.task)
    assert shortlist
    # Nothing says where a label that every example has ends, so entailment alone answers for it.
    unbounded = np.asarray(means.membership.all(0)) & task.multi_label
    unbounded &= np.isin(np.arange(len(unbounded)), shortlist.worded)
    cells = np.ix_(~np.isnan(log_odds[:, 0]), ~unbounded)
    held_out = _terms(log_odds[cells], means.held_out_similarity[cells])
    right, fixed = means.membership[cells] > 0, {PRIOR: 1.0} if PRIOR in model.terms else {}
    weights = dict[str, float | np.ndarray](calibrate(held_out, priors, right, task.multi_label))
    if unbounded.any():
        weights = {name: np.where(unbounded, name == ENTAILMENT, weights[name]) for name in weights}
    del priors[ENTAILMENT]
    alone = calibrate(held_out, priors, right, task.multi_label) | fixed
    shortlist = shortlist._replace(weights=alone)
    return dataclasses.replace(model, weights=weights | fixed, shortlist=shortlist)


def made_fast(model: FittedModel) -> FittedModel:
    if len(unbounded := np.flatnonzero(np.asarray(model.weights[PROTOTYPES]) == 0)):
        labels = listing(model.task.answers(None)[place] for place in unbounded.tolist())
        raise InputError(
            f"every example has {labels}, so a fast model cannot learn where that ends; add "
            "examples without it, or leave out --fast"
        )
    return model.without_entailment()


def _read(model: FittedModel, items: Sequence[Item], config: FitConfig) -> Unlabelled:
    task, shortlist, means = model.task, model.shortlist, model.terms[PROTOTYPES]
    assert shortlist and model.embedder
    batch = [Features.of(task, item) for item in items]
    texts = [one.pairs[0].premise for one in batch]
    found = model.embedder.embed(texts, "reading unlabelled" if config.progress else None)
    whole = [one._replace(windows=one.vector[None]) for one in found]
    batch = [one._replace(embedding=new) for one, new in zip(batch, whole, strict=True)]
    similarity = np.array(list(means.logits(task, batch)))
    log_odds = np.full(similarity.shape, np.nan, np.float32)
    beliefs = probabilities(_logits(model, log_odds, similarity), task.multi_label)
    clarity = np.abs(beliefs - 0.5).min(1) if task.multi_label else beliefs.max(1)
    each = max(1, min(shortlist.size, len(shortlist.worded)))
    unclear = np.argsort(clarity, kind="stable")[: _UNLABELLED_PAIRS // each]
    with progress_bar("judging unlabelled" if config.progress else None, len(unclear)) as bar:
        for rows in np.array_split(unclear, 1 + len(unclear) // 64):
            asked = [shortlist.choose({PROTOTYPES: similarity[row]}).tolist() for row in rows]
            some = [batch[row]._replace(asked=own) for row, own in zip(rows, asked, strict=True)]
            for row, one in zip(rows, model.score_pairs(some), strict=True):
                if isinstance(one, Features):
                    log_odds[row] = one.task_scores
            bar.update(len(rows))
    return Unlabelled(np.array([one.vector for one in found]), log_odds)


def _self_trained(model: FittedModel, means: ClassMeans) -> tuple[FittedModel, ClassMeans]:
    from scipy.spatial.distance import cdist  # Slow to import, and predicting needs none.

    assert model.unlabelled and model.familiarity
    task, (vectors, log_odds, later) = model.task, model.unlabelled
    kept = model.familiarity(vectors) >= FAMILIAR
    kept |= task.multi_label  # There a text of no class is an example like any other.
    # A text that has been labelled since must not count again, with a guess.
    kept &= cdist(vectors, means.vectors, "sqeuclidean").min(1) > _SAME_TEXT
    if not kept.any():
        return model, means
    vectors, log_odds = vectors[kept], log_odds[kept]
    training = SelfTraining(
        means.vectors, vectors, lambda one: _logits(model, log_odds, one), task.multi_label
    )
    guessed = training.guess(
        means.prototypes().similarities(vectors), means.membership, means.folds >= 0
    )
    shares = log_prior(guessed)
    if lacking := [task.answers(None)[n] for n in later if shares[n] < 0]:
        # They would make it look rare, and draw the other classes' prototypes past it.
        notices.warning(
            "the unlabelled texts were given before %s, and hold little of it, so they are not "
            "used; give newer ones with --unlabelled (unlabelled=)",
            listing(lacking),
        )
        return model, means
    means = dataclasses.replace(means, self_training=training)
    terms = model.terms if task.multi_label else {**model.terms, PRIOR: Constant(shares)}
    return _with_prototypes(dataclasses.replace(model, terms=terms), means), means


def relabelled(previous: FittedModel | None, task: Task) -> Unlabelled | None:
    """Its unlabelled texts, for `task`. A new label, unknown to entailment, gets the mean."""
    if not (previous and previous.unlabelled):
        return None
    vectors, log_odds, later = previous.unlabelled
    old = {label: place for place, label in enumerate(previous.task.answers(None))}
    places = [old.get(label, -1) for label in task.answers(None)]
    padded = np.hstack([log_odds, log_odds.mean(1, keepdims=True)])
    later = [new for new, place in enumerate(places) if place in (-1, *later)]
    return Unlabelled(vectors, padded[:, places], later)

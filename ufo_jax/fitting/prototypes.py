"""Examples' vectors → a direction for each label. Axes: N texts, C labels, D encoder width."""

import dataclasses
import functools

import numpy as np

from ufo_jax.fitting.calibration import Linear, Prior, Scores, folds_of
from ufo_jax.fitting.self_training import SelfTraining
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.terms.constant import Constant
from ufo_jax.inference.terms.prototypes import PROTOTYPES, Prototypes
from ufo_jax.inference.terms.text_probe import TextProbe, text_inputs

_SIMILARITY = Prior(12.0, 3.0)
_OFFSET = Prior(0.0, 1.5)
# Chosen on cuts of training sets.
_FOLDS = 8
_NAME_WEIGHT = 2.5  # A label's hypothesis counts as this many examples.
_SHRINKAGE = 3.0  # A direction counts half once the noise along it adds up to this many examples.
# Of familiarity, chosen on the suite's dev rows.
_NAME_IN_CENTRE = 0.3  # A hypothesis is unlike a user's text, so it counts as this much of one.
_DIRECTION_WEIGHT = 2.0  # Times the variance of the classes' means


def discriminants(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis: [C, D] class means, and [N, D] examples less their means.

    Examples of one label differ in topic and style, and those directions are damped. With few
    examples this is near `unit(signal)`; with hundreds it tells close labels apart much better.
    """
    if len(noise) < noise.shape[1]:  # The same result from a smaller system.
        overlap = _SHRINKAGE * np.eye(len(noise)) + noise @ noise.T
        damped = signal - np.linalg.solve(overlap, noise @ signal.T).T @ noise
    else:
        scatter = np.eye(noise.shape[1]) + noise.T @ noise / _SHRINKAGE
        damped = np.linalg.solve(scatter, signal.T).T
    return damped / np.sqrt(np.maximum((damped * signal).sum(1, keepdims=True), 1e-12))


@dataclasses.dataclass(frozen=True)
class ClassMeans:
    """`membership` [N, C] marks each example's labels; `names` [C, D] is zero without a wording."""

    vectors: np.ndarray
    membership: np.ndarray
    names: np.ndarray
    places: np.ndarray | None = None
    self_training: SelfTraining | None = None

    def prototypes(self, used: np.ndarray | None = None) -> Prototypes:
        """From the examples that `used` marks, and from what they imply of the unlabelled texts."""
        used = np.ones(len(self.vectors), bool) if used is None else used
        vectors, membership = self.vectors[used], self.membership[used]
        first = _prototypes(vectors, membership, self.names)
        if not (others := self.self_training):
            return first
        guessed = others.guess(first.similarities(others.vectors), self.membership, used)
        both = np.vstack([vectors, others.vectors]), np.vstack([membership, guessed])
        return _prototypes(*both, self.names)

    @functools.cached_property
    def first_labels(self) -> np.ndarray:
        """[N]; −1 for an example with none."""
        return np.where(self.membership.any(1), self.membership.argmax(1), -1)

    @functools.cached_property
    def distinct(self) -> np.ndarray:
        """The row of each example's first copy."""
        places = np.arange(len(self.vectors)) if self.places is None else self.places
        return np.sort(np.unique(places, return_index=True)[1])

    @functools.cached_property
    def folds(self) -> np.ndarray:
        places = np.arange(len(self.vectors)) if self.places is None else self.places
        return folds_of(self.first_labels, places, _FOLDS)

    @functools.cached_property
    def held_out_similarity(self) -> np.ndarray:
        """[N, C], each example against prototypes made without it."""
        similarity = np.zeros(self.membership.shape)
        for fold in np.unique(self.folds):
            held = self.folds == fold
            similarity[held] = self.prototypes(~held).similarities(self.vectors[held])
        return similarity

    @property
    def apartness(self) -> float:
        """Two labels point opposite ways, which doubles the gap between their similarities."""
        return 1 - 1 / max(len(self.names), 2)

    def placed_in(self, model: FittedModel) -> FittedModel:
        terms = {**model.terms, PROTOTYPES: (prototypes := self.prototypes())}
        return dataclasses.replace(model, terms=terms, familiarity=self.familiarity(prototypes))

    def familiarity(self, prototypes: Prototypes | None = None) -> Familiarity:
        def centres(used: np.ndarray) -> np.ndarray:
            sums = self.membership[used].T @ self.vectors[used]
            return unit(sums + _NAME_IN_CENTRE * self.names)

        # The further apart the classes lie, the more it says that a text points to none of them.
        sizes = self.membership.sum(0)
        means = (self.membership.T @ self.vectors)[sizes > 0] / sizes[sizes > 0, None]
        weight = _DIRECTION_WEIGHT * float(means.var(0).sum()) if len(means) else 0.0
        held_out = weight * self.held_out_similarity
        for fold in np.unique(self.folds):
            held = self.folds == fold
            held_out[held] += self.vectors[held] @ centres(~held).T
        found = Familiarity.of(centres(self.folds >= 0), held_out.max(1), self.first_labels)
        own = prototypes or self.prototypes()
        return found._replace(middle=own.centre, directions=weight * own.directions)


def prototype_term(means: ClassMeans, rows: list[int], beside_probe: bool = False) -> Scores:
    """Beside a probe, only the grid scales it.

    A probe can mimic the prototypes with an example in them. Were their weight free, the gap
    between the two would give each example's label away.
    """
    mean, spread = (means.apartness * one for one in _SIMILARITY)
    prior = Prior(mean, 0 if beside_probe else spread)
    return Scores(means.prototypes(), means.held_out_similarity[rows], prior)


def text_probe_term(means: ClassMeans, rows: list[int], ordered: bool) -> Linear:
    centre = means.vectors.mean(0)
    inputs = text_inputs(means.vectors[rows], centre)
    return Linear(lambda _, own: TextProbe(centre, own), None, inputs, ordered=ordered)


def offset_term(right: np.ndarray) -> Scores:
    """Where each label stands alone, how likely any is."""
    return Scores(Constant(np.ones(right.shape[1], np.float32)), np.ones(right.shape), _OFFSET)


def _prototypes(vectors: np.ndarray, membership: np.ndarray, names: np.ndarray) -> Prototypes:
    """Each label's direction from the centre: its examples, plus its hypothesis.

    Hypotheses share a template and so lie close together. What sets each apart from the others is
    scaled to an example's length first, or a single example would drown it.
    """
    worded = np.asarray(names.any(1))
    sums, counts = membership.T @ vectors, membership.sum(0)
    shared = names[worded].mean(0) if worded.sum() > 1 else np.zeros_like(names[0])
    sizes = counts + _NAME_WEIGHT * worded
    means = (sums + _NAME_WEIGHT * names)[sizes > 0] / sizes[sizes > 0, None]
    centre = means.mean(0) if len(means) > 1 else np.zeros_like(shared)
    seen = counts > 0
    typical = (sums[seen] / counts[seen, None]).mean(0) if seen.sum() > 1 else centre
    wording = unit(names - shared) * worded[:, None]
    offsets = vectors - typical
    if len(offsets):  # Encoders differ severalfold in how far apart they put texts.
        offsets = offsets / max(np.linalg.norm(offsets, axis=1).mean(), 1e-6)
    signal = (membership.T @ offsets + _NAME_WEIGHT * wording) / np.maximum(sizes, 1)[:, None]
    directions = discriminants(signal, noise=offsets - membership @ signal)
    return Prototypes(centre.astype(np.float32), directions.astype(np.float32))

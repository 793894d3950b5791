"""The fitters of the terms that read a text's vector. Axes: N texts, C labels, D encoder width."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ufo_jax.fitting.fitters import MOST_PROBED_CLASSES, FittedTerm, Fitter, Labels, Prior
from ufo_jax.fitting.probe import class_targets
from ufo_jax.fitting.ridge import ridge
from ufo_jax.inference.arithmetic import unit
from ufo_jax.inference.familiarity import Familiarity
from ufo_jax.inference.terms.prototypes import NAMES, PROTOTYPES, TUNED_PROTOTYPES, Prototypes
from ufo_jax.inference.terms.text_probe import TEXT_PROBE, TextProbe
from ufo_jax.tasks.base import Task

# Chosen on the suite's dev rows.
_PROTOTYPES, _NAMES, _TEXT_PROBE = Prior(9, 2, 3), Prior(3, 2, 0), Prior(1, 0.5, 0.3)
_NAME_WEIGHT = 2.5  # A label's hypothesis counts as this many examples.
_SHRINKAGE = 3.0  # A direction counts half once the noise along it adds up to this many examples.
_NAME_IN_CENTRE = 0.3  # In familiarity. A hypothesis is unlike a user's text, so it counts little.
_DIRECTION_WEIGHT = 2.0  # In familiarity, times the variance of the classes' means


class PseudoLabels(NamedTuple):
    """U further texts, whose labels are guessed. They join the prototypes, and nothing else.

    `guess` is given the examples' labels, the mask of those that it may use, and the prototypes
    of those. It gives [U, C].
    """

    vectors: np.ndarray
    guess: Callable[[np.ndarray, np.ndarray, Prototypes], np.ndarray]


class TextFeatures(NamedTuple):
    vectors: np.ndarray  # [N, D]
    names: np.ndarray  # [C, D], of the hypotheses; zero for a label whose wording says nothing
    tuned: "TextFeatures | None" = None  # The same under the encoder's trained weights
    pseudo_labels: PseudoLabels | None = None


def gap_scale(labels: int) -> float:
    """Two labels point opposite ways, which doubles the gap between their similarities."""
    return 1 - 1 / max(labels, 2)


def fit_names(task: Task, texts: TextFeatures, labels: Labels) -> FittedTerm:
    """The zero-shot prototypes, which keep a few odd examples from undoing good wording."""
    term = name_prototypes(texts.names)
    return FittedTerm(term, term.similarities(texts.vectors), _scaled(_NAMES, labels))


def fit_prototypes(task: Task, texts: TextFeatures, labels: Labels) -> FittedTerm:
    def solve(used: np.ndarray) -> Prototypes:
        vectors, right = texts.vectors[used], labels.right[used]
        first = solve_prototypes(vectors, right, texts.names)
        if not (more := texts.pseudo_labels):
            return first
        guessed = more.guess(labels.right, used, first)
        both = np.vstack([vectors, more.vectors]), np.vstack([right, guessed])
        return solve_prototypes(*both, texts.names)

    held_out = np.zeros(labels.right.shape, np.float32)
    for fold in np.unique(labels.folds):
        held = labels.folds == fold
        held_out[held] = solve(~held).similarities(texts.vectors[held])
    return FittedTerm(solve(labels.folds >= 0), held_out, _scaled(_PROTOTYPES, labels))


def fit_tuned_prototypes(task: Task, texts: TextFeatures, labels: Labels) -> FittedTerm | None:
    if not texts.tuned:
        return None
    term, held_out, prior = fit_prototypes(task, texts.tuned, labels)
    assert isinstance(term, Prototypes)
    return FittedTerm(dataclasses.replace(term, tuned=True), held_out, prior)


def fit_text_probe(task: Task, texts: TextFeatures, labels: Labels) -> FittedTerm | None:
    if len(texts.names) > MOST_PROBED_CLASSES:
        return None
    centre = texts.vectors.mean(0)
    own, held_out = ridge(unit(texts.vectors - centre), class_targets(task, labels), labels.folds)
    return FittedTerm(TextProbe(centre, np.pad(own, ((0, 0), (0, 1)))), held_out, _TEXT_PROBE)


TEXT_FITTERS: dict[str, Fitter[TextFeatures]] = {
    NAMES: fit_names,
    PROTOTYPES: fit_prototypes,
    TUNED_PROTOTYPES: fit_tuned_prototypes,
    TEXT_PROBE: fit_text_probe,
}


def fit_familiarity(texts: TextFeatures, labels: Labels, prototypes: FittedTerm) -> Familiarity:
    vectors, right, term = texts.vectors, labels.right, prototypes.term
    assert isinstance(term, Prototypes)
    sums, sizes = right.T @ vectors, right.sum(0)
    # The further apart the classes lie, the more it says that a text points to none of them.
    means = sums[sizes > 0] / sizes[sizes > 0, None]
    weight = _DIRECTION_WEIGHT * float(means.var(0).sum()) if len(means) else 0.0
    sums, closeness = sums + _NAME_IN_CENTRE * texts.names, weight * prototypes.held_out
    for fold in np.unique(labels.folds):
        held = labels.folds == fold
        closeness[held] += vectors[held] @ unit(sums - right[held].T @ vectors[held]).T
    owners = np.where(right.any(1), right.argmax(1), -1)
    found = Familiarity.of(unit(sums), closeness.max(1), owners)
    return found._replace(middle=term.centre, directions=weight * term.directions)


def name_prototypes(names: np.ndarray) -> Prototypes:
    return solve_prototypes(names[:0], np.zeros((0, len(names)), np.float32), names)


def solve_prototypes(vectors: np.ndarray, membership: np.ndarray, names: np.ndarray) -> Prototypes:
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
    offsets = vectors - typical.astype(np.float32)
    if len(offsets):  # Encoders differ severalfold in how far apart they put texts.
        offsets /= max(np.linalg.norm(offsets, axis=1).mean(), 1e-6)
    signal = (membership.T @ offsets + _NAME_WEIGHT * wording) / np.maximum(sizes, 1)[:, None]
    offsets -= membership @ signal.astype(np.float32)
    directions = discriminants(signal, noise=offsets)
    return Prototypes(centre.astype(np.float32), directions.astype(np.float32))


def discriminants(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Linear discriminant analysis: [C, D] class means, and [N, D] examples less their means.

    Examples of one label differ in topic and style, and those directions are damped. With few
    examples this is near `unit(signal)`; with hundreds it tells close labels apart much better.
    """
    rows, width = noise.shape
    if rows < width:  # The same result from a smaller system.
        overlap = _SHRINKAGE * np.eye(rows) + noise @ noise.T
        damped = signal - np.linalg.solve(overlap, noise @ signal.T).T @ noise
    else:
        damped = np.linalg.solve(np.eye(width) + noise.T @ noise / _SHRINKAGE, signal.T).T
    # The mean damping is undone, so that the similarities keep their scale as rows are added.
    damped *= 1 + np.einsum("nd,nd->", noise, noise) / (_SHRINKAGE * width)
    return damped / np.sqrt(np.maximum((damped * signal).sum(1, keepdims=True), 1e-12))


def _scaled(prior: Prior, labels: Labels) -> Prior:
    return Prior(*(gap_scale(labels.right.shape[1]) * part for part in prior))

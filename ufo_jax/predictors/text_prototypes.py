"""Prototypes of the text alone, from a sentence encoder. Used in classification only.

Axes: N texts, C labels, D encoder width.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np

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
    identify,
)
from ufo_jax.runtime.encoder_spec import EncoderSpec, older_spec, unit
from ufo_jax.runtime.sentences import SentenceEncoder
from ufo_jax.tasks import Classification, Task

# Chosen on cuts of training sets.
_FOLDS = 8
_NAME_WEIGHT = 2.5  # A label's hypothesis counts as this many examples.
_SHRINKAGE = 3.0  # A direction counts half once the noise along it adds up to this many examples.
_BAR_FROM_TEXTS = 500  # Fewer are done before a progress bar could be read.


class TextPrototypes(NamedTuple):
    centre: np.ndarray  # [D]
    directions: np.ndarray  # [C, D], of length 1 or less; zero with no example or wording.

    def similarity(self, windows: np.ndarray) -> np.ndarray:
        """How far the text points each label's way, in the window where it is furthest: → [C]."""
        return (unit(windows - self.centre) @ self.directions.T).max(0)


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
    places: np.ndarray | None = None  # Copies of one example have the same, and share a fold.

    def prototypes(self, used: np.ndarray | slice = slice(None)) -> TextPrototypes:
        """Each label's direction from the centre: its examples, plus its hypothesis.

        Hypotheses share a template and so lie close together. What sets each apart from the
        others is scaled to an example's length first, or a single example would drown it.
        """
        vectors, membership = self.vectors[used], self.membership[used]
        worded = np.asarray(self.names.any(1))
        sums, counts = membership.T @ vectors, membership.sum(0)
        shared = self.names[worded].mean(0) if worded.sum() > 1 else np.zeros_like(self.names[0])
        sizes = counts + _NAME_WEIGHT * worded
        means = (sums + _NAME_WEIGHT * self.names)[sizes > 0] / sizes[sizes > 0, None]
        centre = means.mean(0) if len(means) > 1 else np.zeros_like(shared)
        seen = counts > 0
        typical = (sums[seen] / counts[seen, None]).mean(0) if seen.sum() > 1 else centre
        wording = unit(self.names - shared) * worded[:, None]
        offsets = vectors - typical
        if len(offsets):  # Encoders differ severalfold in how far apart they put texts.
            offsets = offsets / max(np.linalg.norm(offsets, axis=1).mean(), 1e-6)
        signal = (membership.T @ offsets + _NAME_WEIGHT * wording) / np.maximum(sizes, 1)[:, None]
        directions = discriminants(signal, noise=offsets - membership @ signal)
        return TextPrototypes(centre.astype(np.float32), directions.astype(np.float32))

    @functools.cached_property
    def held_out_similarity(self) -> np.ndarray:
        """[N, C], each example against prototypes made without it.

        A fold leaves out a share of every class. Leaving out one example alone would weaken only
        the right prototype, and make similarity look worse than it is.
        """
        first_label = np.where(self.membership.any(1), self.membership.argmax(1), -1)
        folds = np.zeros(len(first_label), int)
        places = np.arange(len(folds)) if self.places is None else self.places
        for label in np.unique(first_label):
            _, ranks = np.unique(places[first_label == label], return_inverse=True)
            folds[first_label == label] = ranks % _FOLDS
        similarity = np.zeros(self.membership.shape)
        for fold in np.unique(folds):
            centre, directions = self.prototypes(folds != fold)
            similarity[folds == fold] = unit(self.vectors[folds == fold] - centre) @ directions.T
        return similarity


def bar_name(name: str, texts: int, progress: bool) -> str | None:
    return name if progress and texts >= _BAR_FROM_TEXTS else None


@dataclasses.dataclass(frozen=True, eq=False)
class PrototypePredictor:
    """Its logits are similarities. `means` is what a fit needs, and is not saved."""

    name: ClassVar[str] = "prototypes"
    most_pairs: ClassVar[int] = 1

    encoder: SentenceEncoder
    prototypes: TextPrototypes
    means: ClassMeans | None = None
    progress: bool = False

    @classmethod
    def of(cls, task: Classification, encoder: SentenceEncoder, progress: bool = False) -> Self:
        """With no examples, each label's hypothesis is its prototype."""
        bar = bar_name("reading labels", len(task.hypotheses), progress)
        names = unit(encoder.vectors(task.hypotheses, bar)) * np.array(task.meaningful)[:, None]
        means = ClassMeans(names[:0], np.zeros((0, len(names)), np.float32), names)
        return cls(encoder, means.prototypes(), means, progress)

    @property
    def models(self) -> Models:
        return Models(encoder=self.encoder)

    def fit(self, task: Task, lessons: Sequence[Lesson], teaching: Teaching) -> Self:
        assert self.means
        bar = bar_name("reading examples", len(lessons), self.progress)
        vectors = self.encoder.vectors([lesson.pairs[0].premise for lesson in lessons], bar)
        membership = np.array([lesson.right for lesson in lessons], np.float32)
        places = np.array([lesson.place for lesson in lessons])
        means = ClassMeans(vectors, membership, self.means.names, places)
        return type(self)(self.encoder, means.prototypes(), means)

    def judge(self, task: Task, queries: Sequence[Query]) -> list[Judgement]:
        embeddings = self.encoder.embed([query.pairs[0].premise for query in queries])
        return [
            Judgement(task.answers(item), self.prototypes.similarity(one.windows), embedding=one)
            for (item, _), one in zip(queries, embeddings, strict=True)
        ]

    def explain(self, judgement: Judgement) -> Json:
        return {}  # The nearest examples are its reasons.

    def locate(self, judgement: Judgement) -> np.ndarray:
        assert judgement.embedding
        return judgement.embedding.vector

    def locate_examples(self, examples: Sequence[Remembered]) -> np.ndarray:
        return self.encoder.vectors([example.premise for example in examples])

    def saved(self) -> Saved:
        encoder = self.encoder
        fields = {"encoder": identify(encoder.runner), "encoder_spec": encoder.spec._asdict()}
        dense = {"dense": encoder.dense} if encoder.dense else {}
        return Saved(fields, {"text": self.prototypes._asdict(), **dense})

    @classmethod
    def restore(cls, task: Task, saved: Saved, opener: Opener) -> Self:
        fields, arrays = saved
        runner = opener(fields["encoder"], "sentence")
        if "encoder_spec" in fields:
            spec = EncoderSpec(**fields["encoder_spec"])
        else:
            spec = older_spec(runner.backbone.location, fields["prefix"])
        encoder = SentenceEncoder(runner, spec, arrays.get("dense", {}))
        return cls(encoder, TextPrototypes(**arrays["text"]))

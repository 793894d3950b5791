"""Prototypes of the text alone, from a sentence encoder. Used in classification only."""

import dataclasses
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
from ufo_jax.predictors.class_means import ClassMeans, TextPrototypes
from ufo_jax.predictors.familiarity import Familiarity
from ufo_jax.predictors.self_training import Unlabelled
from ufo_jax.runtime.encoder_spec import EncoderSpec, older_spec, unit
from ufo_jax.runtime.sentences import SentenceEncoder
from ufo_jax.tasks import Classification, Task

_BAR_FROM_TEXTS = 500  # Fewer are done before a progress bar could be read.


class Scaling(NamedTuple):
    """From similarities to logits."""

    scale: float = 1.0
    offset: float = 0.0  # Matters only with several labels a text.

    def logits(self, similarity: np.ndarray) -> np.ndarray:
        return self.scale * similarity + self.offset


def bar_name(name: str, texts: int, progress: bool) -> str | None:
    return name if progress and texts >= _BAR_FROM_TEXTS else None


@dataclasses.dataclass(frozen=True, eq=False)
class PrototypePredictor:
    """A blend's second opinion, and by itself the fast model. `means` is not saved."""

    name: ClassVar[str] = "prototypes"
    most_pairs: ClassVar[int] = 1

    encoder: SentenceEncoder
    prototypes: TextPrototypes
    means: ClassMeans | None = None
    progress: bool = False
    scaling: Scaling = Scaling()
    log_prior: np.ndarray | float = 0.0  # [C]
    familiarity: Familiarity | None = None
    unlabelled: Unlabelled | None = None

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
        return self.made_of(ClassMeans(vectors, membership, self.means.names, places))

    def made_of(self, means: ClassMeans) -> Self:
        return dataclasses.replace(
            self, prototypes=means.prototypes(), means=means, familiarity=Familiarity.of(means)
        )

    def judge(self, task: Task, queries: Sequence[Query]) -> list[Judgement]:
        embeddings = self.encoder.embed([query.pairs[0].premise for query in queries])
        return [
            Judgement(
                task.answers(query.item),
                self.scaling.logits(self.prototypes.similarity(one.windows)) + self.log_prior,
                embedding=one,
            )
            for query, one in zip(queries, embeddings, strict=True)
        ]

    def explain(self, judgement: Judgement) -> Json:
        return {"hypotheses": [], "passage": None, "gate": None}

    def locate(self, judgement: Judgement) -> np.ndarray:
        assert judgement.embedding
        return judgement.embedding.vector

    def locate_examples(self, examples: Sequence[Remembered]) -> np.ndarray:
        return self.encoder.vectors([example.premise for example in examples])

    def saved(self) -> Saved:
        encoder = self.encoder
        fields = {"encoder": identify(encoder.runner), "encoder_spec": encoder.spec._asdict()}
        arrays = {
            "text": self.prototypes._asdict(),
            "log_prior": np.asarray(self.log_prior, np.float32),
            "dense": encoder.dense,
            "familiarity": self.familiarity and self.familiarity._asdict(),
            "unlabelled": self.unlabelled and self.unlabelled._asdict(),
        }
        present = {name: one for name, one in arrays.items() if isinstance(one, np.ndarray) or one}
        return Saved(fields | {"scaling": self.scaling._asdict()}, present)

    @classmethod
    def restore(cls, task: Task, saved: Saved, opener: Opener) -> Self:
        fields, arrays = saved
        runner = opener(fields["encoder"], "sentence")
        if "encoder_spec" in fields:
            spec = EncoderSpec(**fields["encoder_spec"])
        else:
            spec = older_spec(runner.backbone.location, fields["prefix"])
        encoder = SentenceEncoder(runner, spec, arrays.get("dense", {}))
        return cls(
            encoder,
            TextPrototypes(**arrays["text"]),
            scaling=Scaling(**fields.get("scaling", {})),
            log_prior=arrays.get("log_prior", 0.0),
            familiarity=Familiarity(**arrays["familiarity"]) if "familiarity" in arrays else None,
            unlabelled=Unlabelled(**arrays["unlabelled"]) if "unlabelled" in arrays else None,
        )

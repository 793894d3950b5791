"""A model for each of several questions. They read a text through one feature store."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ufo_jax.errors import InputError, about
from ufo_jax.inference.answers import answer_items
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import CHUNK_ITEMS, FittedModel
from ufo_jax.inference.records import StoredExample
from ufo_jax.inference.repeats import once_each
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import scope_of, stored_embedder, stored_scorer
from ufo_jax.tasks import Questions
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.questions import has_classes

_CHUNK_CHARACTERS = 32_000  # The states of their words fill about 100 MB.


@dataclasses.dataclass(eq=False)
class QuestionModels:
    models: Mapping[str, FittedModel]
    review = None  # Each question has its own.

    @functools.cached_property
    def task(self) -> Questions:
        return Questions({name: model.task for name, model in self.models.items()})

    @property
    def fitted(self) -> bool:
        return any(model.fitted for model in self.models.values())

    @property
    def examples(self) -> list[StoredExample]:
        """Those of every question. Each label names its question."""
        return [
            example._replace(label={name: example.label})
            for name, model in self.models.items()
            for example in model.examples
        ]

    def answer(
        self, items: Sequence[Item], rule: DecisionRule, explained: bool = False
    ) -> Iterator[Json]:
        store, models = self._sharing
        rules = rule.by_question(self.task)
        for chunk in self._chunks(items):
            answers = {}
            for name, model in models.items():
                with about(name):
                    # Spans have no explanation, which must not cost the other questions theirs.
                    explains = explained and has_classes(model.task)
                    answers[name] = list(
                        answer_items(model, chunk, rules[name], explained=explains)
                    )
            store.clear()
            for records in zip(*answers.values(), strict=True):
                notice = next((own["notice"] for own in records if "notice" in own), None)
                record: Json = {"answers": dict(zip(answers, records, strict=True))}
                yield record | ({"notice": notice} if notice else {})

    def _chunks(self, items: Sequence[Item]) -> Iterator[list[Item]]:
        chunk: list[Item] = []
        load = 0
        for item in items:
            chunk.append(item)
            load += len(str(item))
            if len(chunk) == CHUNK_ITEMS or load > _CHUNK_CHARACTERS:
                yield chunk
                chunk, load = [], 0
        if chunk:
            yield chunk

    @functools.cached_property
    def _sharing(self) -> tuple[FeatureStore, dict[str, FittedModel]]:
        """An encoder goes through the store only where two questions ask the same of it."""
        store, models = FeatureStore(), {}
        scopes = {name: _text_reader(model) for name, model in self.models.items()}
        uses = Counter(scopes.values())
        for name, model in self.models.items():
            if scopes[name] and uses[scopes[name]] > 1:
                if model.embedder:
                    embedder = stored_embedder(model.embedder, store)
                    model = dataclasses.replace(model, embedder=embedder)
                elif model.scorer:
                    model = dataclasses.replace(model, scorer=stored_scorer(model.scorer, store))
            models[name] = model
        return store, models


Model = FittedModel | QuestionModels


def examples_for(question: str, examples: Sequence[StoredExample]) -> list[StoredExample]:
    return [row._replace(label=row.label[question]) for row in examples if question in row.label]


def _text_reader(model: FittedModel) -> str | None:
    """Names the encoder that reads the text alone. A pair is no other question's."""
    tags = any("words" in term.reads for term in model.terms.values())
    reader = model.embedder or (model.scorer if tags else None)
    return scope_of(reader.encoder) if reader else None


def models_in(model: Model) -> list[FittedModel]:
    return list(model.models.values()) if isinstance(model, QuestionModels) else [model]


def answer(
    model: Model, items: Sequence[Item], rule: DecisionRule, explained: bool = False, **options: Any
) -> list[Json]:
    """`answer_items`, for a model of one question or of several. A repeat is answered once."""

    def work_out(distinct: list[Item]) -> Iterator[Json]:
        if isinstance(model, FittedModel):
            return answer_items(model, distinct, rule, explained=explained, **options)
        if any(options.values()):
            raise InputError("a model of several questions does not redact; fit one on spans alone")
        return model.answer(distinct, rule, explained)

    return once_each(model.task, items, work_out)

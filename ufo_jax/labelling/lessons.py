"""A quick fit to the labels so far, and its guesses at texts that it has not learnt from."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, ItemError, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.fitting.fit import fit
from ufo_jax.fitting.review import HeldOut
from ufo_jax.fitting.span_fit import fit_spans
from ufo_jax.fitting.start import has_prototypes, open_base
from ufo_jax.fitting.suggesting import answer_doubts, span_doubt
from ufo_jax.fitting.supervision import examples_of
from ufo_jax.inference.arithmetic import probabilities
from ufo_jax.inference.decoding import Candidate, decode
from ufo_jax.inference.extraction import propose
from ufo_jax.inference.model import FittedModel
from ufo_jax.labelling.ledger import Labels, Mark, Marks
from ufo_jax.labelling.pool import texts_in
from ufo_jax.labelling.scheme import (
    LabellingTask,
    NotReady,
    answer_of,
    names_of,
    respelt,
    with_classes,
)
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.base import Item
from ufo_jax.tasks.items import excerpt
from ufo_jax.tasks.pairs import key_of
from ufo_jax.text.words import Word


class Guess(NamedTuple):
    marks: Marks
    confidence: float  # That all of the marks are right
    doubt: float  # From 0 to 1: how near the answer came to being another
    chances: np.ndarray  # Of each class, in the order of `Lesson.ids`


class Course(NamedTuple):
    """What a fit is given: the task with its classes, and the examples with their keys."""

    task: LabellingTask
    ids: Sequence[int]  # Of the task's answers
    keys: Sequence[str]
    labelled: LabelledItems
    suggested: frozenset[int]  # The places of the examples that are not in the random sample

    @classmethod
    def of(
        cls, task: LabellingTask, labels: Labels, keys: Sequence[str], sample: Iterable[str]
    ) -> "Course":
        task, names, drawn = with_classes(task, labels.classes), names_of(labels.classes), {*sample}
        names = {id_: respelt(task, name) for id_, name in names.items()}
        entries, ids = [labels.entries[key] for key in keys], {n: i for i, n in names.items()}
        if not any(entry.marks for entry in entries):
            raise NotReady(f"it needs a {'span' if task.kind == 'extraction' else 'label'} or two")
        answers = [answer_of(task, entry.marks or frozenset(), names) for entry in entries]
        labelled = LabelledItems([entry.item for entry in entries], answers, range(len(keys)))
        suggested = frozenset(place for place, key in enumerate(keys) if key not in drawn)
        return cls(task, [ids[name] for name in task.answers()], keys, labelled, suggested)

    def guesses(self, held_out: HeldOut | None) -> dict[str, Guess]:
        if not held_out:
            return {}
        guesses = _of_logits(np.array(held_out.logits), self.ids, self.task.multi_label)
        places = (example.place for example in held_out.examples)
        return {self.keys[place]: guess for place, guess in zip(places, guesses, strict=True)}

    def explained(self, error: ItemError) -> NotReady:
        text = excerpt(texts_in(self.labelled.items[error.index])[0])
        return NotReady(f"it cannot learn from “{text}”: {error.reason}")


@dataclasses.dataclass(eq=False)
class Lesson:
    """`held_out` has the examples, each guessed by a fit that lacked it; `guesses` other texts."""

    model: FittedModel
    labels: Labels
    ids: Sequence[int]
    held_out: Mapping[str, Guess]
    guesses: Mapping[str, Guess] = dataclasses.field(default_factory=dict)

    def find(self, key: str) -> Guess | None:
        return self.held_out.get(key) or self.guesses.get(key)

    @without_notices()
    def guess(self, items: Sequence[Item]) -> list[Guess]:
        """An item that the model cannot read gets no marks, and raises no doubt."""
        blank = Guess(frozenset(), 0.0, 0.0, np.zeros(len(self.ids)))
        if isinstance(self.model.task, Extraction):
            return [
                blank
                if isinstance(p, InputError)
                else _of_spans([(p.words, p.candidates)], self.ids)
                for p in propose(self.model, items)
            ]
        found = list(self.model.predict(items, lean=True))
        logits = np.reshape(
            [p.logits for p in found if not isinstance(p, InputError)], (-1, len(self.ids))
        )
        guesses = iter(_of_logits(logits, self.ids, self.model.task.multi_label))
        return [blank if isinstance(p, InputError) else next(guesses) for p in found]


@without_notices()
def learn(course: Course, labels: Labels, config: FitConfig, store: FeatureStore) -> Lesson:
    """It trains no layer, and a classification reads the sentence encoder alone."""
    task, labelled = course.task, course.labelled
    config = dataclasses.replace(config, fast=has_prototypes(task), steps=0)
    if config.fast and task.multi_label and set.intersection(*map(set, labelled.labels)):
        raise NotReady("it needs to see each class missing from some text")
    try:
        if isinstance(task, Extraction):
            model, held_out = _learn_spans(course, config, store)
        else:
            model, found = fit(task, labelled, config, store, suggested=course.suggested)
            held_out = course.guesses(found)
    except ItemError as error:
        raise course.explained(error) from None
    return Lesson(stored_model(model, store), labels, course.ids, held_out)


def _learn_spans(
    course: Course, config: FitConfig, store: FeatureStore
) -> tuple[FittedModel, dict[str, Guess]]:
    """The tagger alone. Entailment would need new passes of the network after every label."""
    task, base = course.task, open_base(course.task, config, store, None)
    # The tagger numbers its texts in the order of these keys, so copies are left out.
    places = {key_of(task, item): place for place, item in enumerate(course.labelled.items)}
    distinct = [places[key] for key in sorted(places)]
    examples = examples_of(task, course.labelled.take(distinct), config.seed)
    model, found = fit_spans(base, examples, config, store, entailment=False)
    runs = defaultdict(list)
    for run, candidates in found:
        runs[course.keys[distinct[run.text]]].append((run.words, candidates))
    return model, {key: _of_spans(own, course.ids) for key, own in runs.items()}


def _of_logits(logits: np.ndarray, ids: Sequence[int], multi_label: bool) -> list[Guess]:
    chances = probabilities(logits.astype(float), multi_label)
    if multi_label:
        picked, confidence = logits > 0, np.maximum(chances, 1 - chances).prod(1)
    else:
        picked, confidence = np.arange(len(ids)) == logits.argmax(1)[:, None], chances.max(1)
    marks, doubts = [Mark(id_) for id_ in ids], answer_doubts(chances, multi_label)
    answers = [frozenset(itertools.compress(marks, row)) for row in picked.tolist()]
    return list(map(Guess, answers, confidence.tolist(), doubts.tolist(), chances))


def _of_spans(
    runs: Iterable[tuple[Sequence[Word], Sequence[Candidate]]], ids: Sequence[int]
) -> Guess:
    marks, confidence, chances = set(), 1.0, np.zeros(len(ids))
    for words, candidates in runs:
        for first, stop, place, _ in decode(candidates):
            marks.add(Mark(ids[place], words[first].start, words[stop - 1].end))
        confidence *= 1 - span_doubt(candidates)
        for span in candidates:
            chances[span.label] = max(chances[span.label], span.probability)
    return Guess(frozenset(marks), confidence, 1 - confidence, chances)

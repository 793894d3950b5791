"""`UFOEntail` for several questions: each is put to an ordinary estimator, over one store."""

import itertools
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.errors import InputError, about, notices
from ufo_jax.estimator.estimator import UFOEntail
from ufo_jax.estimator.unusable import report_unusable
from ufo_jax.fitting.examples import as_rows, label_rows
from ufo_jax.fitting.start import has_prototypes
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.rule import ByLabel, split_by_question
from ufo_jax.store.questions import QuestionModels
from ufo_jax.tasks import Questions
from ufo_jax.tasks.labels import is_missing, listing
from ufo_jax.tasks.questions import has_classes


class QuestionsEstimator(UFOEntail):
    """What `UFOEntail(tasks.Questions(...))` makes. Each answer is a mapping by question."""

    task: Questions

    @property
    def questions_(self) -> dict[str, UFOEntail]:
        """Each question as a model of its own. Changing one leaves this model as it is.

        >>> clf.questions_["urgency"].estimate_
        """
        fitted = self._whole if self._loaded else None
        models = fitted.models if isinstance(fitted, QuestionModels) else {}
        parts = self._unfitted_parts()
        for name, part in parts.items():
            rule = part._rule
            part._use(models.get(name))._follow(rule)
            part._origin = self._origin
        return parts

    def _unfitted_parts(self) -> dict[str, UFOEntail]:
        parts, rules = {}, self._rule.by_question(self.task)
        can_be_fast = any(map(has_prototypes, self.task.questions.values()))
        for name, task in self.task.questions.items():
            fast = self.fast and (has_prototypes(task) or not can_be_fast)
            part = parts[name] = self._like(task=task, fast=fast)
            part._features, part._cache = self._features, self._cache
            part._rows_checked, part._origin = self._rows_checked, self._origin
            part._follow(rules[name])
        return parts

    def _like(self, **settings: Any) -> UFOEntail:
        return UFOEntail(**self.get_params() | settings)

    def _gather(self, parts: Mapping[str, UFOEntail]) -> None:
        self._loaded = QuestionModels({name: part._model for name, part in parts.items()})
        self._follow(self._rule.joined({name: part._rule for name, part in parts.items()}))

    def _answered(self, y: Any) -> dict[str, list[Any]]:
        """The labels of each question that some row answers."""
        columns = self.task.by_question(label_rows(self.task, y)).items()
        if answered := {name: own for name, own in columns if not all(map(is_missing, own))}:
            return answered
        raise InputError(f"no row answers {listing(self.task.questions)}; give at least one label")

    def _unlabelled_for(self, part: UFOEntail, unlabelled: Any) -> Any:
        """Where no question can use them, the first says so."""
        is_useful = any(map(has_prototypes, self.task.questions.values()))
        return unlabelled if has_prototypes(part.task) or not is_useful else None

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, unlabelled: Any) -> Self:
        items, labels, parts = as_rows(X), self._answered(y), self._unfitted_parts()
        unlabelled = unlabelled if unlabelled is None else as_rows(unlabelled)
        for name in (name for name in parts if name not in labels):
            with about(name):
                if parts[name].task.fixed_answers() is None:
                    raise InputError("no row answers it; label some, or leave the question out")
                notices.warning("no row answers it, so only the labels' wording counts")
        for name, own in labels.items():
            with about(name):
                part = parts[name]
                part._fit(items, own, sample_weight, self._unlabelled_for(part, unlabelled))
        self._use(None)._gather(parts)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, *, unlabelled: Any = None) -> Self:
        if classes is not None:
            raise InputError("classes is for one question; declare labels=[...] on each task")
        origin = self._writable_origin("add to")
        if not (self._loaded and self._loaded.fitted):
            self.fit(X, y, unlabelled=unlabelled)
        else:
            items, labels, parts = as_rows(X), self._answered(y), self.questions_
            unlabelled = unlabelled if unlabelled is None else as_rows(unlabelled)
            for name, own in labels.items():
                with about(name):
                    part = parts[name]
                    part._add(items, own, self._unlabelled_for(part, unlabelled))
            self._gather(parts)
            self.task = Questions({name: part.task for name, part in parts.items()})
        self._origin = origin and origin._replace(extended=True)
        return self

    def predict(self, X: Any, *, other: Any = None) -> list[dict[str, Any]]:
        records = self.predict_details(rows := as_rows(X), other=other)
        report_unusable(rows, [record.get("notice") for record in records])
        tasks = self.task.questions
        return [
            {name: tasks[name].answer_in(own) for name, own in record["answers"].items()}
            for record in records
        ]

    def predict_proba(self, X: Any) -> Any:
        raise InputError(self._one_at_a_time("predict_proba"))

    @property
    def review_(self) -> Any:
        raise AttributeError(self._one_at_a_time("review_ or estimate_"))

    def _one_at_a_time(self, what: str) -> str:
        return (
            f"each question has its own {what}; ask questions_[{self.task.answers()[0]!r}] for it"
        )

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The mean of the questions' own scores, each over the rows that answer it."""
        items, parts, scores = as_rows(X), self.questions_, []
        for name, labels in self._answered(y).items():
            with about(name):
                scores.append(parts[name].score(items, labels, sample_weight))
        return float(np.mean(scores))

    def calibrate(
        self, X: Any, y: Any, *, precision: ByLabel | None = None, recall: ByLabel | None = None
    ) -> Self:
        """Each question, by the rows that answer it. A target's key is "QUESTION:LABEL"."""
        items, labels, parts = as_rows(X), self._answered(y), self.questions_
        precisions = split_by_question(self.task, precision, "precision")
        recalls = split_by_question(self.task, recall, "recall")
        targeted = [name for name in parts if precisions[name] or recalls[name]]
        for name in (name for name in targeted if name not in labels):
            raise InputError(f"no row answers {name!r}, so its target cannot be met; label some")
        # Spans have no shares or confidence to set, but only a threshold for a target.
        names = [name for name in labels if name in targeted or has_classes(parts[name].task)]
        for name in names or labels:
            with about(name):
                targets = {"precision": precisions[name], "recall": recalls[name]}
                parts[name].calibrate(items, labels[name], **targets)
        self._gather(parts)
        self._expected = {name: parts[name].expected_ for name in names or labels}
        self._origin = self._origin and self._origin._replace(extended=True)
        return self

    def count(self, X: Any, sample: tuple[Any, Any] | None = None, by: Any = None) -> Json:
        """The usual figures of each question that has classes, under "questions"."""
        if sample is not None and not (isinstance(sample, tuple | list) and len(sample) == 2):
            raise InputError("sample is not a pair; give sample=(items, labels)")
        items, labels = as_rows(X), self._answered(sample[1]) if sample else {}
        by = by if by is None or isinstance(by, str) else as_rows(by, "by")
        drawn, counts = as_rows(sample[0]) if sample else [], {}
        parts = self.questions_.items()
        for name, part in [own for own in parts if has_classes(own[1].task)] or parts:
            with about(name):
                counts[name] = part.count(
                    items, (drawn, labels[name]) if name in labels else None, by
                )
        return {"n": max(figures["n"] for figures in counts.values()), "questions": counts}

    def suggest(self, items: Any, n: int = 20) -> list[int]:
        """The questions choose in turn."""
        rows = as_rows(items)
        turns = itertools.zip_longest(*(part.suggest(rows, n) for part in self.questions_.values()))
        chosen = dict.fromkeys(index for turn in turns for index in turn if index is not None)
        return list(chosen)[:n]

    def zero_shot(self) -> UFOEntail:
        twins = {name: part.zero_shot() for name, part in self.questions_.items()}
        task = Questions({name: twin.task for name, twin in twins.items()})
        models = QuestionModels({name: twin._model for name, twin in twins.items()})
        return self._like(task=task)._use(models)

    def _open_zero_shot(self) -> QuestionModels:
        models = {}
        for name, part in self._unfitted_parts().items():
            with about(name):
                models[name] = part._model
        return QuestionModels(models)

    def _check_rule(self) -> None:
        for name, part in self.questions_.items():
            with about(name):
                part._check_rule()

    @property
    def _chooses_template(self) -> Any:
        return [name for name, part in self._unfitted_parts().items() if part._chooses_template]

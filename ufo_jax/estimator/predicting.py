"""The estimator's answers, in each of their forms."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.estimator import classes as class_rules
from ufo_jax.estimator.saving import Saving
from ufo_jax.estimator.unusable import report_unusable
from ufo_jax.fitting import examples as example_rules
from ufo_jax.inference.answer_columns import answer_columns
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.redaction import check_redaction
from ufo_jax.inference.repeats import once_each
from ufo_jax.store.questions import answer
from ufo_jax.tasks import Extraction


class Predicting(Saving):
    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted, as the columns of `predict_proba` are. A matrix keeps its order."""
        classes = self.task_.fixed_answers()
        if classes is None:
            raise AttributeError("no classes_: each item has its own answers, or fit has not run")
        return class_rules.as_array([classes[place] for place in self._order(classes)])

    def _order(self, classes: list[Any]) -> list[int]:
        return list(range(len(classes))) if self._indicator else class_rules.sorted_columns(classes)

    def predict_details(
        self,
        items: Any,
        *,
        explain: bool = False,
        min_confidence: float | None = None,
        other: Any = None,
    ) -> list[Json]:
        """For each item: "label", "confidence", "scores" and "truncated".

        The label is None below `min_confidence`, and for an unusable item, which has a "notice".
        With `other`, as in `predict`, there is also "familiarity", from 0 to 1.
        In extraction the record has "spans", without those below `min_confidence`.
        Both override the model's own for this call.

        >>> clf.predict_details(["Where is my order?"], explain=True)[0]["explanation"]["words"]
        """
        self._refuse_numbered()
        rows = example_rules.as_rows(items)
        rule = self._rule.but(other=other, min_confidence=min_confidence)
        return answer(self._whole, rows, rule, explain) if rows else []

    def _answer(self, items: Sequence[Any], explained: bool = False, **options: Any) -> list[Json]:
        """An `InputError` may stand in for an item that could not be read."""
        return answer(self._whole, items, self._rule, explained, **options)

    def _records(self, items: Any, other: Any = None) -> list[Json]:
        records = self.predict_details(rows := example_rules.as_rows(items), other=other)
        report_unusable(rows, [record.get("notice") for record in records])
        return records

    def _labels(self, items: Any, other: Any = None) -> Iterator[Any]:
        records = self._records(items, other)
        return (self.task_.answer_in(record) for record in records)

    def redact(self, texts: Any) -> list[str | None]:
        """Each text with its spans masked, for an extraction model. It errs towards masking.

        An unusable text, such as an empty one, gives a notice and None.

        >>> model.redact(["Ring Ann on 555-0132."])
        ['Ring [name] on [phone].']
        """
        check_redaction(self.task_)
        rows = example_rules.as_rows(texts)
        records = self._answer(rows, redacted=True) if rows else []
        report_unusable(rows, [record.get("notice") for record in records])
        return [record["redacted"] for record in records]

    def predict(self, X: Any, *, other: Any = None) -> Any:
        """A list of each item's label, or a matrix of 0 and 1 if `fit` was given one.

        An unusable item, such as an empty text, gives a notice, and None or a row of 0.
        If no item is usable, that is an error.
        In classification, a text that is unlike the examples gets the label `other`, if given.

        >>> clf.predict(["Where is my order?", "Nice weather."], other="other")
        ['shipping', 'other']
        """
        labels = list(self._labels(X, other))
        if not self._indicator:
            return labels
        classes = self.task_.fixed_answers() or []
        rows = [[one in (found or ()) for one in classes] for found in labels]
        return np.array(rows, int).reshape(len(rows), len(classes))

    def predict_frame(
        self, frame: Any, *, columns: Mapping[str, str] | None = None, explain: bool = False
    ) -> Any:
        """A frame or column of pandas, polars or Arrow, with the columns that `predict` writes.

        >>> clf.predict_frame(inbox, columns={"text": "subject,body"})["label"]
        """
        from ufo_jax import frames  # Here, since Arrow is slow to import.

        self._refuse_numbered()
        open_reader = functools.partial(
            frames.FrameReader, task=self.task_, remembered=self._columns, columns=columns
        )
        ours = answer_columns(self.task_, self._rule, explained=explain)
        answers = functools.partial(self._answer, explained=explain)
        return frames.with_answers(frame, open_reader, ours, answers)

    def predict_proba(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """[items, classes], or one array an item where each has its own answers.

        They allow for `shares`. An unusable item gives equal probabilities, or an empty array if
        its answers are unknown.

        >>> dict(zip(clf.classes_, clf.predict_proba(["Where is my order?"])[0]))
        """
        if isinstance(self.task_, Extraction):
            raise InputError(
                f"{self.task_.kind} has no predict_proba; predict_details has confidences"
            )
        items, classes = example_rules.as_rows(X), self.task_.fixed_answers()
        width = len(classes or ())

        def work_out(distinct: list[Any]) -> Iterator[tuple[np.ndarray, str | None]]:
            decide = self._decider()
            for found in self._model.predict(distinct, lean=True, shift=decide.gate_shift):
                if isinstance(found, InputError):
                    yield np.ones(width) / (2 if self.task_.multi_label else width or 1), str(found)
                else:
                    yield self._model.probabilities(decide.logits(found)), None

        outcomes = once_each(self.task_, items, work_out) if items else []
        report_unusable(items, [fault for _, fault in outcomes])
        rows = [row for row, _ in outcomes]
        if classes is None:
            return rows
        return np.array(rows).reshape(len(rows), width).take(self._order(classes), axis=1)

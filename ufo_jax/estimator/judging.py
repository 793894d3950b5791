"""What the estimator does with true labels, short of learning: score, calibrate and count."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.errors import InputError, ItemError
from ufo_jax.estimator.indicators import read_indicators
from ufo_jax.estimator.predicting import Predicting
from ufo_jax.estimator.weights import read_weights
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting.traffic import Targets, calibrate_rule
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.rule import ByLabel
from ufo_jax.tallying import Tally, with_groups
from ufo_jax.tasks import Extraction
from ufo_jax.tasks.spans import micro_f1, span_marks


class Judging(Predicting):
    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy, from 0 to 1, over the labelled items; with several labels, all must match.

        In extraction and fields it is micro F1 over exact spans or values. The arguments are those
        of `fit`, but the weights are not rounded.

        >>> clf.score(test_texts, test_labels)
        """
        task, items, matrix = self.task_, example_rules.as_rows(X), read_indicators(self.task_, y)
        weights = read_weights(sample_weight, len(items))
        labelled = self._resolved(items, matrix.labels if matrix else y, weights)
        answers = labelled.labels
        if isinstance(task, Extraction):
            rows = map(task.as_spans, labelled.items, answers, self._records(labelled.items))
            marks = span_marks(*zip(*rows, strict=True))
            return micro_f1(marks * weights[list(labelled.places), None])
        found = self._labels(labelled.items)
        if matrix:  # It has no column for `other`, which is then a row of 0.
            classes = self.task_.answers(None)
            found = (own and [one for one in own if one in classes] for own in found)
        compared = zip(found, answers, strict=True)
        right = [example_rules.same_answer(task, *both) for both in compared]
        return float(np.average(right, weights=weights[list(labelled.places)]))

    def _resolved(
        self, items: Any, labels: Any, weights: np.ndarray | None = None
    ) -> example_rules.LabelledItems:
        """The labelled rows, each with the answer that its label means."""
        task, answers = self._rule.answering(self.task_), []
        labelled = example_rules.labelled(task, items, labels, weights)
        for item, label, place in zip(*labelled, strict=True):
            try:
                answers.append(task.resolve(item, label))
            except InputError as error:
                raise ItemError(place, str(error)) from None
        return labelled._replace(labels=answers)

    def calibrate(
        self, X: Any, y: Any, *, precision: ByLabel | None = None, recall: ByLabel | None = None
    ) -> Self:
        """Set `shares`, the confidence and any `thresholds` by a random sample of real traffic.

        `expected_` then says what to expect. A target that the sample cannot show is refused.

        >>> clf.calibrate(texts, labels, precision={"refund": 0.9}).expected_.accuracy

        Args:
            precision: label → the precision to set its threshold for. `recall` is alike.
        """
        self._refuse_numbered()
        matrix, targets = read_indicators(self.task_, y), Targets(precision, recall)
        items, truths, places = self._resolved(X, matrix.labels if matrix else y)
        try:
            rule, self._expected = calibrate_rule(self._model, self._rule, items, truths, targets)
        except ItemError as error:
            raise ItemError(places[error.index], error.reason) from None
        self._follow(rule)
        self._origin = self._origin and self._origin._replace(extended=True)
        return self

    def count(self, X: Any, sample: tuple[Any, Any] | None = None, by: Any = None) -> Json:
        """Each class's share of `X` in percent, with the keys that `ufo-jax count --json` prints.

        >>> clf.count(inbox, sample=(texts, labels))["classes"]["billing"]["share_interval"]

        Args:
            sample: items drawn from `X` at random, and their labels. It corrects the shares for
                the model's errors, and gives their 90% intervals.
            by: a group for each item, or the name of the column of `X` that holds it.
        """
        self._refuse_numbered()
        groups = by if by is None or isinstance(by, str) else example_rules.as_rows(by, "by")
        rows = with_groups(example_rules.as_rows(X), groups)
        tally, drawn = Tally(self._model, self._rule), None
        if sample is not None:
            if not (isinstance(sample, tuple | list) and len(sample) == 2):
                raise InputError("sample is not a pair; give sample=(items, labels)")
            matrix = read_indicators(self.task_, sample[1])
            items, truths, places = self._resolved(
                sample[0], matrix.labels if matrix else sample[1]
            )
            drawn = tally.answer_sample("the sample", items, truths, [n + 1 for n in places])
        return tally.count("X", rows, drawn, grouped=by is not None)

    @property
    def expected_(self) -> Any:
        """What the last `calibrate` found: `answered`, `accuracy` and each of the `labels`.

        With several questions, it maps each to that.
        """
        if not self._expected:
            raise AttributeError("no expectation: it is made by calibrate, which has not run")
        return self._expected

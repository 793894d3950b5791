"""`UFOEntail`: fit, predict and save."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.estimator import classes as class_rules
from ufo_jax.estimator.indicators import read_indicators
from ufo_jax.estimator.saving import Saving
from ufo_jax.estimator.settings import with_fields
from ufo_jax.estimator.unanswered import report_unanswered
from ufo_jax.estimator.unusable import report_unusable
from ufo_jax.estimator.weights import read_weights, repeated
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting import start, suggesting
from ufo_jax.fitting.adding import with_more
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.review import HeldOut
from ufo_jax.fitting.traffic import Targets, calibrate_rule
from ufo_jax.inference.answer_columns import answer_columns
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.inference.redaction import check_redaction
from ufo_jax.inference.repeats import once_each
from ufo_jax.inference.rule import ByLabel, named
from ufo_jax.runtime.opener import refuse_after_fork
from ufo_jax.store.questions import answer
from ufo_jax.tallying import Tally, with_groups
from ufo_jax.tasks import Classification, Extraction, Questions, Relation, Task, registry
from ufo_jax.tasks.base import check_task
from ufo_jax.tasks.labels import LabelIndex, listing, single_label, sorted_labels
from ufo_jax.tasks.spans import micro_f1, span_marks

if TYPE_CHECKING:
    from ufo_jax.fitting.fit import Fit


class UFOEntail(Saving):
    """Solves `task` by entailment: zero-shot as it is, and adapted after `fit`.

    >>> clf = UFOEntail(tasks.Classification(), model="small")
    >>> clf.fit(["I was charged twice.", "My parcel is late."], ["billing", "shipping"])
    >>> clf.predict(["Where is my order?"])
    ['shipping']

    Args:
        task: one of `ufo_jax.tasks`, or your own subclass of `tasks.Task`.
        model: "small", "base", "large", "deberta", "deberta-large", "multilingual", a Hugging Face
            name or a folder. None is "base" for classification and extraction, or else "large".
        seed: decides all that is random in a fit.
        k: examples to use for each label (in all, where items bring their own answers).
            None or -1 uses them all.
        steps: of fine-tuning. None chooses them from the examples; 0 trains no layer, nor any of
            a classification's sentence encoder.
        trainable_layers: how many of the encoder's top layers train; -1 is all.
        source: NLI pairs ("builtin", "mnli" or a file) with which to fine-tune through the paper's
            block. None fine-tunes on the examples alone.
        max_length: the most tokens in a pair; a longer premise is read in windows.
        precision: "float32", "bfloat16", "int8" or "auto". That is int8 on a CPU, for the models
            on which it loses nothing, and bfloat16 on an accelerator.
        progress: whether `fit` draws a progress bar on standard error.
        fast: in classification, whether a fitted model answers from a small sentence encoder alone.
        other: in classification, the answer for a text that fits no class.
        shares: label → its share of real traffic; labels not named divide the rest.
        thresholds: label → the probability from which it is answered.
        min_confidence: below it there is no answer.
    """

    @functools.wraps(Saving.__init__)  # So that `help` and scikit-learn see the settings
    def __new__(cls, task: Any = None, *_: Any, **__: Any) -> "UFOEntail":
        from ufo_jax.estimator.questions import QuestionsEstimator

        return super().__new__(
            QuestionsEstimator if cls is UFOEntail and isinstance(task, Questions) else cls
        )

    def fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None = None, *, unlabelled: Any = None
    ) -> Self:
        """Adapt to the examples, starting again from the base model.

        >>> clf.fit(texts, labels, unlabelled=inbox)

        Args:
            X: a list, an array or a data frame, in the shape that the task takes.
            y: a label for each item; those without one are skipped, with a notice. With
                `multi_label`, a collection for each item, or a matrix of 0 and 1.
            sample_weight: the lightest example counts once, and each other as many times as it
                is heavier, rounded. A weight of 0 leaves an example out.
            unlabelled: in classification, texts like those to come, which have no label.
        """
        refuse_after_fork()
        self._features.begin_fit()
        return self._fit(X, y, sample_weight, unlabelled)

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None, unlabelled: Any) -> Self:
        task, config, items = check_task(self.task), self._config(), example_rules.as_rows(X)
        names = class_rules.named_again(task, y) if self._is_clone else None
        if matrix := read_indicators(task, y):
            task, y = matrix.declared_on(task), matrix.labels
        weights = read_weights(sample_weight, len(items))
        task, usable = example_rules.prepare(task, items, names or y, weights)
        self._rule.check(task)
        if self._rule.other is not None and not start.has_prototypes(task):
            raise InputError(
                f"{named('other')} is for classification of a text alone, with a sentence "
                "encoder; leave it out"
            )
        if not self._rows_checked:
            example_rules.report_contradictions(task, usable)
            example_rules.report_remarks(task, usable)
        chosen = repeated(example_rules.choose(task, usable, self.k, self.seed), weights)
        model, held_out = self._learn(task, chosen, config, None, unlabelled)
        self._use(model)
        self._indicator, self._numbered = bool(matrix), bool(names)
        return self._report(held_out)

    def _learn(
        self,
        task: Task,
        labelled: example_rules.LabelledItems,
        config: FitConfig,
        previous: FittedModel | None,
        unlabelled: Any,
    ) -> "Fit":
        from ufo_jax.fitting.learn import learn  # Here, so that predicting starts sooner.

        store = self._features
        asked = suggesting.suggested_places(task, labelled, store) if previous else ()
        return learn(
            task, labelled, config, store, previous, suggested=asked, unlabelled=unlabelled
        )

    def partial_fit(self, X: Any, y: Any, classes: Any = None, *, unlabelled: Any = None) -> Self:
        """Add examples, of old classes or new. The first call is `fit`.

        Only the new texts are encoded, and the NLI model is not fine-tuned again.
        An example that the model has already counts once, and takes the label given last.

        >>> clf.partial_fit(["Is it back in stock?"], ["stock"])

        Args:
            classes: the labels, for a task that declares none. Later calls may only repeat them.
            unlabelled: as for `fit`. They take the place of any given before.
        """
        if classes is not None:
            self._declare(sorted_labels(map(single_label, classes)))
        origin = self._writable_origin("add to")
        if not (self._loaded and self._loaded.fitted):
            self._features.begin_fit()
        self._add(X, y, unlabelled)
        self._origin = origin and origin._replace(extended=True)
        return self

    def _add(self, X: Any, y: Any, unlabelled: Any) -> None:
        if not (self._loaded and self._loaded.fitted):
            refuse_after_fork()
            self._fit(X, y, None, unlabelled)
            return
        model, config = self._model, self._config()
        if matrix := read_indicators(model.task, y):
            y = matrix.labels
        task, labelled, is_new = with_more(model, X, y, self._indicator)
        if not self._rows_checked:
            example_rules.report_remarks(task, labelled)
        if is_new or unlabelled is not None:
            rule = self._rule.carried(model.task, task)
            self._loaded, held_out = self._learn(task, labelled, config, model, unlabelled)
            self._follow(rule)
            if rule.scale != 1:
                notices.warning("the model has changed since calibrate; run that again")
            self._report(held_out)
            if registry.is_builtin(self.task) and getattr(self.task, "labels", None):
                self.task = self._unworded  # A later fit must know the new classes too.

    def _declare(self, classes: tuple[Any, ...]) -> None:
        if getattr(self.task_, "labels", ()) is None:
            self.task = with_fields(self.task, {"labels": classes})
            self._loaded = None
        elif unknown := [
            one for one in classes if LabelIndex(self.classes_.tolist()).find(one) is None
        ]:
            raise InputError(
                f"classes has {listing(unknown)}, which the model lacks; leave classes out, and "
                "give examples of any new class"
            )

    def _report(self, held_out: HeldOut | None) -> Self:
        if held_out:
            report_unanswered(self._model, self._rule, held_out)
        review = None if self._rows_checked else self._model.review
        for place, label, likelier, _ in review.doubtful if review else ():
            notices.warning("example %d is %r, but looks like %r", place + 1, label, likelier)
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted, as the columns of `predict_proba` are. A matrix keeps its order."""
        classes = self.task_.fixed_answers()
        if classes is None:
            raise AttributeError("no classes_: each item has its own answers, or fit has not run")
        return class_rules.as_array([classes[place] for place in self._order(classes)])

    def _order(self, classes: list[Any]) -> list[int]:
        return list(range(len(classes))) if self._indicator else class_rules.sorted_columns(classes)

    @property
    def questions_(self) -> dict[str, "UFOEntail"]:
        """With `tasks.Questions`, each question as a model of its own."""
        raise AttributeError("no questions_: the task is not tasks.Questions")

    @property
    def review_(self) -> Review:
        """`estimate`, `zero_shot`, the `confused` classes and the `doubtful` examples of a fit."""
        if not (self._loaded and self._loaded.review):
            raise AttributeError("no estimate: it is made by fit, which has not run")
        return self._loaded.review

    @property
    def estimate_(self) -> Estimate:
        """`accuracy` and its 90% `interval`, from 0 to 1, judged by the examples alone."""
        return self.review_.estimate

    def suggest(self, items: Any, n: int = 20) -> list[int]:
        """The indices of the `n` items that are most worth labelling, best first.

        There are fewer if the rest are examples already, or near-copies of those chosen.

        >>> [inbox[index] for index in clf.suggest(inbox, n=3)]
        """
        if not isinstance(n, int | np.integer) or n < 1:
            raise InputError(f"n is {n!r}; give 1 or more")
        rows, task, config = example_rules.as_rows(items), self.task_, self._config()
        has_no_tagger = isinstance(task, Extraction) and not (self._loaded and self._loaded.fitted)
        if has_no_tagger or (isinstance(task, Classification | Relation) and task.labels is None):
            refuse_after_fork()
            embedder = start.open_embedder(task, start.open_scorer(task, config), config)
            return suggesting.suggest_first(
                embedder, rows, self._features, n, config.seed, self.progress
            )
        if self._model.fitted and not self._model.examples:
            notices.warning("the model was saved without its examples, so it may suggest them")
        return suggesting.suggest(self._model, rows, self._features, n, config.seed, self.progress)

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

    def zero_shot(self) -> "UFOEntail":
        """The same task, labels and base model, without what `fit` learnt.

        It follows the same rule, and with `other` it turns the same unfamiliar texts away.

        >>> clf.score(texts, labels) - clf.zero_shot().score(texts, labels)
        """
        twin = UFOEntail(**self.get_params()).set_params(task=self._unworded)
        scorer = self._loaded and self._model.scorer
        if scorer and scorer.encoder.checkpoint.role != "nli":
            twin.model = "large" if scorer.encoder.traits.width >= 1024 else "small"
            notices.warning("%s has no NLI head, so zero-shot means %s", self.model, twin.model)
        elif self._loaded:
            own = self._model
            model = start.zero_shot(twin.task, self._config(), like=own)
            if self._rule.other is not None:
                embedder = model.embedder or own.embedder
                model = dataclasses.replace(model, embedder=embedder, familiarity=own.familiarity)
            twin._use(model)
        twin._indicator = self._indicator
        return twin

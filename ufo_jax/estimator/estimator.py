"""`UFOEntail`, and how it learns. Its bases predict, score and save."""

import dataclasses
import functools
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax.errors import InputError, notices
from ufo_jax.estimator import classes as class_rules
from ufo_jax.estimator.indicators import read_indicators
from ufo_jax.estimator.judging import Judging
from ufo_jax.estimator.settings import with_fields
from ufo_jax.estimator.unanswered import report_unanswered
from ufo_jax.estimator.weights import read_weights, repeated
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting import start, suggesting
from ufo_jax.fitting.adding import with_more
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.review import HeldOut
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.inference.rule import named
from ufo_jax.runtime.opener import refuse_after_fork
from ufo_jax.tasks import Classification, Extraction, Questions, Relation, Task, registry
from ufo_jax.tasks.base import check_task
from ufo_jax.tasks.labels import LabelIndex, listing, single_label, sorted_labels

if TYPE_CHECKING:
    from ufo_jax.fitting.fit import Fit


class UFOEntail(Judging):
    """Solves `task` by entailment: zero-shot as it is, and adapted after `fit`.

    >>> clf = UFOEntail(tasks.Classification(), model="small")
    >>> clf.fit(["I was charged twice.", "My parcel is late."], ["billing", "shipping"])
    >>> clf.predict(["Where is my order?"])
    ['shipping']

    Args:
        task: one of `ufo_jax.tasks`, or your own subclass of `tasks.Task`.
        model: "small", "base", "large", "deberta", "deberta-large", "multilingual", a Hugging Face
            name or a folder. None is "large" for pairs, coreference and your own task, else "base".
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

    if not TYPE_CHECKING:  # A type checker goes by `__init__`.

        @functools.wraps(Judging.__init__)  # For `help` and scikit-learn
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

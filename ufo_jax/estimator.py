"""`UFOEntail`: fit, predict, save and load."""

import contextlib
import dataclasses
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from ufo_jax import saving, scikit
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting import suggesting
from ufo_jax.fitting.adding import with_more
from ufo_jax.fitting.indicators import read_indicators
from ufo_jax.fitting.none_of_these import NoneOfThese
from ufo_jax.fitting.review import Estimate, Review
from ufo_jax.fitting.solver import Solver
from ufo_jax.fitting.start import zero_shot_scorer, zero_shot_solver
from ufo_jax.fitting.weights import read_weights, repeated
from ufo_jax.pickling import Dormant
from ufo_jax.predictors.base import Judgement
from ufo_jax.runtime.devices import refuse_after_fork
from ufo_jax.runtime.runner import TRAINABLE_LAYERS
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.runtime.sentences import SentenceEncoder
from ufo_jax.tasks import Classification, Entailment, Relation, Task, registry
from ufo_jax.tasks.base import as_given, as_task
from ufo_jax.tasks.classification import UnchosenTemplate, by_text_alone
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.labels import single_label, sorted_labels
from ufo_jax.tasks.wording import report_meaningless
from ufo_jax.training.recipes import check_settings

if TYPE_CHECKING:
    from ufo_jax.fitting.procedure import Settings

# Columns in the task's order, columns sorted, or predictions as rows of 0 and 1.
Output = Literal["declared", "sorted", "indicator"]
_OPENING = threading.RLock()


class UFOEntail:
    """Solves `task` by entailment: zero-shot as it is, and adapted after `fit`.

    Args:
        task: one of `ufo_jax.tasks`, or your own subclass of `tasks.Task`.
        model: "large", "small", "deberta", "deberta-large", "multilingual", a Hugging Face name
            or a folder.
        seed: decides all that is random in a fit.
        k: examples to use for each label (in all, where items bring their own answers).
            None uses them all unless there are very many; -1 uses them all.
        steps: of fine-tuning. None chooses them from the examples; 0 fits the probe alone.
        trainable_layers: how many of the encoder's top layers train; -1 is all.
        source: NLI pairs ("builtin", "mnli" or a file) with which to fine-tune through the paper's
            block. None fine-tunes on the examples alone.
        max_length: the most tokens in a pair; a longer premise is read in windows.
        precision: "float32", "bfloat16", "int8", or "auto" for bfloat16 on accelerators only.
        progress: whether `fit` draws a progress bar on standard error.
        fast: in classification, whether a fitted model answers from the sentence encoder alone.
    """

    def __init__(
        self,
        task: Task,
        model: str | os.PathLike[str] = "large",
        seed: int = 0,
        *,
        k: int | None = None,
        steps: int | None = None,
        trainable_layers: int = TRAINABLE_LAYERS,
        source: str | os.PathLike[str] | None = None,
        max_length: int | None = None,
        precision: str = "auto",
        progress: bool = True,
        fast: bool = False,
    ) -> None:
        self.task = task
        self.model = model
        self.seed = seed
        self.k = k
        self.steps = steps
        self.trainable_layers = trainable_layers
        self.source = source
        self.max_length = max_length
        self.precision = precision
        self.progress = progress
        self.fast = fast
        self._columns: dict[str, str] = {}  # The command's --column, which a save keeps.
        self._rows_checked = False  # The command has named repeated texts by their rows.
        self._output: Output = "declared"
        self._use(None)

    def _use(self, solver: Solver | None, *, fitted: bool = False) -> Self:
        self._loaded: Solver | Dormant | None = solver
        self._fitted = fitted
        return self

    def _scorer(self) -> Scorer:
        return zero_shot_scorer(self.model, self.precision, self.max_length)

    @property
    def _task(self) -> Task:
        return self._loaded.task if self._loaded else as_task(self.task)

    @property
    def _solver(self) -> Solver:
        refuse_after_fork()
        if isinstance(self._loaded, Solver):
            return self._loaded
        with _OPENING:  # Threads that arrive together open the model once.
            return self._open()

    def _open(self) -> Solver:
        if isinstance(self._loaded, Dormant):
            self._loaded = self._loaded.wake(self.precision)
        solver = self._loaded or zero_shot_solver(self._task, self._scorer())
        if self._loaded is None:
            if isinstance(task := self.task, Classification):
                named = zip(task.answers(), task.meaningful, strict=True)
                report_meaningless([label for label, meaningful in named if not meaningful])
            self._use(solver)
        return solver

    @property
    def task_(self) -> Task:
        """The task, with the labels that `fit` found."""
        return as_given(self._loaded.task) if self._loaded else self.task

    @property
    def _chooses_template(self) -> bool:
        return by_text_alone(self.task) and isinstance(self.task.template, UnchosenTemplate)

    @property
    def _unworded(self) -> Task:
        """`task_`, without the template that a fit chose."""
        if not self._chooses_template:
            return self.task_
        return _with_fields(self.task_, {"template": Classification.template})

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        classes = self._task.fixed_answers()
        if classes is None:
            raise AttributeError("no classes_: each item has its own answers, or fit has not run")
        classes = [classes[column] for column in self._order(classes)]
        alike = len({type(label) for label in classes}) == 1 and np.isscalar(classes[0])
        return np.array(classes) if alike else np.fromiter(classes, object)

    def _order(self, classes: list[Any]) -> list[int]:
        """Which of the task's answers each column of `predict_proba` holds."""
        if self._output == "sorted" or (not self._task.multi_label and scikit.expects_sorted(self)):
            with contextlib.suppress(TypeError):  # A user's task may have answers with no order.
                places = {label: place for place, label in enumerate(classes)}
                if len(places) == len(classes):
                    return [places[label] for label in sorted_labels(classes)]
        return list(range(len(classes)))

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        items: Any = None,
        labels: Any = None,
        unlabelled: Any = None,
    ) -> Self:
        """Adapt to the examples, starting again from the base model.

        Args:
            X: a list, an array or a data frame, in the shape that the task takes.
            y: a label for each item; those without one are skipped, with a notice. With
                `multi_label`, a collection for each item, or a matrix of 0 and 1.
            sample_weight: the lightest example counts once, and each other as many times as it
                is heavier, rounded. A weight of 0 leaves an example out.
            items: another name for `X`.
            labels: another name for `y`.
            unlabelled: in classification, texts like those to come, which have no label.
        """
        refuse_after_fork()
        given = as_task(self.task)
        check_settings(self.seed, self.steps, self.trainable_layers)
        items = example_rules.as_rows(_either(X, items, "X", "items"))
        labels = _either(y, labels, "y", "labels")
        if matrix := read_indicators(given, labels):
            given, labels = matrix.declared_on(given), matrix.labels
        elif not given.multi_label:
            labels = scikit.named_again(self, given, example_rules.as_rows(labels, "labels"))
        weights = read_weights(sample_weight, len(items))
        task, usable = example_rules.prepare(given, items, labels, weights)
        if not self._rows_checked:
            example_rules.report_contradictions(task, usable)
        examples = example_rules.choose(task, usable, self.k, self.seed)
        # Imported here, so that a process that only predicts starts sooner.
        from ufo_jax.fitting.procedure import fit_anew

        self._use_fit(fit_anew(task, repeated(examples, weights), unlabelled, self._settings()))
        # A loaded model's task holds the labels that its first fit found.
        sorts = self._output == "sorted" or (
            isinstance(given, Entailment | Relation) and given.labels is None
        )
        self._output = "indicator" if matrix else "sorted" if sorts else "declared"
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add examples, of old classes or new, without fine-tuning again. The first call is `fit`.

        An example that the model has already counts once, and takes the label given last.

        Args:
            X: as for `fit`.
            y: as for `fit`.
            classes: on the first call, the labels, for a task that declares none.
        """
        if not self._fitted:
            if classes is not None and getattr(self.task, "labels", ()) is None:
                self.task = _with_fields(
                    self.task, {"labels": sorted_labels(map(single_label, classes))}
                )
            return self.fit(X, y)
        from ufo_jax.fitting.procedure import fit_again

        solver = self._solver
        if matrix := read_indicators(solver.task, y):
            y = matrix.labels
        k = -1 if self.k == -1 else None  # Any other k has been spent on the first examples.
        task, examples = with_more(solver, X, y, k, int(self.seed), self._output == "indicator")
        if examples:
            self._use_fit(fit_again(solver, task, examples, self._settings()))
            if registry.is_builtin(self.task) and getattr(self.task, "labels", None):
                self.task = self._unworded  # A later fit must know the new classes too.
        return self

    @property
    def _source_name(self) -> str | None:
        return None if self.source is None else os.fspath(self.source)

    def _settings(self) -> "Settings":
        from ufo_jax.fitting.procedure import Settings

        training = self.steps, self.trainable_layers, self._source_name
        return Settings(self._scorer, int(self.seed), *training, bool(self.fast), self.progress)

    def _use_fit(self, solver: Solver) -> None:
        self._use(solver, fitted=True)
        for place, label, likelier, _ in solver.review.doubtful if solver.review else ():
            if not self._rows_checked:
                notices.warning("example %d is %r, but looks like %r", place + 1, label, likelier)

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
        """
        if not isinstance(n, int | np.integer) or n < 1:
            raise InputError(f"n is {n!r}; give 1 or more")
        rows, task = example_rules.as_rows(items), self._task
        if isinstance(task, Classification | Relation) and task.labels is None:
            refuse_after_fork()
            scorer, name = self._scorer(), getattr(task, "encoder", None) or "default"
            encoder = SentenceEncoder.beside(scorer.runner, name, scorer.max_length)
            return suggesting.suggest_first(encoder, rows, n, int(self.seed), self.progress)
        if self._fitted and not self._solver.memory:
            notices.warning("the model was saved without its examples, so it may suggest them")
        return suggesting.suggest(self._solver, rows, n, int(self.seed), self.progress)

    def _judge(self, items: Any) -> Iterator[Judgement | InputError]:
        rows = example_rules.as_rows(items)
        return self._solver.judge(rows) if rows else iter(())

    def _usable(self, items: Any) -> Iterator[Judgement | None]:
        for index, result in enumerate(self._judge(items)):
            if isinstance(result, InputError):
                notices.warning("item %d has no answer: %s", index + 1, result)
            yield None if isinstance(result, InputError) else result

    def _record(self, other: Any) -> Callable[[Judgement, float], dict[str, Any]]:
        if other is None:
            return lambda judgement, least: self._solver.record(judgement, least)
        return NoneOfThese(self._solver, other).record

    def _labels(self, items: Any, other: Any = None) -> list[Any]:
        record = self._record(other)
        return [one and record(one, 0.0)["label"] for one in self._usable(items)]

    def predict(self, X: Any = None, *, items: Any = None, other: Any = None) -> Any:
        """A list of each item's label, or a matrix of 0 and 1 if `fit` was given one.

        An unusable item, such as an empty text, gives a notice, and None or a row of 0.
        In classification, a text that is unlike the examples gets the label `other`, if given.
        """
        labels = self._labels(_either(X, items, "X", "items"), other)
        if self._output != "indicator":
            return labels
        classes = self._task.fixed_answers() or []
        rows = [[one in (found or ()) for one in classes] for found in labels]
        return np.array(rows, int).reshape(len(rows), len(classes))

    def predict_proba(self, X: Any = None, *, items: Any = None) -> np.ndarray | list[np.ndarray]:
        """[items, classes], or one array an item where each has its own answers.

        An unusable item gives equal probabilities, or an empty array if its answers are unknown.
        """
        classes = self._task.fixed_answers()
        width = len(classes or ())
        unknown = np.ones(width) / (2 if self._task.multi_label else width or 1)
        usable = self._usable(_either(X, items, "X", "items"))
        rows = [self._solver.probabilities(one) if one else unknown for one in usable]
        if classes is None:
            return rows
        return np.array(rows).reshape(len(rows), width).take(self._order(classes), axis=1)

    def predict_details(
        self, items: Any, *, explain: bool = False, min_confidence: float = 0.0, other: Any = None
    ) -> list[dict[str, Any]]:
        """For each item: "label", "confidence", "scores" and "truncated".

        The label is None below `min_confidence`, and for an unusable item, which has a "notice".
        With `other`, as in `predict`, there is also "familiarity", from 0 to 1.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence is {min_confidence!r}; give a number from 0 to 1")
        records: list[dict[str, Any]] = []
        rows, record = example_rules.as_rows(items), self._record(other)
        for item, result in zip(rows, self._judge(rows), strict=True):
            if isinstance(result, InputError):
                blank = {"label": None, "confidence": None, "truncated": False}
                blank |= {} if other is None else {"familiarity": None}
                records.append({**blank, "scores": {}, "notice": str(result)})
                continue
            records.append(record(result, min_confidence))
            if explain:
                records[-1]["explanation"] = self._solver.explain(item, result)
        return records

    def score(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
        *,
        items: Any = None,
        labels: Any = None,
    ) -> float:
        """Accuracy, from 0 to 1, over the labelled items; with several labels, all must match.

        The arguments are those of `fit`, but the weights are not rounded.
        """
        task, items = self._task, example_rules.as_rows(_either(X, items, "X", "items"))
        labels = _either(y, labels, "y", "labels")
        if matrix := read_indicators(task, labels):
            labels = matrix.labels
        weights = read_weights(sample_weight, len(items))
        examples = example_rules.labelled(task, items, labels, weights)
        answers = []
        for item, label, place in zip(*examples, strict=True):
            try:
                answers.append(task.resolve(item, label))
            except InputError as error:
                raise ItemError(place, str(error)) from None
        compared = zip(self._labels(examples.items), answers, strict=True)
        right = [example_rules.same_answer(task, *both) for both in compared]
        return float(np.average(right, weights=weights[list(examples.places)]))

    def zero_shot(self) -> "UFOEntail":
        """The same task, labels and base model, without what `fit` learnt."""
        task = self._unworded
        twin = UFOEntail(**self.get_params()).set_params(task=task)
        twin._output = self._output
        if self._loaded is None:
            return twin
        scorer, encoder = self._solver.predictor.models
        scorer = scorer or self._scorer()
        if scorer.runner.backbone.role != "nli":
            stand_in = "large" if scorer.runner.architecture.width >= 1024 else "small"
            notices.warning("%s has no NLI head, so zero-shot means %s", self.model, stand_in)
            return twin.set_params(model=stand_in)
        unadapted = dataclasses.replace(scorer, adaptation=None)
        return twin._use(zero_shot_solver(as_task(task), unadapted, encoder))

    def save(self, path: str | os.PathLike[str], *, examples: bool = True) -> None:
        """Write the model to the folder `path`. A model already there is whole until replaced.

        `examples=False` leaves out the training texts, which explanations and `partial_fit` need.
        """
        solver = self._solver if examples else self._solver.without_examples()
        settings = {name: plain(getattr(self, name)) for name in saving.SETTINGS}
        own = {"source": self._source_name, "columns": self._columns, "output": self._output}
        settings["chooses_template"] = self._chooses_template
        if solver.predictor.models.scorer is None:  # A fast model needs it again to add examples.
            settings["teacher"] = {"model": _named(self.model), "max_length": self.max_length}
        saving.save(solver, settings | own, path)

    def export(self, path: str | os.PathLike[str], *, precision: str = "float32") -> None:
        """Write a folder that answers with ONNX Runtime, in "float32" or "int8", and check it."""
        from ufo_jax.export.folder import export

        export(self._solver, self._columns, path, precision)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(UFOEntail).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change settings, or with `task__NAME` a field of the task.

        Changing any but `progress` forgets the fit.
        """
        nested = [name for name in params if name.startswith("task__")]
        if fields := {name.removeprefix("task__"): params.pop(name) for name in nested}:
            params["task"] = _with_fields(params.get("task", self.task), fields)
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise InputError(f"there is no setting {unknown[0]}; use {list(self.get_params())}")
        changed = [name for name in params if np.any(params[name] != getattr(self, name))]
        vars(self).update(params)
        if set(changed) <= {"progress"}:
            return self
        if self._loaded and self._fitted:
            notices.warning("%s changed, so the model is zero-shot until the next fit", changed[0])
        if "task" in changed or getattr(self.task, "labels", None) is None:
            self._output = "declared"
        return self._use(None)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        # scikit-learn stratifies a classifier's folds, which needs one of a few classes an item.
        task = as_task(self.task)
        own_answers = task.kind in ("choice", "coreference") or task.multi_label
        return Tags(
            estimator_type=None if own_answers else "classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=None if own_answers else ClassifierTags(),
            input_tags=InputTags(two_d_array=False, string=True, dict=True),
            requires_fit=False,
        )

    def __getstate__(self) -> dict[str, Any]:
        loaded = self._loaded
        if isinstance(loaded, Solver):
            refuse_after_fork()
            loaded = Dormant.of(loaded)
        return vars(self) | {"_loaded": loaded}

    def __repr__(self) -> str:
        return f"UFOEntail({self.task!r}, model={self.model!r}, seed={self.seed!r})"


def _named(model: str | os.PathLike[str]) -> str:
    return os.path.abspath(model) if os.path.isdir(model) else os.fspath(model)


def _either(one: Any, other: Any, *names: str) -> Any:
    """An argument that has scikit-learn's name and ours."""
    if one is not None and other is not None:
        raise InputError(f"{' and '.join(names)} are the same argument; give one of them")
    return other if one is None else one


def _with_fields(task: Task, fields: dict[str, Any]) -> Task:
    own: Any = task
    known = (
        [field.name for field in dataclasses.fields(own)] if dataclasses.is_dataclass(own) else []
    )
    if unknown := sorted(fields.keys() - known):
        raise InputError(
            f"{type(task).__name__} has no field {unknown[0]}, only {known}; set one of those, or "
            "the whole task"
        )
    return dataclasses.replace(own, **fields)


def load(
    path: str | os.PathLike[str], task: Task | None = None, *, precision: str = "auto"
) -> UFOEntail:
    """Open a saved model.

    Args:
        path: the folder that `save`, `ufo-jax fit` or `train.py` wrote.
        task: only for a custom task, since a saved model holds no code.
        precision: as for `UFOEntail`.
    """
    refuse_after_fork()
    solver, settings = saving.load(path, task, precision)
    columns, output = settings.pop("columns"), settings.pop("output")
    if teacher := settings.pop("teacher"):
        settings |= teacher | {"fast": True}
    task = as_given(solver.task)
    if settings.pop("chooses_template"):
        task = _with_fields(task, {"template": Classification.template})
    estimator = UFOEntail(task, precision=precision, **settings)
    if scorer := solver.predictor.models.scorer:
        estimator.model = scorer.runner.backbone.location.name
        estimator.max_length = scorer.max_length
    estimator._columns, estimator._output = columns, output
    return estimator._use(solver, fitted=True)

"""`UFOEntail`: fit, predict, save and load."""

import contextlib
import dataclasses
import inspect
import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ufo_jax import saving
from ufo_jax.errors import InputError, ItemError, notices
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting.solver import Solver
from ufo_jax.fitting.start import zero_shot_scorer, zero_shot_solver
from ufo_jax.predictors.base import Judgement, Teaching
from ufo_jax.runtime.activation_cache import MemoryCache
from ufo_jax.runtime.runner import TRAINABLE_LAYERS
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.tasks import Classification, Task
from ufo_jax.tasks.base import as_given, as_task
from ufo_jax.tasks.items import plain
from ufo_jax.tasks.wording import report_meaningless
from ufo_jax.training.recipes import check_settings

_FIT_CACHE_BYTES = 1 << 29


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
        source: the NLI pairs that training replays: "builtin", "mnli" or a file.
        max_length: the most tokens in a pair; a longer premise is read in windows.
        precision: "float32", "bfloat16", or "auto" for bfloat16 on accelerators only.
        progress: whether `fit` draws a progress bar on standard error.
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
        source: str | os.PathLike[str] = "builtin",
        max_length: int | None = None,
        precision: str = "auto",
        progress: bool = True,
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
        self._columns: dict[str, str] = {}  # The command's --column, which a save keeps.
        self._use(None)

    def _use(self, solver: Solver | None, *, fitted: bool = False) -> Self:
        self._loaded, self._fitted = solver, fitted
        return self

    def _scorer(self) -> Scorer:
        return zero_shot_scorer(self.model, self.precision, self.max_length)

    @property
    def _task(self) -> Task:
        return self._loaded.task if self._loaded else as_task(self.task)

    @property
    def _solver(self) -> Solver:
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
    def classes_(self) -> np.ndarray:
        """The labels, in the order of `predict_proba`'s columns."""
        classes = self._task.fixed_answers()
        if classes is None:
            raise AttributeError("no classes_: each item has its own answers, or fit has not run")
        alike = len({type(label) for label in classes}) == 1 and np.isscalar(classes[0])
        return np.array(classes) if alike else np.fromiter(classes, object)

    def fit(self, items: Any, labels: Any) -> Self:
        """Adapt to the examples, starting again from the base model.

        Args:
            items: a list, an array or a data frame, in the shape that the task takes.
            labels: one for each item. Those without one are skipped, with a notice.
        """
        # Imported here, so that a process that only predicts starts sooner.
        from ufo_jax.data.source import load_source
        from ufo_jax.fitting.fit import fit, pairs_per_pass, recipe_for, trainer
        from ufo_jax.training.adapt import source_pool
        from ufo_jax.training.loop import LoopOptions

        task = as_task(self.task)
        check_settings(self.seed, self.steps, self.trainable_layers)
        task, usable = example_rules.prepare(task, items, labels)
        examples = example_rules.choose(task, usable, self.k, self.seed)
        source, seed = load_source(os.fspath(self.source)), int(self.seed)
        # Training, the prototypes and the probe all pass the examples through the frozen layers.
        with contextlib.closing(MemoryCache(_FIT_CACHE_BYTES)) as cache:
            scorer = dataclasses.replace(self._scorer(), cache=cache)
            recipe = recipe_for(task, examples, scorer.runner.architecture)
            # Fine-tuning gains by setting an item's pairs against each other.
            has_rivals = pairs_per_pass(task, examples) > len(examples.items)
            train = None
            if has_rivals if self.steps is None else self.steps:
                recipe = recipe.updated(steps=self.steps, trainable_layers=self.trainable_layers)
                options = LoopOptions(progress=self.progress, shared_cache=cache)
                train = trainer(recipe, source_pool(scorer, *source), seed, options)
            start = zero_shot_solver(task, scorer, to_fit=True, progress=self.progress)
            return self._use(fit(start, examples, Teaching(train, True, seed)), fitted=True)

    def _judge(self, items: Any) -> Iterator[Judgement | InputError]:
        rows = example_rules.as_rows(items)
        return self._solver.judge(rows) if rows else iter(())

    def _usable(self, items: Any) -> Iterator[Judgement | None]:
        for index, result in enumerate(self._judge(items)):
            if isinstance(result, InputError):
                notices.warning("item %d has no answer: %s", index + 1, result)
            yield None if isinstance(result, InputError) else result

    def predict(self, items: Any) -> list[Any]:
        """Each item's label. An unusable item, such as an empty text, gives None and a notice."""
        return [one and self._solver.record(one)["label"] for one in self._usable(items)]

    def predict_proba(self, items: Any) -> np.ndarray | list[np.ndarray]:
        """[items, classes], or one array an item where each has its own answers.

        An unusable item gives equal probabilities, or an empty array if its answers are unknown.
        """
        classes = self._task.fixed_answers()
        width = len(classes or ())
        unknown = np.ones(width) / (2 if self._task.multi_label else width or 1)
        rows = [self._solver.probabilities(one) if one else unknown for one in self._usable(items)]
        return rows if classes is None else np.array(rows).reshape(len(rows), width)

    def predict_details(
        self, items: Any, *, explain: bool = False, min_confidence: float = 0.0
    ) -> list[dict[str, Any]]:
        """For each item: "label", "confidence", "scores" and "truncated".

        The label is None below `min_confidence`, and for an unusable item, which has a "notice".
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence is {min_confidence!r}; give a number from 0 to 1")
        records: list[dict[str, Any]] = []
        for result in self._judge(items):
            if isinstance(result, InputError):
                blank = {"label": None, "confidence": None, "truncated": False}
                records.append({**blank, "scores": {}, "notice": str(result)})
                continue
            records.append(self._solver.record(result, min_confidence))
            if explain:
                records[-1]["explanation"] = self._solver.explain(result)
        return records

    def score(self, items: Any, labels: Any) -> float:
        """Accuracy, from 0 to 1, over the labelled items; with several labels, all must match."""
        examples = example_rules.labelled(self._task, items, labels)
        answers = []
        for item, label, place in zip(*examples, strict=True):
            try:
                answers.append(self._task.resolve(item, label))
            except InputError as error:
                raise ItemError(place, str(error)) from None
        predicted = self.predict(examples.items)
        return float(np.mean([one == other for one, other in zip(predicted, answers, strict=True)]))

    def zero_shot(self) -> "UFOEntail":
        """The same task, labels and base model, without what `fit` learnt."""
        twin = UFOEntail(**self.get_params()).set_params(task=self.task_)
        if self._loaded is None:
            return twin
        scorer, encoder = self._loaded.predictor.models
        scorer = scorer or self._scorer()
        if scorer.runner.backbone.role != "nli":
            stand_in = "large" if scorer.runner.architecture.width >= 1024 else "small"
            notices.warning("%s has no NLI head, so zero-shot means %s", self.model, stand_in)
            return twin.set_params(model=stand_in)
        unadapted = dataclasses.replace(scorer, adaptation=None)
        return twin._use(zero_shot_solver(self._task, unadapted, encoder))

    def save(self, path: str | os.PathLike[str], *, examples: bool = True) -> None:
        """Write the model to the folder `path`. A model already there is whole until replaced.

        `examples=False` leaves out the training texts, which only explanations need.
        """
        solver = self._solver if examples else dataclasses.replace(self._solver, memory=())
        settings = {name: plain(getattr(self, name)) for name in saving.SETTINGS}
        settings |= {"source": os.fspath(self.source), "columns": self._columns}
        saving.save(solver, settings, path)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(UFOEntail).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change settings. Changing any but `progress` forgets the fit."""
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise InputError(f"there is no setting {unknown[0]}; use {list(self.get_params())}")
        changed = [name for name in params if params[name] != getattr(self, name)]
        vars(self).update(params)
        if set(changed) <= {"progress"}:
            return self
        if self._loaded and self._fitted:
            notices.warning("%s changed, so the model is zero-shot until the next fit", changed[0])
        return self._use(None)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        # scikit-learn stratifies a classifier's folds, which needs one of a few classes an item.
        task = as_task(self.task)
        own_answers = task.kind in ("choice", "coreference") or task.multi_label
        return Tags(
            estimator_type=None if own_answers else "classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=None if own_answers else ClassifierTags(),
            requires_fit=False,
        )

    def __repr__(self) -> str:
        return f"UFOEntail({self.task!r}, model={self.model!r}, seed={self.seed!r})"


def load(
    path: str | os.PathLike[str], task: Task | None = None, *, precision: str = "auto"
) -> UFOEntail:
    """Open a saved model.

    Args:
        path: the folder that `save`, `ufo-jax fit` or `train.py` wrote.
        task: only for a custom task, since a saved model holds no code.
        precision: as for `UFOEntail`.
    """
    solver, settings = saving.load(path, task, precision)
    columns = settings.pop("columns")
    estimator = UFOEntail(as_given(solver.task), precision=precision, **settings)
    if scorer := solver.predictor.models.scorer:
        estimator.model = scorer.runner.backbone.location.name
        estimator.max_length = scorer.max_length
    estimator._columns = columns
    return estimator._use(solver, fitted=True)

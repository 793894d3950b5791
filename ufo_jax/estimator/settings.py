"""The estimator's settings and state, with the protocols of scikit-learn and `pickle`."""

import dataclasses
import inspect
import os
import threading
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.errors import InputError, notices
from ufo_jax.estimator.pickling import Pickled
from ufo_jax.estimator.routing import MetadataRouting
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.start import zero_shot
from ufo_jax.fitting.traffic import Expectation
from ufo_jax.inference.decision import Decider
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.rule import FLAGS, ByLabel, DecisionRule
from ufo_jax.pretrained.hub import default_model
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.opener import refuse_after_fork
from ufo_jax.store.exported import GraphOpener
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.questions import Model
from ufo_jax.tasks import Classification, Questions, Task
from ufo_jax.tasks.base import check_task
from ufo_jax.tasks.classification import UnchosenTemplate, by_text_alone
from ufo_jax.tasks.labels import Label
from ufo_jax.tasks.wording import report_meaningless

_OPENING = threading.RLock()


class Origin(NamedTuple):
    """The save that a model was loaded from."""

    folder: Path
    content: str
    bases: tuple[Path, ...] = ()
    is_export: bool = False
    extended: bool = False  # It has been added to, or calibrated, since.


class Settings(MetadataRouting):
    def __init__(
        self,
        task: Task,
        model: str | os.PathLike[str] | None = None,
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
        other: Label | None = None,
        shares: ByLabel | None = None,
        thresholds: ByLabel | None = None,
        min_confidence: float = 0.0,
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
        self.other = other
        self.shares = shares
        self.thresholds = thresholds
        self.min_confidence = min_confidence
        self._columns: dict[str, str] = {}  # The command's --column, which a save keeps.
        self._rows_checked = False  # The command has named repeated texts by their rows.
        self._is_clone = False
        self._cache: Cache | None = None  # A benchmark's frozen states, on disk.
        self._features = FeatureStore()
        self._use(None)

    def _use(self, model: Model | None) -> Self:
        self._loaded: Model | Pickled | None = model
        self._origin: Origin | None = None
        self._indicator = False  # It was fitted on a matrix of 0 and 1, and predicts one.
        self._numbered = False  # It was fitted on the labels' places.
        self._calibrated = DecisionRule()  # Its scale and offsets belong to the fit.
        self._expected: Expectation | dict[str, Expectation] | None = None
        return self

    @property
    def _rule(self) -> DecisionRule:
        return dataclasses.replace(self._calibrated, **{one: getattr(self, one) for one in FLAGS})

    def _follow(self, rule: DecisionRule) -> None:
        vars(self).update({name: getattr(rule, name) for name in FLAGS}, _calibrated=rule)

    def _config(self) -> FitConfig:
        config = FitConfig(
            model=default_model(self.task_.kind) if self.model is None else self.model,
            seed=self.seed,
            steps=self.steps,
            trainable_layers=self.trainable_layers,
            source=None if self.source is None else os.fspath(self.source),
            max_length=self.max_length,
            precision=self.precision,
            progress=self.progress,
            fast=bool(self.fast),
            bases=self._origin.bases if self._origin else (),
            cache=self._cache,
        )
        return dataclasses.replace(config, seed=int(self.seed))

    @property
    def task_(self) -> Task:
        """The task, with the labels that `fit` found."""
        return self._loaded.task if self._loaded else check_task(self.task)

    @property
    def _whole(self) -> Model:
        """The model, of one question or of several."""
        refuse_after_fork()
        if isinstance(self._loaded, Model):
            return self._loaded
        with _OPENING:  # Threads that arrive together open the model once.
            if isinstance(self._loaded, Pickled):
                export = self._origin and self._origin.is_export and self._origin.folder
                self._loaded = self._loaded.open(
                    GraphOpener(export) if export else self._config().opener
                )
            elif self._loaded is None:
                self._loaded = self._open_zero_shot()
            return self._loaded

    def _open_zero_shot(self) -> Model:
        model = zero_shot(task := self.task_, self._config())
        if isinstance(task, Classification):
            named = zip(task.answers(), task.meaningful, strict=True)
            report_meaningless([label for label, meaningful in named if not meaningful])
        return model

    @property
    def _model(self) -> FittedModel:
        if not isinstance(model := self._whole, FittedModel):
            raise InputError("this is for a model of one question, and this model has several")
        return model

    def _decider(self) -> Decider:
        return Decider(self._model, self._rule)

    def _check_rule(self) -> None:
        self._decider()

    @property
    def _chooses_template(self) -> Any:
        return by_text_alone(self.task) and isinstance(self.task.template, UnchosenTemplate)

    @property
    def _unworded(self) -> Task:
        """`task_`, without the template that a fit chose."""
        if not self._chooses_template:
            return self.task_
        return with_fields(self.task_, {"template": Classification.template})

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(Settings).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change settings, or with `task__NAME` a field of the task.

        Changing any but `progress` and the decision rule forgets the fit.

        >>> clf.set_params(seed=1, task__template="I have a {} problem.")
        """
        nested = [name for name in params if name.startswith("task__")]
        if fields := {name.removeprefix("task__"): params.pop(name) for name in nested}:
            params["task"] = with_fields(params.get("task", self.task), fields)
        if isinstance(params.get("task", self.task), Questions) != isinstance(self.task, Questions):
            raise InputError("one question cannot become several, or several one; make a new model")
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise InputError(f"there is no setting {unknown[0]}; use {list(self.get_params())}")
        changed = [name for name in params if np.any(params[name] != getattr(self, name))]
        vars(self).update(params)
        if not (changed := [name for name in changed if name not in ("progress", *FLAGS)]):
            return self
        if self._loaded and self._loaded.fitted:
            notices.warning("%s changed, so the model is zero-shot until the next fit", changed[0])
        return self._use(None)

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(
            **{name: clone(one, safe=False) for name, one in self.get_params().items()}
        )
        twin._is_clone, twin._requests = True, self._requests
        return twin

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        # scikit-learn stratifies a classifier's folds, which needs one of a few classes an item.
        task = check_task(self.task)
        own_answers = task.kind in ("choice", "coreference") or task.answer_field != "label"
        own_answers |= task.multi_label
        return Tags(
            estimator_type=None if own_answers else "classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=None if own_answers else ClassifierTags(),
            input_tags=InputTags(two_d_array=False, string=True, dict=True),
            requires_fit=False,
        )

    def __getstate__(self) -> dict[str, Any]:
        loaded = self._loaded
        if isinstance(loaded, Model):
            refuse_after_fork()
            loaded = Pickled.of(loaded)
        return vars(self) | {"_loaded": loaded, "_features": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _features=FeatureStore())

    def __repr__(self) -> str:
        return f"UFOEntail({self.task!r}, model={self.model!r}, seed={self.seed!r})"


def with_fields(task: Task, fields: dict[str, Any]) -> Task:
    if isinstance(task, Questions) and "questions" not in fields:
        for key, value in fields.items():
            name, _, field = key.rpartition("__")
            if name not in task.questions:
                raise InputError(f"there is no setting task__{key}; use task__QUESTION__FIELD")
            changed = with_fields(task.questions[name], {field: value})
            task = Questions({**task.questions, name: changed})
        return task
    own: Any = task
    known = [one.name for one in dataclasses.fields(own)] if dataclasses.is_dataclass(own) else []
    if unknown := sorted(fields.keys() - known):
        raise InputError(
            f"{type(task).__name__} has no field {unknown[0]}, only {known}; set one of those, or "
            "the whole task"
        )
    return dataclasses.replace(own, **fields)

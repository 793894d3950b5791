"""A saved or exported folder → an estimator."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from ufo_jax.errors import InputError
from ufo_jax.estimator.estimator import UFOEntail
from ufo_jax.estimator.settings import Origin, with_fields
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.runtime.opener import Opener, refuse_after_fork
from ufo_jax.store import folder as saved
from ufo_jax.store.exported import GraphOpener
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.manifest import StrPath, read_manifest
from ufo_jax.store.questions import Model, models_in
from ufo_jax.store.tree import encoders_of
from ufo_jax.tasks import Classification, Task


def load(
    path: StrPath,
    task: Task | None = None,
    *,
    precision: str = "auto",
    base: StrPath | Sequence[StrPath] = (),
) -> UFOEntail:
    """Open a saved model, or an export.

    >>> ufo_jax.load("tickets", precision="int8").predict(["Where is my order?"])
    ['shipping']

    Args:
        path: the folder that `save`, `export`, `ufo-jax fit` or `train.py` wrote.
        task: only for a custom task, since a saved model holds no code.
        precision: as for `UFOEntail`. An export has its own.
        base: where its base models lie, if they have moved: their folders, or one that holds them.
    """
    refuse_after_fork()
    folder = Path(path).expanduser().absolute()
    named = [base] if isinstance(base, str | os.PathLike) else base
    bases = tuple(Path(one).expanduser().resolve() for one in named)
    if export := read_manifest(folder).get("export"):
        if precision not in ("auto", export["precision"]):
            raise InputError(
                f"{path} was exported with the precision {export['precision']}; leave out the "
                "precision, or export the model again"
            )
        precision = export["precision"]
    opener = Opener(precision, bases, folder)
    opens = GraphOpener(folder) if export else opener
    model, settings, content, features = saved.load(folder, task, opens)
    if bases:
        _refuse_unused(opener, model, bool(export))
    columns, indicator = settings.pop("columns"), settings.pop("indicator")
    task, rule = model.task, DecisionRule.from_json(settings.pop("rule", None), model.task)
    if chosen := settings.pop("chooses_template"):  # With several questions, it lists them.
        fields = ["template"] if chosen is True else [f"{name}__template" for name in chosen]
        task = with_fields(task, dict.fromkeys(fields, Classification.template))
    for part in models_in(model):
        if part.scorer:
            name = part.scorer.encoder.checkpoint.name
            settings |= {"model": name, "max_length": part.scorer.max_length}
        elif part.teacher:
            settings |= {"model": part.teacher.name, "fast": True}
    estimator = UFOEntail(task, precision=precision, **settings)._use(model)
    estimator._follow(rule)
    estimator._columns, estimator._indicator = columns, indicator
    estimator._features = FeatureStore(features)
    estimator._origin = Origin(folder.resolve(), content, bases, bool(export))
    return estimator


def _refuse_unused(opener: Opener, model: Model, is_export: bool) -> None:
    encoders = [] if is_export else list(encoders_of(model).values())
    # These are opened only for `zero_shot` or `partial_fit`, but a wrong folder is told of now.
    for part in models_in(model):
        late = part.teacher
        if is_export and part.scorer and part.scorer.encoder.traits.tuned:
            late = part.scorer.encoder.checkpoint
        if late:
            with contextlib.suppress(InputError):
                encoders.append(opener.encoder("entailment", late))
    used = [Path(encoder.checkpoint.name) for encoder in encoders]
    for base in opener.bases:
        if not any(base in (one, one.parent) for one in used):
            raise InputError(
                f"{base} holds no base model that this model needs; give the folder with its "
                "config.json, or leave out --base (base=)"
            )

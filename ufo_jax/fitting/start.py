"""A task and a model's name → the zero-shot predictor that every fit starts from."""

import os

from ufo_jax.errors import InputError
from ufo_jax.fitting.solver import Solver
from ufo_jax.models.backbone import Role, load_backbone
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.text_prototypes import PrototypePredictor
from ufo_jax.runtime.precision import runner_at
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.runtime.sentences import SentenceEncoder
from ufo_jax.tasks import Classification, Relation, Task


def zero_shot_scorer(
    model: str | os.PathLike[str], precision: str, max_length: int | None, role: Role = "nli"
) -> Scorer:
    runner = runner_at(load_backbone(model, role), precision)
    return Scorer(runner, runner.architecture.max_length if max_length is None else max_length)


def has_prototypes(task: Task) -> bool:
    return isinstance(task, Classification) and task.encoder is not None and not task.columns


def zero_shot_solver(
    task: Task,
    scorer: Scorer,
    encoder: SentenceEncoder | None = None,
    *,
    to_fit: bool = False,
    progress: bool = False,
) -> Solver:
    backbone = scorer.runner.backbone
    if backbone.two_way and task.needs_three_classes():
        raise InputError(
            f"{backbone.location.name} has two classes, entailment and not, and this task must "
            "tell neutral from contradiction; use a model with three, such as deberta, or make "
            "the task two-way with positive='entailment' (--positive entailment)"
        )
    if isinstance(task, Classification | Relation):
        task.answers()  # Without labels no item can be answered: say so once.
    entailment = EntailmentPredictor(scorer)
    if not has_prototypes(task):
        return Solver(task, entailment)
    assert isinstance(task, Classification) and task.encoder
    if not to_fit and not all(task.meaningful):
        # With no examples either, the template ("I give it {} stars.") is all there is to go by.
        return Solver(task, entailment)
    encoder = encoder or SentenceEncoder.beside(scorer.runner, task.encoder, scorer.max_length)
    prototypes = PrototypePredictor.of(task, encoder, progress)
    return Solver(task, BlendPredictor.of(task, entailment, prototypes))

"""A task and a model's name → the zero-shot solver that every fit starts from."""

import os

from ufo_jax.errors import InputError
from ufo_jax.models.backbone import Role, load_backbone
from ufo_jax.runtime.devices import uses_bfloat16
from ufo_jax.runtime.encoder import encoder_for
from ufo_jax.runtime.scoring import Scorer
from ufo_jax.solving.blend import zero_shot_blend
from ufo_jax.solving.solver import Solver
from ufo_jax.solving.text_prototypes import SentenceEncoder
from ufo_jax.tasks import Classification, Relation, Task


def require_task(task: Task) -> None:
    if isinstance(task, type) or not isinstance(task, Task):
        raise InputError(
            f"the task is {task!r}; give one such as tasks.Classification(), "
            "or an instance of your own subclass of tasks.Task"
        )


def zero_shot_scorer(
    model: str | os.PathLike[str],
    precision: str,
    max_length: int | None,
    role: Role = "nli",
    revision: str | None = None,
) -> Scorer:
    bfloat16 = uses_bfloat16(precision)
    encoder = encoder_for(load_backbone(model, role, revision), bfloat16)
    return Scorer(encoder, encoder.sizes.max_length if max_length is None else max_length)


def zero_shot_solver(
    task: Task, scorer: Scorer, encoder: SentenceEncoder | None = None, *, to_fit: bool = False
) -> Solver:
    if isinstance(task, Classification | Relation):
        task.answers()  # Without labels no item can be answered: say so once.
    if not isinstance(task, Classification) or task.encoder is None:
        return Solver(task, scorer)
    if not to_fit and not all(task.meaningful):
        # With no examples either, the template ("I give it {} stars.") is all there is to go by.
        return Solver(task, scorer)
    encoder = encoder or SentenceEncoder.load(task.encoder, scorer.encoder.sizes.bfloat16)
    return Solver(task, scorer, blend=zero_shot_blend(task, encoder))

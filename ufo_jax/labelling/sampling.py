"""The random sample that a folder of labels brings to `ufo-jax count`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError
from ufo_jax.labelling.finishing import last_fits, saved_content
from ufo_jax.labelling.ledger import Ledger
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.project import ledger_file, task_flags
from ufo_jax.labelling.queries import FIRST_DRAWN
from ufo_jax.labelling.scheme import answer_of, names_of
from ufo_jax.tallying import Row
from ufo_jax.tasks import Task
from ufo_jax.tasks.base import Answer, Item


class FolderSample(NamedTuple):
    items: Sequence[Item]
    truths: Sequence[Answer]
    numbers: Sequence[int]
    held_out: Sequence[tuple[Item, np.ndarray]]  # The model's examples, by fits that lacked them


def holds_labels(folder: str) -> bool:
    return ledger_file(Path(folder).expanduser()).is_file()


def sample_in(
    folder: str, rows: Sequence[Row], task: Task, model: str, question: str
) -> FolderSample:
    """Of these `rows`, which may be those that were labelled, some of them, or quite others."""
    out = Path(folder).expanduser()
    with contextlib.closing(Ledger(ledger_file(out))) as ledger:
        flags, finished = task_flags(ledger.notes, question), last_fits(ledger.notes).get(question)
    if (flags.get("task"), bool(flags.get("multi_label"))) != (task.kind, task.multi_label):
        raise InputError(f"{folder} holds labels for another kind of task, or other questions")
    with contextlib.closing(Ledger(ledger_file(out, question))) as ledger:
        labels = ledger.labels
    usable = ((row.number, row.item) for row in rows if not isinstance(row.item, InputError))
    pool, names, held_out = Pool(usable, task.kind), names_of(labels.classes), []
    keys, marked = pool.sample(labels), labels.marked()
    if len(keys) < min(FIRST_DRAWN, max(len(pool.order), 1)):
        raise InputError(
            f"{folder} has no random sample of this file; run `ufo-jax label` on the file with "
            f"--out {folder}, and label some texts that it draws"
        )
    if (content := saved_content(Path(model).expanduser())) and content == saved_content(out):
        if not finished or content != finished["content"] or {*finished["ids"]} != names.keys():
            raise InputError(
                f"the model or the classes in {folder} have changed since Finish, so its sample "
                "cannot be scored fairly; run `ufo-jax label`, and finish again"
            )
        names = dict(zip(finished["ids"], task.answers(None), strict=True))
        known = finished["held_out"].items()
        held_out = [(pool.items[key], np.array(own)) for key, own in known if key in pool.items]
    truths = [answer_of(task, marked[key], names) for key in keys]
    return FolderSample(
        [pool.items[k] for k in keys], truths, [pool.rows[k] for k in keys], held_out
    )

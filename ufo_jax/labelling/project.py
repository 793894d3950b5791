"""A file and its folder of labels, opened together. Only one command has a folder at a time."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import filelock

from ufo_jax.errors import InputError, notice_row
from ufo_jax.files import FileExamples, ItemRow, open_items
from ufo_jax.files.examples import examples_among
from ufo_jax.labelling import edits
from ufo_jax.labelling.ledger import Ledger
from ufo_jax.labelling.pool import Pool, item_key
from ufo_jax.labelling.scheme import LabellingTask, takes_several
from ufo_jax.pretrained.hub import default_model
from ufo_jax.store.manifest import is_saved_model
from ufo_jax.task_options import TASK_FLAGS, TaskOptions, given
from ufo_jax.tasks.base import Answer, Item
from ufo_jax.tasks.labels import Label, label_key

FOLDER, LEDGER = "labelling", "labels.sqlite"
MODEL_FLAGS = ("model", "precision", "max_length")
_KINDS = ("classification", "entailment", "extraction")
_REMEMBERED = (*(TASK_FLAGS.keys() - {"label", "descriptions"}), *MODEL_FLAGS, "task")


class Project(NamedTuple):
    out: Path
    options: TaskOptions
    settings: Mapping[str, Any]  # The model, and any other of `MODEL_FLAGS` given now or before
    task: LabellingTask  # Without its classes, which are in the ledger
    header: Sequence[str]
    rows: Sequence[ItemRow]
    pool: Pool
    ledger: Ledger

    @property
    def folder(self) -> Path:
        return self.out / FOLDER


@contextlib.contextmanager
def open_project(out: str | Path, flags: Mapping[str, Any]) -> Iterator[Project]:
    """`flags` are the command's, by their Python names. The folder remembers them."""
    folder = Path(out).expanduser().absolute() / FOLDER
    if is_saved_model(out) and not (folder / LEDGER).exists():
        raise InputError(f"{out} holds a model that `label` did not make; name a new folder")
    with contextlib.ExitStack() as held:
        # A new folder is made only once the file has been found usable.
        ledger = held.enter_context(_locked(folder)) if (folder / LEDGER).exists() else None
        remembered = ledger.notes.get("flags", {}) if ledger else {}
        now = _merged(out, remembered, flags)
        options = TaskOptions.of({**flags, **now, "saved_columns": remembered.get("columns")})
        with open_items(options.file, **options.reading()) as stream:
            if stream.kind not in _KINDS:
                raise InputError(
                    f"{options.file_name} is read as {stream.kind}, and label is for "
                    "classification, pairs and extraction; choose one with --task"
                )
            rows = list(stream)
            examples = examples_among(rows if stream.has_labels else (), stream)
        task = cast(LabellingTask, dataclasses.replace(options, label=None).build_task(stream.kind))
        pool = _pool(rows, options, task.kind)
        file_task, answers = _resolved(options, task, examples)
        ledger = ledger or held.enter_context(_locked(folder))
        columns = {**remembered.get("columns", {}), **options.columns}
        kept = now | {"task": task.kind, "columns": columns}
        if described := getattr(task, "descriptions", None):
            kept["describe"] = [list(pair) for pair in described.items()]
        if kept != remembered:
            ledger.note("flags", kept)
        declared, pairs = _declared(flags, task), _once_each(options, examples, answers)
        ledger.commit(lambda labels: edits.take_in(labels, file_task, declared, pairs))
        settings = {"model": default_model(task.kind)} | given(now, MODEL_FLAGS)
        yield Project(
            *(folder.parent, options, settings, task),
            *(stream.header, rows, pool, ledger),
        )


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[Ledger]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"another `ufo-jax label` is using {folder.parent}; use its page, or stop it first"
        ) from None
    with lock, contextlib.closing(Ledger(folder / LEDGER)) as ledger:
        yield ledger


def _merged(
    out: str | Path, remembered: Mapping[str, Any], flags: Mapping[str, Any]
) -> dict[str, Any]:
    """The labels of one kind of task would be misread as those of another."""
    now = given(remembered, _REMEMBERED) | given(flags, _REMEMBERED)
    if flags.get("descriptions") and not flags.get("describe"):
        now.pop("describe", None)
    if remembered and any(now.get(key) != remembered.get(key) for key in ("task", "multi_label")):
        kind = "multi-label " * bool(remembered.get("multi_label")) + remembered["task"]
        raise InputError(
            f"{out} holds labels for {kind}; leave out --task and --multi-label, or name another "
            "folder"
        )
    return now


def _pool(rows: Sequence[ItemRow], options: TaskOptions, kind: str) -> Pool:
    for row in rows:
        if row.problem:
            notice_row(options.file_name, row.number, row.problem)
    pool = Pool(((row.number, row.item) for row in rows if row.item is not None), kind)
    if not pool.keys:
        raise InputError(f"{options.file_name} has no text to label; add some rows")
    return pool


def _resolved(
    options: TaskOptions, task: LabellingTask, examples: FileExamples
) -> tuple[LabellingTask, Sequence[Answer]]:
    """The file's labels as `fit` would read them, but so far they may all be of one class."""
    labels: Sequence[Answer] = examples.labels
    seen = {label_key(name) for label in labels for name in task.classes_in(label)}
    if len(seen) < (1 if takes_several(task) else 2):
        return task, examples.labels
    _, learnt, answers = options.with_task(examples, options.learnt_task(examples))
    return cast(LabellingTask, learnt), answers


def _once_each(
    options: TaskOptions, examples: FileExamples, answers: Sequence[Answer]
) -> dict[str, tuple[Item, Answer]]:
    first: dict[str, tuple[Item, Answer]] = {}
    for item, answer, row in zip(examples.items, answers, examples.row_numbers, strict=True):
        if first.setdefault(item_key(item, examples.kind), (item, answer))[1] != answer:
            reason = "an earlier row has the same text with another label, and that one counts"
            notice_row(options.file_name, row, reason)
    return first


def _declared(flags: Mapping[str, Any], task: LabellingTask) -> dict[Label, str]:
    """Only what this run names, so that a class that was deleted in the page stays so."""
    declared = dict.fromkeys(flags.get("label") or (), "")
    if not all(name.strip() for name in declared):
        raise InputError("a --label is empty; give it a name")
    if flags.get("positive"):
        declared.setdefault(flags["positive"], "")
    if flags.get("describe") or flags.get("descriptions"):
        declared |= getattr(task, "descriptions", None) or {}
    return declared

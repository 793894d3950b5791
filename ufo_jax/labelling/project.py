"""A file and its folder of labels, opened together. Only one command has a folder at a time."""

import contextlib
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from ufo_jax.errors import InputError, about, notices
from ufo_jax.files import ItemRow
from ufo_jax.labelling import edits
from ufo_jax.labelling.intake import read_file
from ufo_jax.labelling.ledger import Ledger
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.scheme import LabellingTask, respelt
from ufo_jax.pretrained.hub import default_model
from ufo_jax.store.manifest import is_saved_model
from ufo_jax.task_options import TASK_FLAGS, TaskOptions, given
from ufo_jax.tasks import Questions
from ufo_jax.tasks.labels import Label, label_key, listing

FOLDER, LEDGER = "labelling", "labels.sqlite"
_FLAGS = "flags"  # The name of a note in the folder's ledger
_MODEL_FLAGS = ("model", "precision", "max_length")
_TASK_FLAGS = (*(TASK_FLAGS.keys() - {"label", "descriptions"}), "task")

Flags = Mapping[str, Any]  # The command's, by their Python names


class Question(NamedTuple):
    name: str  # Empty without --question
    task: LabellingTask  # Without its classes, which are in the ledger
    pool: Pool
    ledger: Ledger


class Project(NamedTuple):
    """`ledger` has the folder's notes and, without --question, its labels too."""

    out: Path
    file_name: str
    settings: Flags  # The model, and any other of `_MODEL_FLAGS` given now or before
    columns: Mapping[str, str]
    header: Sequence[str]
    rows: Sequence[ItemRow]
    ledger: Ledger
    questions: Sequence[Question]

    @property
    def folder(self) -> Path:
        return self.out / FOLDER


def question_key(name: str) -> str:
    """Stands for a question in a file's name and in an address."""
    content = label_key(name).encode(errors="surrogatepass")
    return name and hashlib.blake2b(content, digest_size=5).hexdigest()


def ledger_file(out: Path, question: str = "") -> Path:
    return out / FOLDER / (f"labels-{question_key(question)}.sqlite" if question else LEDGER)


def task_flags(notes: Mapping[str, Any], question: str) -> dict[str, Any]:
    """As the folder remembers them. It has none of a question that it was never given."""
    return given(notes.get(_note_name(question), {}), _TASK_FLAGS)


@contextlib.contextmanager
def open_project(out: str | Path, flags: Flags) -> Iterator[Project]:
    """The folder remembers the flags."""
    root = Path(out).expanduser().absolute()
    if is_saved_model(out) and not ledger_file(root).exists():
        raise InputError(f"{out} holds a model that `label` did not make; name a new folder")
    with contextlib.ExitStack() as held:
        # A new folder is made only once the file has been found usable.
        ledger = held.enter_context(_locked(root)) if ledger_file(root).exists() else None
        notes = ledger.notes if ledger else {}
        remembered = notes.get(_FLAGS, {})
        typed, now = _questions(out, remembered, flags), {}
        for name, own in typed.items():
            with about(name):
                now[name] = _merged(out, task_flags(notes, name), own)
        each = {name: given(typed[name], ("label", "descriptions")) | now[name] for name in typed}
        of_task = each.get("", {"question": each})
        options = TaskOptions.of({**flags, **of_task, "saved_columns": remembered.get("columns")})
        header, rows, intakes = read_file(options)
        declared = {name: _declared(typed[name], own.task) for name, own in intakes.items()}

        ledger = ledger or held.enter_context(_locked(root))
        settings = given(remembered, _MODEL_FLAGS) | given(flags, _MODEL_FLAGS)
        columns = {**remembered.get("columns", {}), **options.columns}
        tasks = {name: _as_flags(own.task, now[name]) for name, own in intakes.items()}
        _remember(ledger, settings | {"columns": columns}, tasks)
        questions = []
        for name, (task, pool, file_task, answers) in intakes.items():
            log = ledger
            if name:
                log = held.enter_context(contextlib.closing(Ledger(ledger_file(root, name))))
            with about(name):
                log.commit(
                    partial(edits.take_in, task=file_task, declared=declared[name], given=answers)
                )
            questions.append(Question(name, task, pool, log))
        settings = {"model": default_model(questions[0].task.kind)} | settings
        yield Project(root, options.file_name, settings, columns, header, rows, ledger, questions)


def _as_flags(task: LabellingTask, flags: Flags) -> Flags:
    """With the kind that was found, and the descriptions that were read from a file."""
    described = getattr(task, "descriptions", None) or {}
    found = {"task": task.kind, "describe": [list(pair) for pair in described.items()] or None}
    return {**flags, **given(found, found)}


def _remember(ledger: Ledger, shared: Flags, tasks: Mapping[str, Flags]) -> None:
    of_task = tasks.get("", {"task": Questions.kind, "question": list(tasks)})
    notes = {_note_name(name): own for name, own in tasks.items()} | {_FLAGS: {**shared, **of_task}}
    for name, value in notes.items():
        if ledger.notes.get(name) != value:
            ledger.note(name, value)


def _note_name(question: str) -> str:
    return f"{_FLAGS} {question_key(question)}".strip()


@contextlib.contextmanager
def _locked(out: Path) -> Iterator[Ledger]:
    (out / FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / FOLDER / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"another `ufo-jax label` is using {out}; use its page, or stop it first"
        ) from None
    with lock, contextlib.closing(Ledger(ledger_file(out))) as ledger:
        yield ledger


def _questions(out: str | Path, remembered: Flags, flags: Flags) -> dict[str, Flags]:
    """Each one's flags in this run. Without --question, they are the last run's questions."""
    earlier = remembered.get("question", [])
    if flags.get("question") and remembered and not earlier:
        raise InputError(f"{out} was labelled without --question; drop it, or name a new folder")
    asked = flags.get("question") or {name: {} for name in earlier or [""]}
    if left_out := [name for name in earlier if label_key(name) not in map(label_key, asked)]:
        notices.warning(
            "%s is left out, and keeps its labels; name it with --question to have it back",
            listing(left_out),
        )
    return {name: {**flags, **own} for name, own in asked.items()}


def _merged(out: str | Path, remembered: Flags, flags: Flags) -> dict[str, Any]:
    """The labels of one kind of task would be misread as those of another."""
    now = {**remembered, **given(flags, _TASK_FLAGS)}
    if flags.get("descriptions") and not flags.get("describe"):
        now.pop("describe", None)
    if remembered and any(now.get(key) != remembered.get(key) for key in ("task", "multi_label")):
        kind = "multi-label " * bool(remembered.get("multi_label")) + remembered["task"]
        raise InputError(
            f"{out} holds labels for {kind}; leave out --task and --multi-label, or name another "
            "folder"
        )
    return now


def _declared(flags: Flags, task: LabellingTask) -> dict[Label, str]:
    """Only what this run names, so that a class that was deleted in the page stays so."""
    declared = dict.fromkeys(flags.get("label") or (), "")
    if not all(name.strip() for name in declared):
        raise InputError("a --label is empty; give it a name")
    if flags.get("positive"):
        declared.setdefault(flags["positive"], "")
    if flags.get("describe") or flags.get("descriptions"):
        declared |= getattr(task, "descriptions", None) or {}
    return {respelt(task, name): description for name, description in declared.items()}

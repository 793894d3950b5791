"""The two long jobs: the full fit, which makes the folder a saved model, and its answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import ufo_jax
from ufo_jax.errors import InputError, ItemError, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fit import fit
from ufo_jax.labelling import figures
from ufo_jax.labelling.background import Job
from ufo_jax.labelling.ledger import Conflict
from ufo_jax.labelling.lessons import Course
from ufo_jax.labelling.project import Project
from ufo_jax.labelling.tables import write_answers
from ufo_jax.progress import reporting_to
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.manifest import is_saved_model, read_manifest

FINISHED = "finished"  # The ledger's note of the last full fit
_ANSWERED = "answered"


class _WithEveryBar(FitConfig):
    def bar(self, name: str, texts: int) -> str:
        return name


class _Borrowing(FeatureStore):
    """It takes what the live model has read, and so is saved with the examples' features alone."""

    def __init__(self, lender: FeatureStore) -> None:
        super().__init__()
        self._lender = lender

    def get(self, scope: str, content: bytes) -> np.ndarray | None:
        if (found := super().get(scope, content)) is not None:
            return found
        found = self._lender.get(scope, content)
        return None if found is None else self.put(scope, content, found)


def saved_content(out: Path) -> str | None:
    """What names the folder's model, and changes with every save."""
    return read_manifest(out).get("content") if is_saved_model(out) else None


def prepare_fit(project: Project, store: FeatureStore, overwrite: bool) -> Callable[[Job], None]:
    """It refuses at once what it can, and gives the slow part to run."""
    labels, out = project.ledger.labels, project.out
    sample, before = project.pool.sample(labels), saved_content(out)
    try:
        course = Course.of(project.task, labels, list(labels.marked()), sample)
    except InputError as error:
        raise InputError(f"the model cannot be fitted yet: {error}") from None

    def refuse_loss(expected: str | None) -> None:
        if saved_content(out) not in (None, expected):
            raise Conflict(
                f"another command has changed the model in {out}, and a new fit would replace that"
            )

    if not overwrite:
        refuse_loss(project.ledger.notes.get(FINISHED, {}).get("content"))

    @without_notices()
    def run(job: Job) -> None:
        estimator = ufo_jax.UFOEntail(course.task, **project.settings)
        estimator._columns = project.ledger.notes["flags"]["columns"]
        estimator._features = _Borrowing(store)
        config = _WithEveryBar(**vars(estimator._config()))
        try:
            with reporting_to(job.report):
                model, held_out = fit(
                    course.task,
                    course.labelled,
                    config,
                    estimator._features,
                    suggested=course.suggested,
                )
        except ItemError as error:
            raise course.explained(error) from None
        job.report("saving", 0, 0)
        refuse_loss(before)
        estimator._use(model).save(out)
        guesses = course.guesses(held_out)
        note: dict[str, Any] = {
            "content": saved_content(out),
            "revision": labels.revision,
            "labels": len(course.keys),
            "score": figures.score(guesses, labels, sample, spans=False),
            "ids": course.ids,
            "held_out": {key: guess.chances.tolist() for key, guess in guesses.items()},
        }
        project.ledger.note(FINISHED, note)

    return run


def answers_file(project: Project) -> Path:
    return project.folder / "answers.csv"


def has_answers(project: Project, rows_digest: str) -> bool:
    """Whether they are those of the last full fit, for the file as it is now."""
    notes = project.ledger.notes
    current = [notes.get(FINISHED, {}).get("content"), rows_digest]
    return notes.get(_ANSWERED) == current and answers_file(project).exists()


@without_notices()
def answer_rows(project: Project, rows_digest: str, job: Job) -> None:
    content, total = project.ledger.notes[FINISHED]["content"], len(project.rows)
    model = ufo_jax.load(project.out, precision=project.settings.get("precision", "auto"))._model
    draft = answers_file(project).with_suffix(".tmp")
    job.report("answering", 0, total)
    try:
        with draft.open("w", encoding="utf-8-sig", newline="") as file:
            write_answers(project, model, file, lambda done: job.report("answering", done, total))
        draft.replace(answers_file(project))
    finally:
        draft.unlink(missing_ok=True)
    project.ledger.note(_ANSWERED, [content, rows_digest])

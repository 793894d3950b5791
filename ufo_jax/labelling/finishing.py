"""The two long jobs: the full fit, which makes the folder a saved model, and its answers."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ufo_jax
from ufo_jax.errors import InputError, ItemError, about, without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.fit import fit
from ufo_jax.inference.encoder import Json
from ufo_jax.inference.model import FittedModel
from ufo_jax.labelling import figures
from ufo_jax.labelling.background import Job
from ufo_jax.labelling.ledger import Conflict, Labels
from ufo_jax.labelling.lessons import Course
from ufo_jax.labelling.project import Project, Question
from ufo_jax.labelling.tables import write_answers
from ufo_jax.progress import reporting_to
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.manifest import is_saved_model, read_manifest
from ufo_jax.store.questions import QuestionModels
from ufo_jax.tasks import Questions

_FINISHED = "finished"  # The ledger's note of the last full fit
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


def last_fits(notes: Mapping[str, Any]) -> dict[str, Json]:
    """What the last Finish noted of each question, and the `content` of the model that it saved."""
    note = notes.get(_FINISHED)
    each = note.get("questions", {"": note}) if note else {}
    return {name: own | {"content": notes[_FINISHED]["content"]} for name, own in each.items()}


def summary(project: Project) -> Json | None:
    """Of the last full fit, for the page."""
    if not (fits := last_fits(project.ledger.notes)):
        return None
    now = {name: ledger.labels.revision for name, _, _, ledger in project.questions}
    several = {name for name, task, _, _ in project.questions if task.multi_label}
    return {
        "labels": sum(own["labels"] for own in fits.values()),
        "current": now == {name: own["revision"] for name, own in fits.items()},
        "scores": [
            {"name": name, "multiLabel": name in several, **figures.Score(*own["score"])._asdict()}
            for name, own in fits.items()
            if own["score"] and name in now
        ],
    }


class _Plan(NamedTuple):
    """One question's labels as they were when Finish was asked for."""

    labels: Labels
    sample: list[str]
    course: Course

    @classmethod
    def of(cls, question: Question) -> "_Plan":
        labels = question.ledger.labels
        sample = question.pool.sample(labels)
        with about(question.name):
            try:
                course = Course.of(question.task, labels, list(labels.marked()), sample)
            except InputError as error:
                raise InputError(f"the model cannot be fitted yet: {error}") from None
        return cls(labels, sample, course)

    def fit(self, config: FitConfig, store: FeatureStore) -> tuple[FittedModel, Json]:
        """The model, and what to note of it."""
        labels, sample, course = self
        try:
            found = fit(course.task, course.labelled, config, store, suggested=course.suggested)
        except ItemError as error:
            raise course.explained(error) from None
        guesses = course.guesses(found.held_out)
        return found.model, {
            "revision": labels.revision,
            "labels": len(course.keys),
            "score": figures.score(guesses, labels, sample, spans=False),
            "ids": course.ids,
            "held_out": {key: guess.chances.tolist() for key, guess in guesses.items()},
        }


def prepare_fit(project: Project, store: FeatureStore, overwrite: bool) -> Callable[[Job], None]:
    """It refuses at once what it can, and gives the slow part to run."""
    plans = {question.name: _Plan.of(question) for question in project.questions}
    out, before = project.out, saved_content(project.out)

    def refuse_loss(expected: str | None) -> None:
        if saved_content(out) not in (None, expected):
            raise Conflict(
                f"another command has changed the model in {out}, and a new fit would replace that"
            )

    if not overwrite:
        refuse_loss(project.ledger.notes.get(_FINISHED, {}).get("content"))

    @without_notices()
    def run(job: Job) -> None:
        tasks = {name: plan.course.task for name, plan in plans.items()}
        estimator = ufo_jax.UFOEntail(tasks.get("") or Questions(tasks), **project.settings)
        estimator._columns, estimator._features = dict(project.columns), _Borrowing(store)
        config, models, notes = _WithEveryBar(**vars(estimator._config())), {}, {}
        for name, plan in plans.items():
            job.subject = name
            with about(name), reporting_to(job.report):
                models[name], notes[name] = plan.fit(config, estimator._features)
        job.subject = ""
        job.report("saving", 0, 0)
        refuse_loss(before)
        estimator._use(models.get("") or QuestionModels(models)).save(out)
        note = notes.get("", {"questions": notes})
        project.ledger.note(_FINISHED, note | {"content": saved_content(out)})

    return run


def answers_file(project: Project) -> Path:
    return project.folder / "answers.csv"


def has_answers(project: Project, rows_digest: str) -> bool:
    """Whether they are those of the last full fit, for the file as it is now."""
    notes = project.ledger.notes
    current = [notes.get(_FINISHED, {}).get("content"), rows_digest]
    return notes.get(_ANSWERED) == current and answers_file(project).exists()


@without_notices()
def answer_rows(project: Project, rows_digest: str, job: Job) -> None:
    content, total = project.ledger.notes[_FINISHED]["content"], len(project.rows)
    model = ufo_jax.load(project.out, precision=project.settings.get("precision", "auto"))._whole
    draft = answers_file(project).with_suffix(".tmp")
    job.report("answering", 0, total)
    try:
        with draft.open("w", encoding="utf-8-sig", newline="") as file:
            write_answers(project, model, file, lambda done: job.report("answering", done, total))
        draft.replace(answers_file(project))
    finally:
        draft.unlink(missing_ok=True)
    project.ledger.note(_ANSWERED, [content, rows_digest])

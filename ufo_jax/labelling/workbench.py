"""All that the page can ask or do, as JSON. Several requests may come at once."""

import contextlib
import functools
import hashlib
import shlex
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.inference.encoder import Json
from ufo_jax.labelling import edits, exploring, figures, finishing
from ufo_jax.labelling.background import Background, Job, message_of
from ufo_jax.labelling.cards import card_of
from ufo_jax.labelling.finishing import FINISHED
from ufo_jax.labelling.learner import Learner
from ufo_jax.labelling.ledger import Change, Conflict, Labels, Marks, Source
from ufo_jax.labelling.lessons import Lesson
from ufo_jax.labelling.project import Project
from ufo_jax.labelling.queries import Query, class_sizes, next_query
from ufo_jax.paths import write_atomically
from ufo_jax.store.features import FeatureStore
from ufo_jax.text.words import words_of

Listing = Literal["words", "meaning", "doubted", "answers", "labelled", "skipped"]
_FEATURES = "features.safetensors"
_GROUP_MEMBERS, _CONFUSIONS = 30, 6
_SETTLING_SECONDS, _STOPPING_SECONDS = 5, 4


class Workbench:
    def __init__(self, project: Project) -> None:
        self.project, self._pool, self._ledger = project, project.pool, project.ledger
        store, config = FeatureStore(project.folder / _FEATURES), FitConfig(**project.settings)
        self._learner = Learner(project.task, project.pool, project.ledger, config, store)
        self._background, self._starting = Background(), threading.Lock()
        self._started, self._settled = False, -1
        self._failures: dict[str, str] = {}
        self._job: Job | None = None
        self._curve = functools.lru_cache(maxsize=1)(self._learning_curve)

    def start(self) -> None:
        """Opening the models takes seconds of the processor, so the first text goes out before."""
        with self._starting:
            if not self._started:
                self._started = True
                self._background.repeat(self._guarded(self._think), urgent=True)
                self._background.repeat(self._guarded(self._learner.read), urgent=False)

    def stop(self) -> bool:
        """Whether the threads have ended. What was read is kept, to spare the next run the work."""
        ended = self._background.stop(_STOPPING_SECONDS)
        if self._learner.vectors_read:
            with contextlib.suppress(OSError):
                features = self._learner.store.to_bytes()
                write_atomically(self.project.folder / _FEATURES, features, durable=False)
        return ended

    def _think(self) -> bool:
        if not (worked := self._learner.think()):
            self._settled = self._learner.revision
        return worked

    def _guarded(self, step: Callable[[], bool]) -> Callable[[], bool]:
        """Labelling goes on without a model. The step is tried again after the next change."""

        def run() -> bool:
            try:
                worked = step()
            except Exception as error:
                self._failures[step.__name__] = message = message_of(error)
                notices.warning("%s", message)
                return False
            if worked:
                self._failures.pop(step.__name__, None)
            return worked

        return run

    def state(self) -> Json:
        project, labels, learner = self.project, self._ledger.labels, self._learner
        sizes, lesson, marked = class_sizes(labels), learner.lesson, len(labels.marked())
        finished, job = self._ledger.notes.get(FINISHED), self._job
        return {
            "file": Path(project.options.file_name).name,
            "out": str(project.out),
            "quotedOut": shlex.quote(str(project.out)),
            "kind": project.task.kind,
            "multiLabel": project.task.multi_label,
            "rows": len(project.rows),
            "texts": len(self._pool.keys),
            "read": learner.vectors_read,
            "revision": labels.revision,
            "last": labels.summary,
            "classes": [
                {"id": id_, "name": str(name), "description": description, "size": sizes[id_]}
                for id_, (name, description, _) in labels.classes.items()
            ],
            "labelled": marked,
            "skipped": len(labels.entries) - marked,
            "sampled": len(self._pool.sample(labels)),
            "learnt": learner.revision,
            "score": _fields(lesson and self._score(lesson)),
            "hasModel": lesson is not None,
            "problem": learner.problem,
            "failure": next(iter(self._failures.copy().values()), ""),
            "foreign": learner.looks_foreign,
            "finished": finished
            and {
                "labels": finished["labels"],
                "current": finished["revision"] == labels.revision,
                "score": _fields(finished["score"] and figures.Score(*finished["score"])),
                "answered": finishing.has_answers(project, self._rows_digest),
            },
            "job": job and vars(job) | {"secondsLeft": job.seconds_left},
        }

    def next_text(self, key: str | None = None, only_random: bool = False) -> Json:
        """The next text to label, or the one with this `key`."""
        labels, lesson = self._ledger.labels, self._learner.lesson
        if key is None:
            found = next_query(self._learner.queries, self._pool, labels, only_random)
        elif key in self._pool.items or key in labels.entries:
            is_next_drawn = key == self._pool.next_to_draw(labels)
            found = Query(key, lesson.find(key) if lesson and not is_next_drawn else None)
        else:
            raise Conflict("that text is no longer in the file")
        if found is None:
            return {"card": None}
        source = "picked" if key and not is_next_drawn else "asked" if found.guess else "random"
        card = card_of(found.key, self._pool, labels, found.guess, limit=None)
        if self.project.task.kind == "extraction":
            card["words"] = [word[:2] for word in words_of(card["fields"][0]["text"])]
        return {"card": card | {"source": source, "seeking": found.seeking}}

    def label(self, given: Mapping[str, Marks | None], source: Source, seen: int) -> None:
        task, pool = self.project.task, self._pool
        self._commit(lambda labels: edits.label(labels, task, pool, given, source, seen))

    def undo(self, revision: int) -> str | None:
        """The key of the text to show again, if the change was to one text."""
        change = self._ledger.undo(revision)
        self._background.wake()
        return (
            next(iter(change.entries)) if len(change.entries) == 1 and not change.classes else None
        )

    def save_class(self, id_: int | None, name: str, description: str) -> None:
        task = self.project.task
        self._commit(lambda labels: edits.save_class(labels, task, id_, name, description))

    def merge_class(self, id_: int, into: int) -> None:
        self._commit(lambda labels: edits.merge_class(labels, id_, into))

    def delete_class(self, id_: int) -> None:
        self._commit(lambda labels: edits.delete_class(labels, self.project.task, id_))

    def _commit(self, edit: Callable[[Labels], Change]) -> None:
        self._ledger.commit(edit)
        self._background.wake()

    def groups(self, count: int) -> Json:
        """None until enough texts have been read."""
        read, labels = self._learner.vectors_read, self._ledger.labels
        if read < min(exploring.FEWEST_GROUPED, len(self._pool.keys)):
            return {"groups": None}
        with self._background.urgent():
            found = exploring.group(self._pool, self._learner.vectors[:read], count)
        groups = [
            {
                "size": round(share * len(self._pool.order)),
                "share": share,
                "words": words,
                "cards": [card_of(key, self._pool, labels) for key in keys[:_GROUP_MEMBERS]],
            }
            for share, words, keys in found
        ]
        return {"groups": groups, "basis": min(read, exploring.MOST_GROUPED)}

    def listing(self, kind: Listing, query: str, class_id: int | None, limit: int) -> Json:
        """`basis` is the number of texts that were looked through."""
        lesson = self._settled_lesson() if kind in ("doubted", "answers") else None
        labels, learner = self._ledger.labels, self._learner
        basis, keys = len(self._pool.keys), list[str]()
        if kind == "words":
            keys = exploring.search_words(self._pool, query)
        elif kind == "meaning" and (basis := learner.vectors_read):
            with self._background.urgent():
                vector = learner.embedder.vectors([query])[0]
            keys = exploring.search_meaning(self._pool, learner.vectors[:basis], vector)
        elif kind == "skipped":
            keys = [key for key, entry in labels.entries.items() if entry.marks is None][::-1]
        elif kind == "labelled":
            keys = [key for key, marks in labels.marked().items() if _has(marks, class_id)][::-1]
        elif kind == "doubted" and lesson:
            keys = figures.doubted(lesson)
        elif kind == "answers" and lesson:
            guesses = {k: guess for k, guess in lesson.guesses.items() if k not in labels.entries}
            basis, keys = len(guesses), [k for k in guesses if _has(guesses[k].marks, class_id)]
            keys.sort(key=lambda key: -guesses[key].confidence)
        cards = self.cards(keys[:limit], lesson)
        return {"cards": cards, "total": len(keys), "basis": basis}

    def cards(self, keys: Sequence[str], lesson: Lesson | None = None) -> list[Json]:
        pool, labels = self._pool, self._ledger.labels
        known = (key for key in keys if key in pool.items or key in labels.entries)
        return [card_of(key, pool, labels, lesson.find(key) if lesson else None) for key in known]

    def progress(self) -> Json:
        if not (lesson := self._settled_lesson()):
            return {"score": None, "confusions": [], "shares": None}
        shares = (
            None if self.project.task.kind == "extraction" else figures.shares(lesson, self._pool)
        )
        confusions = figures.confusions(lesson).most_common(_CONFUSIONS)
        return {
            "score": _fields(self._score(lesson)),
            "confusions": [[*pair, count] for pair, count in confusions],
            "shares": shares
            and list(zip(lesson.ids, *(part.tolist() for part in shares), strict=True)),
        }

    def curve(self) -> Json:
        lesson = self._settled_lesson()
        return self._curve(lesson) if lesson else {"points": [], "advice": None}

    def _learning_curve(self, lesson: Lesson) -> Json:
        labels, learner = lesson.labels, self._learner
        sample = self._pool.sample(labels)
        with self._background.urgent():
            curve = figures.learning_curve(lesson, learner.examples(labels), sample, learner.learn)
        return {
            "points": [{"labels": size, **found._asdict()} for size, found in curve.points],
            "advice": figures.advice(labels, len(sample), curve.gain),
        }

    def _score(self, lesson: Lesson) -> figures.Score | None:
        sample, spans = self._pool.sample(lesson.labels), self.project.task.kind == "extraction"
        return figures.score(lesson.held_out, lesson.labels, sample, spans)

    def _settled_lesson(self) -> Lesson | None:
        """The model once it has caught up with the labels or, after a while, as it is."""
        deadline = time.monotonic() + _SETTLING_SECONDS
        while self._settled != self._ledger.labels.revision and time.monotonic() < deadline:
            time.sleep(0.02)
        return self._learner.lesson

    def finish(self, overwrite: bool) -> None:
        self._run("fit", finishing.prepare_fit(self.project, self._learner.store, overwrite))

    def answer_rows(self) -> None:
        if FINISHED not in self._ledger.notes:
            raise InputError("there is no saved model yet; fit it first")
        self._run(
            "answers", functools.partial(finishing.answer_rows, self.project, self._rows_digest)
        )

    def cancel(self) -> None:
        if self._job:
            self._job.cancelled = True

    def _run(self, name: str, work: Callable[[Job], None]) -> None:
        with self._starting:
            if self._job and self._job.running:
                raise InputError("a fit, or the answering, is under way; wait for it or stop it")
            self._job = job = Job(name)
        job.start(self._background, work)

    @functools.cached_property
    def _rows_digest(self) -> str:
        digest = hashlib.blake2b(digest_size=16)
        for row in self.project.rows:
            digest.update(ascii((row.item, row.cells)).encode())
        return digest.hexdigest()


def _has(marks: Marks, class_id: int | None) -> bool:
    return class_id is None or any(mark.label == class_id for mark in marks)


def _fields(score: Any) -> Json | None:
    return score._asdict() if score else None

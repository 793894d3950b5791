"""All that the page can ask or do about one question, as JSON. Requests may overlap."""

import functools
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from ufo_jax.inference.encoder import Json
from ufo_jax.labelling import edits, exploring, figures
from ufo_jax.labelling.cards import card_of
from ufo_jax.labelling.ledger import Change, Conflict, Labels, Marks, Source
from ufo_jax.labelling.lessons import Lesson
from ufo_jax.labelling.project import Question, question_key
from ufo_jax.labelling.queries import Query, class_sizes, next_query
from ufo_jax.labelling.workshop import Workshop
from ufo_jax.text.words import words_of

Listing = Literal["words", "meaning", "doubted", "answers", "labelled", "skipped"]
_GROUP_MEMBERS, _CONFUSIONS = 30, 6


class Workbench:
    def __init__(self, shop: Workshop, question: Question) -> None:
        self.shop, self.question = shop, question
        _, self._task, self._pool, self._ledger = question
        self._learner, self._background = shop.learners[question.name], shop.background
        self._curve = functools.lru_cache(maxsize=1)(self._learning_curve)

    def state(self) -> Json:
        project, labels, learner = self.shop.project, self._ledger.labels, self._learner
        sizes, lesson, marked = class_sizes(labels), learner.lesson, len(labels.marked())
        return {
            "file": Path(project.file_name).name,
            "out": str(project.out),
            "quotedOut": shlex.quote(str(project.out)),
            "question": self.question.name,
            "questions": [
                {"name": name, "key": question_key(name), "labelled": len(ledger.labels.marked())}
                for name, _, _, ledger in project.questions
            ],
            "kind": self._task.kind,
            "multiLabel": self._task.multi_label,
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
            "foreign": learner.looks_foreign,
            **self.shop.state(self.question.name),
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
        if self._task.kind == "extraction":
            card["words"] = [word[:2] for word in words_of(card["fields"][0]["text"])]
        return {"card": card | {"source": source, "seeking": found.seeking}}

    def label(self, given: Mapping[str, Marks | None], source: Source, seen: int) -> None:
        task, pool = self._task, self._pool
        self._commit(lambda labels: edits.label(labels, task, pool, given, source, seen))

    def undo(self, revision: int) -> str | None:
        """The key of the text to show again, if the change was to one text."""
        change = self._ledger.undo(revision)
        self._background.wake()
        return (
            next(iter(change.entries)) if len(change.entries) == 1 and not change.classes else None
        )

    def save_class(self, id_: int | None, name: str, description: str) -> None:
        task = self._task
        self._commit(lambda labels: edits.save_class(labels, task, id_, name, description))

    def merge_class(self, id_: int, into: int) -> None:
        self._commit(lambda labels: edits.merge_class(labels, id_, into))

    def delete_class(self, id_: int) -> None:
        self._commit(lambda labels: edits.delete_class(labels, self._task, id_))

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
        lesson = self.shop.settled_lesson(self.question) if kind in ("doubted", "answers") else None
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
        if not (lesson := self.shop.settled_lesson(self.question)):
            return {"score": None, "confusions": [], "shares": None}
        shares = None if self._task.kind == "extraction" else figures.shares(lesson, self._pool)
        confusions = figures.confusions(lesson).most_common(_CONFUSIONS)
        return {
            "score": _fields(self._score(lesson)),
            "confusions": [[*pair, count] for pair, count in confusions],
            "shares": shares
            and list(zip(lesson.ids, *(part.tolist() for part in shares), strict=True)),
        }

    def curve(self) -> Json:
        lesson = self.shop.settled_lesson(self.question)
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
        sample, spans = self._pool.sample(lesson.labels), self._task.kind == "extraction"
        return figures.score(lesson.held_out, lesson.labels, sample, spans)


def _has(marks: Marks, class_id: int | None) -> bool:
    return class_id is None or any(mark.label == class_id for mark in marks)


def _fields(score: Any) -> Json | None:
    return score._asdict() if score else None

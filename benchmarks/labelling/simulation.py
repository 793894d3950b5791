"""A person who answers the page with the pool's labels, beside one who draws at random."""

import contextlib
import dataclasses
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.records import Record
from benchmarks.suite.measure import score
from benchmarks.suite.problems import Problem
from ufo_jax.counting import LEVEL
from ufo_jax.fitting.config import FitConfig
from ufo_jax.intervals import wilson
from ufo_jax.labelling import edits, figures
from ufo_jax.labelling.learner import Learner
from ufo_jax.labelling.ledger import Ledger, Mark, Source
from ufo_jax.labelling.lessons import Lesson
from ufo_jax.labelling.pool import Pool, item_key
from ufo_jax.labelling.queries import FIRST_DRAWN, next_query, prepare_queries
from ufo_jax.labelling.scheme import answer_of, ids_by_name, marks_of, names_of
from ufo_jax.store.features import FeatureStore

Rows = list[tuple[dict, object]]  # Each an item and its label
ASKED, DRAWN = (50, 100, 200), (200, 300)
# The page refits after every label, which would take many times as long.
_REFIT_EVERY, _REFIT_FOR_INTERVALS = 8, 32


def compare(
    problem: Problem, config: FitConfig, store: FeatureStore, draw: int, setting: Record
) -> Record:
    """The page's labels against random ones. Both start from the same random order."""
    file = _first(problem, "pool", setting["rows"])
    scored = _first(problem, setting["split"], setting["scored"])
    person = Simulation(problem, file, draw, config, store)
    ways = {"asked": person.asking(_REFIT_EVERY), "drawn": person.drawing()}
    return {
        way: {size: person.scores(lesson, scored)["score"] for size, lesson in lessons}
        for way, lessons in ways.items()
    }


def check_intervals(
    problem: Problem, config: FitConfig, store: FeatureStore, draw: int, setting: Record
) -> Record:
    """An interval speaks of the file, so the file and the scored rows are dealt from one heap.

    A published split may differ from the pool: `cr` has 81% of one class there, and 52% in test.
    """
    rows = _first(problem, "pool", setting["rows"])
    rows += _first(problem, setting["split"], setting["scored"])
    random.Random(draw).shuffle(rows)
    scored, file = rows[: setting["scored"]], rows[setting["scored"] :]
    person = Simulation(problem, file, draw, config, store)
    lessons = person.asking(_REFIT_FOR_INTERVALS)
    return {"asked": {size: person.figures(lesson, scored) for size, lesson in lessons}}


def _first(problem: Problem, split: str, count: int) -> Rows:
    rows = list(zip(*problem.rows(split), strict=True))[:count]
    return [row for row in rows if row[0]["text"].strip()]


class Simulation:
    def __init__(
        self, problem: Problem, file: Rows, draw: int, config: FitConfig, store: FeatureStore
    ) -> None:
        self._problem, self._config, self._store = problem, config, store
        self._task = problem.task.with_labels(problem.rows("pool")[1])
        self._pool = pool = Pool(enumerate(item for item, _ in file), self._task.kind)
        pool.order = random.Random(draw).sample(sorted(pool.order), len(pool.order))
        pool.keys = list(dict.fromkeys(pool.order))
        self._truths = {item_key(item, self._task.kind): answer for item, answer in file}

    def asking(self, refit_every: int) -> Iterator[tuple[int, Lesson]]:
        with self._opened() as (ledger, learner):
            while learner.read():
                pass
            for size in range(1, max(ASKED) + 1):
                query = next_query(learner.queries, self._pool, ledger.labels)
                self._label(ledger, [query.key], "asked" if query.guess else "random")
                if (size - FIRST_DRAWN) % refit_every == 0 or size in ASKED:
                    while learner.think():
                        pass
                elif (size - FIRST_DRAWN) % _REFIT_EVERY == 0 and learner.lesson:  # They run out.
                    lesson = dataclasses.replace(learner.lesson, labels=ledger.labels)
                    learner.queries = prepare_queries(lesson, self._pool)
                if size in ASKED:
                    yield size, learner.lesson

    def drawing(self) -> Iterator[tuple[int, Lesson]]:
        for size in DRAWN:
            with self._opened() as (ledger, learner):
                self._label(ledger, keys := self._pool.keys[:size], "random")
                yield size, learner.learn(ledger.labels, keys)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Ledger, Learner]]:
        with contextlib.closing(Ledger(Path(":memory:"))) as ledger:
            classes = dict.fromkeys(self._task.answers(), "")
            ledger.commit(partial(edits.take_in, task=self._task, declared=classes, given={}))
            yield ledger, Learner(self._problem.task, self._pool, ledger, self._config, self._store)

    def _label(self, ledger: Ledger, keys: list[str], source: Source) -> None:
        ids, seen = ids_by_name(ledger.labels.classes), ledger.labels.revision
        given = {key: marks_of(self._task, self._truths[key], ids) for key in keys}
        ledger.commit(lambda now: edits.label(now, self._task, self._pool, given, source, seen))

    def scores(self, lesson: Lesson, rows: Rows) -> Record:
        items, truths = zip(*rows, strict=True)
        classes, guesses = lesson.labels.classes, lesson.guess(items)
        answers = [answer_of(self._task, guess.marks, names_of(classes)) for guess in guesses]
        marks = [marks_of(self._task, truth, ids_by_name(classes)) for truth in truths]
        exact = np.mean([guess.marks == own for guess, own in zip(guesses, marks, strict=True)])
        return {"score": round(score(answers, truths), 2), "exact": float(exact)}

    def figures(self, lesson: Lesson, rows: Rows) -> Record:
        """What the page would show, against the scored rows' accuracy and the pool's shares."""
        labels, found = lesson.labels, self.scores(lesson, rows)
        sample, ids = self._pool.sample(labels), ids_by_name(labels.classes)
        shown = figures.score(lesson.held_out, labels, sample, spans=False)
        _, low, high = figures.shares(lesson, self._pool)

        def shares_in(keys: list[str]) -> np.ndarray:
            marks = [marks_of(self._task, self._truths[key], ids) for key in keys]
            return np.mean([[Mark(id_) in own for id_ in lesson.ids] for own in marks], 0)

        true, plain = shares_in(self._pool.order), shares_in(sample)
        return {
            "exact": round(100 * found["exact"], 2),
            "sampled": len(sample),
            "estimate": round(100 * shown.value, 2),
            "score_covered": bool(shown.low <= found["exact"] <= shown.high),
            "shares_covered": float(np.mean((low <= true) & (true <= high))),
            "width": round(100 * float(np.mean(high - low)), 2),
            "plain_width": round(
                100 * float(np.mean([np.ptp(wilson(p, len(sample), LEVEL)) for p in plain])), 2
            ),
        }

"""A person who answers the page with the pool's labels, beside one who draws at random."""

import contextlib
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
from ufo_jax.labelling.queries import FIRST_DRAWN, next_query
from ufo_jax.labelling.scheme import answer_of, ids_by_name, marks_of, names_of
from ufo_jax.store.features import FeatureStore

ASKED, DRAWN = (50, 100, 200), (200, 300)
REFIT_EVERY = 8  # The page refits after every label, which would take eight times as long.


class Simulation:
    def __init__(self, problem: Problem, rows: int, config: FitConfig) -> None:
        self._problem, self._config, self._store = problem, config, FeatureStore()
        first = list(zip(*problem.rows("pool"), strict=True))[:rows]
        items, answers = zip(*(row for row in first if row[0]["text"].strip()), strict=True)
        self._task = problem.task.with_labels(answers)
        self._pool = Pool(enumerate(items), self._task.kind)
        keys = [item_key(item, self._task.kind) for item in items]
        self._truths = dict(zip(keys, answers, strict=True))

    def run(self, draw: int, split: str, scored: int) -> Record:
        """Both ways of labelling start from the same random order."""
        pool, rows = self._pool, tuple(part[:scored] for part in self._problem.rows(split))
        pool.order = random.Random(draw).sample(sorted(pool.order), len(pool.order))
        pool.keys = list(dict.fromkeys(pool.order))
        return {
            "asked": {size: self._figures(lesson, *rows) for size, lesson in self._asking()},
            "drawn": {
                size: self._scores(lesson, *rows)["score"] for size, lesson in self._drawing()
            },
        }

    def _asking(self) -> Iterator[tuple[int, Lesson]]:
        with self._opened() as (ledger, learner):
            while learner.read():
                pass
            for size in range(1, max(ASKED) + 1):
                query = next_query(learner.queries, self._pool, ledger.labels)
                self._label(ledger, [query.key], "asked" if query.guess else "random")
                while (
                    size % REFIT_EVERY == FIRST_DRAWN % REFIT_EVERY or size in ASKED
                ) and learner.think():
                    pass
                if size in ASKED:
                    yield size, learner.lesson

    def _drawing(self) -> Iterator[tuple[int, Lesson]]:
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

    def _scores(self, lesson: Lesson, items: list, truths: list) -> Record:
        classes, guesses = lesson.labels.classes, lesson.guess(items)
        answers = [answer_of(self._task, guess.marks, names_of(classes)) for guess in guesses]
        marks = [marks_of(self._task, truth, ids_by_name(classes)) for truth in truths]
        exact = np.mean([guess.marks == own for guess, own in zip(guesses, marks, strict=True)])
        return {"score": round(score(answers, truths), 2), "exact": float(exact)}

    def _figures(self, lesson: Lesson, items: list, truths: list) -> Record:
        """What the page would show, against the scored rows' accuracy and the pool's shares."""
        labels, found = lesson.labels, self._scores(lesson, items, truths)
        sample, ids = self._pool.sample(labels), ids_by_name(labels.classes)
        shown = figures.score(lesson.held_out, labels, sample, spans=False)
        _, low, high = figures.shares(lesson, self._pool)

        def shares_in(keys: list[str]) -> np.ndarray:
            marks = [marks_of(self._task, self._truths[key], ids) for key in keys]
            return np.mean([[Mark(id_) in own for id_ in lesson.ids] for own in marks], 0)

        true, plain = shares_in(self._pool.order), shares_in(sample)
        return {
            "score": found["score"],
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

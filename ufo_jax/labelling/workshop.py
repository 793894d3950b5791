"""What a folder's questions share: the features of the texts, the threads, and the long jobs."""

import contextlib
import functools
import hashlib
import threading
import time
from collections.abc import Callable

from ufo_jax.errors import InputError, notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.inference.encoder import Json
from ufo_jax.labelling import finishing
from ufo_jax.labelling.background import Background, Job, message_of
from ufo_jax.labelling.learner import Learner
from ufo_jax.labelling.lessons import Lesson
from ufo_jax.labelling.project import Project, Question
from ufo_jax.paths import write_atomically
from ufo_jax.store.features import FeatureStore

_FEATURES = "features.safetensors"
_SETTLING_SECONDS, _STOPPING_SECONDS = 5, 4


class Workshop:
    def __init__(self, project: Project) -> None:
        self.project, self._store = project, FeatureStore(project.folder / _FEATURES)
        config = FitConfig(**project.settings)
        self.learners = {
            name: Learner(task, pool, ledger, config, self._store)
            for name, task, pool, ledger in project.questions
        }
        self.background, self._starting = Background(), threading.Lock()
        self._started = False
        self._settled: dict[str, int] = {}  # The revision at which each had nothing left to do
        self._failures: dict[tuple[str, bool], str] = {}
        self._job: Job | None = None

    def start(self) -> None:
        """Opening the models takes seconds of the processor, so the first text goes out before."""
        with self._starting:
            if not self._started:
                self._started = True
                for name in self.learners:
                    self.background.repeat(functools.partial(self._step, name, True), urgent=True)
                self.background.repeat(self._read, urgent=False)

    def stop(self) -> bool:
        """Whether the threads have ended. What was read is kept, to spare the next run the work."""
        ended = self.background.stop(_STOPPING_SECONDS)
        if any(learner.vectors_read for learner in self.learners.values()):
            with contextlib.suppress(OSError):
                features = self._store.to_bytes()
                write_atomically(self.project.folder / _FEATURES, features, durable=False)
        return ended

    def _read(self) -> bool:
        """The questions take turns, so each finds in the store what another has read."""
        return sum(self._step(name, False) for name in self.learners) > 0

    def _step(self, name: str, thinks: bool) -> bool:
        """Labelling goes on without a model. A step that fails is tried again after a change."""
        learner = self.learners[name]
        try:
            worked = learner.think() if thinks else learner.read()
        except Exception as error:
            if (message := message_of(error)) not in self._failures.copy().values():
                notices.warning("%s", message)
            self._failures[name, thinks] = message
            return False
        if worked:
            self._failures.pop((name, thinks), None)
        elif thinks:
            self._settled[name] = learner.revision
        return worked

    def settled_lesson(self, question: Question) -> Lesson | None:
        """The model once it has caught up with the labels or, after a while, as it is."""
        name, ledger = question.name, question.ledger
        deadline = time.monotonic() + _SETTLING_SECONDS
        while self._settled.get(name) != ledger.labels.revision and time.monotonic() < deadline:
            time.sleep(0.02)
        return self.learners[name].lesson

    def state(self, question: str) -> Json:
        job, finished = self._job, finishing.summary(self.project)
        failures = [text for (name, _), text in self._failures.copy().items() if name == question]
        return {
            "failure": next(iter(failures), ""),
            "finished": finished and finished | {"answered": self.has_answers()},
            "job": job and vars(job) | {"secondsLeft": job.seconds_left},
        }

    def has_answers(self) -> bool:
        return finishing.has_answers(self.project, self._rows_digest)

    def finish(self, overwrite: bool) -> None:
        self._run("fit", finishing.prepare_fit(self.project, self._store, overwrite))

    def answer_rows(self) -> None:
        if not finishing.summary(self.project):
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
        job.start(self.background, work)

    @functools.cached_property
    def _rows_digest(self) -> str:
        digest = hashlib.blake2b(digest_size=16)
        for row in self.project.rows:
            digest.update(ascii((row.item, row.cells)).encode())
        return digest.hexdigest()

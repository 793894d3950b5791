"""The model behind the page, in short steps: `read` encodes texts, and `think` fits and scores."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ufo_jax.errors import without_notices
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.start import open_embedder, open_scorer
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.labelling.ledger import Labels, Ledger
from ufo_jax.labelling.lessons import Course, Lesson, learn
from ufo_jax.labelling.pool import Pool
from ufo_jax.labelling.queries import Query, prepare_queries
from ufo_jax.labelling.scheme import LabellingTask, NotReady
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_embedder
from ufo_jax.text.language import looks_foreign

MOST_LIVE_EXAMPLES = 2000  # A refit stays quick. The full fit takes them all.
MOST_SCORED = 3000
# The NLI model's features are large, so it scores only so many characters of unlabelled text.
_MOST_CHARACTERS = {"extraction": 50_000, "entailment": 400_000, "classification": 200_000}
# In one step: for the sentence encoder to read, for the NLI model to read, and to score.
_READ_CHARACTERS, _NLI_CHARACTERS, _SCORED_TEXTS = 4000, 1500, 500


class Learner:
    """One thread may `read` while another may `think`. Any may look at the attributes.

    Attributes:
        vectors: those of the first `vectors_read` keys of the pool.
        revision: of the labels that `lesson`, or else `problem`, is the result of.
        problem: why there is no lesson.
    """

    def __init__(
        self,
        task: LabellingTask,
        pool: Pool,
        ledger: Ledger,
        config: FitConfig,
        store: FeatureStore,
    ) -> None:
        self._task, self._pool, self._ledger = task, pool, ledger
        self._config, self.store = config, store
        self._opening = threading.Lock()
        self._embedder: SentenceEncoder | None = None
        self._places = {key: place for place, key in enumerate(pool.keys)}
        self._read_by_nli: set[str] = set()
        self._earlier_doubts: dict[str, float] = {}
        self.vectors, self.vectors_read = np.zeros((0, 0), np.float32), 0
        self.lesson: Lesson | None = None
        self.queries: Sequence[Query] = ()
        self.revision, self.problem, self.looks_foreign = -1, "", False

    @property
    def embedder(self) -> SentenceEncoder:
        """The first call opens the models, which may mean downloading them."""
        with self._opening:
            self._embedder = self._embedder or self._open()
            return self._embedder

    def _open(self) -> SentenceEncoder:
        # It is held, so that each fit finds it open.
        self._scorer = scorer = open_scorer(self._task, self._config)
        embedder = open_embedder(self._task, scorer, self._config)
        if not scorer.encoder.tokenizer.multilingual:
            self.looks_foreign = looks_foreign(list(map(self._pool.text, self._pool.keys[:100])))
        return stored_embedder(embedder, self.store)

    @without_notices()
    def read(self) -> bool:
        """Whether there was anything to do. Texts are read in the pool's random order."""
        lesson = self.lesson
        if lesson and lesson.model.scorer:
            unread = (key for key in self._window(lesson) if key not in self._read_by_nli)
            # The groups of like texts need some vectors first.
            is_due = self.vectors_read >= min(len(self._pool.keys), len(self._read_by_nli))
            if is_due and (keys := list(self._within(unread, _NLI_CHARACTERS))):
                lesson.guess([self._pool.items[key] for key in keys])
                self._read_by_nli.update(keys)
                return True
        start = self.vectors_read
        if not (keys := list(self._within(self._pool.keys[start : start + 256], _READ_CHARACTERS))):
            return False
        vectors = self.embedder.vectors([self._pool.text(key) for key in keys])
        if not start:
            self.vectors = np.zeros((len(self._pool.keys), vectors.shape[1]), np.float32)
        self.vectors[start : start + len(keys)] = vectors
        self.vectors_read += len(keys)
        return True

    def think(self) -> bool:
        """Whether there was anything to do. A new label comes before any scoring."""
        labels = self._ledger.labels
        if labels.revision != self.revision:
            self._refit(labels)
            return True
        return self._score(self.lesson) if self.lesson else False

    def examples(self, labels: Labels) -> list[str]:
        """The keys that a refit learns from, oldest first."""
        marked = list(labels.marked())
        sample = self._pool.sample(labels)[: MOST_LIVE_EXAMPLES // 2]
        kept = {*itertools.islice(dict.fromkeys([*sample, *marked[::-1]]), MOST_LIVE_EXAMPLES)}
        return [key for key in marked if key in kept]

    def learn(self, labels: Labels, keys: Sequence[str]) -> Lesson:
        course = Course.of(self._task, labels, keys, self._pool.sample(labels))
        return learn(course, labels, self._config, self.store)

    def _refit(self, labels: Labels) -> None:
        if self.lesson:
            self._earlier_doubts |= {key: own.doubt for key, own in self.lesson.guesses.items()}
        try:
            lesson = self.learn(labels, self.examples(labels))
            self._score(lesson)
            self.lesson, self.problem = lesson, ""
        except NotReady as error:
            self.lesson, self.queries, self.problem = None, (), str(error)
        finally:
            self.revision = labels.revision

    def _score(self, lesson: Lesson) -> bool:
        """First what the last model doubted, so that good queries are ready after one step."""
        keys = [key for key in self._window(lesson) if key not in lesson.guesses]
        keys.sort(key=lambda key: -self._earlier_doubts.get(key, 1.0))
        if lesson.model.scorer:
            read = (key for key in keys if key in self._read_by_nli)
            keys = list(self._within(read, 4 * _NLI_CHARACTERS))
        if not (keys := keys[:_SCORED_TEXTS]):
            return False
        guesses = lesson.guess([self._pool.items[key] for key in keys])
        lesson.guesses = {**lesson.guesses, **dict(zip(keys, guesses, strict=True))}
        by_vectors = self._vectors_of if lesson.model.embedder else None
        self.queries = prepare_queries(lesson, self._pool, by_vectors)
        return True

    def _vectors_of(self, keys: Sequence[str]) -> np.ndarray:
        """Of those that have been read."""
        places = (self._places[key] for key in keys if key in self._places)
        return self.vectors[[place for place in places if place < self.vectors_read]]

    def _window(self, lesson: Lesson) -> list[str]:
        """The texts that the model scores: the first in the pool's order that are no examples."""
        keys = self._pool.keys if lesson.model.scorer else self._pool.keys[: self.vectors_read]
        others = itertools.islice((key for key in keys if key not in lesson.held_out), MOST_SCORED)
        if lesson.model.scorer:
            return list(self._within(others, _MOST_CHARACTERS[self._task.kind]))
        return list(others)

    def _within(self, keys: Iterable[str], characters: int) -> Iterator[str]:
        for key in keys:
            yield key
            if (characters := characters - len(self._pool.text(key))) <= 0:
                return

"""A config → its task, its training examples, and the splits that it is scored on."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from ufo_jax.data import benchmarks
from ufo_jax.data.benchmarks import Split
from ufo_jax.experiments.own_files import read_files
from ufo_jax.experiments.spans import SpanCoreference
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting.examples import LabelledItems
from ufo_jax.inference.decision import answer_of
from ufo_jax.tasks import Task
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT
from ufo_jax.tasks.paper import PaperChoice, PaperCoreference, PaperEntailment
from ufo_jax.tasks.registry import KINDS

_KINDS = {"mctest": "choice", "gap": "coreference"}
_PAPER_TASKS = {"mctest": PaperChoice, "gap": PaperCoreference}


class Scored(NamedTuple):
    """A split, and how it is marked. Both functions take each item's answer scores.

    `marks` gives [N, 2], each item's points earned and possible. The ratio of their sums is the
    first of the `metrics`. `rows` number the items in a user's file.
    """

    split: Split
    metrics: Callable[[Sequence[np.ndarray]], dict[str, float]]
    marks: Callable[[Sequence[np.ndarray]], np.ndarray]
    rows: Sequence[int] = ()

    def score(self, answer_scores: Sequence[np.ndarray]) -> float:
        return next(iter(self.metrics(answer_scores).values()))


@dataclasses.dataclass(frozen=True)
class Dataset:
    """`dev` is there only if the recipe may look at dev labels."""

    task: Task
    examples: LabelledItems
    evaluation: Scored
    dev: Scored | None = None

    def digest(self) -> str:
        """Changes when the data behind the same config does."""
        return digest(self.examples.items, self.examples.labels, *self.evaluation.split)


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def conversion_of(config: ConfigDict) -> str:
    return config.conversion or config.recipe


def load_dataset(config: ConfigDict) -> Dataset:
    return _from_files(config) if config.task == "files" else _from_benchmark(config)


def _benchmark_task(config: ConfigDict) -> Task:
    if config.method == "spans":
        return SpanCoreference()
    kind = KINDS[_KINDS.get(config.task, "entailment")]
    if conversion_of(config) == "paper":
        kind = _PAPER_TASKS.get(config.task, PaperEntailment)
    two_way = config.task in ("rte", "scitail")
    return kind(labels=(ENTAILMENT, NOT_ENTAILMENT)) if two_way else kind()


def _from_benchmark(config: ConfigDict) -> Dataset:
    name = config.task

    def load(part: str) -> Split:
        split = benchmarks.load_split(name, part, config.data_dir)
        if config.conversion == "raw":
            return split._replace(items=[item | {"statements": None} for item in split.items])
        return split

    def scored(part: str, limit: int) -> Scored:
        split = benchmarks.sample_items(load(part), limit)
        metrics = functools.partial(benchmarks.evaluate, name, split)
        marks = {"gap": _name_marks, "mctest": _ranking_marks}.get(name, _exact_marks)
        return Scored(split, metrics, functools.partial(marks, task, split))

    task = _benchmark_task(config)
    evaluation = scored(config.eval_split, config.eval_limit)
    if config.method == "zero_shot":
        return Dataset(task, LabelledItems([], [], []), evaluation)
    k = -1 if config.method == "majority" else config.k
    train = benchmarks.sample_examples(name, load("train"), k, config.seed)
    train = train.take(_share(config, len(train.items)))
    selects = config.recipe == "paper" and config.method != "majority"
    dev = scored("dev", config.dev_limit) if selects else None
    return Dataset(task, LabelledItems(*train, range(len(train.items))), evaluation, dev)


def _share(config: ConfigDict, count: int) -> Sequence[int]:
    """The indices of the examples that `train_fraction` keeps."""
    if config.train_fraction == 1 or config.method == "zero_shot":
        return range(count)
    order = np.random.default_rng(config.seed).permutation(count)
    return order[: max(1, round(config.train_fraction * count))].tolist()


def _from_files(config: ConfigDict) -> Dataset:
    (train, task, answers), (held_out, _, truths) = read_files(config)
    usable = LabelledItems(train.items, answers, range(len(answers)))
    whole: Split = Split(held_out.items, truths)  # type: ignore[arg-type]
    split = benchmarks.sample_items(whole, config.eval_limit)
    numbers = whole._replace(items=held_out.row_numbers)
    rows = benchmarks.sample_items(numbers, config.eval_limit).items
    marks = functools.partial(_exact_marks, task, split)

    def accuracy(scores: Sequence[np.ndarray]) -> dict[str, float]:
        return {"accuracy": 100 * float(marks(scores)[:, 0].mean())}

    usable = usable.take(_share(config, len(usable.items)))
    examples = example_rules.choose(task, usable, config.k, config.seed)
    return Dataset(task, examples, Scored(split, accuracy, marks, rows))


def _exact_marks(task: Task, split: Split, scores: Sequence[np.ndarray]) -> np.ndarray:
    rows = zip(*split, scores, strict=True)
    return np.array(
        [(answer_of(task, task.answers(item), row) == label, 1) for item, label, row in rows], float
    )


def _ranking_marks(task: Task, split: Split, scores: Sequence[np.ndarray]) -> np.ndarray:
    """Options that tie for first place share the point."""
    firsts = zip(split.items, (row == row.max() for row in scores), strict=True)
    return np.array([(first[item["answer_index"]] / first.sum(), 1) for item, first in firsts])


def _name_marks(task: Task, split: Split, scores: Sequence[np.ndarray]) -> np.ndarray:
    """F1's: each name that is given or is right is a point, and both are earned if they agree."""
    given, right = np.argmax(scores, 1), np.array([item["answer_index"] for item in split.items])
    neither = len(scores[0]) - 1
    possible = (given != neither).astype(float) + (right != neither)
    return np.stack([possible * (given == right), possible], 1)

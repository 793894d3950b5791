"""A config → its task, its training examples, and the splits that it is scored on."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from ufo_jax.data import benchmarks
from ufo_jax.data.benchmarks import Split
from ufo_jax.errors import InputError, ItemError
from ufo_jax.experiments.spans import SpanCoreference
from ufo_jax.files import read_examples
from ufo_jax.fitting import examples as example_rules
from ufo_jax.fitting.examples import Examples
from ufo_jax.tasks import Task
from ufo_jax.tasks.base import ENTAILMENT, NOT_ENTAILMENT
from ufo_jax.tasks.paper import PaperChoice, PaperCoreference, PaperEntailment
from ufo_jax.tasks.registry import KINDS

_KINDS = {"mctest": "choice", "gap": "coreference"}
_PAPER_TASKS = {"mctest": PaperChoice, "gap": PaperCoreference}


class Scored(NamedTuple):
    """A split, and its metrics as a function of each item's answer scores."""

    split: Split
    metrics: Callable[[Sequence[np.ndarray]], dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Dataset:
    """`dev` is there only if the recipe may look at dev labels."""

    task: Task
    examples: Examples
    evaluation: Scored
    dev: Scored | None = None

    def digest(self) -> str:
        """Changes when the data behind the same config does."""
        return digest(self.examples.items, self.examples.labels, *self.evaluation.split)


def digest(*values: Any) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def conversion_of(config: ConfigDict) -> str:
    return config.conversion or config.recipe


def load_dataset(config: ConfigDict) -> Dataset:
    return _from_files(config) if config.task == "files" else _from_benchmark(config)


def _benchmark_task(config: ConfigDict) -> Task:
    if config.method == "spans":
        return SpanCoreference()
    kind: Any = KINDS[_KINDS.get(config.task, "entailment")]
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
        return Scored(split, lambda scores: benchmarks.evaluate(name, split, scores))

    task, evaluation = _benchmark_task(config), scored(config.eval_split, config.eval_limit)
    if config.method == "zero_shot":
        return Dataset(task, Examples([], [], []), evaluation)
    k = -1 if config.method == "majority" else config.k
    train = benchmarks.sample_examples(name, load("train"), k, config.seed)
    if config.train_fraction < 1:
        order = np.random.default_rng(config.seed).permutation(len(train.items))
        train = train.take(order[: max(1, round(config.train_fraction * len(order)))].tolist())
    selects = config.recipe == "paper" and config.method != "majority"
    dev = scored("dev", config.dev_limit) if selects else None
    return Dataset(task, Examples(*train, range(len(train.items))), evaluation, dev)


def _from_files(config: ConfigDict) -> Dataset:
    train = read_examples(config.train_file)
    held_out = read_examples(config.eval_file, task=train.kind)
    try:
        task, usable = example_rules.prepare(KINDS[train.kind](), train.items, train.labels)
    except ItemError as error:
        row = train.row_numbers[error.index]
        raise InputError(f"{config.train_file}, row {row}: {error.reason}") from None
    answers = []
    for item, label, row in zip(held_out.items, held_out.labels, held_out.row_numbers, strict=True):
        try:
            answers.append(task.resolve(item, label))
        except InputError as error:
            raise InputError(f"{config.eval_file}, row {row}: {error}") from None
    split = benchmarks.sample_items(Split(list(held_out.items), answers), config.eval_limit)

    def accuracy(scores: Sequence[np.ndarray]) -> dict[str, float]:
        rows = zip(split.items, split.labels, scores, strict=True)
        right = [task.answers(item)[int(row.argmax())] == label for item, label, row in rows]
        return {"accuracy": 100 * float(np.mean(right))}

    examples = example_rules.choose(task, usable, config.k, config.seed)
    return Dataset(task, examples, Scored(split, accuracy))

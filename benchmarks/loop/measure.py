"""Each part's figures with `small`, and their table."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.loop.problems import TEMPLATES, Problem, Row, load_problem
from benchmarks.records import RESULTS, read_records
from ufo_jax import UFOEntail, tasks
from ufo_jax.evaluation.figures import expected_calibration_error
from ufo_jax.experiments.config import PAPER_SEEDS
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

ROUNDS = 2
_MIXED_LABELS, _MIXED_EXAMPLES, _MIXED_ROWS = 6, 36, 200

Figures = dict[str, float]


def _model(problem: Problem, **settings: Any) -> UFOEntail:
    task = tasks.Classification(problem.template, **settings)
    return UFOEntail(task, "small", problem.seed, progress=False)


def _fitted(problem: Problem, rows: Sequence[Row], **settings: Any) -> UFOEntail:
    return _model(problem, **settings).fit(*zip(*rows, strict=True))


def _accuracy(model: UFOEntail, problem: Problem) -> float:
    return 100 * model.score(*zip(*problem.test, strict=True))


def suggest(data_dir: Path, dataset: str, seed: int) -> Figures:
    """From two examples a class, each round adds eight, or one for each class if that is more."""
    problem = load_problem(data_dir, dataset, 2, seed)
    known = {text for text, _ in problem.examples}
    pool = [row for row in problem.pool if row[0] not in known]
    each, model = max(8, len(problem.labels)), _fitted(problem, problem.examples)
    for _ in range(ROUNDS):
        chosen = [pool[index] for index in model.suggest([text for text, _ in pool], each)]
        model.partial_fit(*zip(*chosen, strict=True))
    drawn = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))]
    by_chance = _fitted(problem, problem.examples + drawn[: ROUNDS * each])
    return {
        "Accuracy after rounds of `suggest`": _accuracy(model, problem),
        "Accuracy after as many random labels": _accuracy(by_chance, problem),
    }


def add(data_dir: Path, dataset: str, seed: int) -> Figures:
    problem = load_problem(data_dir, dataset, 8, seed)
    late, rows = problem.labels[seed % len(problem.labels)], problem.examples
    model = _fitted(problem, [row for row in rows if row[1] != late])
    model.partial_fit(*zip(*(row for row in rows if row[1] == late), strict=True))
    return {
        "Accuracy with one class added later": _accuracy(model, problem),
        "Accuracy with all classes at once": _accuracy(_fitted(problem, rows), problem),
    }


def multi_label(data_dir: Path, dataset: str, seed: int) -> Figures:
    """A text joins two messages, each of which has one of six intents three times in five."""
    problem = load_problem(data_dir, dataset, 8, seed)
    labels = sorted(np.random.default_rng(0).permutation(problem.labels)[:_MIXED_LABELS].tolist())

    def mixed(rows: Sequence[Row], count: int, seed: int) -> tuple[list[str], np.ndarray]:
        chosen = np.isin([label for _, label in rows], labels)
        shares = np.where(chosen, 0.6 / chosen.sum(), 0.4 / (~chosen).sum())
        pairs = np.random.default_rng(seed).choice(len(rows), (count, 2), p=shares)
        marks = [[label in (rows[a][1], rows[b][1]) for label in labels] for a, b in pairs]
        return [f"{rows[a][0]} {rows[b][0]}" for a, b in pairs], np.array(marks, int)

    texts, truth = mixed(problem.test, _MIXED_ROWS, 0)
    model, figures = _model(problem, labels=labels, multi_label=True), {}
    for name in ("zero-shot", "fitted"):
        beliefs = np.asarray(model.predict_proba(texts))
        right, confidence = (beliefs > 0.5) == truth, np.maximum(beliefs, 1 - beliefs)
        found = beliefs > 0.5
        f1 = 200 * (found & (truth > 0)).sum() / (found.sum() + truth.sum())
        error = expected_calibration_error(confidence.ravel(), right.ravel())
        figures[f"Several labels, {name}: micro F1"] = f1
        figures[f"Several labels, {name}: calibration error"] = error
        if name == "zero-shot":
            model.fit(*mixed(problem.pool, _MIXED_EXAMPLES, seed))
    return figures


PARTS: dict[str, tuple[Callable[[Path, str, int], Figures], Sequence[str], Sequence[int]]] = {
    "suggest": (suggest, list(TEMPLATES), PAPER_SEEDS),
    "add": (add, ["agnews", "banking77"], PAPER_SEEDS[:3]),
    "multi_label": (multi_label, ["banking77"], PAPER_SEEDS[:3]),
}


def table() -> str:
    rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(
        read_records(RESULTS, "loop"), key=lambda run: list(PARTS).index(run["part"])
    ):
        for name, value in run["figures"].items():
            rows[name][run["dataset"]].append(value)

    def cell(values: list[float]) -> str:
        return f"{mean_and_deviation(values)} ({len(values)})" if values else ""

    cells = [[name, *(cell(row[dataset]) for dataset in TEMPLATES)] for name, row in rows.items()]
    return markdown_table(["% (seeds)", *TEMPLATES], cells)

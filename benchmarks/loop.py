"""Suggesting, adding and several labels: python -m benchmarks.loop --data-dir DATA

All with `small`, on the examples and test rows of the classification benchmark. Each run adds a
line to results/loop.jsonl, and runs already there are skipped.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import f1_score

from benchmarks.classification.measure import calibration_error
from benchmarks.classification.problems import SEEDS, TEMPLATES, Problem, Row, load_problem
from ufo_jax import UFOEntail, tasks
from ufo_jax.experiments.config import PAPER_SEEDS
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

RESULTS = Path(__file__).parents[1] / "results" / "loop.jsonl"
ROUNDS = 2
_MIXED_LABELS, _MIXED_EXAMPLES, _MIXED_ROWS = 6, 36, 200

Figures = dict[str, float]


def _model(problem: Problem, **settings: Any) -> UFOEntail:
    task = tasks.Classification(problem.template, **settings)
    return UFOEntail(task, "small", problem.seed or 0, progress=False)


def _fitted(problem: Problem, rows: Sequence[Row], **settings: Any) -> UFOEntail:
    return _model(problem, **settings).fit(*zip(*rows, strict=True))


def _examples(problem: Problem) -> list[Row]:
    return list(zip(problem.train_texts, problem.train_labels, strict=True))


def _accuracy(model: UFOEntail, problem: Problem) -> float:
    return 100 * model.score(problem.test_texts, problem.test_labels)


def suggest(data_dir: Path, dataset: str, seed: int) -> Figures:
    """From two examples a class, each round adds eight, or one for each class if that is more."""
    problem = load_problem(data_dir, dataset, 2, seed)
    pool = [row for row in problem.pool if row[0] not in problem.train_texts]
    each, model = max(8, len(problem.labels)), _fitted(problem, _examples(problem))
    for _ in range(ROUNDS):
        chosen = [pool[index] for index in model.suggest([text for text, _ in pool], each)]
        model.partial_fit(*zip(*chosen, strict=True))
    drawn = [pool[index] for index in np.random.default_rng(seed).permutation(len(pool))]
    by_chance = _fitted(problem, _examples(problem) + drawn[: ROUNDS * each])
    return {
        "Accuracy after rounds of `suggest`": _accuracy(model, problem),
        "Accuracy after as many random labels": _accuracy(by_chance, problem),
    }


def add(data_dir: Path, dataset: str, seed: int) -> Figures:
    problem = load_problem(data_dir, dataset, 8, seed)
    late, rows = problem.labels[seed % len(problem.labels)], _examples(problem)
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

    test = list(zip(problem.test_texts, problem.test_labels, strict=True))
    texts, truth = mixed(test, _MIXED_ROWS, 0)
    model, figures = _model(problem, labels=labels, multi_label=True), {}
    for name in ("zero-shot", "fitted"):
        beliefs = np.asarray(model.predict_proba(texts))
        right, confidence = (beliefs > 0.5) == truth, np.maximum(beliefs, 1 - beliefs)
        error = calibration_error(confidence.ravel(), right.ravel())
        figures[f"Several labels, {name}: micro F1"] = 100 * f1_score(
            truth, beliefs > 0.5, average="micro"
        )
        figures[f"Several labels, {name}: calibration error"] = 100 * error
        if name == "zero-shot":
            model.fit(*mixed(problem.pool, _MIXED_EXAMPLES, seed))
    return figures


PARTS: dict[str, tuple[Callable[[Path, str, int], Figures], Sequence[str], Sequence[int]]] = {
    "suggest": (suggest, list(TEMPLATES), PAPER_SEEDS),
    "add": (add, ["agnews", "banking77"], SEEDS),
    "multi_label": (multi_label, ["banking77"], SEEDS),
}


def _runs(results: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, results.read_text().splitlines() if results.exists() else [])


def table() -> str:
    rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(_runs(RESULTS), key=lambda run: list(PARTS).index(run["part"])):
        for name, value in run["figures"].items():
            rows[name][run["dataset"]].append(value)

    def cell(values: list[float]) -> str:
        return f"{mean_and_deviation(values)} ({len(values)})" if values else ""

    cells = [[name, *(cell(row[dataset]) for dataset in TEMPLATES)] for name, row in rows.items()]
    return markdown_table(["% (seeds)", *TEMPLATES], cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--datasets", nargs="+", choices=TEMPLATES, default=list(TEMPLATES))
    parser.add_argument("--seeds", nargs="+", type=int, help="in place of each part's own")
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    for part in options.parts:
        measure, datasets, seeds = PARTS[part]
        for dataset in (name for name in datasets if name in options.datasets):
            for seed in options.seeds or seeds:
                run = {"part": part, "dataset": dataset, "seed": seed}
                if not any(run.items() <= done.items() for done in _runs(options.results)):
                    found = measure(options.data_dir, dataset, seed)
                    figures = {name: round(float(value), 2) for name, value in found.items()}
                    with options.results.open("a") as file:
                        print(json.dumps(run | {"figures": figures}), file=file)


if __name__ == "__main__":
    main()

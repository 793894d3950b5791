"""Coverage and width of count's intervals: python -m benchmarks.counting --suite-dir SUITE

A fast model fitted on ten examples a label answers the rest of a task's pool, which is the file.
Samples are then drawn from that file again and again. It prints the figures of docs/counting.md.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.suite.problems import Problem, problems
from ufo_jax import UFOEntail
from ufo_jax.counting import LEVEL, estimate_shares
from ufo_jax.intervals import wilson

TASKS = ["agnews", "finance", "goemotions"]
SIZES = (30, 100, 300)
DRAWS = 1000


def answered_file(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities and the true labels, each [rows, classes]."""
    examples = problem.examples(10, 0)
    model = UFOEntail(problem.task, "small", fast=True, progress=False).fit(*examples)
    rows = [row for row in zip(*problem.rows("pool"), strict=True) if row[0] not in examples[0]]
    labels = [label if isinstance(label, list) else [label] for _, label in rows]
    truths = np.array([[name in own for name in model.classes_] for own in labels], float)
    return np.asarray(model.predict_proba([item for item, _ in rows])), truths


def measure(probabilities: np.ndarray, truths: np.ndarray, size: int, multi_label: bool) -> Record:
    """In percent. The sample's own interval is Wilson's, allowing for the file's size too."""
    random, true, rows = np.random.default_rng(0), truths.mean(0), len(truths)
    covered, widths, errors, own_widths = [], [], [], []
    for _ in range(DRAWS):
        drawn = random.choice(rows, size, replace=False)
        share, low, high = estimate_shares(
            probabilities, probabilities[drawn], truths[drawn], multi_label=multi_label
        )
        covered.append((low <= true) & (true <= high))
        widths.append(high - low)
        errors.append(abs(share - true))
        own = [wilson(mean, size / (1 - size / rows), LEVEL) for mean in truths[drawn].mean(0)]
        own_widths.append(np.diff(own))
    best = probabilities.max(1, keepdims=True)
    answers = probabilities > 0.5 if multi_label else probabilities == best
    figures = {
        "coverage": np.mean(covered),
        "worst_coverage": np.mean(covered, 0).min(),
        "width": np.mean(widths),
        "own_width": np.mean(own_widths),
        "error": np.mean(errors),
        "raw_error": abs(answers.mean(0) - true).mean(),
    }
    return {"rows": rows, "sample": size} | {k: round(100 * v, 1) for k, v in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite-dir", type=Path, required=True)
    done = {record["task"] for record in read_records(RESULTS, "counting")}
    for problem in problems(parser.parse_args().suite_dir, TASKS):
        if problem.name not in done:
            probabilities, truths = answered_file(problem)
            for size in SIZES:
                figures = measure(probabilities, truths, size, problem.task.multi_label)
                append_record(RESULTS, "counting", {"task": problem.name} | figures)
    for record in read_records(RESULTS, "counting"):
        print("|", " | ".join(map(str, record.values())), "|")


if __name__ == "__main__":
    main()

"""Extraction, fields and redaction on the suite's six tasks. It runs what the results lack.

python -m benchmarks.extraction --suite-dir DIR
"""

import argparse
import itertools
import logging
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.suite.problems import Problem, Rows, problems
from ufo_jax.evaluation.spans import SpanOutcome, summarise_spans
from ufo_jax.fitting.config import FitConfig
from ufo_jax.fitting.examples import prepare
from ufo_jax.fitting.fit import fit
from ufo_jax.inference.extraction import propose
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.inference.span_records import record_of
from ufo_jax.store.features import FeatureStore
from ufo_jax.store.stored_encoders import stored_model
from ufo_jax.tasks import Fields
from ufo_jax.text.values import one_line

TASKS = ["wnut17", "restaurant", "snips", "music", "pii", "receipts"]
FIGURES = ("f1", "rows_right", "spans_left", "other_text_masked", "ece", "estimate")
_KEY = ("task", "model", "k", "draw", "split")


def _with_answers(rows: Rows) -> Rows:
    items, labels = rows
    answers = [item.get("fields", label) for item, label in zip(items, labels, strict=True)]
    return [item["text"] for item in items], answers


def _as_published(truth: dict[str, str], true: list[Any], text: str) -> list[Any]:
    """`evaluate` allows for a value typed in another form, and this only for its spacing."""
    return [
        span
        if one_line(text[span["start"] : span["end"]]) == one_line(truth[span["label"]])
        else span | {"end": 0}
        for span in true
    ]


def measure(
    problem: Problem, config: FitConfig, k: int, draw: int, split: str, store: FeatureStore
) -> Record:
    of_fields = "fields" in problem.rows(split)[0][0]
    examples = _with_answers(problem.examples(k, draw))
    model = fit(*prepare(Fields() if of_fields else problem.task, *examples), config, store).model
    (texts, truths), outcomes = _with_answers(problem.rows(split)), []
    proposals = propose(stored_model(model, store), texts)
    for row, (text, truth, found) in enumerate(zip(texts, truths, proposals, strict=True)):
        true, answer = model.task.as_spans(text, truth, record_of(model, found, DecisionRule()))
        masked = None if of_fields else record_of(model, found, DecisionRule(), True)["spans"]
        true = _as_published(truth, true, text) if of_fields else true
        outcomes.append(SpanOutcome(row, text, true, answer, masked))
    summary = summarise_spans(outcomes).to_json()
    figures = {name: own for name, own in summary.items() if isinstance(own, float)}
    figures |= summary.get("redaction", {}) | {"estimate": 100 * model.review.estimate.accuracy}
    rounded = {name: round(own, 2) for name, own in figures.items()}
    return {"rows": len(texts), **rounded, "arithmetic": model.scorer.encoder.precision}


def table(records: list[Record], figure: str) -> str:
    """The mean over the draws."""
    records = [run for run in records if figure in run]
    tasks = list(dict.fromkeys(run["task"] for run in records))
    lines = [[figure, *tasks], ["---"] * (1 + len(tasks))]
    for model, k in sorted({(run["model"], run["k"]) for run in records}):
        own = [run for run in records if (run["model"], run["k"]) == (model, k)]
        cells = ([run[figure] for run in own if run["task"] == task] for task in tasks)
        lines.append([f"{model}, k = {k}", *(f"{fmean(c):.1f}" if c else "" for c in cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--results-dir", type=Path, default=RESULTS)
    add("--tasks", nargs="+", default=TASKS)
    add("--models", nargs="+", default=["deberta"])
    add("--precision", default="auto")
    add("--k", nargs="+", type=int, default=[10])
    add("--draws", type=int, default=3)
    add("--split", choices=("dev", "test"), default="test")
    args = parser.parse_args(arguments)
    logging.getLogger("ufo_jax").setLevel(logging.ERROR)

    def recorded() -> list[Record]:
        records = read_records(args.results_dir, "extraction")
        return [run for run in records if run["split"] == args.split]

    for model, problem in itertools.product(args.models, problems(args.suite_dir, args.tasks)):
        config, store = FitConfig(model, precision=args.precision), FeatureStore()
        for k, draw in itertools.product(args.k, range(args.draws)):
            key = dict(zip(_KEY, (problem.name, model, k, draw, args.split), strict=True))
            if any(key.items() <= run.items() for run in recorded()):
                continue
            began = time.process_time()
            record = key | measure(problem, config, k, draw, args.split, store)
            append_record(args.results_dir, "extraction", record | {"machine": describe_machine()})
            print(f"{record} in {time.process_time() - began:.0f} s of processor time", flush=True)
    print(*(table(recorded(), figure) for figure in FIGURES), sep="\n\n")


if __name__ == "__main__":
    main()

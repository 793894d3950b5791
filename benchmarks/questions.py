"""Several questions beside one: python -m benchmarks.questions --suite-dir SUITE

Each of the suite's tasks is one question, fitted on its own examples. Every question is then put
to an equal mix of the tasks' test texts, and is scored on its own.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.records import RESULTS, append_record
from benchmarks.suite.problems import problems
from ufo_jax import UFOEntail, tasks


def timed(model: UFOEntail, texts: list[Any]) -> tuple[list[Any], float]:
    """The answers, and the processor's seconds."""
    model.predict(texts[:2])  # The networks are opened at first use.
    start = time.process_time()
    return model.predict(texts), time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--tasks", nargs="+", default=["sst2", "sst5", "subj"])
    add("--model", default="base")
    add("--fast", action="store_true")
    add("--k", type=int, default=10)
    add("--texts", type=int, default=100, help="of each task")
    add("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    asked = problems(options.suite_dir, options.tasks)
    items, labels, texts, truths = [], [], [], []
    for problem in asked:
        for item, label in zip(*problem.examples(options.k, 0), strict=True):
            items.append(item)
            labels.append({problem.name: label})
        for item, label in list(zip(*problem.rows("test"), strict=True))[: options.texts]:
            texts.append(item["text"])
            truths.append((problem.name, label))
    task = tasks.Questions({problem.name: problem.task for problem in asked})
    model = UFOEntail(task, options.model, fast=options.fast, progress=False).fit(items, labels)

    together, seconds = timed(model, texts)
    alone = {name: timed(part, texts) for name, part in model.questions_.items()}
    own = list(enumerate(truths))
    record = {name: vars(options)[name] for name in ("tasks", "model", "fast", "k", "texts")} | {
        "seconds": seconds,
        "seconds_alone": [taken for _, taken in alone.values()],
        "times_one": seconds / fmean(taken for _, taken in alone.values()),
        "accuracy": 100 * fmean(together[n][name] == truth for n, (name, truth) in own),
        "accuracy_alone": 100 * fmean(alone[name][0][n] == truth for n, (name, truth) in own),
    }
    append_record(options.results, "questions", record)
    print(record)


if __name__ == "__main__":
    main()

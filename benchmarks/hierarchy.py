"""What falling back to a parent gains: python -m benchmarks.hierarchy --suite-dir SUITE

The labels are CLINC150's intents under their domains, and the texts are from its test split.
"""

import argparse
import json
from pathlib import Path

from benchmarks.suite.problems import Problem, Rows
from ufo_jax import UFOEntail, tasks
from ufo_jax.evaluation.levels import by_level

DOMAINS = ("banking", "credit_cards", "travel", "work")
INTENTS = 5  # The first of each domain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite-dir", type=Path, required=True)
    parser.add_argument("--model", default="small")
    parser.add_argument("--k", type=int, default=1)
    parser.add_argument("--min-confidence", type=float, default=0.9)
    options = parser.parse_args()
    problem = Problem(options.suite_dir / "clinc150")
    domains = json.loads((problem.folder / "domains.json").read_bytes())
    paths = {name: f"{top} > {name}" for top in DOMAINS for name in domains[top][:INTENTS]}

    def nested(rows: Rows) -> Rows:
        kept = [(item, paths[label]) for item, label in zip(*rows, strict=True) if label in paths]
        return [item for item, _ in kept], [label for _, label in kept]

    task = tasks.Classification(hierarchy=" > ")
    model = UFOEntail(task, options.model, min_confidence=options.min_confidence, progress=False)
    model.fit(*nested(problem.examples(options.k, 0)))
    items, truths = nested(problem.rows("test"))
    print(f"{len(items)} texts")
    for level in by_level(model.task_.tree, truths, model.predict(items)):
        print(level)


if __name__ == "__main__":
    main()

"""Tasks whose labels are not MNLI's: python -m benchmarks.relabelled --data-dir DATA

Examples come from MNLI's training pairs and scores from its matched dev set, both relabelled.
"""

import argparse
import json
from pathlib import Path

from benchmarks.records import RESULTS
from ufo_jax import UFOEntail, tasks
from ufo_jax.data import benchmarks
from ufo_jax.experiments.config import PAPER_SEEDS

DEV_ROWS = 1000
# What entailment, neutral and contradiction become.
RELABELLINGS = {
    "as published": ("entailment", "neutral", "contradiction"),
    "neutral counts as entailment": ("entailment", "entailment", "not_entailment"),
    "entailment and contradiction swapped": ("contradiction", "neutral", "entailment"),
    "neutral and contradiction swapped": ("entailment", "contradiction", "neutral"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--model", default="small")
    parser.add_argument("--results", type=Path, default=RESULTS / "relabelled.jsonl")
    options = parser.parse_args()
    train, dev = (
        benchmarks.load_split("mnli", part, options.data_dir) for part in ("train", "dev")
    )
    train, dev = benchmarks.sample_items(train, 1000), benchmarks.sample_items(dev, DEV_ROWS)
    runs = []
    for name, labels in RELABELLINGS.items():
        renamed = dict(zip(RELABELLINGS["as published"], labels, strict=True))
        task = tasks.Entailment(labels=sorted(set(labels)))
        for k, seed in [(0, 0), *((10, seed) for seed in PAPER_SEEDS)]:
            model = UFOEntail(task, options.model, seed, k=k or None)
            if k:
                model.fit(train.items, [renamed[label] for label in train.labels])
            accuracy = 100 * model.score(dev.items, [renamed[label] for label in dev.labels])
            runs.append({"model": options.model, "labels": name, "k": k, "seed": seed})
            runs[-1]["accuracy"] = accuracy
    options.results.write_text("".join(json.dumps(run) + "\n" for run in runs))


if __name__ == "__main__":
    main()

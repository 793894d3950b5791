"""Relations on SemEval-2010 Task 8: python -m benchmarks.relations --data-dir DATA

The 19 labels are used as published, with no descriptions. Finished runs are skipped.
"""

import argparse
import random
import re
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.records import RESULTS, append_record, read_records
from ufo_jax import UFOEntail, tasks
from ufo_jax.evaluation.figures import expected_calibration_error
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

TEST_ROWS = 200
_RECORD = re.compile(r'^\d+\t"(.*)"\s*\n(\S+)', re.MULTILINE)


def read(file: Path) -> list[tuple[dict[str, str], str]]:
    rows = []
    for sentence, label in _RECORD.findall(file.read_text()):
        head, tail = (re.findall(f"<{tag}>(.*?)</{tag}>", sentence)[0] for tag in ("e1", "e2"))
        rows.append(
            ({"text": re.sub("</?e[12]>", "", sentence), "head": head, "tail": tail}, label)
        )
    return rows


def official_f1(predicted: list[str], gold: list[str]) -> float:
    """Macro F1 over the nine relations without Other; a wrong direction is a wrong answer."""
    scores = []
    for relation in sorted({label.split("(")[0] for label in gold} - {"Other"}):
        hits = sum(p == g and g.startswith(relation) for p, g in zip(predicted, gold, strict=True))
        scores.append(2 * hits / sum(label.startswith(relation) for label in predicted + gold))
    return 100 * float(np.mean(scores))


def table() -> str:
    runs, rows = read_records(RESULTS, "relations"), []
    for k in sorted({run["k"] for run in runs}):
        own = [run for run in runs if run["k"] == k]
        figures = ([run[name] for run in own] for name in ("accuracy", "f1", "ece"))
        rows.append([str(k), *map(mean_and_deviation, figures)])
    return markdown_table(["k", "Accuracy", "Official F1", "Calibration error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--model", default="small")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--k", nargs="+", type=int, default=(0, 1, 5, 10))
    parser.add_argument("--seeds", nargs="+", type=int, default=(42, 16, 32))
    parser.add_argument("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    folder = options.data_dir / "semeval2010_task8"
    train_items, train_labels = zip(*read(folder / "TRAIN_FILE.TXT"), strict=True)
    test = random.Random(0).sample(read(folder / "TEST_FILE_FULL.TXT"), TEST_ROWS)
    gold = [label for _, label in test]
    task = tasks.Relation(labels=sorted(set(train_labels)))
    done = read_records(options.results_dir, "relations")
    for k in options.k:
        for seed in options.seeds if k else [0]:
            run: dict[str, Any] = {"model": options.model, "precision": options.precision}
            run |= {"k": k, "seed": seed}
            if any(run.items() <= one.items() for one in done):
                continue
            model = UFOEntail(task, options.model, seed, k=k, precision=options.precision)
            if k:
                model.fit(train_items, train_labels)
            answers = model.predict_details([item for item, _ in test])
            predicted = [answer["label"] for answer in answers]
            right = np.array(predicted) == gold
            run |= {
                "n": len(gold),
                "accuracy": 100 * float(right.mean()),
                "f1": official_f1(predicted, gold),
                "ece": expected_calibration_error([one["confidence"] for one in answers], right),
            }
            append_record(options.results_dir, "relations", run)


if __name__ == "__main__":
    main()

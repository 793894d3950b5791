"""What a lower precision costs in zero-shot accuracy, on a dev split.

python -m benchmarks.speed.rounding --data-dir DIR --model small --split scitail
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.records import RESULTS, append_record, read_records
from benchmarks.speed.pairs import LabelledPair, rte_dev, scitail
from ufo_jax import UFOEntail, tasks
from ufo_jax.experiments.tables import markdown_table

SPLITS = {"rte": "RTE dev", "scitail": "SciTail dev"}


def read_split(data_dir: Path, split: str, every: int) -> list[LabelledPair]:
    return (rte_dev(data_dir, 0) if split == "rte" else scitail(data_dir, "dev"))[::every]


def entailment(model: str, precision: str, pairs: list[LabelledPair]) -> np.ndarray:
    estimator = UFOEntail(tasks.Entailment(), model, precision=precision)
    column = list(estimator.classes_).index("entailment")
    return np.asarray(estimator.predict_proba([pair[:2] for pair in pairs]))[:, column]


def compare(pairs: list[LabelledPair], exact: np.ndarray, rounded: np.ndarray) -> dict[str, Any]:
    entailed = np.array([label == "entailment" for _, _, label in pairs])
    return {
        "pairs": len(pairs),
        "float32_accuracy": 100 * float(((exact > 0.5) == entailed).mean()),
        "accuracy": 100 * float(((rounded > 0.5) == entailed).mean()),
        "changed": int(((exact > 0.5) != (rounded > 0.5)).sum()),
        "mean_difference": float(np.abs(exact - rounded).mean()),
        "largest_difference": float(np.abs(exact - rounded).max()),
    }


def render() -> str:
    header = ["Model", "Data", "Pairs", "Precision", "Accuracy", "In float32", "Answers changed"]
    rows = [
        [f"`{run['model']}`", SPLITS[run["split"]], str(run["pairs"]), run["precision"]]
        + [f"{run['accuracy']:.1f}", f"{run['float32_accuracy']:.1f}", str(run["changed"])]
        + [f"{run['mean_difference']:.3f}; {run['largest_difference']:.2f}"]
        for run in read_records(RESULTS, "rounding")
    ]
    return markdown_table([*header, "Probability moved: mean; most"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="holds rte and scitail")
    parser.add_argument("--model", required=True)
    parser.add_argument("--split", choices=SPLITS, required=True)
    parser.add_argument("--precision", choices=("int8", "bfloat16"), default="int8")
    parser.add_argument("--every", type=int, default=1, help="take every Nth pair")
    options = parser.parse_args()
    pairs = read_split(options.data_dir, options.split, options.every)
    found = (entailment(options.model, one, pairs) for one in ("float32", options.precision))
    run = {name: getattr(options, name) for name in ("model", "split", "precision", "every")}
    append_record(RESULTS, "rounding", run | compare(pairs, *found))
    print(render())


if __name__ == "__main__":
    main()

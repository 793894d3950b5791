"""The result files: one per system, one JSON line per run."""

import json
from pathlib import Path
from typing import Any

RESULTS_DIR = Path("results/classification")
SYSTEMS = (
    "ufo_small",
    "ufo_small_unlabelled",
    "ufo_large",
    "ufo_deberta-large",
    "ufo_deberta-large_unlabelled",
    "setfit",
    "setfit_templated",
    "setfit_e5",
    "setfit_e5_unscaled",
    "pipeline_small",
    "pipeline_large",
)

Record = dict[str, Any]


def read_records(results_dir: Path, system: str) -> list[Record]:
    path = results_dir / f"{system}.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def append_record(results_dir: Path, record: Record) -> None:
    results_dir.mkdir(parents=True, exist_ok=True)
    with (results_dir / f"{record['system']}.jsonl").open("a") as file:
        file.write(json.dumps(record) + "\n")

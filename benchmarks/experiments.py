"""The sweeps behind docs/results.md: python -m benchmarks.experiments NAME --data-dir DATA

Each finished run adds a line to results/experiments/NAME.jsonl, and runs already there are skipped.
"""

import argparse
from pathlib import Path
from typing import Any

from benchmarks.records import RESULTS, Record, append_record, read_records
from benchmarks.reproduction.curves import read_curves
from ufo_jax.experiments.config import PAPER_SEEDS
from ufo_jax.experiments.run import closing_line, run
from ufo_jax.experiments.sweep import cells, load_config

ROOT = Path(__file__).parents[1]
RESULTS_DIR = RESULTS / "experiments"
_SEEDS = "seed=42,16,32"
_FIVE_SEEDS = "seed=" + ",".join(map(str, PAPER_SEEDS))
_ABLATION = f"model=small {_SEEDS} task=scitail eval_split=dev eval_limit=300 k=10"
_ZERO_SHOT_ON_DEV = "method=zero_shot eval_split=dev eval_limit=300"
_PAPER = "recipe=paper source=mnli k=10"
_WHOLE_SCITAIL = f"{_PAPER} task=scitail seed=42 dev_limit=400 dev_every=10"
_PAPER_MCTEST = f"{_PAPER} task=mctest {_SEEDS} dev_limit=100"
# With more memory, the frozen layers would run for steps that are never reached.
_QUICK = f"{_PAPER} k=1,3,5,10 seed=42 memory_gb=0.02 checkpoint_seconds=600"
_QUICK_RTE = f"{_QUICK} task=rte eval_limit=1200"
_QUICK_SCITAIL = f"{_QUICK} task=scitail eval_limit=1000 dev_limit=300"
_QUICK_MCTEST = f"{_QUICK} task=mctest eval_limit=100 dev_limit=30"
_QUICK_GAP = f"{_QUICK} task=gap eval_limit=300 dev_limit=80"
_SHORT = "steps=40 dev_every=5 patience=10"
_ALL_OF_DEV = f"{_QUICK} task=scitail k=10 method=ufo steps=20 dev_every=2 patience=0 dev_limit=0"
_EVERY_STEP = f"{_SEEDS} k=1 method=ufo steps=8 dev_every=1 dev_limit=80"
# At the authors' 1e-6 the new block needs over a hundred steps.
_UFO_RTE = f"{_QUICK_RTE} {_SHORT} method=ufo block_learning_rate=1e-4 patience=0"
# It learns on the source alone, so with one length of run every cell has the same weights.
_PROTONET = "method=protonet steps=20 dev_every=20"
_LAST_STEP = "dev_limit=1 dev_every=1000"
_TARGET_ONLY = f"{_QUICK} method=target_only {_LAST_STEP}"
# One pass over GAP's 4,000 training pairs, scored after each tenth of them.
_ONE_PASS = (
    "model=small recipe=paper conversion=default task=gap k=-1 seed=42 target_pairs=8 steps=500"
    " dev_every=50 dev_limit=300 eval_limit=600 learning_rate=4e-5 block_learning_rate=1e-3"
    " checkpoint_seconds=600"
)
# Overrides of configs/table1.py, as `ufo-jax sweep` takes them after --set. A sweep of Table 1
# whose name has no method runs `ufo`, and one whose name has no k runs every k.
SWEEPS = {
    # Between them, these three do what `fit` does.
    "default_pairs": "task=rte,scitail method=probe k=10",
    "default_choice": "task=mctest model=base method=probe k=10",
    "default_coreference": f"task=gap method=stilts probe=true k=10 {_SEEDS}",
    "zero_shot_small": "method=zero_shot model=small",
    "zero_shot_base": "method=zero_shot model=base",
    "zero_shot_large": "method=zero_shot model=large",
    "zero_shot_deberta-large": "method=zero_shot model=deberta-large precision=bfloat16",
    "dev_base": f"{_ZERO_SHOT_ON_DEV} model=base",
    "dev_large": f"{_ZERO_SHOT_ON_DEV} model=large",
    "dev_stilts": f"{_ABLATION} method=stilts",
    "dev_means": f"{_ABLATION} method=ufo probe=false",
    "paper_conversion": (
        "model=small task=mctest,gap method=zero_shot eval_split=dev eval_limit=200"
        " conversion=paper"
    ),
    "figure_4": f"{_ONE_PASS} method=spans,target_only",
    "paper_majority": "recipe=paper source=mnli method=majority",
    "paper_target_only": f"{_TARGET_ONLY} task=rte,scitail eval_limit=200",
    "paper_rte_zero_shot": f"{_PAPER} task=rte method=zero_shot",
    "paper_rte_k1": f"{_UFO_RTE} k=1",
    "paper_rte_k3_5": f"{_UFO_RTE} k=3,5 dev_every=10",
    "paper_rte_k10": f"{_UFO_RTE} k=10 dev_every=10 steps=100 {_SEEDS}",
    "paper_rte_stilts_k1_3_5": f"{_QUICK_RTE} k=1,3,5 dev_every=25 method=stilts",
    "paper_rte_stilts_k10": f"{_QUICK_RTE} k=10 dev_every=25 method=stilts {_SEEDS}",
    "paper_rte_protonet": f"{_QUICK_RTE} {_PROTONET}",
    "paper_scitail_k1_3_5": f"{_QUICK_SCITAIL} {_SHORT} k=1,3,5 method=ufo",
    "paper_scitail_k10": f"{_ALL_OF_DEV} {_FIVE_SEEDS}",
    "paper_scitail_stilts_k1_3_5": f"{_QUICK_SCITAIL} k=1,3,5 dev_every=25 method=stilts",
    "paper_scitail_baselines_k10": f"{_WHOLE_SCITAIL} method=zero_shot,stilts",
    "paper_scitail_protonet": f"{_QUICK_SCITAIL} {_PROTONET}",
    "paper_mctest_k1": f"{_QUICK_MCTEST} {_EVERY_STEP} {_FIVE_SEEDS}",
    "paper_mctest_k3_5": f"{_QUICK_MCTEST} k=3,5 method=ufo steps=8 dev_every=2",
    "paper_mctest_k10": f"{_PAPER_MCTEST} dev_every=5 method=zero_shot,ufo authors_adam=false",
    "paper_mctest_stilts_k1_3_5": f"{_QUICK_MCTEST} k=1,3,5 method=stilts {_LAST_STEP}",
    "paper_mctest_stilts_k10": f"{_PAPER_MCTEST} dev_every=50 method=stilts",
    "paper_mctest_protonet": f"{_QUICK_MCTEST} {_PROTONET}",
    "paper_mctest_target_only": f"{_TARGET_ONLY} task=mctest eval_limit=30 steps=20",
    "paper_gap_k1": f"{_QUICK_GAP} {_EVERY_STEP}",
    "paper_gap_k3_5": f"{_QUICK_GAP} {_SHORT} k=3,5 method=zero_shot,ufo",
    "paper_gap_k10": f"{_QUICK_GAP} {_SHORT} k=10 method=ufo {_SEEDS}",
    "paper_gap_stilts_k1_3_5": f"{_QUICK_GAP} k=1,3,5 dev_every=25 method=stilts",
    "paper_gap_stilts_k10": f"{_QUICK_GAP} k=10 dev_every=25 method=stilts {_SEEDS}",
    "paper_gap_protonet": f"{_QUICK_GAP} {_PROTONET}",
    "paper_gap_target_only": f"{_TARGET_ONLY} task=gap eval_limit=50 dev_limit=20",
}


def read_runs(name: str, folder: Path = RESULTS_DIR) -> list[Record]:
    return read_records(folder, name)


def _cell(config: Any) -> tuple[Any, ...]:
    return tuple(config[field] for field in ("task", "method", "k", "train_fraction", "seed"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SWEEPS)
    parser.add_argument("--data-dir", required=True)
    parser.add_argument("--only", nargs="+", default=(), help="such as task=rte method=ufo k=1")
    parser.add_argument("--workdir", type=Path, default=Path("runs/results"))
    parser.add_argument("--results-dir", type=Path, default=RESULTS_DIR)
    options = parser.parse_args()
    places = [f"data_dir={options.data_dir}", f"cache_dir={options.workdir / 'activations'}"]
    overrides = [*SWEEPS[options.name].split(), *options.only, *places]
    config = load_config(str(ROOT / "configs" / "table1.py"), overrides)
    done = {_cell(one["config"]) for one in read_runs(options.name, options.results_dir)}
    for cell, place in cells(config, options.workdir / options.name):
        if _cell(cell) not in done and (results := run(cell, place, keep_model=False)):
            del results["config"]["data_dir"]
            del results["training_seconds"]  # These runs share their machine.
            if results["used_dev_labels"]:
                results["curves"] = read_curves(place)
            append_record(options.results_dir, options.name, results)
            print(closing_line(results), flush=True)


if __name__ == "__main__":
    main()

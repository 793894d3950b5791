"""Changes to the paper's recipe that might let its block beat plain fine-tuning."""

from collections.abc import Callable, Sequence

from benchmarks.records import Record
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

_TRIALS = {
    "block_paper": "the block, at 1e-4",
    "block_annealed": "with warm-up, decay and clipping",
    "block_adam": "with the authors' AdamW",
    "block_slow": "the block, and the encoder at 1e-5",
    "block_gate": "with a faster λ, and each query left out",
    "block_none": "STILTS at 1e-4",
    "block_none_slow": "STILTS at 1e-5",
}


def table(read_runs: Callable[[str], Sequence[Record]]) -> str:
    trials = {sweep: runs for sweep in _TRIALS if (runs := read_runs(sweep))}
    unaided = mean_and_deviation([runs[0]["zero_shot_score"] for runs in trials.values()][:1])
    rows = [["zero-shot", "", unaided, unaided, ""]]
    for sweep, runs in trials.items():
        scores = [run["curves"]["dev_score"][1] for run in runs]
        gates = [run["curves"]["lambda"][1][-1] for run in runs if "lambda" in run["curves"]]
        figures = [max(one) for one in scores], [one[-1] for one in scores], gates
        cells = (mean_and_deviation(one) if one else "" for one in figures)
        rows.append([_TRIALS[sweep], f"`{sweep}`", *cells])
    return markdown_table(["", "Sweep", "Best step", "Last step", "Last λ"], rows)

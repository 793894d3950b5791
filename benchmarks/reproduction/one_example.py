"""UFO-Entail at k = 1, with each of the released code's ways that might close its gap."""

from collections.abc import Callable, Sequence

from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table

_TRIALS = {
    "paper_gap_fewer": "Table 1's: dev at every step",
    "one_gap": "dev at every fifth",
    "one_gap_adam": "and the authors' AdamW",
    "one_gap_loss": "and their loss too",
    "paper_mctest_fewer": "Table 1's: dev at every fifth step",
    "one_mctest_loss": "and the authors' AdamW and loss",
}


def table(read_runs: Callable[[str], Sequence[Record]]) -> str:
    rows = [
        [
            *(TASKS[run["task"]], title, str(run["seed"])),
            ", ".join(f"{score:.0f}" for score in run["curves"]["dev_score"][1]),
            f"{run['score']:.1f}",
        ]
        for sweep, title in _TRIALS.items()
        for run in read_runs(sweep)
    ]
    return markdown_table(["Task", "Trial", "Seed", "Dev, in order", "Test"], rows)

"""UFO-Entail at k = 1, as Table 1 has it and with another optimiser, loss or dev schedule."""

from collections.abc import Callable, Sequence

from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table

_TRIALS = {
    "paper_mctest_fewer": "Table 1's",
    "one_mctest_every": "ε = 1e-8",
    "one_mctest": "ε = 1e-8; dev at every fifth step",
    "one_mctest_loss": "the authors' loss; dev at every fifth step",
    "paper_gap_fewer": "Table 1's",
    "one_gap_every": "ε = 1e-8",
    "one_gap": "dev at every fifth step",
    "one_gap_loss": "the authors' loss; dev at every fifth step",
    "paper_rte_fewer": "Table 1's",
    "one_rte": "stopped after 10 steps without a better dev score",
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

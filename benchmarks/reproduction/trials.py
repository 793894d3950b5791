"""UFO-Entail as Table 1 has it, and with another optimiser, loss or dev schedule."""

from collections.abc import Callable, Sequence

from benchmarks.records import Record
from benchmarks.reproduction.curves import chosen_step
from ufo_jax.experiments.paper_figures import TASKS
from ufo_jax.experiments.tables import markdown_table, mean_and_deviation

ReadRuns = Callable[[str], Sequence[Record]]
_ONE_EXAMPLE = {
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
_TEN_EXAMPLES = {
    "paper_scitail_ten": "Table 1's",
    "ten_scitail_loss_whole": "the authors' loss",
    "ten_scitail": "samples",
    "ten_scitail_loss": "samples; the authors' loss; 100 steps",
    "ten_scitail_plain": "samples; ε = 1e-8",
    "ten_scitail_whole": "400 dev pairs; ε = 1e-8; 500 steps",
    "paper_rte": "Table 1's",
    "ten_rte": "40 steps",
    "ten_rte_plain": "ε = 1e-8; 40 steps",
    "paper_gap": "Table 1's",
    "ten_gap_plain": "ε = 1e-8",
}


def one_example(read_runs: ReadRuns) -> str:
    rows = [
        [
            *(TASKS[run["task"]], title, str(run["seed"])),
            ", ".join(f"{score:.0f}" for score in run["curves"]["dev_score"][1]),
            f"{run['score']:.1f}",
        ]
        for sweep, title in _ONE_EXAMPLE.items()
        for run in read_runs(sweep)
    ]
    return markdown_table(["Task", "Trial", "Seed", "Dev, in order", "Test"], rows)


def ten_examples(read_runs: ReadRuns) -> str:
    rows = []
    for sweep, title in _TEN_EXAMPLES.items():
        if runs := [run for run in read_runs(sweep) if (run["method"], run["k"]) == ("ufo", 10)]:
            by_seed = [
                [str(run["seed"]), str(chosen_step(run["curves"])), f"{run['score']:.1f}"]
                for run in runs
            ]
            seeds, steps, scores = map(", ".join, zip(*by_seed, strict=True))
            best = mean_and_deviation([max(run["curves"]["dev_score"][1]) for run in runs])
            rows.append([TASKS[runs[0]["task"]], title, seeds, steps, best, scores])
    return markdown_table(["Task", "Trial", "Seeds", "Step kept", "Its dev score", "Test"], rows)

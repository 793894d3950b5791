"""Write the docs' tables and Figure 4 from the result files: python -m benchmarks.pages

A table stands between `<!-- table NAME -->` and `<!-- end -->`.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path

from benchmarks import documents, fitting, paper_tasks, relations, routes
from benchmarks.experiments import ROOT, SWEEPS, read_runs
from benchmarks.records import Record
from benchmarks.reproduction import figure_4, one_step
from benchmarks.reproduction import table as reproduction
from benchmarks.speed import classification, rounding
from benchmarks.speed import table as speed
from benchmarks.suite import table as suite

_REGION = re.compile(r"(<!-- table (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
PAGES = [*sorted(ROOT.glob("docs/**/*.md")), ROOT / "benchmarks" / "README.md"]


def paper_runs() -> list[Record]:
    names = [name for name in SWEEPS if name.startswith("paper_")]
    return [run for name in names for run in read_runs(name) if run["recipe"] == "paper"]


_TABLES: dict[str, Callable[[], str]] = {
    "table_1": lambda: reproduction.table_1(paper_runs()),
    "shortcuts": lambda: reproduction.shortcuts(paper_runs()),
    "one_step": one_step.table,
    "ablations": paper_tasks.ablations,
    "defaults": paper_tasks.defaults,
    "documents": documents.accuracy_table,
    "relations": relations.table,
    "routes": routes.table,
    "speed": lambda: speed.render(json.loads(speed.RESULTS_FILE.read_text())),
    "rounding": rounding.render,
    "suite": suite.default_and_small,
    "suite_cut": suite.at_the_cut,
    "suite_fast": suite.fast_models,
    "suite_models": lambda: suite.base_models(["base", "large"]),
    "suite_curve": suite.learning_curve,
    "suite_setfit": suite.beside_setfit,
    "fitting": fitting.table,
    "classification_rates": classification.table,
}


def refreshed(page: Path) -> str:
    text = page.read_text("utf-8")
    return _REGION.sub(lambda found: f"{found[1]}\n{_TABLES[found[2]]()}\n\n{found[3]}", text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page), "utf-8")
    figure_4.figure(read_runs("figure_4")).savefig(ROOT / "docs" / "figure4.png", dpi=90)

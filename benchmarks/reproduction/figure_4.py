"""The paper's Figure 4 from one pass over GAP's training set, scored as the pass goes."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import FIGURE_4

_STYLES = {"spans": ("spans", "C1"), "target_only": ("entailment", "C0")}


def figure(runs: Sequence[Record]) -> Figure:
    picture = Figure(figsize=(7, 4.5), layout="constrained")
    axes = picture.subplots()
    for run in runs:
        method, (steps, scores) = run["method"], run["curves"]["dev_score"]
        name, colour = _STYLES[method]
        shares = [100 * step / run["steps"] for step in steps]
        axes.plot(shares, scores, "o-", color=colour, label=f"{name}: ours, base, one pass, dev")
        label = f"{name}: the paper's, large, ten passes, test"
        axes.plot(range(10, 101, 10), FIGURE_4[method], "x:", color=colour, label=label)
    axes.set(xlabel="share of the training passages (%)", ylabel="GAP F1")
    picture.legend(loc="outside lower center", fontsize="small", ncols=2)
    return picture

"""The paper's Figure 4 from one pass over GAP's training set, scored as the pass goes."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from benchmarks.records import Record
from ufo_jax.experiments.paper_figures import paper_score

_NAMES = {"spans": "(pronoun, entity) classifier", "target_only": "entailment"}


def figure(runs: Sequence[Record]) -> Figure:
    picture = Figure(figsize=(6, 4), layout="constrained")
    axes = picture.subplots()
    for run in runs:
        steps, scores = run["curves"]["dev_score"]
        shares = [100 * step / run["steps"] for step in steps]
        axes.plot(shares, scores, "o-", label=f"{_NAMES[run['method']]}, roberta-base")
    published = paper_score("gap", "target_only", -1)
    axes.plot([100], [published], "kx", label="the paper's entailment, roberta-large, on test")
    axes.set(xlabel="share of the training passages (%)", ylabel="GAP F1 on dev")
    axes.legend(loc="lower right", fontsize="small")
    return picture

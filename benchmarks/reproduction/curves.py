"""What a run logged at each step."""

import json
from collections import defaultdict
from pathlib import Path

Curves = dict[str, list[list[float]]]  # For each name, the steps and then the values.
_KEPT = ("l_S", "l_T", "lambda", "dev_score")


def read_curves(workdir: Path) -> Curves:
    """Empty for a run that shares another's weights, and so logs nothing."""
    curves: Curves = defaultdict(lambda: [[], []])
    file = workdir / "metrics.jsonl"
    for logged in map(json.loads, file.read_text().splitlines() if file.exists() else []):
        for name in _KEPT:
            if name in logged:
                curves[name][0].append(logged["step"])
                curves[name][1].append(round(logged[name], 4))
    return dict(curves)


def chosen_step(curves: Curves) -> int:
    """The first of the steps with the best dev score, as the loop keeps it."""
    steps, scores = curves["dev_score"]
    return int(steps[scores.index(max(scores))])

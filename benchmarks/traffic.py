"""python -m benchmarks.traffic --suite-dir DIR: the decision rule on the suite, at k = 10.

It runs what its results lack, and prints them. Figures are in percent.
"""

import argparse
import dataclasses
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.records import RESULTS, append_record, read_records
from benchmarks.suite.problems import Problem
from ufo_jax import InputError, UFOEntail
from ufo_jax.inference.familiarity import FAMILIAR
from ufo_jax.pretrained.declaration import DEFAULT_ENCODER
from ufo_jax.runtime.activation_cache import ActivationCache

FEW_LABELS = ("sst2", "cr", "finance", "disaster", "offensive", "subj", "sst5", "agnews")
FEW_LABELS += ("goemotions",)
INTENTS = ("clinc150", "banking77")
_OWN_ROWS, _FOREIGN_ROWS = 500, 100
_SAME_TEXTS = {"sst2", "sst5"}  # Neither is foreign to the other.
_RARE_SHARE = 0.04
Figures = dict[str, Any]


def _spaced(rows: Sequence[Any], count: int) -> list[Any]:
    return list(rows[:: max(1, len(rows) // count)][:count])


def _percent(marks: Any) -> float:
    return round(100 * float(np.mean(marks)), 1)


@dataclasses.dataclass
class Run:
    problem: Problem
    draw: int
    cache: ActivationCache
    encoder: str = DEFAULT_ENCODER

    def fitted(self, labels: Sequence[Any] | None = None, **settings: Any) -> UFOEntail:
        rows = zip(*self.problem.examples(10, self.draw), strict=True)
        model = UFOEntail(self.problem.task, "small", progress=False).set_params(**settings)
        model._cache = self.cache
        kept = [row for row in rows if labels is None or row[1] in labels]
        return model.fit(*zip(*kept, strict=True))

    def frozen(self, labels: Sequence[Any] | None = None) -> UFOEntail:
        """Familiarity comes from the frozen sentence encoder, so this gives it the soonest."""
        return self.fitted(labels, fast=True, steps=0, task__encoder=self.encoder)

    def test_rows(self) -> tuple[list[Any], list[Any]]:
        items, labels = self.problem.rows("test")
        return _spaced(items, _OWN_ROWS), _spaced(labels, _OWN_ROWS)


def _familiarity(model: UFOEntail, items: Sequence[Any]) -> np.ndarray:
    return np.array([one["familiarity"] for one in model.predict_details(items, other="(none)")])


def _caught(foreign: np.ndarray, own: np.ndarray) -> Figures:
    return {
        "caught": _percent(foreign < FAMILIAR),
        "turned_away": _percent(own < FAMILIAR),
        "caught_at_5": _percent(foreign < np.quantile(own, 0.05)),
    }


def other_tasks(run: Run) -> Figures:
    model, name = run.frozen(), run.problem.name
    foreign = {
        one: _familiarity(model, _spaced(Run(found, 0, run.cache).test_rows()[0], _FOREIGN_ROWS))
        for one in (*FEW_LABELS, *INTENTS)
        if one != name and {one, name} != _SAME_TEXTS
        for found in [Problem(run.problem.folder.parent / one)]
    }
    own = _familiarity(model, run.test_rows()[0])
    by_source = {one: _percent(values < FAMILIAR) for one, values in foreign.items()}
    return _caught(np.concatenate([*foreign.values()]), own) | {"by_source": by_source}


def out_of_scope(run: Run) -> Figures:
    """Every fourth text had a part in choosing the settings, and is left out."""
    texts = [one for n, one in enumerate(run.problem.rows("out_of_scope")[0]) if n % 4]
    model = run.frozen()
    return _caught(_familiarity(model, texts), _familiarity(model, run.test_rows()[0]))


def held_out_classes(run: Run) -> Figures:
    """Every fourth class is unknown to the model."""
    items, labels = run.test_rows()
    classes = sorted(set(run.problem.examples(10, run.draw)[1]))
    known = [label for n, label in enumerate(classes) if n % 4]
    found, is_known = _familiarity(run.frozen(known), items), np.isin(labels, known)
    return _caught(found[~is_known], found[is_known])


def precision(run: Run) -> Figures:
    """For each label, a threshold for 0.9 is set on dev. None stands for a refusal."""
    model, dev, (items, truths) = run.fitted(), run.problem.rows("dev"), run.test_rows()
    found: Figures = {}
    for label in model.classes_.tolist():
        try:
            model.set_params(thresholds=None).calibrate(*dev, precision={label: 0.9})
        except InputError:
            found[label] = None
            continue
        given, true = (
            np.array([label in model.task_.classes_in(one) for one in side])
            for side in (model.predict(items), truths)
        )
        found[label] = {"precision": _percent(true[given]), "recall": _percent(given[true])}
    return {"labels": found}


def rare_label(run: Run) -> Figures:
    """The mean probability of the rarer of two labels, on rows weighted to give it 4%."""
    model, (items, labels) = run.fitted(), run.test_rows()
    rare = min(model.classes_.tolist(), key=labels.count)
    place, is_rare = model.classes_.tolist().index(rare), np.array(labels) == rare
    found = {}
    for name, shares in (("without_shares", None), ("with_shares", {rare: _RARE_SHARE})):
        own = np.asarray(model.set_params(shares=shares).predict_proba(items))[:, place]
        mean = _RARE_SHARE * own[is_rare].mean() + (1 - _RARE_SHARE) * own[~is_rare].mean()
        found[name] = _percent(mean)
    return found


MEASURES = {
    out_of_scope: ("clinc150",),
    other_tasks: (*FEW_LABELS, *INTENTS),
    held_out_classes: ("agnews", *INTENTS),
    rare_label: ("sst2", "cr", "disaster", "offensive", "subj"),
    precision: FEW_LABELS,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--suite-dir", type=Path, required=True)
    add("--measures", nargs="+", choices=[one.__name__ for one in MEASURES])
    add("--tasks", nargs="+")
    add("--draws", type=int, default=1)
    add("--results-dir", type=Path, default=RESULTS)
    add("--cache-dir", type=Path, default=Path("runs/suite"), help="for frozen states")
    options = parser.parse_args()
    logging.getLogger("ufo_jax").setLevel(logging.ERROR)
    system, encoder = "traffic", DEFAULT_ENCODER
    cache = ActivationCache(options.cache_dir, 40 << 30)
    records = read_records(options.results_dir, system)
    done = {(one["measure"], one["task"], one["draw"]): one for one in records}
    for measure, names in MEASURES.items():
        if options.measures and measure.__name__ not in options.measures:
            continue
        for name in (one for one in names if one in (options.tasks or names)):
            for draw in range(options.draws):
                if not (record := done.get((measure.__name__, name, draw))):
                    record = {"measure": measure.__name__, "task": name, "draw": draw}
                    record |= measure(Run(Problem(options.suite_dir / name), draw, cache, encoder))
                    append_record(options.results_dir, system, record)
                print(json.dumps(record), flush=True)


if __name__ == "__main__":
    main()

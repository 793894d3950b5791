from collections import Counter

import numpy as np
import pytest

from benchmarks.classification.measure import calibration_error
from benchmarks.classification.problems import load_problem
from benchmarks.classification.table import render


def record(**changes):
    run = {"system": "setfit", "dataset": "cr", "k": 8, "seed": 42, "data": "a"}
    figures = {"accuracy": 80, "ece": 5, "fit_cpu_seconds": 2, "predict_cpu_seconds": 40}
    return run | figures | {"test_rows": 500, "machine": "ours", "precision": "float32"} | changes


def test_calibration_error_weights_each_bin_by_its_share():
    confidence = np.array([1.0, 0.9, 0.55, 0.55])
    correct = np.array([True, False, True, True])
    assert calibration_error(confidence, correct) == pytest.approx(0.5 * 0.45 + 0.5 * 0.45)


def test_seeds_change_the_examples_but_not_the_test_rows(tmp_path):
    (tmp_path / "cr").mkdir()
    for split in ("train", "test"):
        rows = "".join(f"{split} {number},{'ab'[number % 2]}\n" for number in range(600))
        (tmp_path / "cr" / f"{split}.csv").write_text("text,label\n" + rows)
    first, second = (load_problem(tmp_path, "cr", 8, seed) for seed in (42, 16))
    assert Counter(first.train_labels) == {"a": 8, "b": 8}
    assert first.train_texts != second.train_texts
    assert first.test_texts == second.test_texts
    assert len(set(first.test_texts)) == 500


def test_table_averages_seeds_and_marks_capped_runs():
    table = render([record(), record(seed=16, accuracy=84, steps=3, default_steps=9)])
    assert "| `setfit` | 8 | not run | 82.0 ± 2.8 (2) † |" in table
    assert "cr, k = 8: 3 of 9" in table


def test_table_refuses_systems_that_saw_different_data():
    with pytest.raises(SystemExit, match="other data"):
        render([record(), record(system="ufo_small", data="b")])


@pytest.mark.parametrize("setting", [{"machine": "theirs"}, {"precision": "int8"}])
def test_table_never_averages_timings_across_machines_or_precisions(setting):
    other = record(seed=32, fit_cpu_seconds=70, **setting)
    table = render([record(), record(seed=16, fit_cpu_seconds=4), other])
    _, timings = table.split("Timed on ")
    assert "| `setfit` | 8 |  | 3 s; 12.5 |" in timings or "| 70 s; 12.5 |" in timings


def test_table_counts_the_intervals_that_held():
    runs = [record(estimate_interval=[70, 90]), record(seed=16, estimate_interval=[81, 90])]
    assert "in 1 of 2 runs" in render(runs)

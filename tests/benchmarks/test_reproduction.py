import json
import sys

import pytest

from benchmarks import experiments
from benchmarks.reproduction import figure_4, table
from tests.tiny import write_benchmarks

SWEEP = "paper_scitail_baselines_k10"


def record(method, score, dev_scores=(), seed=42):
    steps = [10 * (place + 1) for place in range(len(dev_scores))]
    run = {"task": "mctest", "n": 600, "method": method, "k": 10, "steps": max(steps, default=0)}
    run |= {"seed": seed, "score": score, "score_interval": [score - 3, score + 3]}
    run["config"] = {"train_fraction": 1.0, "dev_limit": 100, "dev_every": 10, "precision": "auto"}
    run["config"]["eval_limit"], run["zero_shot_score"] = 0, 55.0
    if steps:
        run["curves"] = {"dev_score": [steps, list(dev_scores)]}
    return run


RUNS = [
    record("ufo", 70, [60, 72, 72]),
    record("zero_shot", 60),
    record("ufo", 74, [75, 60, 70], seed=16),
]


def test_the_table_has_every_cell_of_the_papers_and_says_which_were_not_run():
    rows = table.table_1(RUNS).splitlines()[2:]
    assert len(rows) == 20
    assert "| 0 | zero_shot | not run (83.36) | not run (81.70) | 60.00 (58.00) |" in rows[1]
    assert "| 10 | ufo | not run (85.28) | not run (86.19) | 72.00 ± 2.83 (74.23) |" in rows[17]


def test_a_cell_that_was_scored_on_a_sample_is_marked():
    sampled = record("ufo", 70, [60]) | {"k": 1}
    sampled["config"]["eval_limit"] = 200
    rows = table.table_1([*RUNS, sampled]).splitlines()[2:]
    assert [row for row in rows if "†" in row] == [rows[5]]
    assert "| 70.00† (71.70) |" in rows[5]


def test_each_trained_cell_says_what_it_used():
    stopped = record("stilts", 65, [70, 60]) | {"steps": 200}
    fewer = record("stilts", 62, [60, 61, 62]) | {"k": 1, "score_interval": [58, 66]}
    sampled = record("ufo", 70, [60]) | {"k": 1, "n": 200, "zero_shot_score": 50}
    shared = [record("protonet", 70, [60]) | {"k": k, "curves": {}} for k in (1, 10)]
    rows = table.shortcuts([*RUNS, stopped, fewer, sampled, *shared]).splitlines()[2:]
    assert [row.replace("| MCTest | ", "").replace(" | float32", "") for row in rows] == [
        "protonet | 600 | 55.0 | none | 1; 10 | 3.0 | the last of 10 |",
        "stilts | 600 | 55.0 | 100, every 10 steps | 1; 10 | 4.0 | 30 of 30; 10 of 20 |",
        "ufo | 200 | 50.0 | none | 1 | 3.0 | the last of 10 |",
        "ufo | 600 | 55.0 | 100, every 10 steps | 10 | 3.0 | 20, 10 of 30 |",
    ]


def test_a_seed_that_ran_for_fewer_steps_says_so():
    shorter = record("ufo", 71, [60, 70], seed=32)
    assert table.shortcuts([*RUNS, shorter]).endswith("| 20, 10 of 30 and 20 of 20 |")


def test_figure_4_has_a_point_for_each_share_of_the_pass():
    runs = [record("spans", 70, [50, 60, 65, 70]), record("target_only", 80, [40, 70, 75, 80])]
    (axes,) = figure_4.figure(runs).axes
    lines = [(list(line.get_xdata()), list(line.get_ydata())) for line in axes.lines]
    assert lines[::2] == [
        ([25, 50, 75, 100], [50, 60, 65, 70]),
        ([25, 50, 75, 100], [40, 70, 75, 80]),
    ]
    ends = [(shares[0], scores[0], shares[-1], scores[-1]) for shares, scores in lines[1::2]]
    assert ends == [(10, 66.88, 100, 90.78), (10, 60.18, 100, 90.29)]


def test_a_sweep_records_the_curves_that_its_run_logged(tiny_model, tmp_path, monkeypatch):
    only = f"model={tiny_model} method=ufo source=builtin k=2 steps=3 dev_every=2 source_support=1"
    arguments = [SWEEP, "--data-dir", write_benchmarks(tmp_path), "--only", *only.split()]
    arguments += ["--workdir", tmp_path / "runs", "--results-dir", tmp_path]
    monkeypatch.setattr(sys, "argv", ["experiments", *map(str, arguments)])
    experiments.main()
    (run,) = experiments.read_runs(SWEEP, tmp_path)
    assert {name: steps for name, (steps, _) in run["curves"].items()} == {
        **dict.fromkeys(["l_S", "l_T", "lambda"], [1, 2, 3]),
        "dev_score": [2, 3],
    }
    (log,) = tmp_path.rglob("metrics.jsonl")
    first = json.loads(log.read_text().splitlines()[0])
    assert run["curves"]["l_S"][1][0] == pytest.approx(first["l_S"], abs=1e-4)

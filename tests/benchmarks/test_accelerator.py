import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from jax.extend.core import jaxprs_in_params

from benchmarks.accelerator import checks, table1, timing
from benchmarks.accelerator.__main__ import report
from benchmarks.accelerator.workload import SIZES, Record, Workload, random_backbone
from ufo_jax.runtime.devices import AXIS
from ufo_jax.training import loop, step
from ufo_jax.training.batches import Batches

TINY = SIZES["tiny"]


@pytest.fixture(scope="module")
def workload():
    return Workload(TINY, random_backbone(TINY.architecture), bfloat16=False)


def test_the_command_passes_on_a_cpu_without_ml_collections(tmp_path):
    (tmp_path / "ml_collections.py").write_text("raise ImportError('not installed')")
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.accelerator"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONPATH": str(tmp_path), "JAX_PLATFORMS": "cpu"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "9 of 9 checks passed" in done.stdout
    assert len(re.findall(r"[1-9][\d,]* tokens a second, [\d.]+% of peak", done.stdout)) == 4
    assert "ms a step" in done.stdout and "GiB on the host" in done.stdout
    assert len(re.findall(r"4 seeds at once: [1-9].*\n.*Table 1 .* hours", done.stdout)) == 2


def test_a_sweeps_rate_counts_every_seeds_steps_over_their_shared_time(workload):
    records = [Record(3), Record(3)]
    records[0].times, records[1].times = [10, 12, 14], [11, 13, 15]
    pairs = [*workload.episodes.source.tokens, *workload.episodes.target.tokens]
    assert timing.sweep_rate(workload, records) == sum(map(len, pairs))


def test_table_1s_tokens_are_those_of_the_papers_settings(monkeypatch):
    monkeypatch.setattr(table1, "_SPLITS", {"mctest": table1.Split(4, 200, 800, 2400)})
    monkeypatch.setattr(table1, "_METHODS", ("ufo",))
    monkeypatch.setattr(table1, "SHOTS", (10,))
    trained = 5 * 40 * ((30 + 10) * 40 + 40 * 200)
    frozen, top = 2 * 200 * 3200 + 5 * 40 * 10 * 40, 5 * (8 * 800 + 2400) * 200
    assert table1.tokens(0.25) == (trained, 0.75 * frozen + 0.25 * top)
    assert table1.hours(trained / 3600, float("inf"), 0.25) == pytest.approx(1)


def test_a_device_that_rounds_float32_products_fails(workload, capsys):
    rounding = Workload(TINY, workload.runner.backbone, bfloat16=True).score()
    both = [
        checks.compare(precision, rounding, workload.score(), limit)
        for precision, limit in checks.SCORING_LIMITS.items()
    ]
    assert report(both) == 1
    assert re.match("FAILED float32.*\nok +bfloat16.*\n1 of 2 ", capsys.readouterr().out)


def test_a_nan_fails():
    expected = {"good": np.ones(2), "bad": np.ones(2)}
    assert not checks.compare("step", expected | {"bad": np.array([1, np.nan])}, expected, 1).passed


def test_a_resume_that_loses_the_optimisers_state_fails(workload, tmp_path, monkeypatch):
    ended = workload.train(first := Record(TINY.steps, tmp_path))
    assert checks.resume("resume", workload, first, ended, tmp_path).passed
    restore = Record.restore

    def forgetful(self, like):
        done, snapshot = restore(self, like)
        return done, like._replace(state=like.state._replace(params=snapshot.state.params))

    monkeypatch.setattr(Record, "restore", forgetful)
    assert checks.resume("resume", workload, first, ended, tmp_path).error > checks.RESUME_LIMIT


def products(jaxpr):
    for equation in jaxpr.eqns:
        if equation.primitive.name == "dot_general":
            yield equation
        for inner in jaxprs_in_params(equation.params):
            yield from products(inner)


def test_every_product_of_the_float32_step_asks_for_the_highest_precision(workload):
    setup, runner = workload.setup, workload.runner
    state = loop.initial_state(setup, runner, 0, workload.constants)
    shares = Batches(runner, workload.episodes, setup.depth, 1, 1)(0, [0])
    batch = jax.tree.map(lambda field: field[0], shares)
    trace = jax.make_jaxpr(step.train_step, static_argnums=0, axis_env=[(AXIS, 1)])
    found = list(products(trace(setup, state, batch, np.uint32(0), np.uint32(1)).jaxpr))
    assert len(found) > 50
    highest = (jax.lax.Precision.HIGHEST,) * 2
    assert [str(one) for one in found if one.params["precision"] != highest] == []

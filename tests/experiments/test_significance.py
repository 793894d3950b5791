import numpy as np
import pytest
from scipy import stats

from ufo_jax.data import benchmarks
from ufo_jax.experiments import comparisons
from ufo_jax.experiments.config import default_config
from ufo_jax.experiments.datasets import load_dataset
from ufo_jax.experiments.significance import holm, item_scores, paired_p_value, score_interval


def test_an_accuracy_has_wilsons_interval():
    marks = np.array([(1, 1)] * 15 + [(0, 1)] * 5, float)
    expected = stats.binomtest(15, 20).proportion_ci(method="wilson")
    assert score_interval(marks) == pytest.approx(100 * np.array(expected))


def test_an_f1s_interval_is_the_bootstraps():
    cases = np.array([(2, 2), (0, 2), (0, 1), (0, 0)], float)
    marks = np.repeat(cases, [500, 100, 200, 200], 0)
    draws = np.random.default_rng(0).multinomial(1000, [0.5, 0.1, 0.2, 0.2], 20_000) @ cases
    expected = np.percentile(100 * draws[:, 0] / draws[:, 1], [2.5, 97.5])
    assert score_interval(marks) == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize(("task", "answers"), [("gap", 3), ("mctest", 4), ("mnli", 3)])
def test_the_items_marks_add_up_to_the_official_score(settings, monkeypatch, task, answers):
    load = benchmarks.load_split

    def load_split(name, *how):
        split = load("gap" if name == "mctest" else name, *how)
        for number, item in enumerate(split.items if name != "mnli" else ()):
            item["answer_index"] = number % answers
        return split

    monkeypatch.setattr(benchmarks, "load_split", load_split)
    evaluation = load_dataset(default_config(**settings, task=task, method="zero_shot")).evaluation
    for scores in np.random.default_rng(0).integers(0, 3, (5, 12, answers)):  # With ties.
        official = next(iter(evaluation.metrics(scores).values()))
        assert item_scores(evaluation.marks(scores)).mean() == pytest.approx(official)


def test_right_and_wrong_answers_get_mcnemars_test_and_holms_correction():
    differences = np.repeat([100.0, -100, 0], [15, 5, 80])
    assert paired_p_value(differences) == pytest.approx(stats.chi2.sf((15 - 5) ** 2 / 20, 1))
    assert paired_p_value(np.zeros(9)) == 1
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_methods_are_paired_on_the_same_items_and_the_same_k():
    def run(method, k, right, items=range(20)):
        results = {"task": "rte", "method": method, "k": k, "config": {"train_fraction": 1.0}}
        rows = [{"item": i, "label": "a", "earned": i < right, "possible": 1} for i in items]
        return results, rows

    runs = [run("zero_shot", 1, 5), run("ufo", 3, 14), run("ufo", 3, 14), run("stilts", 3, 13)]
    runs += [run("ufo", 1, 5), run("probe", 3, 9, range(1, 21)), run("protonet", 3, 0, ())]
    table = comparisons.render(runs)
    assert [line for line in table.splitlines() if "RTE" in line] == [
        "| RTE | 1 | ufo | zero_shot | 20 | +0.00 | 1.000 | 1.000 |",
        "| RTE | 3 | stilts | zero_shot | 20 | +40.00 | 0.005 | 0.014 |",
        "| RTE | 3 | ufo | zero_shot | 20 | +45.00 | 0.003 | 0.011 |",
        "| RTE | 3 | ufo | stilts | 20 | +5.00 | 0.317 | 0.635 |",
    ]
    assert "leave out 1 of the runs" in table

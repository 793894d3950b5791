import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from ufo_jax.evaluation import figures


@pytest.mark.parametrize(
    ("right", "total", "expected"),
    [(8, 10, (49.02, 94.33)), (0, 10, (0, 27.75)), (10, 10, (72.25, 100))],
)
def test_wilson_interval_equals_tabulated_values(right, total, expected):
    assert figures.wilson_interval(right, total) == pytest.approx(expected, abs=0.01)


def test_gain_interval_covers_the_true_gain_95_times_in_100():
    draws = np.random.default_rng(0).multinomial(60, [0.15, 0.05, 0.8], size=4000)
    intervals = np.array([figures.gain_interval(up, down, 60) for up, down, _ in draws])
    assert 0.93 < np.mean((intervals[:, 0] <= 10) & (intervals[:, 1] >= 10)) < 0.97


def test_calibration_error_weights_bins_by_their_rows():
    # Three rows at 95% with two right, and one wrong row at 55%.
    ece = figures.expected_calibration_error([0.95, 0.95, 0.95, 0.55], [1, 1, 0, 0])
    assert ece == pytest.approx(0.75 * (95 - 200 / 3) + 0.25 * 55)


def test_bins_hold_their_upper_edge_and_both_ends():
    bins = figures.reliability([0.0, 0.1, 0.3, 0.31, 0.95, 1.0], [0, 0, 0, 1, 1, 1])
    assert [entry.rows for entry in bins] == [2, 1, 1, 2]


@pytest.mark.parametrize(
    ("confidences", "correct"), [([], []), ([0.5], [1, 0]), ([93.0], [1]), ([np.nan], [1])]
)
def test_calibration_error_refuses_what_it_would_misread(confidences, correct):
    with pytest.raises(ValueError, match="confidence"):
        figures.expected_calibration_error(confidences, correct)


def test_coverage_keeps_rows_at_the_threshold():
    curve = figures.coverage_curve([0.4, 0.6, 0.8, 0.9], [0, 1, 0, 1], [0, 0.8, 0.95])
    assert curve == [(0, 100, 50), (0.8, 50, 50), (0.95, 0, None)]


def test_class_figures_equal_scikit_learn():
    metrics = pytest.importorskip("sklearn.metrics")
    random = np.random.default_rng(1)
    truths, answers = random.integers(0, 4, 50), random.integers(1, 5, 50)
    ours = figures.class_figures(range(6), [{t} for t in truths], [{a} for a in answers])
    *rates, support = metrics.precision_recall_fscore_support(truths, answers, zero_division=0)
    expected = np.column_stack([range(5), *(100 * np.array(rates)), support])
    np.testing.assert_allclose(ours, expected)


def test_weighted_kappa_is_scikit_learns():
    truths, answers = [0, 0, 1, 3, 3, 2], [0, 1, 1, 2, 0, 3]
    expected = cohen_kappa_score(truths, answers, weights="quadratic")
    assert figures.weighted_kappa(truths, answers) == pytest.approx(expected)
    assert figures.weighted_kappa([1, 1], [1, 1]) is None

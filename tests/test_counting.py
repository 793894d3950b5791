import numpy as np
import pytest

from ufo_jax.counting import Sample, estimate_shares, is_random, shares_from_mean
from ufo_jax.intervals import wilson

ROWS = np.arange(4000)


def population(shares, skill, rows=3000):
    """Probabilities from a model that takes the classes to be equally common, and the labels."""
    random = np.random.default_rng(0)
    labels = random.choice(len(shares), rows, p=shares)
    evidence = random.normal(size=(rows, len(shares))) + skill * np.eye(len(shares))[labels]
    odds = np.exp(skill * evidence)
    return odds / odds.sum(1, keepdims=True), labels


def repeated(probabilities, labels, size):
    """Each class's coverage, mean width and mean error."""
    random, true = np.random.default_rng(1), np.bincount(labels) / len(labels)
    draws = (random.choice(len(labels), size, replace=False) for _ in range(300))
    found = [estimate_shares(probabilities, probabilities[d], labels[d]) for d in draws]
    share, low, high = np.moveaxis(np.array(found), 1, 0)
    assert np.allclose(share.sum(1), 1) and (low <= share).all() and (share <= high).all()
    return ((low <= true) & (true <= high)).mean(0), (high - low).mean(0), share.mean(0) - true


@pytest.mark.parametrize(
    ("size", "with_our_weight", "with_its_own", "interval"),
    [
        (100, 0.31184209, 0.31185366, (0.24389940, 0.37980791)),
        (400, 0.30110002, 0.30111348, (0.26745518, 0.33477178)),
    ],
)
def test_it_agrees_with_ppi_python(size, with_our_weight, with_its_own, interval):
    """The values are from `ppi_mean_pointestimate` and `ppi_mean_ci` of ppi-python 0.2.3.

    It was given the other rows as its unlabelled ones. Its interval is the normal one.
    """
    truths = (ROWS * 0.6180339887 % 1 < 0.3)[:, None]
    scores = 0.25 * truths + 0.75 * (ROWS * 0.4142135624 % 1)[:, None]
    share, low, high = estimate_shares(scores, scores[:size], truths[:size], multi_label=True)
    assert share[0] == pytest.approx(with_our_weight, abs=1e-8)
    assert share[0] == pytest.approx(with_its_own, abs=2e-5)
    assert (low[0], high[0]) == pytest.approx(interval, abs=0.005)


@pytest.mark.parametrize("size", [20, 200])
def test_intervals_cover_and_a_useful_model_narrows_them(size):
    probabilities, labels = population([0.6, 0.3, 0.08, 0.02], skill=2)
    coverage, width, bias = repeated(probabilities, labels, size)
    _, plain_width, _ = repeated(np.full_like(probabilities, 0.25), labels, size)
    assert coverage.min() >= 0.85 and abs(bias).max() < 0.015
    assert (width < plain_width).all() and width[0] < 0.8 * plain_width[0]


def test_a_model_that_knows_nothing_leaves_the_samples_own_interval():
    labels = np.arange(200) % 4 // 3
    share, low, high = estimate_shares(np.full((10**5, 2), 0.5), np.full((200, 2), 0.5), labels)
    assert share == pytest.approx([0.75, 0.25])
    assert (low[1], high[1]) == pytest.approx(wilson(0.25, 200, 0.9), abs=1e-3)


def test_errors_too_rare_for_the_sample_to_see_are_covered():
    labels = ROWS % 2
    answers = np.where(ROWS % 60 == 0, 1, labels)
    assert repeated(np.eye(2)[answers], labels, 60)[0].min() >= 0.85


def test_a_class_that_the_sample_lacks_keeps_an_interval():
    probabilities = np.eye(3)[ROWS % 2]
    share, low, high = estimate_shares(probabilities, probabilities[:50], ROWS[:50] % 2)
    assert (share[2], low[2]) == (0, 0) and high[2] > 0.04 and high[0] - low[0] > 0.05


def test_no_sample_says_nothing_and_a_whole_one_says_all():
    probabilities, labels = population([0.7, 0.3], skill=1, rows=10)
    _, low, high = estimate_shares(probabilities, probabilities[:0], labels[:0])
    assert (low.tolist(), high.tolist()) == ([0, 0], [1, 1])
    true = np.bincount(labels) / 10
    assert np.allclose(estimate_shares(probabilities, probabilities, labels), true)
    _, low, high = estimate_shares(probabilities, probabilities[:9], labels[:9])
    assert (low <= true).all() and (true <= high).all() and (high - low).max() <= 0.1 + 1e-9


def test_a_sample_from_outside_the_rows_gives_a_wider_interval():
    probabilities, labels = population([0.7, 0.3], skill=1, rows=200)
    sample = Sample(probabilities[:150], np.eye(2)[labels[:150]])
    inside, outside = (
        shares_from_mean(probabilities.mean(0), 200, sample, within=within)
        for within in (True, False)
    )
    assert (outside.high - outside.low > 2 * (inside.high - inside.low)).all()


def test_a_sample_that_was_chosen_by_class_is_told_from_a_random_one():
    probabilities, labels = population([0.95, 0.05], skill=3)
    every, random = Sample(probabilities, np.eye(2)[labels]), np.random.default_rng(2)
    draws = (every.take(random.choice(len(labels), size)) for size in [3, 60] * 200)
    assert all(is_random(probabilities.mean(0), sample) for sample in draws)
    balanced = [*np.flatnonzero(labels == 0)[:30], *np.flatnonzero(labels == 1)[:30]]
    assert not is_random(probabilities.mean(0), every.take(balanced))

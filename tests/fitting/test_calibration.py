import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax import tasks
from ufo_jax.fitting import blend, calibration


def test_without_evidence_a_weight_is_its_priors_median():
    nothing = np.zeros((0, 3))
    found = calibration.calibrate(
        {"term": nothing}, {"term": calibration.Prior(0.7, 0.5)}, nothing > 0, False
    )
    assert_allclose(found["term"], 0.7)


def test_with_much_evidence_the_true_scale_is_found():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (2000, 3))
    right = np.eye(3, dtype=bool)[(0.4 * logits + random.gumbel(size=logits.shape)).argmax(1)]
    found = calibration.calibrate(
        {"term": logits}, {"term": calibration.Prior(0.7, 0.4)}, right, False
    )
    assert found["term"] == pytest.approx(0.4, abs=0.05)


def test_each_opinion_leads_where_it_is_the_better_one():
    random = np.random.default_rng(0)
    right = np.eye(4, dtype=bool)[np.arange(32) % 4]
    noise, signal = random.normal(size=(32, 4)), right + random.normal(0, 0.3, (32, 4))
    priors = blend._priors(tasks.Classification(labels=list("abcd")))
    sentiment, topics = (
        calibration.calibrate({"entailment": odds, "prototypes": similarity}, priors, right, False)
        for odds, similarity in ((4 * signal, 0.15 * noise), (3 * noise, 0.3 * signal))
    )
    assert sentiment["entailment"] > 3 * topics["entailment"]
    assert topics["prototypes"] > 2 * sentiment["prototypes"]


def test_sharpening_follows_the_gaps_between_answers_and_not_their_level():
    before = [np.array([1.0, -1]), np.zeros(0)]
    assert calibration.sharpening(
        before, [np.array([16.0, -16])], multi_label=False
    ) == pytest.approx(8)
    assert calibration.sharpening(before, [np.array([-15.0, -17])], multi_label=False) == 1
    assert calibration.sharpening(
        before, [np.array([-15.0, -17])], multi_label=True
    ) == pytest.approx(8)

"""One step of the paper's recipe against PyTorch's, which `make_paper_step.py` recorded."""

import numpy as np
import pytest

from benchmarks.reproduction.one_step import relative_differences
from tests.fixtures.make_paper_step import FIXTURE, tiny_step


@pytest.fixture(scope="module")
def step(tmp_path_factory):
    return tiny_step(tmp_path_factory.mktemp("paper_step"))


def test_losses_gradients_weights_and_answers_are_pytorchs(step):
    differences = relative_differences(step.values, np.load(FIXTURE))
    # A key's bias has no gradient but rounding error, which Adam scales up.
    assert differences.pop("encoder change") < 1e-2
    assert {name: gap for name, gap in differences.items() if not gap < 3e-4} == {}


def test_the_episode_is_algorithm_ones(step):
    labels = {
        part: sorted(label for _, _, label in step.episode[part])
        for part in ("source_support", "target_support", "target_queries")
    }
    assert labels == {
        "source_support": ["contradiction"] * 2 + ["entailment"] * 2 + ["neutral"] * 2,
        "target_support": ["entailment"] * 3 + ["not_entailment"] * 3,
        "target_queries": ["entailment"] * 2 + ["not_entailment"] * 2,
    }
    assert all(row in step.episode["target_support"] for row in step.episode["target_queries"])
    assert len(step.episode["source_queries"]) == 4
    assert not any(row in step.episode["source_support"] for row in step.episode["source_queries"])

from collections import Counter

import pytest

from ufo_jax.data.benchmarks import Split, sample_examples, sample_items
from ufo_jax.errors import InputError

SPLIT = Split(list(range(100)), ["entailment"] * 10 + ["not_entailment"] * 90)


def test_k_counts_per_class_and_labels_follow_their_items():
    items, labels = sample_examples("rte", SPLIT, 10, seed=1)
    assert Counter(labels) == {"entailment": 10, "not_entailment": 10}
    assert len(set(items)) == 20
    assert labels == [SPLIT.labels[item] for item in items]


@pytest.mark.parametrize("name", ["mctest", "gap"])
def test_k_counts_questions_and_passages(name):
    assert len(sample_examples(name, SPLIT, 7, seed=1).items) == 7


@pytest.mark.parametrize("name", ["scitail", "gap"])
def test_samples_nest_in_k_and_vary_with_the_seed(name):
    def items(k, seed):
        return set(sample_examples(name, SPLIT, k, seed).items)

    assert items(0, 42) < items(1, 42) < items(3, 42) < items(10, 42) < items(-1, 42)
    assert items(3, 42) != items(3, 16)
    assert len(items(-1, 42)) == 100


def test_a_seed_keeps_its_examples_across_versions():
    assert sample_examples("gap", SPLIT, 4, seed=42).items == [83, 53, 70, 45]


@pytest.mark.parametrize(
    ("name", "k", "message"),
    [
        ("rte", 11, "only 10 examples of entailment"),
        ("mnli", 1, "only 0 examples of neutral"),
        ("gap", 101, "only 100 passages"),
        ("gap", -2, "k is -2"),
    ],
)
def test_an_impossible_k_is_refused(name, k, message):
    with pytest.raises(InputError, match=message):
        sample_examples(name, SPLIT, k, seed=0)


def test_scoring_samples_are_fixed_nested_and_not_a_prefix():
    assert set(sample_items(SPLIT, 5).items) < set(sample_items(SPLIT, 20).items)
    assert len(sample_items(SPLIT, 20).items) == 20
    assert sample_items(SPLIT, 20).items != list(range(20))
    assert sample_items(SPLIT, 0) == sample_items(SPLIT, 500) == SPLIT
    with pytest.raises(InputError, match="limit is -1"):
        sample_items(SPLIT, -1)

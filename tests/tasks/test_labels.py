import numpy as np
import pytest

from ufo_jax.tasks.labels import is_missing, unify_spellings


@pytest.mark.parametrize("label", [None, np.nan, "", " ", "-", " -1", -1, -1.0, np.int64(-1)])
def test_missing(label):
    assert is_missing(label)


@pytest.mark.parametrize("label", [0, False, "0", "none", "NA", "nan", -2, []])
def test_not_missing(label):
    assert not is_missing(label)


def test_case_and_spaces_take_the_commonest_spelling(caplog):
    labels = ["Billing ", "billing", "billing", "Late  Fee", 3, None]
    assert unify_spellings(labels) == ["billing", "billing", "billing", "Late Fee", 3, None]
    assert "'Billing ' as 'billing'" in caplog.text


def test_a_tie_does_not_depend_on_the_order():
    assert unify_spellings(["Art", "art"]) == unify_spellings(["art", "Art"]) == ["art", "art"]


def test_collections_of_labels_are_unified_too():
    assert unify_spellings([["Art", "law"], ("art",), []]) == [["art", "law"], ["art"], []]


@pytest.mark.parametrize("typo", ["biling", "billling", "bliling", "billinh"])
def test_a_typo_is_reported_and_not_merged(typo, caplog):
    labels = [typo, "billing", "billing"]
    assert unify_spellings(labels) == labels
    assert f"{typo!r} may be a typo for 'billing'" in caplog.text


@pytest.mark.parametrize(
    "labels",
    [["tier1", "tier2"], ["plan a", "plan b"], ["male", "female"], ["hiring", "firing"] * 5],
)
def test_deliberately_similar_labels_get_no_notice(labels, caplog):
    assert unify_spellings(labels) == labels
    assert not caplog.records

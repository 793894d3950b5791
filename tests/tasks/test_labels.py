import numpy as np
import pytest

from ufo_jax.tasks.labels import is_missing, labels_seen, learn_labels


@pytest.mark.parametrize("label", [None, np.nan, "", " ", "-", " -1", -1, -1.0, np.int64(-1)])
def test_missing(label):
    assert is_missing(label)


@pytest.mark.parametrize("label", [0, False, "0", "none", "NA", "nan", -2, []])
def test_not_missing(label):
    assert not is_missing(label)


def test_minus_one_is_seen_only_on_a_signed_scale():
    assert labels_seen(["a", -1]) == [(0, "a")]
    assert labels_seen([-1, 1], known=[0, 1]) == [(1, 1)]
    assert labels_seen([-1], known=[-2, 0]) == [(0, -1)]


def learnt(labels, declared=None):
    return learn_labels(declared, labels_seen(labels, multi_label=True))


def test_case_and_spaces_take_the_commonest_spelling(caplog):
    labels = ["Billing ", "billing", "billing", "Late  Fee", 3, None]
    assert learnt(labels) == (3, "Late Fee", "billing")
    assert caplog.text.count("'Billing ' as 'billing'") == 1


def test_a_declared_spelling_wins_and_is_not_taken_for_a_typo(caplog):
    declared = ("Hiring", "Firing")
    assert learnt(["hiring"] * 3 + ["Firing"], declared) == declared
    assert caplog.messages == ["labels differ only in case or spaces: read 'hiring' as 'Hiring'"]


def test_a_tie_does_not_depend_on_the_order():
    assert learnt(["Art", "art"]) == learnt(["art", "Art"]) == ("art",)


def test_collections_of_labels_are_unified_too():
    assert learnt([["Art", "law"], ("art",), []]) == ("art", "law")


@pytest.mark.parametrize("typo", ["biling", "billling", "bliling", "billinh"])
def test_a_typo_is_reported_and_not_merged(typo, caplog):
    labels = [typo, "billing", "billing"]
    assert set(learnt(labels)) == set(labels)
    assert f"{typo!r} may be a typo for 'billing'" in caplog.text


def test_another_form_of_the_same_word_is_reported(caplog):
    learnt(["refunds", "refund", "refund"])
    assert "'refunds' may be a typo for 'refund'" in caplog.text


@pytest.mark.parametrize(
    "labels",
    [["tier1", "tier2"], ["plan a", "plan b"], ["male", "female"], ["hiring", "firing"] * 5]
    + [["beer", *["beef"] * 12], ["lost_cart", *["lost_card"] * 3]],
)
def test_deliberately_similar_labels_get_no_notice(labels, caplog):
    assert set(learnt(labels)) == set(labels)
    assert not caplog.records

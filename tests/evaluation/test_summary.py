import pytest

from ufo_jax.evaluation.summary import NO_ANSWER, Outcome, summarise


def outcome(truth, answer, before=None, confidence=0.9, possible=("a", "b", "c")):
    return Outcome(1, "text", possible, truth, answer, confidence, before)


def test_figures_of_four_rows():
    summary = summarise(
        [
            outcome("a", "a", before="b"),
            outcome("a", "b", before="b", confidence=0.6),
            outcome("b", "b", before="b"),
            outcome("b", "a", before="a", confidence=0.8),
        ]
    )
    assert (summary.accuracy, summary.zero_shot_accuracy, summary.gain) == (50, 25, 25)
    assert summary.macro_f1 == 50
    assert [entry.label for entry in summary.classes] == ["a", "b"]
    assert [error.confidence for error in summary.errors] == [0.8, 0.6]


def test_a_row_without_an_answer_is_wrong():
    summary = summarise([outcome("a", None, confidence=0), outcome("a", "a")])
    assert summary.accuracy == 50
    assert summary.confusion == {("a", NO_ANSWER): 1, ("a", "a"): 1}


def test_labels_zero_and_false_are_answers():
    assert summarise([outcome(0, 0, possible=(0, 1))]).macro_f1 == 100
    assert summarise([outcome(False, False, possible=(False, True))]).accuracy == 100


def test_multi_label_asks_for_the_exact_set_and_scores_each_label():
    summary = summarise(
        [outcome(["a", "b"], ["b", "a"]), outcome(["a", "b"], ["a"]), outcome([], [])]
    )
    assert summary.accuracy == pytest.approx(200 / 3)
    assert [(entry.label, entry.recall) for entry in summary.classes] == [("a", 100), ("b", 50)]
    assert not summary.confusion


def test_answers_that_differ_by_row_are_grouped_by_place():
    summary = summarise(
        [
            outcome("Ann", "Ann", possible=["Ann", "Bea", "neither"]),
            outcome("Ann", "Cy", possible=["Cy", "Ann", "neither"]),
            outcome("neither", "Flo", possible=["Di", "Ed", "Flo", "neither"]),
        ],
        "candidate",
    )
    assert summary.confusion == {
        ("candidate 1", "candidate 1"): 1,
        ("candidate 2", "candidate 1"): 1,
        ("neither", "candidate 3"): 1,
    }


def test_the_commonest_class_and_the_withheld_answers_are_counted():
    rows = [("a", "a")] * 20 + [("a", None)] * 4 + [("b", "a")]
    found = summarise([Outcome(1, "t", "ab", truth, answer, 0.9, "a") for truth, answer in rows])
    assert (found.commonest_class, found.commonest_accuracy) == ("a", 96)
    assert (found.accuracy, found.answered, found.coverage[0].coverage) == (80, 84, 84)
    assert found.answered_accuracy == pytest.approx(100 * 20 / 21)

import pytest

from ufo_jax.text.exams import affirmed, options_meant


@pytest.mark.parametrize(
    ("question", "positive"),
    [
        ("Which of these is NOT sold?", "Which of these is sold?"),
        ("At the fair, what didn't Al buy?", "At the fair, what did Al buy?"),
        ("Who can't swim?", "Who can swim?"),
        ("Which statement is incorrect?", "Which statement is true?"),
        ("The shop does NOT sell", "The shop does sell"),
        ("It sells all of the following EXCEPT:", "It sells ___"),
        ("All of these animals swim, except", "___ swim"),
        ("All of the following are true EXCEPT", "Which is true?"),
        ("Why did Al NOT go?", None),
        ("Who said that it was not far?", None),
        ("Al did not go. Who went?", None),
        ("What is wrong with the car?", None),
        ("Who went, except Al?", None),
    ],
)
def test_only_a_question_that_asks_for_the_odd_one_is_turned_round(question, positive):
    assert affirmed(question) == positive


@pytest.mark.parametrize(
    ("options", "last"),
    [
        (["x", "y", "All of the above."], [0, 1]),
        (["x", "y", "none of these"], []),
        (["x", None, "z", "Both (a) and (c)"], [0, 2]),
        (["x", "y", "z", "A, B and C are correct"], [0, 1, 2]),
        (["x", "y", "Neither A nor B"], []),
        (["C", "A", "A and C"], [0, 1]),
        (["x", "y", "None"], [2]),
        (["x", "y", "D and E"], [2]),
    ],
)
def test_an_option_may_stand_for_others(options, last):
    meant = options_meant(options)
    assert (meant[0], meant[-1]) == ([0], last)

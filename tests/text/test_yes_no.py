import pytest

from ufo_jax.text.yes_no import affirmed_by_yes


@pytest.mark.parametrize(
    ("question", "statement"),
    [
        ("Is the shop open on Sunday?", "The shop is open on Sunday."),
        ("Does the lease allow pets?", "The lease allows pets."),
        ("Can a tenant sublet the flat?", "A tenant can sublet the flat."),
        ("Was the parcel delivered on time?", "The parcel was delivered on time."),
        ("is there a fee for late returns", "There is a fee for late returns."),
        ("is rapeseed oil the same as canola oil", "Rapeseed oil is the same as canola oil."),
    ],
)
def test_a_question_becomes_what_yes_affirms(question, statement):
    assert affirmed_by_yes(question) == statement


@pytest.mark.parametrize(
    "text",
    ["Who owns it?", "Will Marsh won the race.", "May was a warm month", "Do not enter.", "Is it?"],
)
def test_any_other_text_is_left_alone(text):
    assert affirmed_by_yes(text) is None

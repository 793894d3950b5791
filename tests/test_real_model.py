"""What only a trained model can show."""

from pathlib import Path

import pytest

from ufo_jax import UFOEntail, tasks
from ufo_jax.files import read_examples
from ufo_jax.pretrained.declaration import SEARCH_ENCODER

TICKETS = Path(__file__).parents[1] / "examples" / "tickets"
FILLER = [
    "The morning was mild and the streets were quiet.",
    "We walked past the old library and talked about nothing much.",
    "A neighbour was painting her fence a pale shade of green.",
    "Later on there was soup, and somebody read the paper aloud.",
] * 70


@pytest.mark.parametrize("place", [0, 141, len(FILLER)])
def test_the_deciding_sentence_is_found_in_3000_words(small_model, place):
    text = " ".join([*FILLER[:place], "I want a refund.", *FILLER[place:]])
    task = tasks.Classification(labels=["shipping", "refund", "password"])
    (found,) = UFOEntail(task, small_model).predict_details([text], explain=True)
    assert (found["label"], found["truncated"]) == ("refund", False)
    assert "I want a refund." in found["explanation"]["passage"]


def test_adapting_helps_and_nonsense_is_less_sure_than_a_clear_text(small_model):
    train, test = (read_examples(TICKETS / name) for name in ("train.csv", "test.csv"))
    fitted = UFOEntail(tasks.Classification(), small_model).fit(train.items, train.labels)
    assert fitted.score(test.items, test.labels) > fitted.zero_shot().score(test.items, test.labels)
    texts = ["I was charged twice on my last invoice.", "asdf qwer"]
    clear, nonsense = fitted.predict_details(texts, min_confidence=0.8)
    assert (clear["label"], nonsense["label"]) == ("billing", None)


def test_claims_on_a_report_are_judged_on_their_own_sentences(small_model, download):
    download(SEARCH_ENCODER)
    report = (TICKETS.parent / "report" / "report.txt").read_text()
    claims = ["Fares went up this year.", "The chief engineer trained in the navy."]
    model = UFOEntail(tasks.Entailment(), small_model)
    other_words, distant = model.predict_details([(report, one) for one in claims], explain=True)
    assert (other_words["label"], distant["label"]) == ("contradiction", "entailment")
    assert "prices were frozen" in other_words["explanation"]["passage"]
    assert ["Halloran" in one for one in distant["explanation"]["sentences"]] == [True, True]

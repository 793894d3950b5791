import numpy as np
import pytest

from ufo_jax.errors import InputError
from ufo_jax.tasks import Coreference, Pair, coreference

TWICE = {
    "text": "Ann told Sue she won, so she left.",
    "pronoun": "she",
    "candidates": ["Ann", "Sue"],
}


def hypothesis(text, pronoun, name="Ann"):
    item = {"text": text, "pronoun": pronoun, "candidates": [name]}
    return Coreference().pairs(item)[0].hypothesis


@pytest.mark.parametrize(
    ("text", "pronoun", "expected"),
    [
        ("I saw her.", "her", "I saw Ann."),
        ("I saw her at noon.", "her", "I saw Ann at noon."),
        ("I gave her a pen.", "her", "I gave Ann a pen."),
        ("I gave her flowers.", "her", "I gave Ann flowers."),
        ("I gave her flowers to Al.", "her", "I gave Ann's flowers to Al."),
        ("I gave her old coat away.", "her", "I gave Ann's old coat away."),
        ("I sent her mother a card.", "her", "I sent Ann's mother a card."),
        ("I thanked her warmly.", "her", "I thanked Ann warmly."),
        ("I let her drive.", "her", "I let Ann drive."),
        ("I drove her home.", "her", "I drove Ann home."),
        ("I sold her home.", "her", "I sold Ann's home."),
        ("I saw her book.", "her", "I saw Ann's book."),
        ("I met her family.", "her", "I met Ann's family."),
        ("It is hers.", "hers", "It is Ann's."),
        ("His dog ran.", "his", "Ann's dog ran."),
        ("I think she's late.", "she", "I think Ann is late."),
        ("I think she’s been ill.", "she’s", "I think Ann has been ill."),
        ("Sue knew she'd lost it.", "she", "Sue knew Ann had lost it."),
        ("So she’d never really tried.", "she’d", "So Ann had never really tried."),
        ("So she'd withdrawn it.", "she", "So Ann had withdrawn it."),
        ("So she'd better go.", "she", "So Ann had better go."),
        ("So she'd never lose.", "she", "So Ann would never lose."),
        ("So she'd come later.", "she", "So Ann would come later."),
        ("So she'd supply dried figs.", "she", "So Ann would supply dried figs."),
        ("So she's tired.", "she", "So Ann is tired."),
        ("Sue blamed herself.", "herself", "Sue blamed Ann herself."),
    ],
)
def test_grammar_is_kept(text, pronoun, expected):
    assert hypothesis(text, pronoun) == expected


def test_common_nouns_as_candidates():
    assert hypothesis("I like their hats.", "their", "The twins") == "I like the twins' hats."
    assert hypothesis("Its lid fell.", "Its", "the jar") == "The jar's lid fell."


def test_the_window_and_the_premise(monkeypatch):
    monkeypatch.setattr(coreference, "WORDS_BEFORE", 2)
    monkeypatch.setattr(coreference, "WORDS_AFTER", 3)
    monkeypatch.setattr(coreference, "WHOLE_TEXT_CHARACTERS", 20)
    core = "Ann rang Sue. It rained. Much later on she went out to the shop."
    item = {**TWICE, "text": f"Ann woke. {core} The end."}
    assert Coreference().pairs(item)[1] == Pair(core, "later on Sue went out to", partial=True)


def test_a_short_text_is_read_whole():
    text = "Ann woke. Ann rang Sue. She left. The end."
    assert Coreference().pairs({**TWICE, "text": text})[1] == Pair(text, "Sue left. The end.")


def test_a_candidate_in_other_words_keeps_the_whole_text(monkeypatch):
    monkeypatch.setattr(coreference, "WHOLE_TEXT_CHARACTERS", 20)
    text = "A doctor came. It rained. Then she left."
    (pair,) = Coreference().pairs((text, "she", ["the physician"]))
    assert (pair.premise, pair.partial) == (text, False)


@pytest.mark.parametrize("offset", [25, "25", 25.0])
def test_the_offset_decides_among_repeats(offset, caplog):
    pairs = Coreference().pairs({**TWICE, "pronoun_offset": offset})
    assert pairs[0].hypothesis == "so Ann left."
    assert not caplog.records


def test_without_an_offset_the_first_is_taken_with_a_notice(caplog):
    assert "Ann won, so she left" in Coreference().pairs(TWICE)[0].hypothesis
    assert "occurs 2 times" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"pronoun_offset": 14}, "starts at 13, 25"),
        ({"pronoun": "he"}, "not a word of the text"),
        ({"candidates": ["Ann", "Neither"]}, "remove it"),
    ],
)
def test_mistakes_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        Coreference().pairs({**TWICE, **change})


def test_neither_is_an_answer():
    task = Coreference()
    assert task.answers(TWICE) == ["Ann", "Sue", "neither"]
    scores = task.scores(TWICE, np.log([[0.1, 0.5, 0.4], [0.2, 0.4, 0.4]]))
    assert scores == pytest.approx([np.log(1 / 9), np.log(1 / 4), coreference.NEITHER_LOG_ODDS])
    assert task.targets(TWICE, "Neither") == ["not_entailment"] * 2
    assert task.targets(TWICE, "sue") == ["not_entailment", "entailment"]
    with pytest.raises(InputError, match="not one of the candidates"):
        task.resolve(TWICE, "Bob")

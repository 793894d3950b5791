import numpy as np
import pytest

from ufo_jax.data import windows
from ufo_jax.errors import ItemError
from ufo_jax.models.backbone import load_backbone
from ufo_jax.tasks import Pair

STORY = " ".join(f"Crate {number} holds some pears." for number in range(400))


@pytest.fixture
def tokenizer(tiny_model):
    return load_backbone(tiny_model).tokenizer


def test_every_sentence_is_read_beside_the_whole_hypothesis(tokenizer):
    (reading,) = windows.read_pairs(tokenizer, [Pair(STORY, "Crate 7 is full.")], 64)
    (claim,) = tokenizer.encode(["Crate 7 is full."])
    assert not reading.truncated
    assert all(len(tokens) <= 64 for tokens in reading.sequences)
    assert all(tokens[-1 - len(claim) : -1].tolist() == claim for tokens in reading.sequences)
    read = " ".join(reading.passages)
    assert all(f"Crate {number} holds some pears." in read for number in range(400))


def test_a_text_with_no_sentence_ends_loses_no_word(tokenizer):
    words = [f"w{number}x" for number in range(600)]
    parts = windows.split_into_windows(tokenizer, " ".join(words), 40)
    assert max(len(part.ids) for part in parts) == 40
    assert set(words) <= {word for part in parts for word in part.text.split()}


def test_past_the_most_windows_the_nearest_are_read_and_it_is_flagged(tokenizer, monkeypatch):
    monkeypatch.setattr(windows, "MOST_WINDOWS", 3)
    (reading,) = windows.read_pairs(tokenizer, [Pair(STORY, "What about 377?")], 64)
    assert reading.truncated
    assert len(reading.passages) == 3
    assert "Crate 377 " in " ".join(reading.passages)


def test_a_hypothesis_that_cannot_fit_is_refused_not_cut(tokenizer):
    with pytest.raises(ItemError, match="example 2: the hypothesis has"):
        windows.read_pairs(tokenizer, [Pair("a", "b"), Pair("A premise.", STORY)], 512)


def test_the_papers_cut_shortens_the_longer_text(tokenizer):
    short, both = windows.cut_pairs(tokenizer, [Pair(STORY, "Yes"), Pair(STORY, STORY)], 24)
    story, yes = tokenizer.encode([STORY, "Yes"])
    assert short.sequences[0].tolist() == [0, *story[: 20 - len(yes)], 2, 2, *yes, 2]
    assert both.sequences[0].tolist() == [0, *story[:10], 2, 2, *story[:10], 2]
    assert short.truncated


def test_the_deciding_window_entails_or_else_shares_the_words():
    reading = windows.Reading(["Tea is hot.", "The bridge is shut.", "Cats nap."], [], False)
    assert windows.deciding_window(reading, "The bridge is open.", np.array([0.1, 0, 0.9])) == 2
    assert windows.deciding_window(reading, "The bridge is open.", np.array([0.1, 0, 0.2])) == 1

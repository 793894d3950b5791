import numpy as np
import pytest

from ufo_jax.text.passages import relevance, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["Dr. J. Roe paid $3.50, e.g. by card.", "Why?", "no idea!", "ok"],
        ['"Stop!" she said.', '"Now."', "He did."],
        ["Acme Inc. sells pens, ink etc.", "It is No. 1 here."],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_paragraphs_and_bullets_split_but_wrapped_lines_do_not():
    text = "Title\n\nOne long\nline\n- a\n- b"
    assert split_sentences(text) == ["Title", "One long\nline", "- a", "- b"]
    assert split_sentences("你好。再见。") == ["你好。", "再见。"]


@pytest.mark.parametrize("unit", [".", "a", "\n", " ", "Mr. "])
def test_huge_repetitive_texts_finish(unit):
    assert len(split_sentences(unit * 100_000 + "x")) == 1


def test_rare_words_weigh_more_and_inflections_match():
    passages = ["The dog ran.", "The dog stopped.", "A dog carries cakes.", "It is the end."]
    scores = relevance(passages, "the dogs stop and carry a cake")
    common, rare = np.log(5 / 3), np.log(5)
    assert scores == pytest.approx([common, common + rare, common + 2 * rare, 0])
    assert relevance([], "dog").shape == (0,)

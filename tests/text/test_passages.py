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
        ["Er rief: „Halt!“", "Dann ging er."],
        ["यह घर है।", "वह बड़ा है।"],
        ["كيف حالك؟", "أنا بخير.", "شكرا"],
        ["วันนี้ฝนตก", "มีแมว 2 ตัว"],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_paragraphs_and_bullets_split_but_wrapped_lines_do_not():
    text = "Title\n\nOne long\nline\n- a\n- b"
    assert split_sentences(text) == ["Title", "One long\nline", "- a", "- b"]


@pytest.mark.parametrize(
    "sentences",
    [["他说：“你好。”", "“再见！”", "好吗？"], ["「雨です。」", "３．５度だ．", "寒い"]],
)
def test_sentences_with_no_space_between(sentences):
    assert split_sentences("".join(sentences)) == sentences


@pytest.mark.parametrize("unit", [".", "a", "\n", " ", "Mr. "])
def test_huge_repetitive_texts_finish(unit):
    assert len(split_sentences(unit * 100_000 + "x")) == 1


def test_rare_words_weigh_more_and_inflections_match():
    passages = ["The dog ran.", "The dog stopped.", "A dog carries cakes.", "It is the end."]
    scores = relevance(passages, "the dogs stop and carry a cake")
    common, rare = np.log(5 / 3), np.log(5)
    assert scores == pytest.approx([common, common + rare, common + 2 * rare, 0])
    assert relevance([], "dog").shape == (0,)


@pytest.mark.parametrize(
    ("other", "sharing", "query"),
    [
        ("海上有船", "他住在上海", "上海很大"),
        ("スープとキー", "スキーに行く", "スキーが好き"),
        ("วันนี้ฝนตก", "ฉันมีแมวสองตัว", "แมวอยู่ไหน"),
        ("비가 온다", "고양이가 잔다", "고양이는 어디"),
        ("कुत्ता", "किताब", "किताब"),
        ("cafe", "cafe\u0301", "café"),
    ],
)
def test_shared_words_are_found_in_any_script(other, sharing, query):
    assert np.argmax(relevance([other, sharing], query)) == 1


def test_a_combining_mark_does_not_end_a_word():
    assert relevance(["कुत्ता"], "किताब") == [0]

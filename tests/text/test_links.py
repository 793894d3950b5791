import pytest

from ufo_jax.text.links import link_between


@pytest.mark.parametrize(
    ("text", "head", "tail", "words", "backwards"),
    [
        ("In May, Ada founded Marelo alone.", "Ada", "Marelo", "Ada founded Marelo", False),
        ("Marelo, founded by Ada, grew.", "Ada", "Marelo", "Marelo, founded by Ada", True),
        ("Oil is cheap, and oil stops rust.", "oil", "rust", "oil stops rust", False),
        ("He left the other firm.", "he", "firm", "He left the other firm", False),
        ("York is older than New York.", "York", "New York", "York is older than New York", False),
        ("ADA  LEE runs C++ (Ltd).", "Ada Lee", "C++ (Ltd)", "ADA  LEE runs C++ (Ltd)", False),
        ("Storms cause floods.", "storm", "flood", "Storms cause flood", False),
        ("去年小明创办了华星公司。", "小明", "华星", "小明创办了华星", False),
        ("She founded Marelo.", "Ada", "Marelo", "Ada Marelo", False),
        ("Ada met Ada.", "Ada", "Ada", "Ada Ada", False),
    ],
)
def test_a_link_runs_between_the_nearest_mentions(text, head, tail, words, backwards):
    assert link_between(text, head, tail) == (words, backwards)


def test_a_long_link_keeps_both_ends():
    words, _ = link_between(f"Ada left. {'It rained. ' * 10_000}Then came Marelo.", "Ada", "Marelo")
    assert words.startswith("Ada left.") and words.endswith("came Marelo") and len(words) < 250

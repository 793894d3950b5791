import pytest

from ufo_jax.text import english


@pytest.mark.parametrize(
    "forms",
    [
        "withdraw withdrew withdraws",
        "undergo underwent undergoes",
        "split split splits",
        "commit committed commits",
        "lie lied lies",
        "carry carried carries",
        "have had has",
    ],
)
def test_verb_forms(forms):
    base, past, third = forms.split()
    assert (english.past_tense(base), english.third_person(base)) == (past, third)
    assert english.is_base_verb(base) and english.is_past(past) and english.is_verb(third)


@pytest.mark.parametrize("word", ["mother", "schools", "headquarters", "rent", "ground", "Drew"])
def test_nouns_that_a_dictionary_also_has_as_verbs(word):
    assert not (english.is_verb(word) or english.is_past(word) or english.is_participle(word))

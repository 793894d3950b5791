"""A setting of fine-tuning acts, or is refused."""

import numpy as np
import pytest

from ufo_jax import InputError, UFOEntail, tasks

TEXTS = ["the cat purrs", "a dog runs", "prices fell", "the bank is shut"]
PAIRS = [(text, "It is an animal.") for text in TEXTS]
CASES = {
    "classification": (tasks.Classification("{}"), TEXTS, ["pets", "pets", "money", "money"]),
    "entailment": (tasks.Entailment(), PAIRS, [True, True, False, False]),
    "own labels": (tasks.Entailment(), PAIRS, ["T1", "T1", "T2", "T2"]),
}


@pytest.fixture
def fitted(tiny_model):
    def fit(case, **settings):
        task, items, labels = CASES[case]
        return UFOEntail(task, tiny_model, progress=False, **settings).fit(items, labels)

    return fit


@pytest.mark.parametrize("case", ["classification", "entailment"])
def test_a_source_alone_fine_tunes_through_the_block(fitted, case):
    plain, tuned = (fitted(case, source=source)._model for source in (None, "builtin"))
    assert plain.scorer.encoder.adaptation is None
    assert "block" in tuned.scorer.encoder.adaptation.params
    pairs = [tasks.Pair(*pair) for pair in PAIRS]
    before, after = ([one.log_probs for one in by.scorer.score(pairs)] for by in (plain, tuned))
    assert not np.allclose(before, after, atol=1e-4)


@pytest.mark.parametrize(
    ("case", "settings", "message"),
    [
        ("classification", {"trainable_layers": 1}, "trainable_layers= .*steps above 0"),
        ("entailment", {"trainable_layers": 1}, "trainable_layers= .*steps above 0"),
        ("entailment", {"source": "builtin", "steps": 0}, "source= .*steps above 0"),
        ("classification", {"fast": True, "steps": 2}, "--steps .*a fast model"),
        ("classification", {"fast": True, "source": "builtin"}, "source= .*a fast model"),
        ("own labels", {"steps": 2}, "--steps .*not classes of entailment"),
        ("own labels", {"source": "builtin"}, "source= .*not classes of entailment"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(fitted, case, settings, message):
    with pytest.raises(InputError, match=message):
        fitted(case, **settings)

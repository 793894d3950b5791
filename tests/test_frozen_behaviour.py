"""A tiny model's probabilities for each kind of task, before and after a fit.

A change that is meant to alter them writes them anew: python -m tests.test_frozen_behaviour
"""

import json
import os
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.fitting.topics import about
from tests.tiny import write_model
from ufo_jax import UFOEntail, tasks

EXPECTED = Path(__file__).parent / "fixtures" / "frozen_behaviour.json"
TEXTS = ["the cat purrs", "stock prices fell", "goal in extra time", "a dog barks at the bank"]
PAIRS = [(text, "Something happened.") for text in TEXTS]
STORY = "Mia had a red kite. It rained. She stayed in. Leo baked bread. They ate it at noon."
QUESTIONS = [
    {"context": STORY, "question": "What did Leo bake?", "options": ["bread", "a kite", "fish"]},
    {"context": STORY, "question": "Who had a kite?", "options": ["Leo", "Mia"]},
]
MENTIONS = [
    {"text": f"Ann met Bo, and she {deed}.", "pronoun": "she", "candidates": ["Ann", "Bo"]}
    for deed in ("left", "paid for lunch", "was late")
]
TOPICS = ["water", "the", "woman"]
FACTS = [{"text": f"Ann {verb} Acme.", "head": "Ann", "tail": "Acme"} for verb in "abc"]


class Tone(tasks.Task):
    def pairs(self, item):
        return [tasks.Pair(item, f"This is {answer}.") for answer in self.answers(item)]

    def answers(self, item):
        return ["calm", "loud"]


def cases(encoder):
    topics = ["pets", "money", "sport"]
    several = [["pets"], ["money"], [], ["pets", "money"]]
    relations = ["works_for", "founded", "other"]
    return {
        "three_way": (tasks.Entailment(), PAIRS[:3], ["entailment", "neutral", "contradiction"]),
        "two_way": (tasks.Entailment(labels=[True, False]), PAIRS, [True, False] * 2),
        "blend": (tasks.Classification(labels=topics, encoder=encoder), TEXTS, [*topics, "pets"]),
        "no_encoder": (tasks.Classification(labels=topics, encoder=None), TEXTS[:3], topics),
        "multi_label": (
            tasks.Classification(labels=topics, multi_label=True, encoder=encoder),
            TEXTS,
            several,
        ),
        "choice": (tasks.MultipleChoice(), QUESTIONS, ["bread", "Mia"]),
        "choice_without_block": (tasks.MultipleChoice(), QUESTIONS, ["bread", "Mia"]),
        "coreference": (tasks.Coreference(), MENTIONS, ["Ann", "Bo", "neither"]),
        "relation": (tasks.Relation(labels=relations), FACTS, relations),
        "custom": (Tone(), TEXTS, ["calm", "loud"] * 2),
    }


def trained_encoder(model, encoder):
    estimator = UFOEntail(tasks.Classification(encoder=encoder), model, progress=False)
    with mock.patch("ufo_jax.fitting.encoder_tuning.FEWEST_EXAMPLES", 24):
        return estimator.fit(*about(TOPICS, 8, 0)).predict_proba(about(TOPICS, 2, 1)[0])


def distilled(model, encoder):
    estimator = UFOEntail(tasks.Classification(encoder=encoder), model, progress=False, fast=True)
    estimator.fit(*about(TOPICS, 4, 0), unlabelled=about(TOPICS, 20, 2)[0])
    return estimator.predict_proba(about(TOPICS, 2, 1)[0])


def extraction(model, encoder):
    texts = [f"{name} paid {n} coins" for n, name in enumerate(("Ann", "Leo", "Mia", "Eve"))]
    spans = [[(0, 3, "payer"), (9, 10, "sum")]] * len(texts)
    estimator = UFOEntail(tasks.Extraction(), model, progress=False).fit(texts, spans)
    found = estimator.predict(["Ann paid 7 coins", "so Leo paid 2 coins"])
    return [[span["start"], span["end"], span["confidence"]] for own in found for span in own]


FLOWS = {flow.__name__: flow for flow in (trained_encoder, distilled, extraction)}


def write_models(folder):
    encoder = write_model(folder / "encoder", layers=1, seed=1, head=False)
    return write_model(folder / "model", layers=3), encoder


def before_and_after(model, encoder, name):
    task, items, labels = cases(encoder)[name]
    source = None if name.endswith("without_block") else "builtin"
    tuning = {"steps": 6, "trainable_layers": 2, "source": source}
    if name.endswith("way"):  # Single pairs are for the probe alone.
        tuning = {}
    estimator = UFOEntail(task, model, progress=False, **tuning)
    with mock.patch.dict(os.environ, UFO_JAX_ENCODER=str(encoder)):
        before = np.concatenate(estimator.predict_proba(items))
        after = np.concatenate(estimator.fit(items, labels).predict_proba(items))
    return [before.tolist(), after.tolist()]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return write_models(tmp_path_factory.mktemp("frozen"))


@pytest.mark.parametrize("name", cases(None))
def test_probabilities_hold(models, name):
    before, after = found = before_and_after(*models, name)
    assert_allclose(found, json.loads(EXPECTED.read_text())[name], atol=1e-5)
    assert not np.allclose(before, after, atol=1e-3)


@pytest.mark.parametrize("name", FLOWS)
def test_the_longer_flows_hold(models, name):
    assert_allclose(FLOWS[name](*models), json.loads(EXPECTED.read_text())[name], atol=1e-3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        written = write_models(Path(scratch))
        found = {name: before_and_after(*written, name) for name in cases(None)}
        found |= {name: flow(*written) for name, flow in FLOWS.items()}
    lines = (f'"{name}": {np.round(values, 7).tolist()}' for name, values in found.items())
    EXPECTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")

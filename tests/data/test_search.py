import json
import re

import numpy as np
import pytest

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.data import search
from ufo_jax.inference.arithmetic import unit
from ufo_jax.tasks.base import Claim, Pair
from ufo_jax.text.evidence import pieces_of

MEANINGS = ["fares|prices", "engineer", "navy", "crate", "roof", "shed"]
FILLER = [f"Crate {number} holds pears." for number in range(60)]
FACTS = ["Ida is the engineer.", "Prices were frozen.", "Ida served in the navy."]
TEXT = " ".join([FACTS[0], *FILLER[:30], FACTS[1], *FILLER[30:], FACTS[2]])


@pytest.fixture
def find():
    """Searches with an encoder that knows a few meanings, and counts what it is given."""

    def embed(texts):
        found.embedded += len(texts)
        held = [[bool(re.search(one, text, re.I)) for one in MEANINGS] for text in texts]
        return unit(np.array(held) + 1e-3 * np.eye(len(MEANINGS))[3])

    def found(claim, text=TEXT, count=None):
        return searcher.find([Claim.of(Pair(text, claim), sentences=count)])[0]

    found.embedded, searcher = 0, search.Searcher(embed)
    return found


def test_other_words_and_distant_facts_are_found_and_the_document_is_embedded_once(find):
    assert find("Fares rose.") == ([FACTS[1]], False)
    assert find("A navy man is the engineer.") == ([FACTS[0], FACTS[2]], False)
    assert find.embedded == len(FILLER) + len(FACTS) + 2


def test_a_count_is_met_with_distinct_sentences(find):
    sentences, _ = find("Fares rose.", f"{TEXT} {FACTS[1]}", count=3)
    assert len(set(sentences)) == 3 and FACTS[1] in sentences


def test_a_huge_document_is_searched_in_part_and_says_so(find, monkeypatch):
    monkeypatch.setattr(search, "MOST_SEARCHED", 10)
    monkeypatch.setattr(search, "_NEAREST", 5)
    assert find("Ida was in the navy.") == ([FACTS[2]], True)
    assert find.embedded == 6


@pytest.mark.parametrize("text", ["word " * 500, "字" * 2000, TEXT])
def test_pieces_are_short_and_lose_only_spaces(text):
    assert max(map(len, pieces_of(text))) < 650
    assert "".join("".join(pieces_of(text)).split()) == "".join(text.split())


def explained(model, premise=TEXT):
    (details,) = model.predict_details([(premise, "Prices rose.")], explain=True)
    return details["scores"], details["explanation"]


def test_a_long_premise_scores_as_its_cited_sentences_do_alone(tiny_model):
    model = UFOEntail(tasks.Entailment(), tiny_model)
    scores, explanation = explained(model)
    assert set(explanation["sentences"]) <= {*FACTS, *FILLER}
    alone, short = explained(model, " ".join(explanation["sentences"]))
    assert scores == pytest.approx(alone)
    assert "sentences" not in short


def test_a_saved_model_keeps_its_way_of_reading(tiny_model, tmp_path, caplog):
    model = UFOEntail(tasks.Entailment(), tiny_model)
    model.save(tmp_path)
    assert explained(ufo_jax.load(tmp_path)) == explained(model)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    del manifest["model"]["search"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    in_windows = explained(ufo_jax.load(tmp_path))
    assert "sentences" not in in_windows[1] and not caplog.records
    manifest["model"]["search"] = {"checkpoint": {"name": "./gone"}}  # Named, but not pinned
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert explained(ufo_jax.load(tmp_path)) == in_windows
    assert "without its encoder" in caplog.text

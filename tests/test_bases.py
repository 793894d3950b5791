"""A saved model finds its base models where they have moved, and refuses any others."""

import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import ufo_jax
from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, tasks

STORY = "Mia had a red kite. It rained. She stayed in. Leo baked bread. They ate it at noon."
QUESTIONS = [{"context": STORY, "question": "What did Leo bake?", "options": ["bread", "a kite"]}]


@pytest.fixture
def expected(tiny_model, tiny_encoder, tmp_path, monkeypatch):
    """The scores of saved/model, which stands on old/nli and searches with old/search."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UFO_JAX_ENCODER", shutil.copytree(tiny_encoder, "old/search"))
    model = UFOEntail(tasks.MultipleChoice(), shutil.copytree(tiny_model, "old/nli"))
    model.save("saved/model")
    return model.predict_proba(QUESTIONS)


def scores(**options):
    return ufo_jax.load("saved/model", **options).predict_proba(QUESTIONS)


@pytest.mark.parametrize("base", ["new", ["new/a", Path("new/b")]])
def test_they_are_found_by_their_content_where_base_says(expected, base):
    write_model("new/0", seed=5)
    Path("old/nli").rename("new/a")
    Path("old/search").rename("new/b")
    with pytest.raises(InputError, match="needs its base model .*--base"):
        scores()
    assert_array_equal(scores(base=base), expected)


def test_the_environment_can_say_where(expected, monkeypatch):
    Path("old").rename("new")
    monkeypatch.setenv("UFO_JAX_BASES", "nowhere:new")
    assert_array_equal(scores(), expected)


@pytest.mark.parametrize("place", ["saved", "saved/model"])
def test_they_are_found_beside_the_model_or_inside_it(expected, place):
    for name in ("nli", "search"):
        Path("old", name).rename(Path(place, name))
    assert_array_equal(scores(), expected)


@pytest.mark.parametrize("base", ["other", "nowhere"])
def test_a_base_that_is_of_no_use_is_refused(expected, base):
    write_model("other", seed=5)
    with pytest.raises(InputError, match=f"{base} holds no base model"):
        scores(base=base)


@pytest.mark.parametrize("part", ["nli", "search"])
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("config.json", {"num_attention_heads": 4}),
        ("config.json", {"layer_norm_eps": 0.1}),
        ("tokenizer.json", {"normalizer": {"type": "Lowercase"}}),
    ],
)
def test_another_config_or_tokenizer_is_refused(expected, part, name, change):
    file = Path("old", part, name)
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=f"{part} is not the one"):
        scores()


def test_a_change_that_alters_no_score_is_let_through(expected):
    file = Path("old/nli/config.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"transformers_version": "9"}))
    assert_array_equal(scores(), expected)


def test_a_missing_or_changed_search_encoder_is_refused(expected):
    shutil.rmtree("old/search")
    with pytest.raises(InputError, match="needs its base model .*search"):
        scores()
    write_model("old/search", layers=1, seed=2, head=False)
    with pytest.raises(InputError, match="search is not the one"):
        scores()


def test_a_fast_model_needs_its_teacher_only_to_learn_more(expected):
    model = UFOEntail(tasks.Classification(), "old/nli", fast=True)
    model.fit(["a cat", "cash"], ["pets", "money"]).save("saved/fast")
    Path("old/nli").rename("moved")
    assert ufo_jax.load("saved/fast").predict(["a cat"]) == ["pets"]
    with pytest.raises(InputError, match="--base"):
        ufo_jax.load("saved/fast").partial_fit(["a goal"], ["sport"])
    with pytest.raises(InputError, match="saved holds no base model"):
        ufo_jax.load("saved/fast", base="saved")
    more = ufo_jax.load("saved/fast", base="moved").partial_fit(["a goal"], ["sport"])
    assert more.predict(["a goal"]) == ["sport"]

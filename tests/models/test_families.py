"""Tiny checkpoints of the other families, against PyTorch and through every stage."""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file, save_file
from tokenizers import Tokenizer

import ufo_jax
from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.models.backbone import export_backbone, load_backbone
from ufo_jax.training import adapt

FAMILIES = Path(__file__).parents[1] / "fixtures" / "families"
DEBERTA = FAMILIES / "deberta-v2"
PAIRS = [("a dog runs", "it moves"), ("rain fell", "it was dry")]
each_family = pytest.mark.parametrize("family", ["bert", "xlm-roberta", "deberta-v2"])


@each_family
def test_packed_pairs_score_as_in_pytorch(family):
    pairs, expected = zip(
        *json.loads((FAMILIES / family / "expected.json").read_text()), strict=True
    )
    model = UFOEntail(tasks.Entailment(), FAMILIES / family)
    # The fixture's long premise ends in a space, which the task would strip.
    scores = model._model.scorer.score([tasks.Pair(*pair) for pair in pairs])
    assert_allclose(np.exp([score.log_probs for score in scores]), expected, atol=1e-5)


def with_second_type(model, embedding, folder):
    """The probabilities of a copy of `model` with this embedding for a pair's second text."""
    tensors = load_file(shutil.copytree(model, folder) / "model.safetensors")
    (name,) = (name for name in tensors if "token_type" in name)
    tensors[name] = np.stack([tensors[name][0], embedding], dtype="f4")
    save_file(tensors, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"type_vocab_size": 2}))
    return UFOEntail(tasks.Entailment(), folder).predict_proba(PAIRS)


@pytest.mark.parametrize(
    ("family", "other", "typed"), [("bert", "xlm-roberta", False), ("xlm-roberta", "bert", True)]
)
def test_separators_and_token_types_are_the_tokenizers(family, other, typed, tmp_path):
    folder = shutil.copytree(FAMILIES / family, tmp_path / "model")
    shutil.copy(FAMILIES / other / "tokenizer.json", folder)
    tokenizer = load_backbone(folder).tokenizer
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(*PAIRS[0])
    tokens = tokenizer.pair(*tokenizer.encode(PAIRS[0]))
    assert tokens.tolist() == theirs.ids
    assert theirs.ids.count(2) == (2 if typed else 3)
    assert (tokenizer.sides(tokens) * typed).tolist() == theirs.type_ids
    found = [
        with_second_type(folder, sign * np.arange(16), tmp_path / str(sign)) for sign in (1, -1)
    ]
    assert np.allclose(*found, atol=1e-4) is not typed


def test_token_types_are_unused_if_the_tokenizer_does_not_hand_them_on(tmp_path):
    folder = shutil.copytree(FAMILIES / "bert", tmp_path / "model")
    (folder / "tokenizer_config.json").write_text('{"model_input_names": ["input_ids"]}')
    found = [
        with_second_type(folder, sign * np.arange(16), tmp_path / str(sign)) for sign in (1, -1)
    ]
    assert_array_equal(*found)


@each_family
def test_an_export_has_the_checkpoints_own_tensors(family, tmp_path):
    export_backbone(load_backbone(FAMILIES / family), {}, tmp_path)
    ours, theirs = (load_file(one / "model.safetensors") for one in (tmp_path, FAMILIES / family))
    assert ours.keys() == theirs.keys()
    params = (load_backbone(one).params for one in (tmp_path, FAMILIES / family))
    jax.tree.map(assert_array_equal, *params)


def test_a_marker_that_is_a_piece_of_the_vocabulary_stays_text():
    (ids,) = load_backbone(DEBERTA).tokenizer.encode(["a </s> b <s>"])
    assert len(ids) == len("_a_</s>_b_<s>")
    assert min(ids) > 3


def test_deberta_trains_saves_and_opens(tmp_path, monkeypatch):
    ended, train = {}, adapt.train
    monkeypatch.setattr(adapt, "train", lambda *given: ended.update(train(*given)) or ended)
    model = UFOEntail(tasks.Entailment(), DEBERTA, steps=2, progress=False)
    model.fit(PAIRS, [True, False]).save(tmp_path)
    trained = model._model.scorer.encoder.adaptation.params
    start = load_backbone(DEBERTA).params
    assert_array_equal(ended["relative"]["table"], start["relative"]["table"])
    assert "relative" not in trained  # The base model's copy serves.
    assert not np.allclose(trained["layer_0"]["key"]["weight"], start["layer_0"]["key"]["weight"])
    assert_array_equal(ufo_jax.load(tmp_path).predict_proba(PAIRS), model.predict_proba(PAIRS))


def test_deberta_version_2_is_refused_by_what_differs(tmp_path):
    config = shutil.copytree(DEBERTA, tmp_path / "v2") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"conv_kernel_size": 3}))
    with pytest.raises(InputError, match="conv_kernel_size=3"):
        load_backbone(config.parent)


def test_a_head_with_two_classes_serves_two_way_tasks_only(tmp_path):
    folder = write_model(tmp_path, id2label={0: "not_entailment", 1: "entailment"})
    tensors = load_file(folder / "model.safetensors")
    tensors["classifier.out_proj.weight"] = np.zeros((2, 16), "f4")
    tensors["classifier.out_proj.bias"] = np.log([3, 1], dtype="f4")
    save_file(tensors, folder / "model.safetensors")
    two_way = UFOEntail(tasks.Entailment(positive="entailment"), folder)
    assert_allclose(two_way.predict_proba(PAIRS), [[0.25, 0.75]] * 2, atol=1e-6)
    (details,) = two_way.predict_details(PAIRS[:1], explain=True)
    assert details["explanation"]["hypotheses"][0]["not_entailment"] == pytest.approx(0.75)
    with pytest.raises(InputError, match="has two classes.*--positive"):
        UFOEntail(tasks.Entailment(), folder).predict(PAIRS)

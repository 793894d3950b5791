import jax
import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file, save_file

from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.models import bert, layers
from ufo_jax.models.backbone import export_backbone, load_backbone

PAIRS = [("A dog runs.", "An animal moves."), ("It rained all day.", "It was dry.")]


def probabilities(model):
    return UFOEntail(tasks.Entailment(), model=model).predict_proba(PAIRS)


def test_labels_are_found_by_name_in_any_order_and_case(tiny_model, tmp_path):
    names = {0: "CONTRADICTION", 1: "Entailment", 2: "neutral"}
    shuffled = write_model(tmp_path, order=(2, 0, 1), id2label=names)
    assert_allclose(probabilities(shuffled), probabilities(tiny_model), atol=1e-6)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"id2label": {row: f"LABEL_{row}" for row in range(3)}}, "LABEL_0.*set id2label"),
        ({"head": False}, "no NLI head.*small or large"),
        ({"model_type": "bart"}, "bart model.*give one whose model_type is bert, roberta"),
        ({"hidden_act": "relu"}, "hidden_act=relu"),
        ({"num_hidden_layers": 3}, "layer.2.attention.self.query.weight is missing.*8 more"),
        ({"intermediate_size": 8}, r"is \(32, 16\), not \(8, 16\)"),
    ],
)
def test_an_unusable_checkpoint_says_what_to_give(tmp_path, fault, message):
    with pytest.raises(InputError, match=message):
        load_backbone(write_model(tmp_path, **fault))


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_cut_or_missing_file_is_named(tmp_path, name):
    file = write_model(tmp_path) / name
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(InputError, match=name.removesuffix(".json")):
        load_backbone(tmp_path)
    file.unlink()
    with pytest.raises(InputError, match=name):
        load_backbone(tmp_path)


def test_bfloat16_files_load(tiny_model, tmp_path):
    file = write_model(tmp_path) / "model.safetensors"
    save_file({k: v.astype(ml_dtypes.bfloat16) for k, v in load_file(file).items()}, file)
    assert_allclose(probabilities(tmp_path), probabilities(tiny_model), atol=2e-2)


def test_an_exported_checkpoint_loads_as_it_was(tmp_path):
    backbone = load_backbone(write_model(tmp_path / "in", order=(1, 2, 0)))
    hidden = jax.tree.map(lambda leaf: leaf.T + 1, backbone.params["hidden"])
    export_backbone(backbone, {"hidden": hidden}, tmp_path / "out")
    again = load_backbone(tmp_path / "out").params
    jax.tree.map(np.testing.assert_array_equal, again, backbone.params | {"hidden": hidden})


def test_special_tokens_in_a_text_stay_text(tiny_model):
    tokenizer = load_backbone(tiny_model).tokenizer
    (ids,) = tokenizer.encode(["a </s> b <pad> c <s>"])
    assert min(ids) > 3
    assert tokenizer.decode(ids) == "a </s> b <pad> c <s>"


def test_first_tokens_equal_those_of_the_whole_layer(tiny_model):
    backbone = load_backbone(tiny_model)
    hidden = np.random.default_rng(0).normal(size=(2, 6, 16)).astype("f4")
    segments, starts = np.array([[0, 0, 0, 1, 1, -1], [2] * 6]), np.array([0, 3, 6])
    layer = bert.BertLayer(backbone.architecture).bind({"params": backbone.params["layer_0"]})
    whole = layer(hidden, segments, None).reshape(12, 16)[starts]
    assert_allclose(layer.first_tokens(hidden, segments, None, starts), whole, atol=1e-5)


def test_bfloat16_gradients_are_float32_and_near_the_exact_ones():
    random = np.random.default_rng(0)
    x, weight = random.normal(size=(5, 8)).astype("f4"), random.normal(size=(3, 8)).astype("f4")
    gradient = jax.grad(lambda *inputs: (layers.project(*inputs) ** 2).sum(), (0, 1))
    for rounded, exact in zip(gradient(x, weight, True), gradient(x, weight, False), strict=True):
        assert rounded.dtype == np.float32
        assert 0 < np.abs(rounded - exact).max() < 0.02 * np.abs(exact).max()

import json
import shutil

import huggingface_hub
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ufo_jax
from tests.pretrained.encoders import BASE, COMMIT, FIXTURES, assemble
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.pretrained.declaration import DEFAULT_ENCODER
from ufo_jax.runtime.opener import Opener

TEXTS, EXPECTED = json.loads((FIXTURES / "encoders" / "expected.json").read_text()).values()


def load(name):
    return Opener("float32").sentence_encoder(str(name))


@pytest.mark.parametrize("case", EXPECTED)
def test_vectors_equal_those_of_sentence_transformers(case, tmp_path):
    encoder = load(assemble(case, tmp_path))
    assert_allclose(encoder.vectors(TEXTS), EXPECTED[case]["vectors"], atol=1e-5)
    assert encoder.spec.max_length == min(512, EXPECTED[case]["max_length"])


@pytest.mark.parametrize(
    "file", ["modules.json", "1_Pooling/config.json", "3_Dense/config.json", "3_Dense/model*"]
)
def test_a_folder_that_lacks_a_declared_file_is_refused(file, tmp_path):
    next(assemble("dense", tmp_path).glob(file)).unlink()
    with pytest.raises(InputError, match=f"lacks {file}"):
        load(tmp_path)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("modules.json", "Normalize", "LSTM", "LSTM"),
        ("1_Pooling/config.json", '"cls"', '"lasttoken"', "lasttoken pooling"),
        ("3_Dense/config.json", "Tanh", "Mish", "activation Mish"),
        ("3_Dense/config.json", "{", '{"use_residual": true,', "use_residual"),
        ("sentence_bert_config.json", "{", "", "sentence_bert_config.json is damaged"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(file, old, new, named, tmp_path):
    file = assemble("dense", tmp_path) / file
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(InputError, match=named):
        load(tmp_path)


@pytest.mark.parametrize("file", ["modules.json", "1_Pooling/config.json"])
def test_a_file_missing_from_the_cache_is_fetched_or_refused(cached, file, monkeypatch):
    folder = cached("dense", "someone/encoder")
    (folder / file).unlink()
    with pytest.raises(InputError, match=f"someone/encoder lacks {file}"):
        load("someone/encoder")

    def download(name, wanted, revision):
        assert (name, revision) == ("someone/encoder", COMMIT)
        return shutil.copy(FIXTURES / "encoders" / "dense" / wanted, folder / wanted)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert_allclose(load("someone/encoder").vectors(TEXTS), EXPECTED["dense"]["vectors"], atol=1e-5)


def test_a_file_that_the_hub_has_denied_is_not_asked_for_again(cached):
    denied = cached("plain", "someone/encoder").parents[1] / ".no_exist" / COMMIT
    denied.mkdir(parents=True)
    (denied / "modules.json").touch()
    assert load("someone/encoder").spec.pooling == ("mean",)


def test_the_e5_prefix_belongs_to_known_checkpoints_and_not_to_a_name(cached, tmp_path):
    cached("plain", DEFAULT_ENCODER)
    assert load(DEFAULT_ENCODER).spec.prefix == "query: "
    assert load(assemble("plain", tmp_path / "e5-base-v2")).spec.prefix == ""


def test_a_copy_of_the_default_encoder_keeps_its_prefix(download):
    assert load(download(DEFAULT_ENCODER).folder).spec.prefix == "query: "


@pytest.mark.parametrize(("case", "given", "limit"), [("lower_case", None, 32), ("prompt", 24, 24)])
def test_no_window_passes_either_length_limit(case, given, limit, tmp_path, monkeypatch):
    task = tasks.Classification("{}", ["pets", "money"], encoder=assemble(case, tmp_path))
    encoder = UFOEntail(task, BASE, max_length=given)._model.embedder
    lengths, run = [], OnnxEncoder.token_states
    monkeypatch.setattr(
        OnnxEncoder, "token_states", lambda *args: lengths.extend(map(len, args[1])) or run(*args)
    )
    encoder.embed(["word " * 60])
    assert max(lengths) == limit


def test_a_saved_model_needs_no_declaration_but_its_own(tmp_path):
    folder = assemble("dense", tmp_path / "encoder")
    model = UFOEntail(tasks.Classification(labels=["pets", "money"], encoder=folder), BASE)
    model.save(tmp_path / "model")
    for module in folder.glob("[0-9]_*"):
        shutil.rmtree(module)
    loaded = ufo_jax.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_a_model_of_format_2_follows_the_pooling_file_alone(tmp_path, monkeypatch):
    shutil.copytree(BASE.parent / "classification", tmp_path / "model")
    assemble("dense", tmp_path / "base")
    monkeypatch.chdir(tmp_path)
    encoder = ufo_jax.load("model")._model.embedder
    assert_allclose(encoder.vectors(TEXTS), EXPECTED["first_token"]["vectors"], atol=1e-5)
    shutil.rmtree(tmp_path / "base" / "1_Pooling")
    with pytest.raises(InputError, match="lacks 1_Pooling"):
        ufo_jax.load("model")

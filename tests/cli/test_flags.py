"""A flag acts, or is refused. Those that are refused at once are in test_mistakes.py."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import ufo_jax
from ufo_jax import InputError
from ufo_jax.inference import extraction
from ufo_jax.inference.decoding import Candidate
from ufo_jax.runtime import opener

TEXTS = ["I was charged twice.", "Where is my parcel?"]


def test_a_low_min_confidence_finds_more_spans(cli, tiny_model, monkeypatch):
    Path("marked.csv").write_text("text\nPay [Ann](name) now\n")
    assert cli("fit", "marked.csv", "--model", tiny_model, "--out", "m").status == 0
    faint = [Candidate(0, 1, 0, 0.03), Candidate(1, 2, 0, 0.06), Candidate(2, 3, 0, 0.9)]
    monkeypatch.setattr(extraction, "shaped_candidates", lambda *_: (faint, np.zeros((3, 1))))

    def found(*flags):
        (answer,) = cli("predict", "m", "-", *flags, stdin="Al Bo Cy").json
        return [span["text"] for span in answer["spans"]]

    assert found() == ["Cy"]
    assert found("--min-confidence", 0.05) == ["Bo", "Cy"]
    assert found("--min-confidence", 0.02) == ["Al", "Bo", "Cy"]


@pytest.mark.parametrize(
    "command", [["add", "tickets/more.csv"], ["calibrate", "tickets/test.csv"]]
)
def test_precision_reaches_the_model(cli, fitted, monkeypatch, command):
    def stop(source, *_):
        raise InputError(f"opened in {source.precision}")

    monkeypatch.setattr(opener, "open_graphs", stop)
    result = cli(command[0], fitted, command[1], "--out", "m", "--precision", "int8")
    assert "opened in int8" in result.err


def test_zero_shot_refuses_an_encoder_that_the_labels_leave_idle(cli, tiny_model, tiny_encoder):
    command = ["predict", tiny_model, "tickets/new.csv", "--encoder", tiny_encoder]
    labels = ["--label", "0", "--label", "late"]
    assert "a label such as '0' means nothing" in cli(*command, *labels).err
    assert cli(*command, *labels, "--describe", "0=It is about money.").json


def test_a_saved_share_of_other_still_scales_the_classes(cli, fitted):
    shutil.copytree(fitted, "m")
    manifest = json.loads(Path("m/manifest.json").read_text())
    manifest["settings"]["rule"] |= {
        "other": "other",
        "shares": [["other", 0.9], ["billing", 0.04]],
    }
    Path("m/manifest.json").write_text(json.dumps(manifest))
    expected = ufo_jax.load(fitted).set_params(shares={"billing": 0.4}).predict_proba(TEXTS)
    assert np.allclose(ufo_jax.load("m").predict_proba(TEXTS), expected)
    assert len(cli("predict", "m", "tickets/new.csv").json) == 5


@pytest.mark.parametrize(
    "column",
    [
        pa.array(TEXTS),
        pa.chunked_array([TEXTS[:1], TEXTS[1:]]),
        pa.table({"body": TEXTS}),
        pa.table({"id": [1, 2], "text": TEXTS}),
        list(pa.array(TEXTS)),
    ],
)
def test_an_arrow_column_is_answered(fitted, column):
    model = ufo_jax.load(fitted)
    assert model.predict_details(column) == model.predict_details(TEXTS)


@pytest.mark.parametrize("items", [[1.5, 2.5], [{"body": "late"}], ["", None]])
def test_items_that_are_all_unusable_raise(fitted, items):
    model = ufo_jax.load(fitted)
    for method in (model.predict, model.predict_proba):
        with pytest.raises(InputError, match="no item can be answered; item 1 of"):
            method(items)
    assert model.predict([*items, TEXTS[0]])[:-1] == [None] * len(items)
    assert all(record["notice"] for record in model.predict_details(items))


@pytest.mark.parametrize(
    "command",
    [
        "predict my-model tickets/new.csv",
        "predict runs/my-model entailment/test.csv",
        "evaluate my-model tickets/test.csv",
        "suggest ./my-model tickets/new.csv",
        "fit tickets/train.csv --model my-model --out m",
        "add my-model tickets/more.csv",
        "calibrate my-model tickets/test.csv",
        "export my-model --out e",
        "serve my-model",
        "predict FITTED tickets/new.csv --base my-model",
    ],
)
def test_a_missing_folder_is_named_before_the_hub(cli, fitted, monkeypatch, command):
    def offline(*_, **__):
        raise OSError("The Hub cannot be reached")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    result = cli(*command.replace("FITTED", str(fitted)).split())
    assert result.status == 2 and "no such folder" in result.err.partition("Hub")[0]


def test_load_names_a_missing_folder(tmp_path):
    with pytest.raises(InputError, match="^there is no such folder"):
        ufo_jax.load(tmp_path / "my-model")

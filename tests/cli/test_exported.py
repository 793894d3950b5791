"""The commands take an exported folder wherever they only ask a model."""

from pathlib import Path

import pytest


def test_predict_gives_the_saved_models_answers(cli, fitted, exported):
    ours, theirs = (
        cli("predict", model, "tickets/new.csv", "--other", "none").json
        for model in (exported, fitted)
    )
    for one, own in zip(ours, theirs, strict=True):
        assert one.pop("scores") == pytest.approx(own.pop("scores"), abs=1e-4)
        assert one == pytest.approx(own, abs=1e-4)


def test_evaluate_has_a_zero_shot_figure_once_it_has_the_base(cli, fitted, exported, tiny_model):
    (own,) = cli("evaluate", fitted, "tickets/test.csv", "--json").json
    alone = cli("evaluate", exported, "tickets/test.csv", "--json", "--report", "r.html")
    assert alone.json[0]["accuracy"] == own["accuracy"]
    assert "no zero-shot figure" in alone.err and "--base" in alone.err
    assert alone.json[0]["zero_shot_accuracy"] is alone.json[0]["gain"] is None
    (both,) = cli("evaluate", exported, "tickets/test.csv", "--json", "--base", tiny_model).json
    assert both["zero_shot_accuracy"] == own["zero_shot_accuracy"]


def test_it_holds_no_training_text_and_takes_no_more(cli, exported):
    text = b"the reset link never arrives"
    assert text in Path("tickets/train.csv").read_bytes()
    assert not any(text in file.read_bytes() for file in exported.rglob("*") if file.is_file())
    for command in (["add", exported, "tickets/test.csv"], ["export", exported, "--out", "again"]):
        result = cli(*command)
        assert result.status == 2 and "only answers" in result.err

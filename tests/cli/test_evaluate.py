import csv
from pathlib import Path

import pytest


def test_figures_agree_with_predict_and_with_zero_shot(cli, fitted, tiny_model):
    (figures,) = cli("evaluate", fitted, "tickets/train.csv", "--json").json
    (unfitted,) = cli("evaluate", tiny_model, "tickets/train.csv", "--json").json
    answers = cli("predict", fitted, "tickets/train.csv").json
    rows = csv.DictReader(Path("tickets/train.csv").read_text().splitlines())
    right = sum(row["label"] == answer["label"] for row, answer in zip(rows, answers, strict=True))
    assert (figures["n"], figures["accuracy"]) == (20, 5 * right)
    assert figures["zero_shot_accuracy"] == unfitted["accuracy"]
    assert figures["gain"] == pytest.approx(figures["accuracy"] - unfitted["accuracy"])
    assert [entry["support"] for entry in figures["classes"]] == [5, 5, 5, 5]
    assert {"macro_f1", "ece"} <= figures.keys()


def test_the_report_keeps_markup_as_text(cli, fitted):
    # One text under two labels, so that at least one row is an error.
    rows = "text,label\n<script>x</script>,Billing\n<script>x</script>,returns\nunlabelled,-\n"
    result = cli("evaluate", fitted, "-", "--report", "page.html", stdin=rows)
    assert "2 labelled rows" in result.out and "Zero-shot" in result.out
    page = Path("page.html").read_text("utf-8")
    assert "&lt;script&gt;x" in page and "<script" not in page


def test_options_are_grouped_by_place(cli, tiny_model):
    rows = "question,option_1,option_2,label\nWho won?,Al,Bo,B\nWhat fell?,rain,snow,snow\n"
    (figures,) = cli("evaluate", tiny_model, "-", "--json", stdin=rows).json
    assert (figures["classes"][-1]["label"], figures["classes"][-1]["support"]) == ("option 2", 2)

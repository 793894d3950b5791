import csv
import json
from pathlib import Path

import numpy as np
import pytest

from ufo_jax.cli import evaluate
from ufo_jax.evaluation.display import markup
from ufo_jax.inference.encoder import PairOutputs
from ufo_jax.pretrained import hub
from ufo_jax.runtime.graph_cache import CachedGraphs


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


def test_zero_shot_answers_only_a_sample_of_a_large_file(cli, fitted, monkeypatch):
    (whole,) = cli("evaluate", fitted, "tickets/train.csv", "--json").json
    monkeypatch.setattr(evaluate, "_MOST_COMPARED", 8)
    (sampled,) = cli("evaluate", fitted, "tickets/train.csv", "--json").json
    assert (whole["zero_shot_rows"], sampled["zero_shot_rows"]) == (20, 8)
    assert (sampled["n"], sampled["classes"]) == (20, whole["classes"])
    assert sampled["zero_shot_accuracy"] % 12.5 == sampled["gain"] % 12.5 == 0
    assert "of 8 random rows" in cli("evaluate", fitted, "tickets/train.csv").out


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


def always_neutral(_, sequences):
    """Stands in for a model that finds neutral likeliest, and entailment next."""
    count = len(sequences)
    return PairOutputs(np.log([[0.4, 0.5, 0.1]] * count), np.zeros(count), *np.zeros((2, count, 1)))


@pytest.mark.parametrize(
    ("labels", "flags", "answer", "accuracy"),
    [
        (("entailment", "contradiction"), [], "neutral", 0),
        (("entailment", "neutral"), [], "neutral", 50),
        (("yes", "no"), [], "neutral", 50),
        (("entailment", "contradiction"), ["--positive", "entailment"], "not_entailment", 50),
    ],
)
def test_zero_shot_scores_predicts_answers(
    cli, tiny_model, monkeypatch, labels, flags, answer, accuracy
):
    monkeypatch.setitem(hub.ALIASES, "small", tiny_model)
    monkeypatch.setattr(CachedGraphs, "encode_pairs", always_neutral)
    Path("pairs.csv").write_text("premise,hypothesis,label\na,b,{}\nc,d,{}\n".format(*labels))
    assert [one["label"] for one in cli("predict", "small", "pairs.csv", *flags).json] == [
        answer
    ] * 2
    assert cli("evaluate", "small", "pairs.csv", "--json", *flags).json[0]["accuracy"] == accuracy


def test_described_labels_that_no_row_has_are_still_answers(cli, tiny_model):
    flags = [word for label in "abc" for word in ("--describe", f"{label}=About {label}.")]
    Path("rows.csv").write_text("text,label\nlate,a\ndear,a\n")
    answers = [one["label"] for one in cli("predict", tiny_model, "rows.csv", *flags).json]
    (figures,) = cli("evaluate", tiny_model, "rows.csv", "--json", *flags).json
    assert figures["accuracy"] == 50 * answers.count("a")
    assert {entry["label"] for entry in figures["classes"]} == {"a", *answers}


def test_training_texts_are_named_by_row(cli, fitted):
    seen = next(csv.DictReader(Path("tickets/train.csv").read_text().splitlines()))
    rows = [{"text": "new", "label": "billing"}, seen | {"text": "'" + seen["text"].upper()}]
    result = cli("evaluate", fitted, "-", stdin=json.dumps(rows))
    assert "fitted on 1 of these 2 rows (row 2)" in result.err


def test_the_report_cites_what_was_read_of_a_long_premise(cli, tiny_model):
    item = {"premise": Path("report/report.txt").read_text(), "hypothesis": "Dogs are barred."}
    rows = json.dumps([item | {"label": label} for label in ("yes", "maybe", "no")])
    answer, *_ = cli("predict", tiny_model, "-", "--explain", stdin=rows).json
    assert cli("evaluate", tiny_model, "-", "--report", "r.html", stdin=rows).status == 0
    cited = " […] ".join(map(markup, answer["explanation"]["sentences"]))
    assert f"(cited)</small> {cited}<br>" in Path("r.html").read_text()

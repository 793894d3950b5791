"""fit --json, suggest, add and --other, through the command."""

import csv
import json
import shutil
from pathlib import Path

import ufo_jax


def test_suggested_rows_can_be_filled_in_and_added(cli, fitted):
    shutil.copytree(fitted, "m")
    Path("inbox.csv").write_text("id,text\n1,Are you hiring?\n2,\n3,=SUM(A1)\n4,I want a job.\n")
    result = cli("suggest", "m", "inbox.csv", "--n", 3, "--out", "next.csv")
    assert sorted(one["row"] for one in result.json) == [1, 3, 4] and "row 2" in result.err
    header, *rows = csv.reader(Path("next.csv").read_text().splitlines())
    assert header == ["id", "text", "label"] and ["3", "'=SUM(A1)", ""] in rows
    Path("next.csv").write_text(Path("next.csv").read_text().replace(",\n", ",jobs\n"))

    (added,) = cli("add", "m", "next.csv", "--json").json
    again = cli("add", "m", "next.csv", "--json", "--out", "copy")
    assert added["examples"] == again.json[0]["examples"] == 23 and "already" in again.err
    assert "jobs" in cli("predict", "copy", "inbox.csv").json[0]["scores"]
    assert cli("suggest", "m", "inbox.csv").json == []


def test_suggest_works_before_there_are_labels(cli, tiny_model):
    assert len(cli("suggest", tiny_model, "tickets/test.csv", "--n", 7).json) == 7


def test_add_needs_a_saved_model(cli, tiny_model):
    result = cli("add", tiny_model, "tickets/train.csv")
    assert result.status == 2 and "not a saved model" in result.err


def test_a_fast_fit_prints_its_estimate_and_answers_other(cli, tiny_model):
    Path("more.txt").write_text("Where is it?\nSend a bill, please.\n")
    flags = ["--model", tiny_model, "--fast", "--unlabelled", "more.txt", "--json"]
    (figures,) = cli("fit", "tickets/train.csv", "--out", "m", *flags).json
    low, high = figures["estimate_interval"]
    assert 0 <= low <= figures["estimate"] <= high <= 100 and high > 1
    Path("new.txt").write_text("I forgot my password and the reset link never arrives.\n%%%%%%\n")
    own, stranger = cli("predict", "m", "new.txt", "--other", "none").json
    assert own["label"] != stranger["label"] == "none"
    assert own["familiarity"] > 0.5 > stranger["familiarity"]
    cli("predict", "m", "new.txt", "--other", "none", "--out", "out.csv")
    assert "familiarity" in Path("out.csv").read_text().splitlines()[0]


def test_evaluate_scores_other_and_its_report_shows_the_words(cli, fitted):
    own = "I forgot my password and the reset link never arrives."
    label = ufo_jax.load(fitted).predict([own])[0]
    Path("test.csv").write_text(f"text,label\n%%%%%%,None\n{own},{label}\n{own} <b>,none\n")
    flags = ["--other", "none", "--json", "--report", "report.html"]
    (figures,) = cli("evaluate", fitted, "test.csv", *flags).json
    answers = [one["label"] for one in cli("predict", fitted, "test.csv", *flags[:2]).json]
    assert answers[:2] == ["none", label] and answers[2] != "none"
    assert round(figures["accuracy"]) == 67
    page = Path("report.html").read_text("utf-8")
    assert "decided by</small> <mark>" in page and "<b>" not in page


def test_labels_typed_into_a_suggested_export_are_the_ones_read(cli, fitted):
    answer = [{"result": [{"from_name": "topic", "type": "choices", "value": {"choices": ["x"]}}]}]
    rows = [{"id": n, "data": {"text": text}, "annotations": answer} for n, text in enumerate("ab")]
    Path("export.json").write_text(json.dumps(rows))
    cli("suggest", fitted, "export.json", "--out", "next.jsonl")
    lines = Path("next.jsonl").read_text().splitlines()
    filled = (json.loads(line) | {"label": label} for line, label in zip(lines, "yz", strict=True))
    Path("next.jsonl").write_text("".join(json.dumps(row) + "\n" for row in filled))
    assert cli("check", "next.jsonl", "--json").json[0]["labels"] == {"y": 1, "z": 1}

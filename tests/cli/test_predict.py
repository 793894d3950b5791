import csv
import errno
import json
import os
import sys
from pathlib import Path

import pytest

import ufo_jax
from ufo_jax.cli import predict
from ufo_jax.cli.main import main
from ufo_jax.evaluation import spreadsheet

LABELS = ["account", "billing", "returns", "shipping"]


def read_table(name, delimiter=","):
    with open(name, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def test_answers_equal_the_python_api(cli, fitted):
    answers = cli("predict", fitted, "tickets/new.csv").json
    texts = [row["text"] for row in read_table("tickets/new.csv")]
    model = ufo_jax.load(fitted)
    assert [answer["row"] for answer in answers] == [1, 2, 3, 4, 5]
    assert [answer["label"] for answer in answers] == list(model.predict(texts))
    for answer, expected in zip(answers, model.predict_proba(texts), strict=True):
        assert list(answer) == ["row", "label", "confidence", "scores", "truncated"]
        assert [answer["scores"][label] for label in LABELS] == pytest.approx(expected, abs=1e-5)


def test_unusable_rows_keep_their_place_across_chunks(cli, fitted, monkeypatch):
    texts = ["late parcel", "", None, None, "wrong </s> price"]
    rows = "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts))
    alone = cli("predict", fitted, "-", stdin=texts[-1]).json[0]
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 2)
    result = cli("predict", fitted, "-", stdin=rows)
    assert [answer["row"] for answer in result.json] == [1, 2, 3, 4, 5]
    assert [answer["label"] is None for answer in result.json] == [not text for text in texts]
    assert result.json[-1]["scores"] == pytest.approx(alone["scores"], abs=1e-4)
    assert "empty" in result.json[1]["notice"]
    assert "standard input, row 4" in result.err


def test_an_item_that_the_task_rejects_is_named_by_its_row(cli, tiny_model, monkeypatch):
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 1)
    rows = "text,pronoun,candidates\nAnn said she left.,she,Ann|Bea\nAnn left.,she,Ann|Bea\n"
    result = cli("predict", tiny_model, "-", stdin=rows)
    assert [answer["label"] is None for answer in result.json] == [False, True]
    (notice,) = result.err.splitlines()
    assert "row 2: the pronoun" in notice


def test_no_rows_give_no_answers(cli, fitted):
    Path("empty.csv").write_text("id,text\n")
    assert cli("predict", fitted, "empty.csv").json == []
    assert cli("predict", fitted, "-", stdin="text\n").json == []


def test_answers_below_min_confidence_are_null(cli, fitted):
    confidences = [
        answer["confidence"] for answer in cli("predict", fitted, "tickets/new.csv").json
    ]
    threshold = sum(sorted(confidences)[1:3]) / 2
    answers = cli("predict", fitted, "tickets/new.csv", "--min-confidence", threshold).json
    assert sum(answer["label"] is None for answer in answers) == 2
    assert [answer["label"] is None for answer in answers] == [c < threshold for c in confidences]
    assert [answer["confidence"] for answer in answers] == confidences


def test_explain_shows_the_hypothesis(cli, fitted):
    answer = cli("predict", fitted, "tickets/new.csv", "--explain").json[0]
    template = json.loads((fitted / "manifest.json").read_text())["task"]["template"]
    assert template.format(answer["label"]) in json.dumps(answer["explanation"])


def test_zero_shot_takes_labels_from_flags_or_descriptions(cli, tiny_model):
    named = cli("predict", tiny_model, "tickets/new.csv", "--label", "z, y", "--label", "{a}")
    assert list(named.json[0]["scores"]) == ["z, y", "{a}"]
    flags = ["--descriptions", "relation/descriptions.json", "--none-label", "other"]
    described = cli("predict", tiny_model, "relation/test.csv", *flags)
    assert " ".join(described.json[0]["scores"]) == "acquired based_in founded works_for other"


@pytest.mark.parametrize(("out", "delimiter"), [("out.csv", ","), ("out.TSV", "\t")])
def test_a_table_keeps_the_input_and_runs_no_formula(cli, fitted, out, delimiter):
    Path("in.csv").write_text(
        'id,text,Label,=x\n007,=SUM(A1),mine,-1.5\n8,"<script>, ""é""\nb",,@cmd\n9,,,-2+3\n',
        "utf-8",
    )
    result = cli("predict", fitted, "in.csv", "--out", out)
    assert (result.status, result.out) == (0, "")
    table = read_table(out, delimiter)
    assert list(table[0])[:6] == ["id", "text", "Label", "'=x", "predicted_label", "confidence"]
    assert [list(row.values())[:4] for row in table] == [
        ["007", "'=SUM(A1)", "mine", "-1.5"],
        ["8", '<script>, "é"\nb', "", "'@cmd"],
        ["9", "", "", "'-2+3"],
    ]
    assert [row["predicted_label"] in LABELS for row in table] == [True, True, False]


def test_out_holds_what_would_be_printed(cli, fitted):
    printed = cli("predict", fitted, "tickets/new.csv").out
    assert cli("predict", fitted, "tickets/new.csv", "--out", "out.jsonl").status == 0
    assert Path("out.jsonl").read_text() == printed


def test_out_is_not_the_input_under_another_name(cli, fitted, monkeypatch):
    Path("link.csv").symlink_to("tickets/new.csv")
    assert cli("predict", fitted, "tickets/new.csv", "--out", "link.csv").status == 2
    with open("tickets/new.csv") as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "overwrite an input" in cli("predict", fitted, "-", "--out", "link.csv").err


@pytest.mark.parametrize(
    ("failure", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "interrupted"),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "out.csv: No space left on device"),
    ],
)
def test_a_failure_leaves_the_old_output(cli, fitted, monkeypatch, failure, status, message):
    def fail(*_):
        raise failure

    monkeypatch.setattr(spreadsheet.Spreadsheet, "add", fail)
    Path("out.csv").write_text("old")
    before = sorted(Path().iterdir())
    result = cli("predict", fitted, "tickets/new.csv", "--out", "out.csv", "--overwrite")
    assert (result.status, result.err) == (status, f"ufo-jax: error: {message}\n")
    assert (Path("out.csv").read_text(), sorted(Path().iterdir())) == ("old", before)


def test_a_closed_pipe_ends_quietly_without_reading_on(fitted, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 4)
    rows = tmp_path / "rows.txt"
    rows.write_text("my parcel is late\n" * 100_000)
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    with rows.open() as stdin, open(writing_end, "w") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        patch.setattr(sys, "stdout", stdout)
        assert main(["predict", str(fitted), "-"]) == 0
        assert stdin.buffer.tell() < rows.stat().st_size / 4
    assert capsys.readouterr().err == ""

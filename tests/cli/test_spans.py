import csv
import json
from pathlib import Path

import pytest

from ufo_jax import UFOEntail, tasks
from ufo_jax.files import read_examples


def test_the_loop(cli, tiny_model):
    (found,) = cli("check", "invoices/train.csv", "--json").json
    assert found["labels"] == {"supplier": 9, "number": 7, "date": 7}
    (fitted,) = cli("fit", "invoices/train.csv", "--out", "m", "--model", tiny_model, "--json").json
    assert fitted["task"] == "extraction" and 0 <= fitted["estimate"] < 100
    assert set(cli("predict", "m", "invoices/new.csv").json[0]) == {"row", "spans", "truncated"}
    (figures,) = cli("evaluate", "m", "invoices/train.csv", "--json").json
    assert min(figures["f1"], figures["precision"], figures["recall"]) > 90
    assert [one["support"] for one in figures["classes"]] == [7, 7, 9]

    assert len(cli("suggest", "m", "invoices/new.csv", "--n", 2, "--out", "todo.csv").json) == 2
    assert "no span is marked" in cli("add", "m", "todo.csv").err
    Path("more.csv").write_text("text,spans\nCall [=SUM(A1)](Notice) now,\n")
    assert cli("add", "m", "more.csv").status == 0
    Path("one.csv").write_text("text\nCall =SUM(A1) now\n")
    assert cli("predict", "m", "one.csv", "--out", "answers.csv").status == 0
    (row,) = csv.DictReader(Path("answers.csv").read_text().splitlines())
    assert list(row)[:5] == ["text", "date", "number", "supplier", "predicted_Notice"]
    assert row["predicted_Notice"] == "'=SUM(A1)"
    assert "the answer is the model's own" in cli("add", "m", "answers.csv").err

    Path("odd.csv").write_text("text\nCall =SUM(A1) now [<b>](date)\n")
    assert cli("evaluate", "m", "odd.csv", "--report", "page.html").status == 0
    page = Path("page.html").read_text()
    assert '<mark class="missed">&lt;b&gt; <small>date' in page and "<b>" not in page
    assert '<mark class="extra">=SUM(A1)' in page
    assert "does not apply" in cli("predict", "m", "one.csv", "--explain").err


@pytest.mark.parametrize(("out", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_offsets_fit_a_table_that_is_read_back(cli, tiny_model, out, delimiter):
    texts = ["@ann pay Roe now", "pay Roe now", "-5 🎉\r\npay Roe now", "'Tis Roe now"]
    spans = [[(text.index("Roe"), text.index(" now"), "firm")] for text in texts]
    UFOEntail(tasks.Extraction(), tiny_model).fit(texts, spans).save("m")
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    assert cli("predict", "m", "in.jsonl", "--out", out).status == 0
    with open(out, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter=delimiter))
    assert rows[0]["text"] == "'@ann pay Roe now"
    for row in rows:
        (span,) = json.loads(row["spans"])
        assert row["text"][span["start"] : span["end"]] == "Roe"
    back = read_examples(out, columns={"spans": "spans"})
    found = zip(back.items, back.labels, strict=True)
    assert [text[span["start"] : span["end"]] for text, (span,) in found] == ["Roe"] * 4

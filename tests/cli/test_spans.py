import csv
from pathlib import Path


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

"""`predict --redact` writes the original nowhere, and a table of fields has a column for each."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ufo_jax import UFOEntail, tasks
from ufo_jax.cli import predict

NAMES = ["Quorla Venn", "Tibor Okafo", "Ilse Marwick"]
TEXTS = [f"please call {name} on 5550123 today" for name in NAMES]


@pytest.fixture(scope="module")
def masker(tmp_path_factory, tiny_model):
    def span(text, value, label):
        return text.index(value), text.index(value) + len(value), label

    spans = [
        [span(text, name, "name"), span(text, "5550123", "phone")]
        for text, name in zip(TEXTS, NAMES, strict=True)
    ]
    folder = tmp_path_factory.mktemp("masker")
    UFOEntail(tasks.Extraction(), tiny_model).fit(TEXTS, spans).save(folder)
    return folder


def holds_no_secret(written):
    return not any(word in written for word in [*" ".join(NAMES).split(), "5550123"])


@pytest.mark.parametrize(
    ("out", "read"),
    [("o.csv", pd.read_csv), ("o.xlsx", pd.read_excel), ("o.parquet", pd.read_parquet)],
)
def test_a_table_has_the_masked_text_and_no_found_value_in_any_cell(cli, masker, out, read):
    given = {
        "id": [1, 2, 3],
        "subject": [text[:6] for text in TEXTS],
        "body": [text[7:] for text in TEXTS],
        "surname": [name.split()[1].upper() for name in NAMES],
        "number": [5550123] * 3,
        "meta": [{"from": [name]} for name in NAMES],
    }
    pq.write_table(pa.table(given), "in.parquet")
    command = ["predict", masker, "in.parquet", "--redact", "--column", "text=subject,body"]
    result = cli(*command, "--out", out)
    assert result.status == 0 and "'surname', 'number', 'meta', just" in result.err
    table = read(out)
    assert list(table) == [
        "id",
        "subject",
        "surname",
        "number",
        "meta",
        "spans",
        "truncated",
        "notice",
    ]
    assert table["subject"].tolist() == [line["redacted"] for line in cli(*command).json]
    assert "[name]" in table["subject"][0] and table["id"].tolist() == [1, 2, 3]
    assert table["surname"].tolist() == ["[name]"] * 3 and table["number"].isna().all()
    assert holds_no_secret(str(table.to_dict()))


@pytest.mark.parametrize("out", ["o.jsonl", "o.csv"])
def test_lines_notices_and_the_journal_quote_nothing(cli, masker, monkeypatch, out):
    faulty = ['{"text": "ring Quorla Venn\'s desk… Okafo', '{"text": [5550123, "Ilse"]}', "5550123"]
    lines = [*(json.dumps({"text": text}) for text in TEXTS), *faulty]
    Path("in.jsonl").write_text("\n".join(lines), "utf-8")
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 2)
    # The journal is still there when the output is about to appear.
    journals = []
    monkeypatch.setattr(
        "ufo_jax.cli.output_file.remember_file",
        lambda path: journals.append(Path(f"{path}.ufo-jax-partial").read_text()),
    )
    result = cli("predict", masker, "in.jsonl", "--redact", "--out", out)
    assert result.status == 0 and all(f"row {number}: " in result.err for number in (4, 5, 6))
    assert journals[0].count("\n") == 3 and "[name]" in journals[0]
    assert holds_no_secret(result.err + journals[0] + Path(out).read_text("utf-8"))
    assert not holds_no_secret(cli("predict", masker, "in.jsonl").err)


def test_an_error_quotes_nothing_and_says_how_to_see_more(cli, masker):
    Path("in.csv").write_text(f"7,{TEXTS[0]}\n8,{TEXTS[1]}\n")
    result = cli("predict", masker, "in.csv", "--redact")
    assert result.status == 2 and holds_no_secret(result.err) and "Without --redact" in result.err


def test_a_classifier_is_refused_before_it_is_opened(cli, fitted, no_model):
    result = cli("predict", fitted, "tickets/new.csv", "--redact")
    assert result.status == 2 and "extraction model" in result.err


def test_each_field_has_a_column(cli, tiny_model):
    values = [{"name": name, "notice": "5550123"} for name in NAMES]
    UFOEntail(tasks.Fields(), tiny_model).fit(TEXTS, values).save("m")
    Path("in.csv").write_text(f"id,text\n1,{TEXTS[0]}\n2,\n")
    assert cli("predict", "m", "in.csv", "--out", "o.parquet").status == 0
    found, empty = pq.read_table("o.parquet").to_pylist()
    fields = cli("predict", "m", "in.csv").json[0]["fields"].values()
    assert found == {
        "id": "1",
        "text": TEXTS[0],
        "name": NAMES[0],
        "predicted_notice": "5550123",
        "confidence": min(field["confidence"] for field in fields),
        "truncated": False,
        "notice": None,
    }
    assert (empty["name"], empty["confidence"]) == (None, None) and "empty" in empty["notice"]


def test_a_row_whose_text_is_unusable_keeps_no_other_cell(cli, masker):
    rows = [{"text": TEXTS[0], "who": NAMES[0]}, {"text": [TEXTS[1]], "who": NAMES[1]}]
    Path("in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert cli("predict", masker, "in.jsonl", "--redact", "--out", "o.csv").status == 0
    assert len(pd.read_csv("o.csv")) == 2 and holds_no_secret(Path("o.csv").read_text())

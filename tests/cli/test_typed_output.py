"""`predict --out` as Parquet and as xlsx."""

import datetime
import json
import math
import os
from decimal import Decimal
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ufo_jax.cli import predict
from ufo_jax.cli.typed_output import workbook
from ufo_jax.files import open_items

DAY = datetime.datetime(2026, 3, 4, 5, 6)
TYPED = {
    "text": pa.array(["late parcel", None], pa.large_string()),
    "small": pa.array([7, None], pa.int16()),
    "long": [12345678901234567, 123456789012],
    "ratio": pa.array([0.5, None], pa.float32()),
    "price": [Decimal("4.60"), None],
    "seen": [True, False],
    "day": [DAY.date(), datetime.date(1850, 1, 1)],
    "sent": pa.array([DAY, None], pa.timestamp("ms", "Europe/Paris")),
    "kind": pa.array(["a", "b"]).dictionary_encode(),
    "blob": [b"\xff\x00", b"plain"],
    "nested": [{"at": [0.25], "by": "x"}, None],
    "pairs": pa.array([[("k", 1.5)], []], pa.map_(pa.string(), pa.float64())),
}
HOSTILE = ["=SUM(A1)", "007", "1e5", "<r>x</r>", "a\x01b", "http://a.example", " x\ny "]


def answered(cli, *arguments):
    result = cli("predict", *arguments)
    assert result.status == 0, result.err


def sheet_rows(name):
    return [list(row) for row in openpyxl.load_workbook(name).active.iter_rows()]


def test_parquet_keeps_every_type_and_holds_the_printed_answers(cli, fitted):
    given = pa.table(TYPED | {"gap": [math.nan, 1.0], "label": [1, 2]})
    pq.write_table(given, "in.parquet")
    answered(cli, fitted, "in.parquet", "--out", "out.parquet", "--explain")
    table, printed = pq.read_table("out.parquet"), cli("predict", fitted, "in.parquet").json
    assert table.select(list(TYPED)).equals(pq.read_table("in.parquet").select(list(TYPED)))
    assert math.isnan(table["gap"][0].as_py()) and table["label"].to_pylist() == [1, 2]
    assert table["predicted_label"].to_pylist() == [printed[0]["label"], None]
    assert table["confidence"].to_pylist() == [pytest.approx(printed[0]["confidence"]), None]
    assert table["truncated"].type == pa.bool_() and "empty" in table["notice"][1].as_py()
    assert json.loads(table["explanation"][0].as_py())["hypotheses"]


def test_a_json_column_has_the_type_that_all_its_rows_share(cli, fitted, monkeypatch):
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 1)
    Path("in.jsonl").write_text(
        '{"text": "a", "n": 1, "x": 1, "mixed": 1.10, "id": 9007199254740993, "tags": []}\n'
        '{"text": "b", "n": null, "x": 2.5, "mixed": "n/a", "id": 0.5, "tags": ["p"]}\n'
    )
    answered(cli, fitted, "in.jsonl", "--out", "out.parquet")
    assert pq.read_table("out.parquet", columns=["n", "x", "mixed", "id", "tags"]).to_pydict() == {
        "n": [1, None],
        "x": [1.0, 2.5],
        "mixed": ["1.10", "n/a"],
        "id": ["9007199254740993", "0.5"],
        "tags": [[], ["p"]],
    }


@pytest.mark.parametrize("out", ["out.xlsx", "out.parquet"])
def test_text_stays_text_and_is_read_back(cli, fitted, out):
    Path("in.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in HOSTILE))
    answered(cli, fitted, "in.jsonl", "--out", out)
    assert [row.cells["text"] for row in open_items(out, labelled=False)] == HOSTILE
    if out == "out.xlsx":
        assert {(row[0].data_type, row[0].hyperlink) for row in sheet_rows(out)} == {("s", None)}
    refused = cli("fit", out, "--out", "again")
    assert refused.status == 2 and "the model's own" in refused.err


def test_a_sheet_gets_numbers_and_dates_only_where_it_holds_them_exactly(cli, fitted):
    pq.write_table(pa.table(TYPED), "in.parquet")
    answered(cli, fitted, "in.parquet", "--out", "out.xlsx")
    header, *rows = ([cell.value for cell in row] for row in sheet_rows("out.xlsx"))
    first, second = (dict(zip(header, row, strict=True)) for row in rows)
    assert [first[name] for name in ("small", "ratio", "price", "seen")] == [7, 0.5, 4.6, True]
    assert [first["long"], second["long"]] == ["12345678901234567", 123456789012]
    assert [first["day"].date(), second["day"]] == [DAY.date(), "1850-01-01"]
    assert first["sent"] == "2026-03-04 06:06:00+01:00" and type(first["confidence"]) is float


def test_a_workbooks_cells_keep_their_types_and_formats(cli, fitted):
    book = openpyxl.Workbook()
    for row in (["text", "zip", "sent"], ["late", 501, DAY], ["lost", None, None]):
        book.active.append(row)
    book.active["B2"].number_format = "00000"
    book.save("in.xlsx")
    answered(cli, fitted, "in.xlsx", "--out", "out.xlsx")
    _, code, sent, *_ = sheet_rows("out.xlsx")[1]
    assert (code.value, code.number_format, sent.value) == (501, "00000", DAY)
    answered(cli, fitted, "in.xlsx", "--out", "out.parquet")
    table = pq.read_table("out.parquet", columns=["zip", "sent"])
    assert table.to_pydict() == {"zip": [501, None], "sent": [DAY, None]}


@pytest.mark.parametrize(
    ("last", "message"), [("b\nc", "more than the 2 rows"), ("😀" * 16_384, "row 2: 'text' is")]
)
def test_excels_limits_are_refused_before_the_model(
    cli, fitted, no_model, monkeypatch, last, message
):
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    Path("in.csv").write_text(f"text\na\n{last}\n", "utf-8")
    result = cli("predict", fitted, "in.csv", "--out", "out.xlsx")
    assert result.status == 2 and message in result.err and ".parquet" in result.err


def test_a_pipe_is_held_to_the_limits_as_it_comes(cli, fitted, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_ROWS", 2)
    Path("job").mkdir()
    result = cli("predict", fitted, "-", "--out", "job/out.xlsx", stdin="a\nb\nc\n")
    assert result.status == 2 and "more than the 2 rows" in result.err and not os.listdir("job")


def test_no_rows_give_a_table_of_names(cli, fitted):
    Path("empty.csv").write_text("id,text\n")
    for out in ("out.xlsx", "out.parquet"):
        answered(cli, fitted, "empty.csv", "--out", out)
    names = ["id", "text", "label", "confidence", "truncated", "notice"]
    assert pq.read_table("out.parquet").column_names == names
    assert [[cell.value for cell in row] for row in sheet_rows("out.xlsx")] == [names]


def test_each_question_has_its_own_columns(cli, tiny_model):
    questions = ["--question", "intent", "--question", "order", "--task", "extraction"]
    assert (
        cli("fit", "triage/train.csv", "--out", "m", "--model", tiny_model, *questions).status == 0
    )
    Path("in.csv").write_text("id,text\n1,Refund order A-1042 today\n2,\n")
    answered(cli, "m", "in.csv", "--out", "out.parquet")
    found, empty = pq.read_table("out.parquet").to_pylist()
    answers = cli("predict", "m", "in.csv").json[0]["answers"]
    spans = answers["order"]["spans"]
    assert found == {
        "id": "1",
        "text": "Refund order A-1042 today",
        "predicted_intent": answers["intent"]["label"],
        "intent_confidence": answers["intent"]["confidence"],
        "order_order": " | ".join(span["text"] for span in spans),
        "predicted_order": spans,
        "truncated": False,
        "notice": None,
    }
    assert empty["predicted_intent"] is None and "empty" in empty["notice"]

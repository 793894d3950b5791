import datetime
import gzip
import io
import json
import re
import subprocess
import sys
import tracemalloc
import zipfile

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_examples

ROWS = [{"text": "one", "label": "a"}, {"text": "two", "label": "b"}]
CELLS = [["text", "label"], ["one", "a"], ["two", "b"]]


def workbook(number_formats=None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, number_format in (number_formats or {}).items():
            sheet[cell].number_format = number_format
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Pipe(content))))


FORMS = {
    "rows.csv": b"text,label\none,a\ntwo,b\n",
    "lines.json": b'{"text": "one", "label": "a"}\n\n{"Text": "two", "LABEL ": "b"}',
    "list.json": json.dumps(ROWS).encode("utf-16"),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "wrapped.json": json.dumps({"version": 1, "description": "x", "data": ROWS}).encode(),
    "columns.json": b'{"text": ["one", "two"], "label": ["a", "b"]}',
    "frame.json": b'{"text": {"0": "one", "1": "two"}, "label": {"1": "b", "0": "a"}}',
    "index.json": json.dumps(dict(enumerate(ROWS))).encode(),
    "split.json": json.dumps({"columns": CELLS[0], "data": CELLS[1:]}).encode(),
    "rows.xlsx": workbook(notes=[["Read me"]], data=[["Tickets"], [], *CELLS]),
    "rows.parquet": parquet(ROWS),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_reads_alike_from_a_file_and_a_pipe(save, monkeypatch, name):
    pipe_in(monkeypatch, FORMS[name])
    for path in (save(FORMS[name], name), "-"):
        examples = read_examples(path)
        assert (examples.items, examples.labels) == (["one", "two"], ["a", "b"])


def test_json_numbers_keep_their_spelling_and_null_keeps_its_row(save):
    path = save('[{"text": 1.10}, {"text": null}, null, {"text": ["x"]}, "last"]', "rows.json")
    assert [row.item for row in open_items(path)] == ["1.10", None, None, None, "last"]


def test_an_empty_list_has_no_rows(save):
    assert list(open_items(save("[]", "rows.json"), task="relation")) == []


def test_a_key_that_first_appears_late_is_used(save):
    early = {"question": "q", "option_1": "a", "option_2": "b"}
    examples = read_examples(save([early] * 200 + [early | {"option_3": "c", "label": "c"}]))
    assert examples.items == [{"question": "q", "options": ["a", "b", "c"]}]


def test_workbook_cells_read_as_shown(save, caplog):
    values = [7, 7, 1, 0.25, 0.1 + 0.2, True, "007", datetime.date(2024, 3, 1), 1.26]
    formats = {"A3": "000", "A4": "0.0", "A5": "0%", "A10": "0.0"}
    path = save(workbook(formats, data=[["text"], *([value] for value in values)]), "rows.xlsx")
    expected = ["7", "007", "1.0", "25%", "0.3", "TRUE", "007", "2024-03-01", "1.26"]
    assert [row.item for row in open_items(path)] == expected
    assert "sheet row 9: '2024-03-01' is stored as a date" in caplog.text


def test_a_formula_with_no_result_matters_only_in_a_used_column(save):
    rows = [["text", "total"], ["fine", "=1+1"], ["=A2", 1], ["#REF!", 1]]
    fine, formula, error = open_items(save(workbook(data=rows), "rows.xlsx"))
    assert (fine.item, fine.cells["total"]) == ("fine", "=1+1")
    assert "no saved result" in formula.problem
    assert "formula's error" in error.problem


def test_a_formula_reads_as_its_saved_result(save):
    source = zipfile.ZipFile(io.BytesIO(workbook(data=[["text"], ["=1+1"]])))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as calculated:
        for name in source.namelist():
            calculated.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", source.read(name)))
    assert [row.item for row in open_items(save(content.getvalue(), "rows.xlsx"))] == ["2"]


def test_one_of_several_tables_must_be_named(save):
    path = save(workbook(train=CELLS, test=[CELLS[0], ["three", "c"]]), "rows.xlsx")
    with pytest.raises(InputError, match="'train', 'test' each hold a table.*xlsx#train"):
        open_items(path)
    assert read_examples(f"{path}#test").items == ["three"]
    with pytest.raises(InputError, match="no sheet 'dev'"):
        open_items(f"{path}#dev")


REFUSED = {
    "empty.csv": (b"\n", "is empty"),
    "empty.jsonl": (b"", "is empty"),
    "empty.yaml": (b"", "is empty"),
    "pairs.json": ('{"premise": ["a", "b"], "hypothesis": ["x"]}', "differ in length"),
    "rows.csv.gz": (gzip.compress(b"text\n"), "compressed"),
    "binary.csv": (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
    "cut.xlsx": (FORMS["rows.xlsx"][:500], "not an xlsx workbook"),
    "cut.parquet": (FORMS["rows.parquet"][:99], "cannot be read"),
    "cut.jsonl": ('\n\n{"text": "b', "line 3: not valid JSON"),
    "comma.json": ('[\n{"text": "a"}\n{"text": "b"}]', "line 3: not valid JSON"),
    "twice.json": ('{"text": "a", "text": "b"}', "'text' twice"),
    "splits.json": (json.dumps({"train": ROWS, "test": ROWS}), "keep one list"),
    "uneven.json": ('{"text": ["a", "b"], "label": ["x"]}', "differ in length"),
    "half.json": ('["\\ud83d"]', "half of a character"),
    "deep.json": ('{"text": "a", "x": ' + "[" * 21 + "]" * 21 + "}", "nested more than 20"),
    "deeper.json": ("[" * 100_000, "nested more than 20"),
    "long.csv": ("text\n" + "a" * 1_000_001, "line 2: a cell is longer than 1,000,000"),
    "open.csv": ('text,label\n"' + ("a" * 999 + "\n") * 1100, "line 2: .*within 1,000,000"),
    "wide.csv": ("text," + ",".join(map(str, range(2000))), "more than 2,000 columns"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(save, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        list(open_items(save(content, name)))


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(InputError, match="check the path"):
        open_items(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="folder"):
        open_items(tmp_path)


@pytest.mark.parametrize(
    ("header", "line"),
    [("text,label\n", '"{}",a\n'), ("text\tlabel\n", '"{}\ta\n'), ("", '{{"text": "{}"}}\n')]
    + [("", "{}\n")],
)
def test_a_pipe_streams_in_flat_memory(monkeypatch, header, line):
    content = (header + line.format("word " * 800) * 2000).encode()
    pipe_in(monkeypatch, b"text,label\nt,a")
    list(open_items("-"))  # The first read loads tables that stay.
    pipe_in(monkeypatch, content)
    tracemalloc.start()
    try:
        count = sum(row.problem is None for row in open_items("-"))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert count == 2000
    assert peak < len(content) / 8


def test_parquet_is_read_a_batch_at_a_time(save):
    path = save(parquet([{"text": f"{n} " * 500} for n in range(8000)]), "rows.parquet")
    before = pyarrow.total_allocated_bytes()
    peak = max(pyarrow.total_allocated_bytes() for _ in open_items(path)) - before
    assert peak < pyarrow.parquet.read_table(path).nbytes / 2


def test_reading_text_imports_nothing_slow():
    script = (
        "import sys; from ufo_jax.files import read_examples; read_examples('-');"
        "print(sorted({'jax', 'pyarrow', 'openpyxl', 'pandas'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=FORMS["rows.csv"], capture_output=True, check=True)
    assert done.stdout.strip() == b"[]"


def test_an_oversized_line_of_json_is_told_to_become_json_lines(save, monkeypatch):
    monkeypatch.setattr("ufo_jax.files.limits.MAX_JSON_CHARACTERS", 50)
    with pytest.raises(InputError, match="longer than 50 characters; save it as JSON Lines"):
        open_items(save(json.dumps(ROWS), "rows.json"))

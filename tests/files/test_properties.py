import contextlib
import csv
import io
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_examples

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)


def tables(alphabet):
    cell = st.text(alphabet, min_size=1, max_size=8).map(lambda text: text.strip() or "x")
    return st.lists(st.tuples(cell, cell), min_size=1, max_size=5)


def written(rows, **dialect):
    csv.writer(content := io.StringIO(), **dialect).writerows([("premise", "hypothesis"), *rows])
    return content.getvalue()


@seeded
@given(
    rows=tables('x0é’,;|\t\n" '),
    delimiter=st.sampled_from(",;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le"]),
    name=st.sampled_from(["rows.csv", "rows"]),
)
def test_what_the_csv_module_writes_is_read_back(
    save, rows, delimiter, quoting, line_end, encoding, name
):
    text = written(rows, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    path = save(text.replace("\n", line_end).encode(encoding), name)
    assert [row.item for row in open_items(path)] == rows


@seeded
@given(rows=tables('x,\n" '))
def test_quoted_tsv_is_read_back(save, rows):
    path = save(written(rows, delimiter="\t"), "rows.tsv")
    assert [row.item for row in open_items(path)] == rows


@seeded
@given(rows=tables('x," ').filter(lambda rows: all((a + b).strip('" ') for a, b in rows)))
def test_unquoted_tsv_never_loses_a_row(save, rows):
    path = save("premise\thypothesis\n" + "".join(f"{a}\t{b}\n" for a, b in rows), "rows.tsv")
    read = [tuple(row.cells.values()) for row in open_items(path)]
    for before, after in zip(rows, read, strict=True):
        for old, new in zip(before, after, strict=True):
            assert old == new or old == '"' + new.replace('"', '""') + '"'


@seeded
@given(rows=tables(st.characters(codec="utf-8")), escaped=st.booleans())
def test_json_lines_carry_any_text(save, rows, escaped):
    lines = [json.dumps({"premise": a, "hypothesis": b}, ensure_ascii=escaped) for a, b in rows]
    stream = open_items(save("\n".join(lines), "rows.jsonl"))
    assert [tuple(row.cells.values()) for row in stream] == rows


PIECES = [b"text", b"label", b"question", b"options", b'"text":', b"x", b"-1", b"\xe9", b"\xff\xfe"]
PIECES += [bytes([byte]) for byte in b',;\t\n\r"[]{} \0']
KEYS = st.sampled_from(["text", "label", "question", "options", "columns", "data", "pronoun", ""])
JSON = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "", "text", "a|b", "[1"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@settings(seeded, max_examples=400)
@given(
    content=st.lists(st.sampled_from(PIECES), max_size=25).map(b"".join) | JSON.map(json.dumps),
    name=st.sampled_from(["rows.csv", "rows.tsv", "rows.json", "rows.txt"]),
    multi_label=st.booleans(),
)
def test_any_file_is_read_in_step_or_refused(save, content, name, multi_label):
    path = save(content, name)
    with contextlib.suppress(InputError):
        rows = list(open_items(path, multi_label=multi_label))
        assert [row.number for row in rows] == list(range(1, len(rows) + 1))
        assert all((row.item is None) == bool(row.problem) for row in rows)
        examples = read_examples(path, multi_label=multi_label)
        assert len(examples.items) + examples.skipped == len(rows)

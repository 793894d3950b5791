import json
from collections import Counter

import pytest

from ufo_jax.data.benchmarks import load_split
from ufo_jax.errors import InputError

DEV_FILES = {
    "mnli": "MNLI/dev_matched.tsv",
    "rte": "RTE/dev.tsv",
    "scitail": "SciTailV1.1/tsv_format/scitail_1.0_dev.tsv",
    "gap": "gap/gap-validation.tsv",
    "mctest": "mctest/mc500.dev.tsv",
}
MNLI_ROWS = [
    ("B rose.", "B moved.", "entailment"),
    ("C", "D", "-"),
    ("E", "", "neutral"),
    ('"A', "Z", "neutral"),
]


def json_lines(*keys):
    return "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in MNLI_ROWS)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (
            "multinli_1.0/multinli_1.0_train.jsonl",
            json_lines("sentence1", "sentence2", "gold_label"),
        ),
        ("mnli/train_sample.jsonl", json_lines("premise", "hypothesis", "label")),
        (
            "mnli/multinli_1.0_train.txt",
            "gold_label\tsentence1\tsentence2\tlabel1\tlabel2\n"
            + "".join(f"{label}\t{p}\t{h}\tcontradiction\t\n" for p, h, label in MNLI_ROWS),
        ),
        (
            "mnli/MNLI/train.tsv",
            "index\tsentence1\tsentence2\tlabel1\tgold_label\n"
            + "".join(f"0\t{p}\t{h}\tcontradiction\t{label}\n" for p, h, label in MNLI_ROWS),
        ),
    ],
    ids=["original-jsonl", "rekeyed", "original-txt", "glue"],
)
def test_mnli_layouts(tmp_path, caplog, file, text):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(text)
    items, labels = load_split("mnli", "train", tmp_path)
    assert items == [('"A', "Z"), ("B rose.", "B moved.")]
    assert labels == ["neutral", "entailment"]
    assert "skipped 2 row" in caplog.text


@pytest.mark.parametrize("name", ["rte", "scitail"])
def test_two_way_pairs(name, small_data):
    items, labels = load_split(name, "dev", small_data)
    assert items[0] == ('"Café 0 opened, says dev.', "Claim 0 holds.")
    assert labels[:2] == ["entailment", "not_entailment"]
    assert len(items) == 250


def test_gap_item(small_data):
    items, labels = load_split("gap", "dev", small_data)
    assert items[1] == {
        "text": "Zoë met Bea and she left dev 1.",
        "pronoun": "she",
        "pronoun_offset": 16,
        "candidates": ["Zoë", "Bea"],
        "candidate_offsets": [0, 8],
        "answer_index": 1,
    }
    answers = {(item["answer_index"], label) for item, label in zip(items, labels, strict=True)}
    assert answers == {(0, "Zoë"), (1, "Bea"), (2, "neither")}


def test_mctest_item_with_and_without_statements(small_data):
    plain = {
        "context": "They played.\nDay 0 ended.",
        "question": "Who won game 0?",
        "options": ["W", "X", "Y", "Z"],
        "answer_index": 1,
    }
    items, labels = load_split("mctest", "dev", small_data)
    assert items[0] == {**plain, "statements": ["W won.", "X won.", "Y won.", "Z won."]}
    assert "".join(labels) == "XWYZZZWX"
    (small_data / "mctest/mc500.dev.statements.tsv").unlink()
    assert load_split("mctest", "dev", small_data).items[0] == plain


@pytest.mark.parametrize("name", DEV_FILES)
@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"\t\n\n"])
def test_a_bom_and_other_line_ends_change_nothing(name, line_end, small_data):
    clean = load_split(name, "dev", small_data)
    path = small_data / DEV_FILES[name]
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", line_end))
    assert load_split(name, "dev", small_data) == clean


def test_the_order_of_rows_changes_nothing(small_data):
    clean = load_split("scitail", "dev", small_data)
    path = small_data / DEV_FILES["scitail"]
    path.write_bytes(b"".join(reversed(path.read_bytes().splitlines(keepends=True))))
    assert load_split("scitail", "dev", small_data) == clean


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "message"),
    [
        ("rte", None, b"\tnot_entailment", b"\tmaybe", "line 3: the label 'maybe'"),
        ("rte", None, b"Claim 2", b"Claim\t2", "line 4: expected 4 .* found 5"),
        ("rte", None, b"sentence2", b"second", "line 1: no column named sentence2"),
        ("rte", None, b"\tsentence1\tsentence2\t", b",sentence1,sentence2,", "line 1: .*no tabs"),
        ("rte", None, b"index", b"label", "line 1: two columns are named label"),
        ("rte", None, "é 3".encode(), b"\xe9 3", "line 5: not UTF-8"),
        ("rte", None, b"Claim 2 holds. ", b'"A ""good"" claim"', "line 4: .* CSV quoting"),
        ("scitail", None, b"\tClaim 1", b" Claim 1", "line 2: expected 3 .* found 2"),
        ("gap", None, b"\t16\t", b"\t15\t", "line 2: Text does not have 'she' at"),
        ("gap", None, b"\t8\t", b"\t8.0\t", "line 2: Text does not have 'Bea' at"),
        ("gap", None, b"FALSE", b"TRUE", "line 2: .* both TRUE"),
        ("gap", None, b"TRUE", b"WAHR", "line 2: A-coref is 'WAHR'"),
        ("gap", None, b"\tshe\t", b"\tmet\t", "line 2: the pronoun 'met'"),
        ("mctest", None, b"dev.0", b"dev.5", "line 2: story mc500.dev.1 is out of order"),
        ("mctest", None, b"mc500.dev.0", b'"mc500.dev.0"', "line 1: the first cell is"),
        ("mctest", None, b"\tX\t", b"\t\t", "line 1: question 1, option B is empty"),
        ("mctest", "mctest/mc500.dev.ans", b"D\tD", b"D\tE", "line 2: .* question 2 is 'E'"),
        ("mctest", "mctest/mc500.dev.ans", b"D\tD\tA\tB\n", b"", "has 1 rows and .* has 2"),
        ("mctest", "mctest/mc500.dev.statements.tsv", b"dev.1", b"dev.7", "line 2: this is story"),
    ],
)
def test_a_bad_row_is_named(small_data, name, file, old, new, message):
    path = small_data / (file or DEV_FILES[name])
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    with pytest.raises(InputError, match=message) as caught:
        load_split(name, "dev", small_data)
    assert str(path) in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no labelled rows"),
        ('\n{"premise": "A", ', "line 2: not a JSON object"),
        ('{"premise": ["A"], "hypothesis": "B", "label": "neutral"}', "premise is not text"),
        ('{"premise": "A", "hypothesis": "B", "label": 0}', "the label '0' is not one of"),
    ],
)
def test_bad_json_lines(tmp_path, text, message):
    (tmp_path / "mnli").mkdir()
    (tmp_path / "mnli/train.jsonl").write_text(text)
    with pytest.raises(InputError, match=message):
        load_split("mnli", "train", tmp_path)


@pytest.mark.parametrize(
    ("name", "split", "message"),
    [
        ("mnli", "test", "not public; use the dev split"),
        ("rte", "test", "test.tsv has no label column, as GLUE keeps"),
        ("snli", "dev", "use one of mnli, rte"),
        ("rte", "validation", "use one of train, dev, test"),
    ],
)
def test_splits_that_cannot_be_had(small_data, name, split, message):
    with pytest.raises(InputError, match=message):
        load_split(name, split, small_data)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="gap has no gap-development.tsv; put the file there"):
        load_split("gap", "train", tmp_path)


def test_real_dev_splits_have_their_published_sizes(data_dir):
    sizes = {name: len(load_split(name, "dev", data_dir).items) for name in DEV_FILES}
    assert sizes == {"mnli": 9815, "rte": 277, "scitail": 1304, "gap": 454, "mctest": 200}
    assert Counter(load_split("gap", "dev", data_dir).labels)["neither"] == 62

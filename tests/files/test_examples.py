import pytest

from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_descriptions, read_examples


@pytest.fixture
def read(save):
    def read(labels, **settings):
        return read_examples(save([{"text": "t", "label": label} for label in labels]), **settings)

    return read


def test_unlabelled_rows_are_skipped_and_counted(read, caplog):
    examples = read(["a", "-", "-1", -1, "", None, float("nan"), "b"])
    assert (examples.labels, examples.row_numbers, examples.skipped) == (["a", "b"], [1, 8], 6)
    assert "skipped 6 rows with no label" in caplog.text


def test_a_row_with_no_text_is_skipped_by_number(save, caplog):
    examples = read_examples(save("text,label\n,a\nt,b\n"))
    assert (examples.row_numbers, examples.skipped) == ([2], 1)
    assert "row 1: skipped: the text cell is empty" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["-", "-1", ""], "no usable row has a label"),
        ([-1, 1], "row 1: .*may be a class.*--label"),
        (["1", "0", "-1", ""], "row 3: .*may be a class.*--ordinal"),
        ([-1.0, 1.0], "may be a class"),
        (["a", ["a", "b"]], "line 2: .*--multi-label"),
        (["b" * 1001], "row 1, .*longer than 1,000"),
        (range(10_001), "more than 10,000 different labels"),
    ],
)
def test_unusable_labels_are_refused(read, labels, message):
    with pytest.raises(InputError, match=message):
        read(labels)


def test_a_file_with_no_label_column_is_refused(save):
    with pytest.raises(InputError, match="--column label=NAME"):
        read_examples(save("text,team\nt,a\n"))


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([10, 2], [10, 2]),
        ([True, False], [True, False]),
        ([1, "1", 0], ["1", "1", "0"]),
        ([True, "true", 1], ["true", "true", "1"]),
    ],
)
def test_labels_keep_their_type_unless_types_are_mixed(read, labels, expected):
    assert repr(read(labels).labels) == repr(expected)


@pytest.mark.parametrize(
    ("labels", "notice"),
    [
        (["1", "1.0"], "'1', '1.0' are two labels"),
        (["ab", "ａｂ"], "'ab', 'ａｂ' are two labels"),
        (["a", "N/A"], "'N/A' is read as a label"),
        ([-1, 0, 1, 2], "-1 counts as no label"),
    ],
)
def test_labels_that_may_be_meant_otherwise_get_a_notice(read, caplog, labels, notice):
    read(labels)
    assert notice in caplog.text


def test_multi_label_cells(read):
    examples = read(["a|b", "a, b", '["a, b"]', ["A", "a"], "[]", [], "", "-"], multi_label=True)
    assert examples.labels == [["a", "b"], ["a", "b"], ["a, b"], ["A", "a"], [], []]


def test_an_answer_is_kept_as_its_option_is_written(save):
    rows = [{"question": "q", "options": [text, "x"], "label": text} for text in ("-1", "Ab", "ab")]
    assert read_examples(save(rows)).labels == ["-1", "Ab", "ab"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Label;Description\nbilling;About money, mostly.\n"),
        ("a.json", '{"billing": "About money, mostly."}'),
        ("a.json", '[{"label": "billing", "hypothesis": "About money, mostly."}]'),
    ],
)
def test_descriptions(save, name, content):
    assert read_descriptions(save(content, name)) == {"billing": "About money, mostly."}


def test_described_labels_may_be_named_like_columns(save):
    content = '{"topic": "A.", "definition": "B.", "other": "C."}'
    expected = {"topic": "A.", "definition": "B.", "other": "C."}
    assert read_descriptions(save(content, "a.json")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label,description\na,One.\na,Two.\n", "line 3: 'a' has two descriptions"),
        ("label,description\na,\n", "line 2: give both"),
        ("a,One.\nb,Two.\n", "add a header"),
    ],
)
def test_bad_descriptions_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_descriptions(save(content))


@pytest.mark.parametrize(
    "cell",
    [
        '{"choices": ["a", "b"]}',
        "{'choices': ['a', 'b']}",
        {"a": 1.0, "b": True, "c": 0},
        {"taxonomy": [["a"], ["b"]]},
        "('a', 'b')",
        "{'a', 'b'}",
    ],
)
def test_a_structure_of_labels_needs_multi_label(read, cell):
    assert read([cell, "c"], multi_label=True).labels == [["a", "b"], ["c"]]
    with pytest.raises(InputError, match="line 1: .*--multi-label"):
        read([cell, "c"])


@pytest.mark.parametrize(
    ("cell", "cause"), [({"name": "a", "score": 2}, "label=NAME.FIELD"), ("{a,b}", "cannot be cut")]
)
def test_an_unknown_structure_is_refused(read, cell, cause):
    with pytest.raises(InputError, match=cause):
        read([cell], multi_label=True)


def test_brackets_alone_do_not_make_a_structure(read):
    labels = ["{json}", "[urgent]", "(none)", "[0, 10]", "(1)"]
    assert read(labels).labels == labels


def test_one_column_of_0_and_1_for_each_label(save):
    path = save("id,text,topic,late,stars\n0,t,1,TRUE,5\n1,u,0,0,2\n1,v,,,1\n1,w,0.0,x,3\n")
    examples = read_examples(path, multi_label=True)
    assert (examples.labels, examples.skipped) == ([["topic", "late"], [], ["late"]], 1)
    with pytest.raises(InputError, match="line 2: .*--multi-label"):
        read_examples(path, columns={"label": "topic,late"})


def test_a_slip_in_a_column_of_0_and_1_costs_its_row_and_not_the_label(save, caplog):
    path = save("text,post,fees,tax\nt,1,0,1\nu,0,1,0\nv,0,0,n/a\n")
    assert read_examples(path, multi_label=True).labels == [["post", "tax"], ["fees"]]
    assert "row 3: skipped: the label 'tax' is 'n/a'" in caplog.text


def test_a_label_cell_cannot_stop_a_reading_that_wants_no_labels(save):
    rows = open_items(save([{"text": "t", "label": ["a", "b"]}]), labelled=False)
    assert [row.item for row in rows] == ["t"]

import pytest

from ufo_jax.errors import InputError
from ufo_jax.files import read_descriptions, read_examples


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
        ([-1, 1], "rename the two classes"),
        (["+1", "-1", ""], "rename the two classes"),
        ([-1.0, 1.0], "rename the two classes"),
        (["a", ["a", "b"]], "line 2: .*--multi-label"),
        (["a", "b" * 1001], "line 2: .*longer than 1,000"),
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
        ([-1, 0, 1], "-1 counts as no label"),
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

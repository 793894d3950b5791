import json

import pytest

from ufo_jax import InputError
from ufo_jax.task_options import TaskOptions

TEXT = "Ann left New York"
SPANS = [("Ann", "PER"), ("New York", "LOC")]
OFFSETS = [{"start": 0, "end": 3, "label": "PER"}, {"start": 9, "end": 17, "label": "LOC"}]
TRIPLES = [list(span.values()) for span in OFFSETS]
VALUES = [
    {"start": start, "end": end, "text": TEXT[start:end], "labels": [label]}
    for start, end, label in TRIPLES
]
REGIONS = [{"id": f"r{n}", "type": "labels", "value": one} for n, one in enumerate(VALUES)]
DOCCANO = [
    {"id": n, "start_offset": start, "end_offset": end, "label": label}
    for n, (start, end, label) in enumerate(TRIPLES)
]


@pytest.fixture
def read(tmp_path):
    def labelled(content, name="a.jsonl", **flags):
        if not isinstance(content, str):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode())
        examples, task, truths = TaskOptions(str(tmp_path / name), **flags).read_labelled()
        if task.kind != "extraction":
            return list(zip(examples.items, truths, strict=True))
        return [
            (text, [(text[one["start"] : one["end"]], one["label"]) for one in spans])
            for text, spans in zip(examples.items, truths, strict=True)
        ]

    return labelled


def studio(*answers):
    return {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": one} for one in answers]}


@pytest.mark.parametrize(
    "row",
    [
        {"text": TEXT, "spans": OFFSETS},
        {"id": 1, "text": TEXT, "label": TRIPLES, "Comments": []},
        {"text": TEXT, "entities": DOCCANO, "relations": []},
        {"text": TEXT, "spans": OFFSETS, "answer": "accept", "_task_hash": 1},
        {"text": TEXT, "ents": OFFSETS, "tokens": [{"id": 0, "start": 0, "end": 3}]},
        {"text": TEXT, "spans": {"sc": OFFSETS}},
        [TEXT, {"entities": TRIPLES}],
        studio(REGIONS),
        {"text": TEXT, "label": VALUES, "annotation_id": 1, "lead_time": 2},
        {"tokens": TEXT.split(), "ner_tags": ["B-PER", "O", "B-LOC", "I-LOC"]},
        {"text": '[Ann](PER) left [New York]{"entity": "LOC"}'},
    ],
)
def test_each_layout_gives_the_same_spans(read, row):
    assert read([row, row]) == [(TEXT, SPANS)] * 2


@pytest.mark.parametrize(
    "tags",
    ["B-PER O B-LOC I-LOC", "I-PER O I-LOC I-LOC", "S-PER O B-LOC E-LOC", "U-PER O B-LOC L-LOC"],
)
@pytest.mark.parametrize("line", ["{0}\t{1}", "{0} NNP B-NP {1}", "{1}\t{0}", "7\t{0}\t{1}"])
def test_conll_in_any_scheme(read, tags, line):
    block = "".join(
        line.format(*pair) + "\n" for pair in zip(TEXT.split(), tags.split(), strict=True)
    )
    assert read(f"-DOCSTART- -X- O\n\n{block}\n{block}", "a.txt") == [(TEXT, SPANS)] * 2


def test_conll_parts_neighbours_and_joins_chinese(read):
    content = "a B-X\nb B-X\nc I-Y\n\n北 B-X\n京 E-X\n好 O\n"
    assert read(content, "a.conll") == [
        ("a b c", [("a", "X"), ("b", "X"), ("c", "Y")]),
        ("北京好", [("北京", "X")]),
    ]
    with pytest.raises(InputError, match="line 2: 'LOC' is not a tag"):
        read("a B-X\nb LOC\nc O\n", "a.conll")


def test_offsets_count_the_text_as_it_is_written(read):
    text = "  Cafe\u0301\xa0\u200b🎉 in Leeds "
    assert read([{"text": text, "spans": [[14, 19, "city"]]}]) == [(text, [("Leeds", "city")])]


def test_offsets_of_other_countings_are_mended_aloud(read, caplog):
    assert read([{"text": "🎉 in Leeds now", "spans": [[6, 11, "x"]]}])[0][1] == [("Leeds", "x")]
    assert "the offsets fit best, and are read, as UTF-16" in caplog.text
    content = 'text,spans\r\n"Go\r\nto Leeds now","[[7, 12, ""x""]]"\r\n'
    assert read(content, "a.csv")[0][1] == [("Leeds", "x")]


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([[9, 40, "LOC"]], "a span is not within the text"),
        ([VALUES[0] | {"text": "Bo"}], "a span says 'Bo', but the text has 'Ann'"),
        ([{"start": 0, "end": 3}], "{'start': 0, 'end': 3} is no span"),
        ("Ann", "the spans are 'Ann'"),
    ],
)
def test_a_faulty_span_costs_its_row(read, caplog, spans, message):
    rows = [{"text": TEXT, "spans": OFFSETS}, {"text": TEXT, "spans": spans}]
    assert read(rows) == [(TEXT, SPANS)]
    assert f"a.jsonl, row 2: skipped: {message}" in caplog.text


def test_only_what_a_person_settled_counts(read, caplog):
    assert read([studio(REGIONS), studio([]), studio(), studio(REGIONS, [])]) == [
        *((TEXT, SPANS), (TEXT, []))
    ]
    assert "disagree" in caplog.text and "skipped 2 rows" in caplog.text
    rows = [{"text": TEXT, "spans": OFFSETS, "answer": one} for one in ("accept", "reject")]
    assert read([*rows, {"text": "Hi", "answer": "accept"}]) == [(TEXT, SPANS), ("Hi", [])]


@pytest.mark.parametrize("flags", [{"task": "extraction"}, {"column": [("fields", "firm,city")]}])
def test_columns_of_values(read, caplog, flags):
    content = (
        "text,firm,city\nLeeds Paper is in Leeds,leeds  paper,Leeds\nYork or Hull,,York; Hull\n"
        "Nothing here,,\nPay Harbour Print,Harbor Print,\n"
    )
    assert [spans for _, spans in read(content, "a.csv", **flags)] == [
        [("Leeds Paper", "firm"), ("Leeds", "city")],
        [("York", "city"), ("Hull", "city")],
        [],
    ]
    assert "row 4: skipped: the firm 'Harbor Print' is not in the text" in caplog.text


def test_a_number_that_pandas_wrote_is_found(read):
    content = "text,number\nPay 4471 now,4471.0\n"
    assert read(content, "a.csv", task="extraction") == [("Pay 4471 now", [("4471", "number")])]


def test_links_give_relations(read):
    link = {"type": "relation", "from_id": "r1", "to_id": "r0", "direction": "left"}
    rows = [studio([*REGIONS, link | {"labels": [label]}]) for label in ("left", "likes")]
    item = {"text": TEXT, "head": "Ann", "tail": "New York"}
    assert read(rows, task="relation") == [(item, "left"), (item, "likes")]
    links = [{"id": n, "from_id": 0, "to_id": 1, "type": one} for n, one in enumerate("ab")]
    rows = [{"text": TEXT, "entities": DOCCANO, "relations": links}]
    assert read(rows, task="relation") == [(item, "a"), (item, "b")]


def test_a_file_with_classes_stays_a_classification(read):
    rows = [{"text": "See [this](page)", "intent": one, "entities": OFFSETS} for one in "ab"]
    assert read(rows) == [("See [this](page)", "a"), ("See [this](page)", "b")]

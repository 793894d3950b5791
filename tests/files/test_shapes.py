"""Labelling tools' exports, and the shapes in which examples are written by hand."""

import json

import pytest

from ufo_jax.errors import InputError
from ufo_jax.files import open_items, read_examples

PAID, LATE = "I paid for it twice", "My box is very late"


def studio(text, *annotations, question="topic"):
    def result(choices):
        return [{"from_name": question, "type": "choices", "value": {"choices": choices}}]

    return {
        "id": 1,
        "data": {"text": text},
        "annotations": [{"was_cancelled": not one, "result": result(one)} for one in annotations],
        "predictions": [{"result": result(["guess"])}],
    }


def prodigy(text, answer, **fields):
    return {"text": text, **fields, "_task_hash": 1, "answer": answer}


def argilla(text, *values):
    responses = {"team": [{"value": value, "user_id": "u"} for value in values]}
    suggestions = {"team": {"value": "guess"}}
    return {"id": 1, "fields": {"text": text}, "suggestions": suggestions, "responses": responses}


def flat_argilla(text, label, status="submitted"):
    return {"text": text, "label.responses": [label], "label.responses.status": [status]}


OPTIONS = [{"id": "billing", "text": "Billing"}, {"id": "shipping", "text": "Shipping"}]
ROWS = [(PAID, "billing"), (LATE, "shipping")]
EXPORTS = {
    "studio.json": json.dumps(
        [studio(PAID, ["billing"], []), studio(LATE, ["shipping"], ["shipping"]), studio("?")]
    ),
    "studio-min.json": json.dumps(
        [{"text": t, "choice": c, "annotation_id": 1, "lead_time": 2.5} for t, c in ROWS]
        + [{"text": "?"}]
    ),
    "studio.csv": f"annotation_id,choice,lead_time,text\n1,billing,2,{PAID}\n"
    f"2,shipping,3,{LATE}\n,,,?\n",
    "doccano": [{"id": 1, "text": t, "label": [c], "Comments": []} for t, c in ROWS]
    + [{"id": 3, "text": "?", "label": [], "Comments": []}],
    "prodigy choice": [prodigy(t, "accept", options=OPTIONS, accept=[c]) for t, c in ROWS]
    + [prodigy("?", "ignore", options=OPTIONS, accept=["billing"])],
    "prodigy binary": [prodigy(t, "accept", label=c) for t, c in ROWS]
    + [prodigy("?", "reject", label="billing")],
    "argilla": [argilla(t, c) for t, c in ROWS] + [argilla("?")],
    "argilla flat": [flat_argilla(t, c) for t, c in ROWS] + [flat_argilla("?", "x", "discarded")],
    "argilla 1": [
        {"inputs": {"text": t}, "annotation": c, "annotation_agent": "a"}
        for t, c in [*ROWS, ("?", None)]
    ],
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_what_people_submitted(save, name):
    examples = read_examples(save(EXPORTS[name], name))
    assert (examples.kind, examples.skipped) == ("classification", 1)
    assert list(zip(examples.items, examples.labels, strict=True)) == ROWS


def test_a_row_on_which_people_disagree_has_no_label(save, caplog):
    path = save([studio(PAID, ["a", "b"], ["b", "a"]), studio(LATE, ["a"], ["b"])])
    assert read_examples(path, multi_label=True).labels == [["a", "b"]]
    assert "line 2: the answers for 'label' disagree" in caplog.text


def test_one_of_several_questions_must_be_chosen(save):
    path = save([studio(PAID, ["a"]), studio(LATE, ["b"], question="sentiment")])
    with pytest.raises(InputError, match="'topic', 'sentiment' could each be the label"):
        read_examples(path)
    assert read_examples(path, columns={"label": "sentiment"}).items == [LATE]


def test_doccano_joins_labels_with_a_hash(save):
    path = save("id,text,label,Comments\n1,t,a#b,\n2,u,C#,\n")
    assert read_examples(path, multi_label=True).labels == [["a", "b"], ["C#"]]


def test_a_dotted_path_names_a_nested_field(save):
    path = save([{"mail": {"body": PAID}, "votes": [{"for": "a"}, {"for": "b"}]}, {}])
    examples = read_examples(path, columns={"text": "mail.body", "label": "votes.1.for"})
    assert (examples.items, examples.labels) == ([PAID], ["b"])
    every = {"text": "mail.body", "label": "votes.for"}
    assert read_examples(path, columns=every, multi_label=True).labels == [["a", "b"]]
    with pytest.raises(InputError, match="no field 'mail.bdoy'"):
        open_items(path, columns={"text": "mail.bdoy"})


BY_HAND = {
    "groups.json": json.dumps({"billing": [PAID], "shipping": [LATE]}),
    "keys.json": json.dumps(dict(ROWS)),
    "intents.json": json.dumps({"intents": [{"tag": c, "patterns": [t]} for t, c in ROWS]}),
    "groups.yaml": f"billing:\n  - {PAID}\nshipping:\n  - '{LATE}'\n",
    "rasa.yml": "version: '3.1'\nnlu:\n"
    + "".join(f"- intent: {c}\n  examples: |\n    - {t}\n" for t, c in ROWS),
    "notes.md": f"## billing\n- {PAID}\n\n## shipping\n1. {LATE}\n",
    "notes.txt": f"billing:\n{PAID}\n\nshipping:\n{LATE}\n",
    "fasttext.txt": f"__label__billing {PAID}\n__label__shipping {LATE}\n",
    "wide.csv": f"billing,shipping\n{PAID},\n,{LATE}\n",
}


@pytest.mark.parametrize("name", BY_HAND)
def test_examples_written_by_hand(save, name):
    examples = read_examples(save(BY_HAND[name], name))
    assert list(zip(examples.items, examples.labels, strict=True)) == ROWS


def test_a_label_may_be_named_like_a_column_or_a_truth_value(save):
    path = save("question: [a, b]\nno: ['007']\n", "rows.yaml")
    assert read_examples(path).labels == ["question", "question", "no"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("a: [x]\na: [y]\n", "'a' twice"), ("a: &x [x]\nb: *x\n", "alias"), ("a: [x\n", "not valid")],
)
def test_yaml_that_would_lose_or_multiply_rows_is_refused(save, content, cause):
    with pytest.raises(InputError, match=f"rows.yaml.*{cause}"):
        read_examples(save(content, "rows.yaml"))


def test_headings_are_texts_where_no_labels_are_wanted(save):
    rows = open_items(save(BY_HAND["notes.txt"], "notes.txt"), labelled=False)
    assert [row.item for row in rows] == ["billing:", PAID, None, "shipping:", LATE]


def test_a_folder_for_each_label(tmp_path, save, caplog):
    for text, label in ROWS:
        (tmp_path / label).mkdir()
        save(f"{text}\nThanks\n".encode("utf-16"), f"{label}/1.txt")
    for name in ("billing/.DS_Store", "billing/scan.pdf", "README.md"):
        save("x", name)
    examples = read_examples(tmp_path)
    assert examples.items == [f"{PAID}\nThanks", f"{LATE}\nThanks"]
    assert examples.labels == ["billing", "shipping"]
    assert "left out 'README.md', 'billing/scan.pdf'" in caplog.text
    (tmp_path / "billing/old").mkdir()
    with pytest.raises(InputError, match="'billing/old' is a folder inside"):
        read_examples(tmp_path)


def test_a_file_for_each_label_or_for_each_text(tmp_path, save):
    save("one\n\ntwo\n", "billing.txt")
    save("three\n", "shipping.txt")
    assert read_examples(tmp_path).labels == ["billing", "billing", "shipping"]
    assert [row.item for row in open_items(tmp_path, labelled=False)] == ["one\n\ntwo", "three"]

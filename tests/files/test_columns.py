import pytest

from ufo_jax import tasks
from ufo_jax.errors import InputError
from ufo_jax.files import open_items

QUESTION = {"question": "q", "options": ["x", "y"]}
PRONOUN = {"text": "t", "pronoun": "she", "candidates": ["x", "y"]}


def first_row(path, **settings):
    with open_items(path, **settings) as stream:
        return next(iter(stream))


@pytest.mark.parametrize(
    ("header", "row", "kind", "item"),
    [
        ("Sentence 1,Sentence 2,gold_label", "p,h", "entailment", ("p", "h")),
        ("hypothesis,text,label", "h,p", "entailment", ("p", "h")),
        ("Subject,Body,Category", "s,t", "classification", "t"),
        ("question,intent", "t", "classification", "t"),
        ("question,option_10,option_9,answer", "q,y,x", "choice", QUESTION),
        ("question,A,B,C,label", "q,x,y,", "choice", QUESTION),
        ("text,question,choices,label", "c,q,x | y", "choice", QUESTION | {"context": "c"}),
        ("text,pronoun,Candidate 1,Candidate 2,label", "t,she,x,y", "coreference", PRONOUN),
        ("text,e1,e2,relation", "t,h,l", "relation", {"text": "t", "head": "h", "tail": "l"}),
    ],
)
def test_the_kind_and_the_item_follow_from_the_header(save, header, row, kind, item):
    stream = open_items(save(f"{header}\n{row},z\n"))
    assert (stream.kind, stream.header) == (kind, header.split(","))
    assert [(row.item, row.label) for row in stream] == [(item, "z")]


@pytest.mark.parametrize("cell", [["x", "y"], '["x", "y"]', "['x', 'y']", "['x' 'y']", "x; y"])
def test_list_cells(save, cell):
    assert first_row(save([{"question": "q", "options": cell}])).item == QUESTION


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("x, y", "one or several"), ("[x, y]", "not a valid list"), ("x||y", "gap"), ([], "empty")],
)
def test_a_doubtful_list_is_a_problem_of_its_row(save, cell, problem):
    row = first_row(save([{"question": "q", "options": cell}]))
    assert row.item is None
    assert problem in row.problem


@pytest.mark.parametrize("offset", [6, "6", "6.0", 4])
def test_the_offset_follows_the_trimmed_text(save, offset):
    row = first_row(save([PRONOUN | {"text": "  And she ran", "pronoun_offset": offset}]))
    assert (row.item["text"], row.item["pronoun_offset"]) == ("And she ran", 4)


def test_the_offset_follows_composed_accents(save):
    row = first_row(save([PRONOUN | {"text": "Zoe\u0301: she ran", "pronoun_offset": 6}]))
    assert (row.item["text"], row.item["pronoun_offset"]) == ("Zoé: she ran", 5)


def test_columns_can_be_named(save):
    path = save("Survey\nAsk;First;Second;Right one\nq;x;y;x\n")
    columns = {"question": "ask", "options": "First,Second", "label": "right one"}
    assert first_row(path, columns=columns)[1:3] == (QUESTION, "x")


def test_a_task_settles_the_kind(save):
    path = save("text,head,tail,label\nt,h,l,a|b\n")
    assert first_row(path, task="classification").item == "t"
    assert first_row(path, task=tasks.Classification(multi_label=True)).label == ["a", "b"]


def test_a_role_s_own_name_wins_with_a_notice(save, caplog):
    assert first_row(save("text,category,label\nt,x,y\n")).label == "y"
    assert "from 'label', not 'category'" in caplog.text


@pytest.mark.parametrize(
    ("header", "settings", "message"),
    [
        ("text,label,label", {}, "2 columns are named 'label'"),
        ("text,Text,label", {}, "could each be the text"),
        ("text,category,intent", {}, "--column label=NAME"),
        ("premise,hypothesis,question,options", {}, "choose with --task"),
        ("text,head,label", {}, "relation needs a column 'tail'"),
        ("premise,label", {}, "entailment needs a column 'hypothesis'"),
        ("pronoun,candidates,label", {}, "coreference needs a column 'text'"),
        ("text,label", {"task": "choice"}, "choice needs a column 'options'"),
        ("text,label", {"task": "sorting"}, "not a task"),
        ("text,label", {"columns": {"text": "body"}}, "no column 'body'"),
        ("text,label", {"columns": {"body": "text"}}, "cannot set 'body'"),
        ("text,label", {"columns": {"text": "text", "label": "text"}}, "two roles"),
        ("premise,hypothesis", {"multi_label": True}, "for classification"),
    ],
)
def test_an_unclear_header_is_refused(save, header, settings, message):
    with pytest.raises(InputError, match=message):
        open_items(save(header + "\n"), **settings)


def test_a_subject_is_joined_to_its_body_on_request(save, caplog):
    path = save("subject,body,label\nLate,Where is it?,a\n,No subject,b\n")
    rows = open_items(path, columns={"text": "subject,body"})
    assert ([row.item for row in rows], caplog.text) == (["Late\nWhere is it?", "No subject"], "")
    assert first_row(path).item == "Where is it?"
    assert "'subject' is unused" in caplog.text and "--column text=subject,body" in caplog.text


def test_remembered_columns_are_used_where_the_file_has_them(save, caplog):
    remembered = {"text": "Note", "label": "Queue"}
    assert first_row(save("text,Note\nt,n\n"), remembered=remembered).item == "n"
    chosen = {"text": "text"}
    assert first_row(save("text,Note\nt,n\n"), remembered=remembered, columns=chosen).item == "t"
    assert not caplog.text
    assert first_row(save("text\nt\n"), remembered=remembered).item == "t"
    assert "fitted with --column text=Note" in caplog.text

import json

import pytest

from ufo_jax import InputError
from ufo_jax.files import open_items
from ufo_jax.task_options import TaskOptions

SPANS = {"task": "extraction"}


@pytest.fixture
def options(tmp_path):
    def write(content, question, name="rows.csv", **flags):
        (tmp_path / name).write_text(content)
        return TaskOptions(str(tmp_path / name), question=question, **flags)

    return write


def test_an_empty_cell_is_no_answer_and_none_is_no_span(options):
    content = "Topic,intent,message,id\na,x,Pay 12 now,12\nb,,Hello,none\n,y,Bye,\n,,Unread,\n"
    given = options(content, {"topic": {}, "intent": {}, "id": SPANS})
    examples, task, truths = given.read_labelled()
    assert truths == [
        {"topic": "a", "intent": "x", "id": [{"start": 4, "end": 6, "label": "id"}]},
        {"topic": "b", "id": []},
        {"intent": "y"},
    ]
    assert (examples.items, examples.skipped) == (["Pay 12 now", "Hello", "Bye"], 1)
    with open_items(given.file, labelled=False, task=task) as stream:
        assert [row.item for row in stream] == [*examples.items, "Unread"]


def test_offsets_show_spans_and_a_key_may_come_late(options):
    rows = [{"text": " Hi", "mood": "good"}, {"text": " Ann", "mood": "bad", "who": [[1, 4, "p"]]}]
    given = options("\n".join(map(json.dumps, rows)), {"mood": {}, "who": {}}, "rows.jsonl")
    examples, task, truths = given.read_labelled()
    assert task.questions["who"].labels == ("p",)
    assert examples.items[1][1:4] == "Ann" and "who" not in truths[0]


def test_marks_leave_the_text_of_every_question(options):
    content = "text,mood\nHi [Ann](name),good\nGo away,bad\n"
    read = options(content, {"mood": {}, "who": SPANS}).read_by_question()
    assert read["mood"][1].items == ["Hi Ann", "Go away"]
    with pytest.raises(InputError, match="could be those of 'who', 'where'"):
        options(content, {"who": SPANS, "where": SPANS}).read_labelled()


def test_a_prediction_is_a_label_only_once_it_is_checked(options):
    content = "text,predicted_mood,mood_confidence\na,good,0.9\nb,bad,\nc,good,\n"
    examples = options(content, {"mood": {}}).read_examples()
    assert (examples.items, examples.labels) == (["b", "c"], [{"mood": "bad"}, {"mood": "good"}])
    vouched = options(content, {"mood": {}}, column=[("mood", "predicted_mood")])
    assert len(vouched.read_examples().items) == 3


def test_a_misspelt_column_is_refused(options):
    with pytest.raises(InputError, match="question 'mod': no row"):
        options("text,topic,mood\na,x,p\nb,y,q\n", {"topic": {}, "mod": {}}).read_labelled()
    with pytest.raises(InputError, match="once for each"):
        options("text,topic,mood\na,1,0\nb,0,1\n", {"topic,mood": {}}).read_labelled()


def test_a_hierarchy_is_for_the_questions_that_have_one(options):
    content = "text,topic,mood\na,x > p,good\nb,x > q,bad\n"
    task = options(content, {"topic": {}, "mood": {}}, hierarchy=" > ").read_labelled().task
    assert [question.hierarchy for question in task.questions.values()] == [" > ", None]

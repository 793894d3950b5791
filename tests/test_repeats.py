import numpy as np

from ufo_jax import tasks
from ufo_jax.inference import repeats
from ufo_jax.inference.repeats import RecentAnswers, once_each


class Asked(list):
    def __call__(self, items):
        self.extend(items)
        return [{"of": [str(item)]} for item in items]


def test_rows_with_one_text_are_answered_once_and_each_gets_its_own_record():
    rows = [{"id": 1, "text": "late"}, {"id": 2, "text": "lost"}, {"id": 3, "text": "late"}]
    first, second, third = once_each(tasks.Classification(), rows, asked := Asked())
    assert len(asked) == 2 and first == third != second and first["of"] is not third["of"]
    by_id = tasks.Classification(template="Parcel {id} is {label}.")
    assert len({str(record) for record in once_each(by_id, rows, Asked())}) == 3


def test_items_that_only_look_alike_are_not_repeats():
    long, other = np.zeros(2000), np.zeros(2000)
    other[1000] = 1
    assert repr(long) == repr(other)
    items = [long, other, {"n": 1}, {"n": True}, ("a", "b"), ("ab", "")]
    once_each(tasks.Entailment(), items, asked := Asked())
    assert len(asked) == len(items)


def test_a_stream_remembers_what_recurs_and_forgets_the_rest(monkeypatch):
    monkeypatch.setattr(repeats, "_GENERATION_BYTES", 500)
    recent, asked = RecentAnswers(), Asked()
    for number in range(100):
        chunk = ["often", f"text {number}", "often"]
        assert recent.answers(chunk, asked) == [{"of": [text]} for text in chunk]
    assert asked.count("often") == 1
    recent.answers(["text 0", "text 98"], asked)
    assert (asked.count("text 0"), asked.count("text 98")) == (2, 1)

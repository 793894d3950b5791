from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ufo_jax import InputError, tasks
from ufo_jax.fitting import examples


def chosen(labels, k=None, task=None):
    texts = [f"text {number}" for number in range(len(labels))]
    task, usable = examples.prepare(task or tasks.Classification(), texts, labels)
    return Counter(examples.choose(task, usable, k, seed=0).labels)


def test_every_row_is_used_unless_k_says_otherwise(caplog):
    labels = ["cats"] * 2990 + ["dogs"] * 10
    assert chosen(labels) == {"cats": 2990, "dogs": 10} and not caplog.text
    assert chosen(labels, k=64) == {"cats": 64, "dogs": 10}
    assert "using 74 of 3000 examples" in caplog.text


def test_k_above_what_there_is_is_never_silently_fewer(caplog):
    assert chosen(["cats"] * 50 + ["dogs"], k=5) == {"cats": 5, "dogs": 1}
    assert "k is 5, but there are fewer examples of 'dogs'" in caplog.text


def test_a_declared_class_with_no_example_is_reported(caplog):
    assert chosen(["cats"], task=tasks.Classification(labels=["cats", "dogs"])) == {"cats": 1}
    assert "no example of 'dogs'" in caplog.text


def test_missing_labels_are_skipped_and_counted(caplog):
    assert chosen(["cats", "-", None, "", np.nan, "Dogs ", "dogs"]) == {"cats": 1, "dogs": 2}
    assert "skipped 4 of 7" in caplog.text


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["-", ""], "no labelled example"),
        (["cats", "cats"], "at least two"),
        ([1, -1, 0], "-1 marks an unlabelled row"),
        ([1.0, -1.0, None], "-1 marks an unlabelled row"),
        (["cats", None, ["cats", "dogs"]], "example 3: .* holds several labels"),
    ],
)
def test_unusable_labels_are_refused_early(labels, message):
    with pytest.raises(InputError, match=message):
        chosen(labels)


def test_minus_one_is_a_label_where_it_is_an_option():
    item = {"question": "What is 2 - 3?", "options": ["-1", "1"]}
    assert examples.prepare(tasks.MultipleChoice(), [item], ["-1"])[1].labels == ["-1"]


def test_items_and_labels_must_match_in_number():
    with pytest.raises(InputError, match="2 items and 1 labels"):
        examples.labelled(tasks.Classification(), ["a", "b"], ["x"])


def test_frames_and_arrays_become_rows_but_a_bare_string_does_not():
    assert examples.as_rows(pd.DataFrame({"anything": ["a", "b"]})) == ["a", "b"]
    assert examples.as_rows(pd.DataFrame({"x": ["a"], "y": ["b"]})) == [{"x": "a", "y": "b"}]
    assert examples.as_rows(np.array([["a"], ["b"]])) == ["a", "b"]
    with pytest.raises(InputError, match="give a list"):
        examples.as_rows("one text")

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from ufo_jax.errors import InputError
from ufo_jax.tasks import Classification, Coreference, Entailment, MultipleChoice, Pair, Relation

FRAME = pd.DataFrame({"hypothesis": ["b"], "Premise": ["a"], "id": [7]})
TOPICS = Classification(labels=["art", "law"])


@pytest.mark.parametrize(
    "item",
    [
        ("a", "b"),
        ["a", "b"],
        (b"a", b"b"),
        np.array(["a", "b"]),
        {"hypothesis": "b", "premise": " a "},
        FRAME.iloc[0],
        next(FRAME.itertuples()),
        FRAME.to_records()[0],
        pd.Series(["a", "b"]),
    ],
)
def test_every_shape_of_a_pair_reads_the_same(item):
    assert Entailment().pairs(item) == [Pair("a", "b")]


@pytest.mark.parametrize("item", ["x </s>", np.str_("x </s>"), {"text": "x </s>"}, ["x </s>"]])
def test_every_shape_of_a_text_reads_the_same(item):
    assert TOPICS.text(item) == "x </s>"
    assert type(TOPICS.text(item)) is str


@pytest.mark.parametrize("empty", ["", " \n", None, float("nan"), pd.NA])
def test_empty_text_is_refused(empty):
    with pytest.raises(InputError, match="text is empty; fill it in"):
        TOPICS.pairs(empty)
    with pytest.raises(InputError, match="hypothesis is empty"):
        Entailment().pairs(("a", empty))


@pytest.mark.parametrize(
    ("task", "item", "message"),
    [
        (Entailment(), "ab", r"give \(premise, hypothesis\)"),
        (Entailment(), ("a", "b", "c"), "wrong shape"),
        (Entailment(), {"premise": "a"}, "no 'hypothesis'"),
        (TOPICS, ("a", "b"), "give one text"),
        (TOPICS, [], "wrong shape"),
        (TOPICS, 12, "not text"),
        (TOPICS, b"\xff", "UTF-8"),
        (MultipleChoice(), {"question": "Who?", "options": "a, b"}, "as a list"),
        (MultipleChoice(), {"question": "Who?", "options": ["a", ""]}, "options is empty"),
        (MultipleChoice(), {"question": "Who?", "options": ["a", ["b"]]}, "not text"),
        (MultipleChoice(), {"question": "Who?", "options": ["a"]}, "at least two"),
        (Coreference(), {"text": "He ran.", "pronoun": "He", "candidates": []}, "no candidates"),
        (Relation(labels=["a", "b"]), {"text": "t", "head": "h", "tail": None}, "tail is empty"),
    ],
)
def test_a_wrong_shape_is_refused_with_a_mend(task, item, message):
    with pytest.raises(InputError, match=message):
        task.pairs(item)


def test_numbered_columns_sort_as_numbers_and_skip_empty_cells():
    row = pd.Series({"question": "Who?", "option_10": "c", "option_2": np.nan, "option_1": "a"})
    assert MultipleChoice().answers(row) == ["a", "c"]


def test_importing_tasks_loads_nothing_heavy():
    code = "import sys, ufo_jax.tasks.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jax", "pandas", "scipy", "transformers"} & set(loaded)

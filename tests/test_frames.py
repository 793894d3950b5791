"""`predict_frame`: a frame or a column comes back in its own library, with our columns."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ufo_jax import InputError, UFOEntail, tasks

TEXTS = ["my parcel is late", None, "charged twice", "my parcel is late"]
OURS = ["label", "confidence", "truncated", "notice"]


@pytest.fixture(scope="module")
def model(tiny_model):
    return UFOEntail(tasks.Classification(labels=["billing", "shipping"]), tiny_model)


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda texts: pd.DataFrame({"text": texts}), pd.DataFrame),
        (lambda texts: pl.DataFrame({"text": texts}), pl.DataFrame),
        (lambda texts: pa.table({"text": texts}), pa.Table),
        (lambda texts: pd.Series(texts, dtype="string"), pd.DataFrame),
        (pl.Series, pl.DataFrame),
        (pa.array, pa.Table),
        (lambda texts: pa.chunked_array([texts[:1], texts[1:]]), pa.Table),
    ],
)
def test_each_library_gets_its_own_frame_back(model, make, kind):
    answered, records = model.predict_frame(make(TEXTS)), model.predict_details(TEXTS)
    assert type(answered) is kind
    found = pa.table(answered).to_pydict()
    assert list(found) == ["text", *OURS] and found["text"] == TEXTS
    assert found["label"] == [record["label"] for record in records] == model.predict(make(TEXTS))
    assert found["confidence"] == pytest.approx([r["confidence"] for r in records], abs=1e-5)
    assert "empty" in found["notice"][1]


def test_pandas_keeps_its_index_its_columns_and_the_frame_that_it_gave(model):
    cells = {
        "subject": ["late", np.nan, "bill"],
        "body": ["parcel", "twice", "me"],
        0: [1, "a", {}],
    }
    given = pd.DataFrame(cells | {"label": [3, 2, 1]}, index=[7, 7, 2])
    before = given.copy()
    answered = model.predict_frame(given, columns={"text": "subject,body"})
    pd.testing.assert_frame_equal(given, before)
    pd.testing.assert_frame_equal(answered.iloc[:, :4], before)
    records = model.predict_details(["late\nparcel", "twice", "bill\nme"])
    assert answered["predicted_label"].tolist() == [record["label"] for record in records]
    assert answered["confidence"].tolist() == pytest.approx(
        [record["confidence"] for record in records], abs=1e-5
    )


def test_columns_have_their_types_even_without_rows(tiny_model):
    task = tasks.Classification(
        labels=[1, 2], multi_label=True, descriptions={1: "a bill", 2: "a box"}
    )
    empty = pa.table({"text": pa.array([], pa.string())})
    answered = UFOEntail(task, tiny_model).predict_frame(empty)
    assert answered.schema.types[1:3] == [pa.list_(pa.int64()), pa.float64()]


def test_a_choice_reads_its_options_from_a_list_column(tiny_model):
    model = UFOEntail(tasks.MultipleChoice(), tiny_model)
    item = {"context": "It rained.", "question": "How was it?", "options": ["wet", "dry"]}
    answered = model.predict_frame(pa.Table.from_pylist([item]).to_pandas())
    assert answered["label"].tolist() == model.predict([item])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["a list"], "predict_details"),
        (pl.LazyFrame({"text": ["a"]}), "this is a LazyFrame"),
        (pd.DataFrame({"a": ["x"], "b": ["y"]}), "needs a column 'text'.*columns="),
        (pd.DataFrame([["x", "y"]], columns=["text", "text"]), "two columns have one name"),
    ],
)
def test_what_is_no_frame_of_items_is_refused(model, given, message):
    with pytest.raises(InputError, match=message):
        model.predict_frame(given)

import csv
import datetime
import json
from pathlib import Path

import numpy as np
import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.export.program import Model
from ufo_jax.files import read_examples
from ufo_jax.fitting.field_finder import _loss
from ufo_jax.inference.field_decoding import Contest, best_spans

BILLS = Path(__file__).parents[2] / "examples/bills"


@pytest.fixture(scope="module")
def bills():
    examples = read_examples(BILLS / "train.csv", task="fields")
    return examples.items, examples.labels


@pytest.fixture(scope="module")
def model(tiny_model, bills):
    return UFOEntail(tasks.Fields(), tiny_model).fit(*bills)


def test_every_span_competes():
    logits = np.random.default_rng(0).normal(size=(5, 3, 1))
    every = {
        (first, stop): logits[first, 0, 0] + logits[stop - 1, 1, 0] + logits[first:stop, 2].sum()
        for first in range(5)
        for stop in range(first + 1, 6)
    }
    assert {span[:2]: span[2] for span in best_spans(logits[..., 0], 5)} == pytest.approx(every)
    assert Contest.of(logits).log_spans.item() == pytest.approx(
        np.logaddexp.reduce([*every.values()])
    )


def test_the_loss_has_its_gradient():
    logits, step = np.random.default_rng(0).normal(size=(2, 1, 6, 3, 3))
    rest = [[(0, 2), (4, 5)], [], None], np.arange(6)
    value, gradient = _loss(logits, *rest)
    change = _loss(logits + 1e-6 * step, *rest)[0] - value
    assert change / 1e-6 == pytest.approx((gradient * step).sum(), rel=1e-3)
    assert not gradient[..., 2].any()  # A value that is not in the text teaches nothing.


def test_a_document_gives_one_value_or_none_for_each_field(model, bills):
    assert model.score(*bills) > 0.9
    filled, nothing = model.predict([bills[0][3], ""])
    assert list(filled.items()) == [
        *(("supplier", "Corner Hardware"), ("number", None)),
        *(("date", "09/05/2024"), ("total", "7.80")),
    ]
    assert nothing == dict.fromkeys(filled)
    fields = model.predict_details([bills[0][3]])[0]["fields"]
    assert (fields["date"]["value"], fields["total"]["value"]) == ("2024-05-09", 7.8)
    assert list(fields["supplier"]) == ["text", "start", "end", "confidence"]
    assert bills[0][3][fields["total"]["start"] : fields["total"]["end"]] == "7.80"


def test_the_score_takes_values_as_they_are_typed(model, bills):
    truth = {"Supplier": "corner hardware", "date": datetime.date(2024, 5, 9), "total": 7.8}
    assert model.score([bills[0][3]], [truth]) == 1
    assert model.score([bills[0][3]], [truth | {"total": 10}]) == pytest.approx(2 / 3)


def test_saved_exported_and_added_to(model, bills, tmp_path):
    expected = model.predict_details(bills[0])
    model.save(tmp_path / "bare", examples=False)
    assert b"Kestrel" not in b"".join(f.read_bytes() for f in (tmp_path / "bare").rglob("*.*"))
    assert ufo_jax.load(tmp_path / "bare").predict_details(bills[0]) == expected
    model.export(tmp_path / "export")
    exported = Model(tmp_path / "export").predict(bills[0])
    assert list(map(model.task_.answer_in, exported)) == model.predict(bills[0])
    model.save(tmp_path / "whole")
    text = "Ash & Co\nOrder 12\nTotal 5.00"
    more = ufo_jax.load(tmp_path / "whole").partial_fit([text], [{"order": 12, "total": 5}])
    assert more.predict([text])[0]["order"] == "12"


def test_notices_name_the_example(tiny_model, caplog):
    values = [{"total": "4.60", "date": None}, {"total": "9.99", "date": ""}]
    fitted = UFOEntail(tasks.Fields(), tiny_model).fit(["Total 4.60", "Total 5.10"], values)
    assert "example 2: the total '9.99' is not in the text" in caplog.text
    assert "no example of 'date'" in caplog.text
    assert fitted.predict(["Total 4.60"]) == [{"total": "4.60", "date": None}]


@pytest.mark.parametrize(
    ("values", "message"),
    [("4.60", "give a mapping"), ({"a": [1, 2]}, "give one text"), ({"a": "x"}, "no value is in")],
)
def test_mistakes(tiny_model, values, message):
    with pytest.raises(InputError, match=message):
        UFOEntail(tasks.Fields(), tiny_model).fit(["Total 4.60"], [values])


def test_files_of_objects_and_of_partly_filled_columns(tmp_path):
    (objects := tmp_path / "a.jsonl").write_text('{"text": "Pay 5", "fields": {"total": 5}}\n')
    assert (read := read_examples(objects)).kind == "fields" and read.labels == [{"total": "5"}]
    (sheet := tmp_path / "a.csv").write_text("text,total\nPay 5,5\nPay 6,\nThanks,-\n")
    assert read_examples(sheet, task="fields").labels == [{"total": "5"}, {"total": None}]
    with pytest.raises(InputError, match="no column is read for the field 'date'"):
        read_examples(sheet, task=tasks.Fields(["total", "date"]))


def test_the_command_s_table_is_read_back_only_where_checked(model, tmp_path, capsys):
    model.save(folder := str(tmp_path / "model"))
    main(["evaluate", folder, str(BILLS / "train.csv"), "--json"])
    assert json.loads(capsys.readouterr().out)["rows_right"] >= 80
    main(["predict", folder, str(BILLS / "new.csv"), "--out", str(out := tmp_path / "out.csv")])
    header, first, second = csv.reader(out.open(encoding="utf-8-sig", newline=""))
    assert header[:6] == ["text", "supplier", "number", "date", "total", "confidence"]
    second[4:6] = "48.20", ""
    with out.open("w", newline="") as file:
        csv.writer(file).writerows([header, first, second])
    examples = read_examples(out, task=model.task_)
    assert examples.row_numbers == [2] and examples.labels[0]["total"] == "48.20"

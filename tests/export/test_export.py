"""An exported folder answers as its model does, or says why it does not."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.export import predict
from ufo_jax.export.predict import Model

FIXTURES = Path(__file__).parents[1] / "fixtures"
TEXTS = [
    f"{a} {b}" for a in ("the cat", "a bank", "our team") for b in ("ate", "ran", "fell", "won")
]
TOPICS = ["pets", "money", "sport", "food", "travel", "art", "T7"]
LABELS = (TOPICS * 2)[:12]
SEVERAL = [["pets", *TOPICS[n % 3 : n % 5]] for n in range(12)]
ITEMS = [{"text": one, "premise": one, "hypothesis": "It did.", "who": one[:5]} for one in TEXTS]
NEW = [
    {"text": text, "premise": text, "hypothesis": "A </s> purrs.", "who": "{it}"}
    for text in (" a dog <s> barks ", "é \ud800", "prices fell " * 8, TEXTS[0])
]
Topics = tasks.Classification
CASES = {
    "three-way": (tasks.Entailment(), ["entailment", "neutral", "contradiction"] * 4, {}),
    "symmetric": (tasks.Entailment(positive=1, symmetric=True), [0, 1] * 6, {}),
    "own labels": (tasks.Entailment(), LABELS, {}),
    "blend": (Topics(), LABELS, {}),
    "fast, ordinal": (Topics(ordinal=True), [1, 2, 5] * 4, {"fast": True}),
    "multi-label": (Topics(multi_label=True), SEVERAL, {}),
    "columns": (Topics("{who} is {}.", TOPICS, multi_label=True), SEVERAL, {}),
}


def assert_alike(exported, own, tolerance=1e-5):
    for ours, theirs in zip(exported, own, strict=True):
        assert ours["label"] == theirs["label"]
        assert ours["scores"] == pytest.approx(theirs["scores"], abs=tolerance)
        for figure in ("confidence", "expected_value"):
            assert ours.get(figure) == pytest.approx(theirs.get(figure), abs=5 * tolerance)


@pytest.mark.parametrize("case", CASES)
def test_it_answers_new_items_as_the_model_does(case, tiny_model, tmp_path):
    task, labels, options = CASES[case]
    model = UFOEntail(task, tiny_model, steps=0, progress=False, **options).fit(ITEMS, labels)
    model.export(tmp_path)
    assert_alike(Model(tmp_path).predict(NEW), model.predict_details(NEW))


@pytest.mark.parametrize("encoder", ["dense", "prompt_not_pooled"])
def test_an_encoders_declarations_are_followed(encoder, tiny_model, tiny_encoder, tmp_path):
    whole = shutil.copytree(tiny_encoder, tmp_path / ".encoder")
    shutil.copytree(FIXTURES / "encoders" / encoder, whole, dirs_exist_ok=True)
    task = Topics(labels=TOPICS[:3], encoder=whole)
    model = UFOEntail(task, tiny_model)
    model.export(tmp_path)
    assert_alike(Model(tmp_path).predict(NEW[:1]), model.predict_details(NEW[:1]))


@pytest.mark.parametrize(
    ("name", "has_block"),
    [("v2/classification", True), ("v3/entailment", True), ("v4/classification", False)],
)
def test_fine_tuned_models_are_carried(name, has_block, tmp_path, monkeypatch):
    monkeypatch.chdir((FIXTURES / "formats" / name).parent)
    model = ufo_jax.load(Path(name).name)
    assert model._solver.predictor.models.scorer.adaptation.head.has_block == has_block
    model.export(tmp_path)
    assert_alike(Model(tmp_path).predict(NEW[:1]), model.predict_details(NEW[:1]))


@pytest.fixture(scope="module")
def zero_shot(tiny_model, tmp_path_factory):
    model, folder = UFOEntail(Topics(labels=TOPICS[:3]), tiny_model), tmp_path_factory.mktemp("out")
    model.export(folder)
    return model, folder


def test_the_program_needs_no_jax_and_reads_rows_as_predict_does(tiny_model, tmp_path, capsys):
    rows = [{"Subject": "cafe\u0301\xa0bill", "mail": {"body": " late "}, "text": "unread"}]
    rows += [{"Subject": None, "mail": {"body": 7.50}}, {"Subject": "", "mail": {"body": ""}}]
    file, saved, out = tmp_path / "rows.jsonl", tmp_path / "saved", tmp_path / "out"
    file.write_text("".join(f"{json.dumps(row)}\n\n" for row in rows))
    model = UFOEntail(Topics(labels=TOPICS[:3]), tiny_model)
    model._columns = {"text": "subject,mail.body"}
    model.save(saved)
    assert main(["export", str(saved), "--out", str(out)]) == 0
    assert main(["predict", str(saved), str(file)]) == 0
    own = list(map(json.loads, capsys.readouterr().out.splitlines()))
    barred = "import sys, runpy; sys.modules.update(jax=None, ufo_jax=None, onnx=None); "
    program = [
        sys.executable,
        "-c",
        f"{barred}runpy.run_path({str(out / 'predict.py')!r}, None, '__main__')",
    ]
    ran = subprocess.run(program, input=file.read_bytes() + b"{oops\n", capture_output=True)
    *exported, broken = map(json.loads, ran.stdout.splitlines())
    assert_alike(exported, own)
    assert [one["row"] for one in exported] == [one["row"] for one in own]
    assert broken["label"] is None and b"row 4 has no answer" in ran.stderr


def test_a_text_that_needs_windows_gets_no_answer(zero_shot):
    long, missing, short = Model(zero_shot[1]).predict([{"text": "cats purr. " * 200}, {}, NEW[0]])
    assert long["label"] is None and "ufo-jax predict" in long["notice"]
    assert "no 'text'" in missing["notice"]
    assert short["label"] in TOPICS


def test_a_wrong_export_is_caught_and_leaves_the_old_one(zero_shot, tmp_path, monkeypatch):
    model, folder = zero_shot[0], shutil.copytree(zero_shot[1], tmp_path / "old")
    before = sorted(folder.rglob("*"))
    monkeypatch.setattr(predict, "log_odds", lambda log_probs: np.arange(len(log_probs)))
    with pytest.raises(InputError, match="differ from the model's"):
        model.export(folder)
    assert sorted(folder.rglob("*")) == before


def test_int8_replaces_an_export_and_stays_near(zero_shot, tmp_path):
    model, folder = zero_shot[0], shutil.copytree(zero_shot[1], tmp_path / "old")
    model.export(folder, precision="int8")
    scores = [list(one["scores"].values()) for one in Model(folder).predict(NEW)]
    assert 1e-4 < np.abs(scores - model.predict_proba(NEW)).max() < 0.1


def test_what_cannot_be_exported_is_named(zero_shot, tiny_model, tmp_path, capsys):
    with pytest.raises(InputError, match="cannot carry the task MultipleChoice"):
        UFOEntail(tasks.MultipleChoice(), tiny_model).export(tmp_path / "new")
    with pytest.raises(InputError, match="float32 or int8"):
        zero_shot[0].export(tmp_path / "new", precision="bfloat16")
    assert main(["export", "small", "--out", str(tmp_path / "new")]) == 2
    assert "not a saved model" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    (tmp_path / "predict.py").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        zero_shot[0].export(tmp_path)

"""An exported folder answers as its model does, or says why it does not."""

import functools
import json
import os
import pickle
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import ufo_jax
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.cli.main import main
from ufo_jax.export import program
from ufo_jax.export.program import Model
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.models.heads import Head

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
    for text in (" a dog <s> barks ", "é", "prices fell " * 8, TEXTS[0])
]
Topics = tasks.Classification
LONG = " ".join(f"Line {number} of the long report says little here." for number in range(340))
NEW_AND_LONG = [*NEW, NEW[0] | {"text": LONG, "premise": LONG}]
QUESTIONS = [
    {"context": text, "question": "What fell?", "options": ["rain", "the price"]}
    for text in (*TEXTS, LONG)
]
MENTIONS = [
    {"text": f"Ann met Bo, and she said {text}.", "pronoun": "she", "candidates": ["Ann", "Bo"]}
    for text in TEXTS
]
FACTS = [{"text": f"Ann saw Bo as {text}.", "head": "Ann", "tail": "Bo"} for text in TEXTS]
OWN_ITEMS = {"choice": QUESTIONS, "coreference": MENTIONS, "relation": FACTS}
CASES = {
    "three-way": (tasks.Entailment(), ["entailment", "neutral", "contradiction"] * 4, {}),
    "symmetric": (tasks.Entailment(positive=1, symmetric=True), [0, 1] * 6, {}),
    "own labels": (tasks.Entailment(), LABELS, {}),
    "blend": (Topics(), LABELS, {}),
    "fast, ordinal": (Topics(ordinal=True), [1, 2, 5] * 4, {"fast": True}),
    "multi-label": (Topics(multi_label=True), SEVERAL, {}),
    "columns": (Topics("{who} is {}.", TOPICS, multi_label=True), SEVERAL, {}),
    "choice": (tasks.MultipleChoice(), ["rain", "the price"] * 6, {}),
    "coreference": (tasks.Coreference(), ["Ann", "Bo", "neither"] * 4, {}),
    "relation": (tasks.Relation(), ["met", "hired", "other"] * 4, {}),
}
# Runs a program where nothing is installed but what the export's requirements.txt brings.
ONLY_ITS_REQUIREMENTS = """
import runpy, sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
del sys.argv[0]
runpy.run_path(sys.argv[0], None, "__main__")
"""
ASK_EACH = """
import json, sys
for folder, items, options in json.load(sys.stdin):
    sys.path.insert(0, folder)
    from predict import Model
    print(json.dumps(Model().predict(items, **options)))
    del sys.modules["predict"]
"""


@functools.cache
def modules_beyond(requirements):
    wanted, needed = list(map(Requirement, requirements.split())), set()
    while wanted:
        one = wanted.pop()
        if canonicalize_name(one.name) not in needed:
            needed.add(canonicalize_name(one.name))
            others = map(Requirement, metadata.requires(one.name) or ())
            wanted += [o for o in others if not o.marker or o.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions()
    beyond = {name for name in owners if needed.isdisjoint(map(canonicalize_name, owners[name]))}
    assert beyond >= {"jax", "flax", "scipy", "onnx"}
    return " ".join(filter(str.isidentifier, beyond - sys.stdlib_module_names | {"ufo_jax"}))


def run_alone(export, script, *flags, stdin, **options):
    barred = modules_beyond((export / "requirements.txt").read_text())
    command = [sys.executable, "-c", ONLY_ITS_REQUIREMENTS, barred, script, *flags]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, **options)


def assert_alike(exported, own, tolerance=1e-5):
    """Every field of every record."""
    if isinstance(own, dict):
        assert list(exported) == list(own)
        exported, own = list(exported.values()), list(own.values())
    if isinstance(own, list):
        for ours, theirs in zip(exported, own, strict=True):
            assert_alike(ours, theirs, tolerance)
    else:
        assert exported == (pytest.approx(own, abs=tolerance) if type(own) is float else own)


@pytest.fixture(scope="module")
def exports(tiny_model, tmp_path_factory):
    """For each case: the model, its export, and what to ask both."""
    found = {}
    for case, (task, labels, options) in CASES.items():
        items, folder = OWN_ITEMS.get(case, ITEMS), tmp_path_factory.mktemp("export")
        model = UFOEntail(task, tiny_model, steps=0, progress=False, **options)
        model.fit(items[:12], labels).export(folder, examples=True)
        asked = {"explain": True} | ({"other": "none"} if model._model.familiarity else {})
        new = NEW if case == "symmetric" else NEW_AND_LONG  # A hypothesis must fit whole.
        found[case] = model, folder, items[-2:] if case in OWN_ITEMS else new, asked
    return found


@pytest.fixture(scope="module")
def answers_alone(exports, tmp_path_factory):
    """One process for each set of requirements."""
    (script := tmp_path_factory.mktemp("program") / "ask.py").write_text(ASK_EACH)
    found = {}
    for cases in (list(OWN_ITEMS), [case for case in CASES if case not in OWN_ITEMS]):
        asked = json.dumps([exports[case][1:] for case in cases], default=str)
        ran = run_alone(exports[cases[0]][1], script, stdin=asked)
        assert ran.returncode == 0, ran.stderr
        found |= zip(cases, map(json.loads, ran.stdout.splitlines()), strict=True)
    return found


@pytest.mark.parametrize("case", CASES)
def test_without_jax_it_answers_and_explains_as_the_model_does(case, exports, answers_alone):
    model, _, items, options = exports[case]
    own = json.loads(json.dumps(model.predict_details(items, **options)))
    assert not any("notice" in one for one in own)
    assert_alike(answers_alone[case], own, tolerance=1e-4)
    if case not in OWN_ITEMS:
        assert_alike([one["scores"] for one in answers_alone[case]], [one["scores"] for one in own])


def test_it_names_no_folder_of_this_machine(exports, tiny_model, tmp_path):
    model = UFOEntail(Topics(labels=TOPICS, encoder=tiny_model), tiny_model, source=tmp_path / "a")
    model.export(tmp_path)
    folders = [tmp_path, exports["fast, ordinal"][1], exports["choice"][1]]
    places = [
        os.fsencode(one) for one in (Path(tiny_model).parent, FIXTURES.parents[1] / "ufo_jax")
    ]
    for file in (file for folder in folders for file in folder.rglob("*.*")):
        if file.suffix != ".pyc":
            assert not any(place in file.read_bytes() for place in places), file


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
def test_fine_tuned_models_are_carried(name, has_block, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir((FIXTURES / "formats" / name).parent)
    model = ufo_jax.load(Path(name).name)
    assert Head(**model._model.scorer.encoder.adaptation.head).has_block == has_block
    model.export(tmp_path, examples=True)
    assert_alike(Model(tmp_path).predict(NEW[:1]), model.predict_details(NEW[:1]))


@pytest.fixture(scope="module")
def zero_shot(tiny_model, tmp_path_factory):
    model, folder = UFOEntail(Topics(labels=TOPICS[:3]), tiny_model), tmp_path_factory.mktemp("out")
    model.export(folder)
    return model, folder


def test_the_program_reads_rows_and_flags_as_predict_does_and_reports_to_nobody(
    tiny_model, tmp_path, capsys
):
    rows = [{"Subject": "cafe\u0301\xa0bill", "mail": {"body": " late "}, "text": "unread"}]
    rows += [{"Subject": None, "mail": {"body": 7.50}}, {"Subject": "", "mail": {"body": ""}}]
    file, saved, out = tmp_path / "rows.jsonl", tmp_path / "saved", tmp_path / "out"
    file.write_text("".join(f"{json.dumps(row)}\n\n" for row in rows))
    model = UFOEntail(Topics(), tiny_model).fit(TEXTS, TOPICS[:3] * 4)
    model._columns = {"text": "subject,mail.body"}
    model.save(saved)
    flags = ["--other", "none", "--explain", "--min-confidence", "0.1"]
    assert main(["export", str(saved), "--out", str(out), "--with-examples"]) == 0
    assert main(["predict", str(saved), str(file), *flags]) == 0
    own = list(map(json.loads, capsys.readouterr().out.splitlines()))
    stdin, environment = file.read_text() + "{oops\n", with_an_empty_home(tmp_path / "home")
    ran = run_alone(out, out / "predict.py", *flags, stdin=stdin, env=environment)
    *exported, broken = map(json.loads, ran.stdout.splitlines())
    assert_alike(exported, own, tolerance=1e-4)
    assert broken["label"] is None and "row 4 has no answer" in ran.stderr
    assert not list((tmp_path / "home").iterdir())


def with_an_empty_home(home):
    """And with none of the switches that keep ONNX Runtime from writing its telemetry there."""
    home.mkdir()
    unset = ("ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME", "CI")
    return {name: one for name, one in os.environ.items() if name not in unset} | {"HOME": home}


def test_int8_with_its_graphs_cached_imports_no_jax_and_reports_to_nobody(
    exports, tmp_path, capsys
):
    exports["blend"][0].save(tmp_path / "model")
    (file := tmp_path / "rows.txt").write_text("the cat ran\n")
    command = ["predict", str(tmp_path / "model"), str(file), "--precision", "int8"]
    assert main(command) == 0
    script = "import sys; sys.modules['jax'] = None; from ufo_jax.cli.main import main; main()"
    environment = with_an_empty_home(tmp_path / "home")
    found = subprocess.check_output([sys.executable, "-c", script, *command], env=environment)
    assert json.loads(found) == json.loads(capsys.readouterr().out)
    assert not list((tmp_path / "home").iterdir())


def test_an_item_without_its_text_gets_no_answer_and_the_rest_do(zero_shot):
    items = [{"text": "cats purr. " * 200}, {}, {"id": 1, "n": 2}, NEW[0]]
    long, empty, missing, short = Model(zero_shot[1]).predict(items)
    assert empty["label"] is missing["label"] is None
    assert "text" in empty["notice"] and "text" in missing["notice"]
    assert {long["label"], short["label"]} <= set(TOPICS)


def test_half_a_character_in_a_plain_text_is_read_as_the_model_reads_it(zero_shot):
    model, folder = zero_shot
    assert_alike(Model(folder).predict(["é \ud800"]), model.predict_details(["é \ud800"]))


def test_columns_can_be_named_anew(zero_shot, monkeypatch, capsys):
    named = Model(zero_shot[1], {"text": "b"}).predict([{"text": "unread", "b": TEXTS[0]}])
    assert named == Model(zero_shot[1]).predict(TEXTS[:1])
    monkeypatch.setattr(sys, "argv", ["predict.py", "--column", "text"])
    with pytest.raises(SystemExit):
        program.main(Model)
    assert "ROLE=NAME" in capsys.readouterr().err


def test_a_loaded_export_only_answers(exports, tmp_path):
    model, folder, items, _ = exports["blend"]
    loaded = pickle.loads(pickle.dumps(ufo_jax.load(folder)))
    assert_allclose(loaded.predict_proba(items), model.predict_proba(items), atol=1e-5)
    for action in (loaded.save, loaded.export, lambda _: loaded.partial_fit(["a"], ["pets"])):
        with pytest.raises(InputError, match="only answers"):
            action(tmp_path)
    with pytest.raises(InputError, match="holds an export"):
        model.save(folder)
    with pytest.raises(InputError, match="exported with the precision float32"):
        ufo_jax.load(folder, precision="int8")
    with pytest.raises(InputError, match="no base model that this model needs"):
        ufo_jax.load(folder, base=model.model)


@pytest.mark.parametrize("name", ["predict.py", "notes.txt", "entailment/mine", "manifest.json"])
def test_an_export_that_was_edited_or_added_to_is_left(zero_shot, tmp_path, name):
    model, folder = zero_shot[0], shutil.copytree(zero_shot[1], tmp_path / "old")
    old = (folder / name).read_text() if (folder / name).exists() else ""
    (folder / name).write_text(old.replace("pets", "cats") + "\n")
    before = {file: file.stat().st_mtime_ns for file in folder.rglob("*")}
    with pytest.raises(InputError, match=f"{name} was {'edited' if old else 'added'}"):
        model.export(folder)
    assert {file: file.stat().st_mtime_ns for file in folder.rglob("*")} == before


def test_a_wrong_export_is_caught_and_leaves_the_old_one(zero_shot, tmp_path, monkeypatch):
    model, folder = zero_shot[0], shutil.copytree(zero_shot[1], tmp_path / "old")
    before = sorted(folder.rglob("*"))
    states = OnnxEncoder.token_states
    monkeypatch.setattr(OnnxEncoder, "token_states", lambda *how: [s + 1 for s in states(*how)])
    with pytest.raises(InputError, match="differ from the model's"):
        model.export(folder)
    assert sorted(folder.rglob("*")) == before


def test_int8_replaces_an_export_and_stays_near(zero_shot, tmp_path):
    model, folder = zero_shot[0], shutil.copytree(zero_shot[1], tmp_path / "old")
    model.export(folder, precision="int8")
    scores, own = (
        [list(one["scores"].values()) for one in records]
        for records in (Model(folder).predict(NEW), model.predict_details(NEW))
    )
    assert 1e-4 < np.abs(np.subtract(scores, own)).max() < 0.1


def test_what_cannot_be_exported_is_named(zero_shot, tiny_model, tmp_path, capsys):
    with pytest.raises(InputError, match="cannot carry the task Own"):
        UFOEntail(type("Own", (tasks.Entailment,), {})(), tiny_model).export(tmp_path / "new")
    with pytest.raises(InputError, match="no examples to export"):
        zero_shot[0].export(tmp_path / "new", examples=True)
    with pytest.raises(InputError, match="float32 or int8"):
        zero_shot[0].export(tmp_path / "new", precision="bfloat16")
    assert main(["export", "small", "--out", str(tmp_path / "new")]) == 2
    assert "not a saved model" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    (tmp_path / "predict.py").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        zero_shot[0].export(tmp_path)

import dataclasses
import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import load_file

import ufo_jax
from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, tasks
from ufo_jax.inference.arithmetic import unit
from ufo_jax.runtime import opener
from ufo_jax.store import folder as saving
from ufo_jax.store.manifest import FORMAT_VERSION
from ufo_jax.store.tree import encoders_of

FORMATS = Path(__file__).parent / "fixtures" / "formats"
TEXTS = ["the cat purrs", "stock prices fell", "goal in extra time"]
TEXTS += [f"{text} again" for text in TEXTS]


@pytest.fixture(scope="module")
def fitted(tiny_model):
    estimator = UFOEntail(tasks.Classification(), tiny_model, steps=2, trainable_layers=1)
    return estimator.fit(TEXTS, ["pets", "money", "sport"] * 2)


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    return tmp_path / "model"


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def edit_manifest(folder, **changes):
    file = folder / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_model_of_every_format_still_opens_and_saves(version, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(FORMATS / f"v{version}")
    for name, (items, classes, expected) in json.loads(Path("expected.json").read_text()).items():
        model = ufo_jax.load(name, precision="float32")
        if classes:
            assert model.classes_.tolist() == sorted(classes)
            expected = np.array(expected)[:, np.argsort(classes)]
        assert_allclose(found := model.predict_proba(items), expected, atol=1e-5)
        model.save(tmp_path / name)
        assert_allclose(ufo_jax.load(tmp_path / name).predict_proba(items), found, atol=1e-6)


@pytest.mark.parametrize("version", range(5, FORMAT_VERSION + 1))
def test_spans_and_the_decision_rule_outlast_their_format(version, tiny_model, monkeypatch):
    monkeypatch.chdir(FORMATS / f"v{version}")
    texts, expected = json.loads(Path("spans.json").read_text())
    assert any(expected)
    found = ufo_jax.load("extraction", precision="float32").predict(texts)
    assert found == [[pytest.approx(span, abs=1e-4) for span in spans] for spans in expected]
    settings = ufo_jax.load("rule").get_params()
    assert (settings["other"], settings["shares"]) == ("none", {"pets": 0.8})


@pytest.mark.parametrize("version", range(8, FORMAT_VERSION + 1))
def test_fields_and_questions_outlast_their_format(version, tiny_model, monkeypatch):
    def roughly(number):
        return pytest.approx(float(number), abs=1e-4)

    monkeypatch.chdir(FORMATS / f"v{version}")
    records = json.loads(Path("records.json").read_text(), parse_float=roughly)
    for name, (texts, expected) in records.items():
        found = ufo_jax.load(name, precision="float32").predict_details(texts)
        assert json.loads(json.dumps(found)) == expected


def test_a_moved_model_gives_the_same_scores_in_a_new_process(fitted, saved, tmp_path):
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in files(saved))
    moved = saved.rename(tmp_path / "elsewhere")
    script = (
        "import jax; jax.config.update('jax_num_cpu_devices', 3); import ufo_jax; "
        f"print(ufo_jax.load({str(moved)!r}).predict_proba({TEXTS}).tolist())"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert_allclose(found, fitted.predict_proba(TEXTS), atol=1e-6)


def test_a_source_alone_fine_tunes_and_adds_the_block_to_what_is_saved(tiny_model, tmp_path):
    settings = {"trainable_layers": 1, "source": "builtin"}
    fitted = UFOEntail(tasks.Classification(), tiny_model, **settings)
    fitted.fit(TEXTS, ["pets", "money", "sport"] * 2).save(tmp_path / "model")
    loaded = ufo_jax.load(tmp_path / "model")
    parts = loaded._model.scorer.encoder.adaptation.params
    assert sorted(parts) == ["block", "hidden", "layer_1", "standard"]
    assert_allclose(loaded.predict_proba(TEXTS), fitted.predict_proba(TEXTS), atol=1e-6)


def test_only_trained_weights_are_saved(saved):
    parts = ufo_jax.load(saved)._model.scorer.encoder.adaptation.params
    assert sorted(parts) == ["classifier", "hidden", "layer_1"]


@pytest.mark.parametrize("labels", [[10, 2, 1], [True, False, True]])
def test_label_types_survive(tiny_model, tmp_path, labels):
    fitted = UFOEntail(tasks.Classification(), tiny_model).fit(TEXTS, labels * 2)
    fitted.save(tmp_path)
    assert repr(ufo_jax.load(tmp_path).predict(TEXTS)) == repr(labels * 2)


def test_any_missing_file_is_named(saved):
    for file in files(saved):
        content = file.read_bytes()
        file.unlink()
        with pytest.raises(InputError, match=f"{file.name} is missing"):
            ufo_jax.load(saved)
        file.write_bytes(content)


def test_a_swapped_or_lost_base_model_is_refused(tiny_model, tmp_path):
    base = write_model(tmp_path / "base")
    UFOEntail(tasks.Entailment(), base).save(tmp_path / "model")
    shutil.rmtree(base)
    with pytest.raises(InputError, match="needs its base model"):
        ufo_jax.load(tmp_path / "model")
    write_model(base, seed=5)
    with pytest.raises(InputError, match="is not the one"):
        ufo_jax.load(tmp_path / "model")


def test_a_base_model_whose_labels_were_reordered_is_refused(tiny_model, tmp_path):
    base = write_model(tmp_path / "base")
    UFOEntail(tasks.Entailment(), base).save(tmp_path / "model")
    write_model(base, id2label={0: "contradiction", 1: "neutral", 2: "entailment"})
    with pytest.raises(InputError, match="base"):
        ufo_jax.load(tmp_path / "model")


def test_other_weights_in_a_base_models_folder_are_not_read(tmp_path):
    base = write_model(tmp_path / "base")
    before = UFOEntail(tasks.Entailment(), base).predict_proba([TEXTS[:2]])
    other = write_model(tmp_path / "other", seed=5)
    shutil.copy(other / "model.safetensors", base / "model_old.safetensors")
    assert_array_equal(UFOEntail(tasks.Entailment(), base).predict_proba([TEXTS[:2]]), before)


def test_the_training_texts_can_be_left_out(fitted, saved):
    def holds_a_text():
        return any(TEXTS[0].encode() in file.read_bytes() for file in files(saved))

    assert holds_a_text()
    fitted.save(saved, examples=False)
    assert not holds_a_text()
    assert_allclose(ufo_jax.load(saved).predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_a_newer_format_is_refused_and_not_replaced(fitted, saved):
    edit_manifest(saved, format_version=FORMAT_VERSION + 1)
    for action in (ufo_jax.load, fitted.save):
        with pytest.raises(InputError, match="upgrade ufo-jax"):
            action(saved)


def test_saving_again_removes_our_old_files_and_no_others(fitted, saved):
    (saved / "ufo-notes").mkdir()
    (saved / "ufo-notes" / "mine.txt").write_text("keep")
    fitted.save(saved)
    assert len(list(saved.iterdir())) == 3
    assert (saved / "ufo-notes" / "mine.txt").read_text() == "keep"


def test_another_programs_manifest_is_left_alone(fitted, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my web app"}')
    with pytest.raises(InputError, match="will not replace"):
        fitted.save(tmp_path)
    assert files(tmp_path) == [tmp_path / "manifest.json"]


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_failed_save_leaves_the_old_model_whole(fitted, saved, monkeypatch, fault):
    def fail(*_):
        raise fault

    before = files(saved)
    monkeypatch.setattr(saving, "write_atomically", fail)
    with pytest.raises((KeyboardInterrupt, InputError)):
        fitted.zero_shot().save(saved)
    assert files(saved) == before
    assert_array_equal(ufo_jax.load(saved).predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_a_kill_in_the_middle_of_a_save_leaves_the_old_model_whole(fitted, saved):
    script = (
        "import os, ufo_jax; from ufo_jax.store import folder as saving; "
        "saving.write_atomically = lambda *_: os.kill(os.getpid(), 9); "
        f"ufo_jax.load({str(saved)!r}).zero_shot().save({str(saved)!r})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert_array_equal(ufo_jax.load(saved).predict_proba(TEXTS), fitted.predict_proba(TEXTS))


class Polite(tasks.Task):
    def pairs(self, item):
        return [tasks.Pair(item, f"This is {answer}.") for answer in self.answers(item)]

    def answers(self, item):
        return ["polite", "rude"]


def test_a_custom_task_is_passed_in_again(tiny_model, tmp_path):
    fitted = UFOEntail(Polite(), tiny_model, steps=0).fit(TEXTS, ["polite", "rude"] * 3)
    fitted.save(tmp_path)
    with pytest.raises(InputError, match=r"task=Polite"):
        ufo_jax.load(tmp_path)
    loaded = ufo_jax.load(tmp_path, task=Polite())
    assert_array_equal(loaded.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


@dataclasses.dataclass
class Topic(tasks.Task):
    kind: str  # A name that Task has too must not count as having a default.
    options: list

    def pairs(self, item):
        return [tasks.Pair(item, f"This {self.kind} is on {option}.") for option in self.options]

    def answers(self, item):
        return self.options


def test_what_was_learnt_of_a_custom_answer_follows_its_name(tiny_model, tmp_path):
    labels = ["pets", "money", "sport"]
    fitted = UFOEntail(Topic("note", labels), tiny_model, steps=0)
    fitted.fit([*TEXTS, "a cat"], [*labels * 2, "pets"])
    fitted.save(tmp_path)
    backwards = ufo_jax.load(tmp_path, task=Topic("note", labels[::-1]))
    assert_allclose(backwards.predict_proba(TEXTS), fitted.predict_proba(TEXTS), atol=1e-4)
    shared = [model.set_params(shares={"pets": 0.6}) for model in (backwards, fitted)]
    assert_allclose(*(model.predict_proba(TEXTS) for model in shared), atol=1e-4)
    assert ufo_jax.load(tmp_path, task=Topic("note", [*labels, "art"])).predict(TEXTS) == labels * 2


def test_a_saved_zero_shot_model_takes_examples(tiny_model, tmp_path):
    labels = ["pets", "money", "sport"]
    model = UFOEntail(tasks.Classification(labels=labels), tiny_model)
    model.save(tmp_path)
    ufo_jax.load(tmp_path).partial_fit(TEXTS, labels * 2).save(tmp_path)
    expected = model.fit(TEXTS, labels * 2).predict_proba(TEXTS)
    assert_array_equal(ufo_jax.load(tmp_path).predict_proba(TEXTS), expected)


def test_the_format_is_read_without_jax(fitted, saved):
    script = f"""
import sys, types
sys.modules.update(jax=None, flax=None, orbax=None)
from ufo_jax.store.folder import load
def encoder(part, checkpoint, adaptation, fitted_in):
    return types.SimpleNamespace(traits=types.SimpleNamespace(max_length=512), trained=adaptation)
model = load({str(saved)!r}, None, types.SimpleNamespace(encoder=encoder)).model
print(model.terms["prototypes"].directions.tolist(), sorted(model.scorer.encoder.trained.params))
"""
    directions = fitted._model.terms["prototypes"].directions.tolist()
    found = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert found == f"{directions} ['classifier', 'hidden', 'layer_1']\n"
    assert {file.suffix for file in files(saved)} == {".json", ".safetensors"}


PAIRS = [(text, "Something happened.") for text in TEXTS]
SEVERAL = tasks.Classification(multi_label=True)


@pytest.mark.parametrize(
    ("task", "items", "labels", "named"),
    [
        (tasks.Classification(), TEXTS[:3], ["pets", "money", "pets"], "'money'"),
        (tasks.Classification(), [*TEXTS[:3], TEXTS[1].upper()], ["pets", "money"] * 2, "'money'"),
        (tasks.Entailment(), PAIRS[:3], ["yes", "no", "yes"], "'no'"),
        # Each label has two examples or more, but one sum less the other is a single text.
        (SEVERAL, TEXTS[:3], [["pets", "news"], ["pets", "news"], ["news"]], "'news'"),
    ],
)
def test_a_text_that_would_show_is_not_handed_on(tiny_model, tmp_path, task, items, labels, named):
    model = UFOEntail(task, tiny_model).fit(items, labels)
    with pytest.raises(InputError, match=f"stands alone under {named}.*--no-examples"):
        model.save(tmp_path / "model", examples=False)
    with pytest.raises(InputError, match=f"stands alone under {named}.*--with-examples"):
        model.export(tmp_path / "export")
    assert not list(tmp_path.iterdir())


def test_no_array_is_one_texts_vector_once_the_examples_are_left_out(tiny_model, tmp_path):
    others = [f"{text} once more" for text in TEXTS]
    model = UFOEntail(tasks.Classification(), tiny_model)
    model.fit(TEXTS, ["T1", "T2"] * 3, unlabelled=others)  # No wording to blur the means.
    vectors = model._model.embedder.vectors(TEXTS + others)

    def nearest(**options):
        model.save(tmp_path, **options)
        arrays = load_file(next(tmp_path.glob("*/arrays.safetensors"))).values()
        rows = np.vstack([one for one in arrays if one.shape[-1:] == vectors.shape[1:]])
        return (unit(rows) @ vectors.T).max()

    assert nearest() > 1 - 1e-6
    assert nearest(examples=False) < 1 - 1e-3


def test_auto_keeps_the_precision_that_a_model_was_fitted_in(tiny_model, tmp_path, monkeypatch):
    def precision(model):
        return model._model.scorer.encoder.precision

    UFOEntail(tasks.Entailment(), tiny_model).save(tmp_path / "before")
    older = FORMATS / "v7"
    monkeypatch.setattr(opener, "_SAFE_IN_INT8", {tiny_model, str(older / "base")})
    UFOEntail(tasks.Entailment(), tiny_model).save(tmp_path / "after")
    monkeypatch.chdir(older)
    assert precision(UFOEntail(tasks.Entailment(), older / "base")) == "int8"
    assert precision(ufo_jax.load("probe")) == "float32"
    assert precision(ufo_jax.load(tmp_path / "before")) == "float32"
    monkeypatch.setattr(opener, "_SAFE_IN_INT8", set())
    assert precision(rounded := ufo_jax.load(tmp_path / "after")) == "int8"
    monkeypatch.setattr("ufo_jax.export.check.INT8_LIMIT", 1)
    rounded.export(tmp_path / "export")
    exported = ufo_jax.load(tmp_path / "export")
    found = {part: own.precision for part, own in encoders_of(exported._model).items()}
    assert found == {"entailment": "int8", "search": "float32"}
    assert_allclose(exported.predict_proba(PAIRS), rounded.predict_proba(PAIRS), atol=1e-5)

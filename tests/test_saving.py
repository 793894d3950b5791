import dataclasses
import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ufo_jax
from tests.tiny import write_model
from ufo_jax import InputError, UFOEntail, saving, tasks

FORMATS = Path(__file__).parent / "fixtures" / "formats"
TEXTS = ["the cat purrs", "stock prices fell", "goal in extra time"] * 2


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


@pytest.mark.parametrize("version", range(1, saving.FORMAT_VERSION + 1))
def test_a_model_of_every_format_still_opens(version, monkeypatch):
    monkeypatch.chdir(FORMATS / f"v{version}")
    for name, (items, classes, expected) in json.loads(Path("expected.json").read_text()).items():
        model = ufo_jax.load(name, precision="float32")
        assert model.classes_.tolist() == classes
        assert_allclose(model.predict_proba(items), expected, atol=1e-5)


def test_a_moved_model_gives_the_same_scores_in_a_new_process(fitted, saved, tmp_path):
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in files(saved))
    moved = saved.rename(tmp_path / "elsewhere")
    script = (
        "import jax; jax.config.update('jax_num_cpu_devices', 3); import ufo_jax; "
        f"print(ufo_jax.load({str(moved)!r}).predict_proba({TEXTS}).tolist())"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert_allclose(found, fitted.predict_proba(TEXTS), atol=1e-6)


def test_a_source_adds_the_block_to_what_is_saved(tiny_model, tmp_path):
    settings = {"steps": 2, "trainable_layers": 1, "source": "builtin"}
    fitted = UFOEntail(tasks.Classification(), tiny_model, **settings)
    fitted.fit(TEXTS, ["pets", "money", "sport"] * 2).save(tmp_path / "model")
    loaded = ufo_jax.load(tmp_path / "model")
    parts = loaded._solver.predictor.models.scorer.adaptation.params
    assert sorted(parts) == ["block", "hidden", "layer_1", "standard"]
    assert_allclose(loaded.predict_proba(TEXTS), fitted.predict_proba(TEXTS), atol=1e-6)


def test_only_trained_weights_are_saved(saved):
    parts = ufo_jax.load(saved)._solver.predictor.models.scorer.adaptation.params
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


def test_a_swapped_or_lost_base_model_is_refused(tmp_path):
    base = write_model(tmp_path / "base")
    UFOEntail(tasks.Entailment(), base).save(tmp_path / "model")
    shutil.rmtree(base)
    with pytest.raises(InputError, match="needs its base model"):
        ufo_jax.load(tmp_path / "model")
    write_model(base, seed=5)
    with pytest.raises(InputError, match="is not the one"):
        ufo_jax.load(tmp_path / "model")


def test_a_base_model_whose_labels_were_reordered_is_refused(tmp_path):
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
    edit_manifest(saved, format_version=saving.FORMAT_VERSION + 1)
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
        "import os, ufo_jax; from ufo_jax import saving; "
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
    fitted = UFOEntail(Topic("note", labels), tiny_model, steps=0).fit(TEXTS, labels * 2)
    fitted.save(tmp_path)
    backwards = ufo_jax.load(tmp_path, task=Topic("note", labels[::-1]))
    assert_allclose(backwards.predict_proba(TEXTS)[:, ::-1], fitted.predict_proba(TEXTS), atol=1e-4)
    assert ufo_jax.load(tmp_path, task=Topic("note", [*labels, "art"])).predict(TEXTS) == labels * 2

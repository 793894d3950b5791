"""A fast model, taught through unlabelled texts."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from tests.fitting.topics import about
from tests.tiny import write_model
from ufo_jax import tasks
from ufo_jax.fitting import distillation
from ufo_jax.fitting.review import lowered
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.inference.records import Estimate, Review

TOPICS = ["water", "the", "woman"]
EXAMPLES, NEW, POOL = about(TOPICS, 8, 0), about(TOPICS, 40, 1), about(TOPICS, 40, 2)[0]


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    encoder = write_model(tmp_path_factory.mktemp("encoder"), layers=3, head=False)
    return tasks.Classification(encoder=encoder)


@pytest.fixture(scope="module")
def shallow(make, task):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distillation, "_AFFORDABLE_LOSS", 1.0)
        return make(task, fast=True).fit(*EXAMPLES, unlabelled=POOL)


def layers_of(model):
    adaptation = model._model.embedder.encoder.adaptation
    return adaptation.last_layer if adaptation else "all"


def agreement(first, second):
    return np.mean(
        [a == b for a, b in zip(*(m.predict(NEW[0]) for m in (first, second)), strict=True)]
    )


def test_it_keeps_every_layer_if_fewer_would_cost_accuracy(make, task, shallow, monkeypatch):
    teacher = make(task).fit(*EXAMPLES, unlabelled=POOL)
    noise = np.random.default_rng(0).normal(size=(len(POOL) + len(EXAMPLES[0]), 16))
    monkeypatch.setattr(distillation.SentenceEncoder, "tuned_vectors", lambda *_: noise)
    whole = make(task, fast=True).fit(*EXAMPLES, unlabelled=POOL)
    assert (layers_of(shallow), layers_of(whole)) == (1, "all")
    for student in (shallow, whole):
        assert student._model.scorer is None and agreement(student, teacher) > 0.8
        assert student.estimate_.accuracy <= teacher.estimate_.accuracy


def test_saves_exports_and_jax_give_the_same_and_hold_no_unlabelled_text(shallow, tmp_path):
    shallow.save(tmp_path / "saved")
    shallow.export(tmp_path / "export")
    for name, precision in (("saved", "auto"), ("saved", "float32"), ("export", "auto")):
        loaded = ufo_jax.load(tmp_path / name, precision=precision)
        assert_allclose(loaded.predict_proba(NEW[0]), shallow.predict_proba(NEW[0]), atol=1e-4)
    assert not any(POOL[0].encode() in file.read_bytes() for file in tmp_path.rglob("*.*"))


def test_the_upper_layers_run_only_for_what_reads_them(shallow, monkeypatch):
    monkeypatch.setattr(OnnxEncoder, "frozen_and_tuned", None)
    assert len(shallow.predict(NEW[0])) == len(shallow.predict_proba(NEW[0])) == 120
    with pytest.raises(TypeError):
        shallow.predict(NEW[0], other="none")


def test_a_fast_model_without_unlabelled_texts_asks_for_some(make, caplog):
    make(fast=True).fit(*EXAMPLES, unlabelled=POOL)
    assert "give some hundreds" not in caplog.text
    make(fast=True).fit(*EXAMPLES, unlabelled=POOL[:19])
    assert "give some hundreds" in caplog.text


def test_a_student_that_falls_far_behind_says_so(make, caplog, monkeypatch):
    make(fast=True).fit(*EXAMPLES, unlabelled=POOL)
    assert "points less accurate" not in caplog.text
    head = distillation._head
    monkeypatch.setattr(
        distillation, "_head", lambda *given: (head(*given)[0], np.array([99, 0, 0]))
    )
    make(fast=True).fit(*EXAMPLES, unlabelled=POOL)
    assert "points less accurate than the full one" in caplog.text


def test_a_class_added_to_a_taught_model_is_learnt_as_in_a_fresh_fit(
    make, task, shallow, tmp_path, caplog
):
    shallow.save(tmp_path)
    more = about(["man"], 8, 3)
    model = ufo_jax.load(tmp_path).partial_fit(*more)
    assert "give the unlabelled texts again" in caplog.text
    fresh = make(task, fast=True).fit(*(a + b for a, b in zip(EXAMPLES, more, strict=True)))
    assert_allclose(model.predict_proba(NEW[0]), fresh.predict_proba(NEW[0]), atol=1e-4)
    assert model.estimate_ == fresh.estimate_


def test_a_taught_model_with_several_labels_cuts_where_its_teacher_does(make, task):
    task, labels = dataclasses.replace(task, multi_label=True), [[label] for label in EXAMPLES[1]]
    found = (make(task, fast=fast).fit(EXAMPLES[0], labels, unlabelled=POOL) for fast in (0, 1))
    teacher, student = (model.predict_proba(NEW[0]) for model in found)
    assert np.mean((teacher > 0.5) == (student > 0.5)) > 0.85


def test_the_estimate_falls_by_what_a_student_loses():
    review = Review(Estimate(0.9, (0.85, 0.93)), 0.7, 20, [], [])
    many, few = (lowered(review, np.tile([0, 0.2], count)).estimate for count in (5000, 2))
    assert (many.accuracy, *many.interval) == pytest.approx((0.8, 0.75, 0.83), abs=1e-3)
    assert few.interval[0] < 0.6


def test_fewer_layers_may_not_give_up_a_rare_class():
    classes = np.repeat([0, 2], [90, 10])
    assert distillation.is_affordable(np.full(100, 0.015), classes)
    assert not distillation.is_affordable(0.1 * (classes == 2), classes)  # 0.01 over all texts

"""The trained sentence encoder, in a full model and in a fast one."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from tests.fitting.topics import about
from tests.tiny import VOCABULARY, WIDTH, write_model
from ufo_jax import tasks
from ufo_jax.fitting import encoder_tuning, start
from ufo_jax.fitting.review import lowered
from ufo_jax.inference.records import Estimate, Review
from ufo_jax.runtime.jax_encoder import JaxEncoder

TOPICS = ["water", "the", "woman"]
EXAMPLES, NEW, POOL = about(TOPICS, 8, 0), about(TOPICS, 40, 1), about(TOPICS, 40, 2)[0]


@pytest.fixture(scope="module", autouse=True)
def _three_labels_are_many():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoder_tuning, "MOST_PROBED_CLASSES", 2)
        yield


@pytest.fixture(scope="module")
def full(make):
    return make().fit(*EXAMPLES)


@pytest.fixture(scope="module")
def taught(make):
    return make(fast=True).fit(*EXAMPLES, unlabelled=POOL)


def is_tuned(model):
    return model._model.embedder.encoder.traits.tuned


def test_it_trains_only_with_many_labels_or_many_rows(make, full, monkeypatch):
    assert is_tuned(full)
    assert not is_tuned(make(steps=0).fit(*EXAMPLES))
    assert not is_tuned(make().fit(*about(TOPICS, 2, 0), sample_weight=[1] + [3] * 5))
    assert not is_tuned(make().fit(*about(TOPICS[:2], 12, 0)))
    monkeypatch.setattr(encoder_tuning, "FEWEST_EXAMPLES", 24)
    assert not is_tuned(make().fit(*(12 * part for part in about(TOPICS[:2], 1, 0))))
    assert is_tuned(make().fit(*about(TOPICS[:2], 12, 0)))


def test_an_encoder_whose_pooling_is_not_a_sum_stays_frozen(make, tiny_encoder, tmp_path):
    whole = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    shutil.copytree(
        Path(__file__).parents[1] / "fixtures/encoders/dense", whole, dirs_exist_ok=True
    )
    model = make(tasks.Classification(encoder=whole), fast=True).fit(*EXAMPLES, unlabelled=POOL)
    assert not is_tuned(model) and None not in model.predict(NEW[0])


def test_only_examples_that_it_was_not_trained_on_can_weigh_it(full):
    unseen = [row.label for row in full._model.examples if not row.memorised]
    assert sorted(unseen) == sorted(TOPICS) and full.review_.examples == 24
    terms = next(full._model.predict_all(NEW[0])).terms
    assert not np.allclose(terms["tuned_prototypes"], terms["prototypes"], atol=1e-3)
    assert full._model.weights["tuned_prototypes"] > 0


def test_a_wrong_label_is_named_though_the_encoder_has_trained_on_it(make):
    texts, labels = about(TOPICS, 20, 0)
    model = make().fit([*texts, "woman " * 8], [*labels, "water"])
    assert model._model.examples[-1].memorised and model.review_.doubtful[0].place == 60


def test_familiarity_stays_that_of_the_frozen_encoder(make, full, taught):
    frozen, *trained = (
        [one["familiarity"] for one in model.predict_details(NEW[0], other="none")]
        for model in (make(steps=0).fit(*EXAMPLES), full, taught)
    )
    assert_allclose(trained, [frozen, frozen], atol=1e-4)


def test_adding_keeps_the_trained_layers_until_the_examples_have_doubled(make, full, tmp_path):
    full.save(tmp_path)
    model, few, many = ufo_jax.load(tmp_path), about(["man"], 8, 3), about(TOPICS, 8, 4)
    trained = model._model.embedder.encoder.adaptation
    assert model.partial_fit(*few)._model.embedder.encoder.adaptation is trained
    assert model.score(*about(["man"], 40, 5)) > 0.5
    fresh = make().fit(*(a + b + c for a, b, c in zip(EXAMPLES, few, many, strict=True)))
    found = model.partial_fit(*many).predict_proba(NEW[0])
    assert_allclose(found, fresh.predict_proba(NEW[0]), atol=1e-3)


@pytest.mark.parametrize("fast", [False, True])
def test_saves_exports_and_int8_carry_the_trained_layers(make, fast, tmp_path, monkeypatch):
    monkeypatch.setattr("ufo_jax.training.texts.TRAINABLE_LAYERS", 1)
    task = tasks.Classification(encoder=write_model(tmp_path / "encoder", head=False))
    model = make(task, fast=fast).fit(*EXAMPLES)
    assert model._model.embedder.encoder.adaptation.depth == 1
    model.save(tmp_path / "saved")
    model.export(tmp_path / "export")

    def answers(one):
        found = one.predict_details(NEW[0][:20], other="none")
        familiarity = [record["familiarity"] for record in found]
        return np.column_stack([one.predict_proba(NEW[0][:20]), familiarity])

    for name in ("saved", "export"):
        assert_allclose(answers(ufo_jax.load(tmp_path / name)), answers(model), atol=1e-4)
    rounded = ufo_jax.load(tmp_path / "saved", precision="int8")
    assert 0 < np.abs(answers(rounded) - answers(model)).mean() < 0.02
    words = rounded._model.embedder.encoder.folder, tmp_path / "export" / "encoder"
    small, whole = ((folder / "model.data").stat().st_size for folder in words)
    assert whole - small >= 2 * VOCABULARY * WIDTH - 4096


def test_a_fast_model_has_the_small_encoder_and_its_teacher_the_default(
    make, tiny_encoder, tmp_path, monkeypatch
):
    small = str(write_model(tmp_path / "small", layers=1, seed=5, head=False))
    monkeypatch.delenv("UFO_JAX_ENCODER")
    monkeypatch.setattr(start, "SMALL_ENCODER", small)
    monkeypatch.setattr(start, "DEFAULT_ENCODER", tiny_encoder)
    read, token_states = set(), JaxEncoder.token_states

    def noting(self, sequences):
        read.add(self.checkpoint.name)
        return token_states(self, sequences)

    monkeypatch.setattr(JaxEncoder, "token_states", noting)
    model = make(fast=True).fit(*EXAMPLES)
    assert read == {small}
    model.partial_fit(*about(TOPICS, 1, 4), unlabelled=POOL)
    assert read == {small, tiny_encoder}
    assert model._model.embedder.encoder.checkpoint.name == small


def test_a_fast_model_runs_its_frozen_top_only_for_what_reads_it(taught, monkeypatch):
    monkeypatch.setattr(JaxEncoder, "frozen_and_tuned", None)
    assert len(taught.predict(NEW[0])) == len(taught.predict_proba(NEW[0])) == 120
    with pytest.raises(TypeError):
        taught.predict(NEW[0], other="none")


def test_a_taught_model_answers_as_its_teacher_and_says_how_well(make, taught, tmp_path):
    teacher = make().fit(*EXAMPLES, unlabelled=POOL)
    assert is_tuned(taught) and taught._model.scorer is None
    assert np.mean(np.array(taught.predict(NEW[0])) == teacher.predict(NEW[0])) > 0.8
    assert taught.estimate_.accuracy <= teacher.estimate_.accuracy
    taught.save(tmp_path)
    assert not any(POOL[0].encode() in file.read_bytes() for file in tmp_path.rglob("*.*"))


def test_a_fast_model_without_unlabelled_texts_asks_for_some(make, caplog):
    make(fast=True, steps=0).fit(*EXAMPLES, unlabelled=POOL)
    assert "give some hundreds" not in caplog.text
    make(fast=True, steps=0).fit(*EXAMPLES, unlabelled=POOL[:19])
    assert "give some hundreds" in caplog.text


@pytest.mark.parametrize("confidence", [0.0, 20.0])
def test_a_student_that_falls_far_behind_says_so(make, caplog, monkeypatch, confidence):
    arbitrary = confidence * np.eye(3)[np.random.default_rng(0).integers(3, size=len(POOL))]
    monkeypatch.setattr("ufo_jax.fitting.distillation._answers", lambda *_: arbitrary)
    make(fast=True, steps=0).fit(*EXAMPLES, unlabelled=POOL)
    assert ("points less accurate than the full one" in caplog.text) == bool(confidence)


def test_adding_to_a_taught_model_keeps_what_it_was_taught(taught, tmp_path, caplog):
    taught.save(tmp_path)
    model, before = ufo_jax.load(tmp_path).partial_fit(*about(TOPICS, 1, 4)), taught.score(*NEW)
    assert 0 < np.abs(model.predict_proba(NEW[0]) - taught.predict_proba(NEW[0])).max() < 0.2
    model.partial_fit(*about(["man"], 8, 3)).save(tmp_path)
    assert "was taught before 'man'" in caplog.text
    model = ufo_jax.load(tmp_path).partial_fit(*about(["man"], 1, 5))
    assert model.score(*about(["man"], 40, 6)) > 0.5
    assert model.score(*NEW) > before - 0.2


def test_a_taught_model_with_several_labels_cuts_where_its_teacher_does(make):
    task, labels = tasks.Classification(multi_label=True), [[one] for one in EXAMPLES[1]]
    found = (make(task, fast=fast).fit(EXAMPLES[0], labels, unlabelled=POOL) for fast in (0, 1))
    teacher, student = (one.predict_proba(NEW[0]) for one in found)
    assert np.mean((teacher > 0.5) == (student > 0.5)) > 0.85


def test_the_estimate_falls_by_what_a_student_loses():
    review = Review(Estimate(0.9, (0.85, 0.93)), 0.7, 20, [], [])
    many, few = (lowered(review, np.tile([0, 0.2], count)).estimate for count in (5000, 2))
    assert (many.accuracy, *many.interval) == pytest.approx((0.8, 0.75, 0.83), abs=1e-3)
    assert few.interval[0] < 0.6

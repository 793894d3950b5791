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
from ufo_jax.fitting import encoder_tuning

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


def test_familiarity_stays_that_of_the_frozen_encoder(make, full):
    taught = make(fast=True).fit(*EXAMPLES, unlabelled=POOL)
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

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from tests.fitting.arrays import labels_for
from ufo_jax import UFOEntail, tasks
from ufo_jax.fitting.examples import prepare
from ufo_jax.fitting.prototypes import TextFeatures, discriminants, fit_prototypes, solve_prototypes
from ufo_jax.fitting.supervision import examples_of, labels_of
from ufo_jax.inference.arithmetic import unit


def test_held_out_similarity_is_that_of_prototypes_without_one_example_of_each_class():
    random = np.random.default_rng(0)
    vectors, names = unit(random.normal(size=(6, 5))), unit(random.normal(size=(3, 5)))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    without = solve_prototypes(vectors[1::2], membership[1::2], names)
    found = fit_prototypes(None, TextFeatures(vectors, names), labels_for(membership)).held_out[0]
    assert_allclose(found, without.similarities(vectors[:1])[0], atol=1e-6)


def test_prototypes_do_not_depend_on_how_far_apart_an_encoder_puts_texts():
    random = np.random.default_rng(0)
    vectors, names = random.normal(size=(6, 5)), random.normal(size=(3, 5))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    wide = solve_prototypes(vectors, membership, names)
    narrow = solve_prototypes(1 + vectors / 10, membership, 1 + names / 30)
    assert_allclose(narrow.directions, wide.directions, atol=1e-6)


@pytest.mark.parametrize("spare_rows", [0, 5])
def test_a_direction_along_which_examples_vary_is_damped(spare_rows):
    noise = np.pad([[3.0, 0, 0]], ((0, spare_rows), (0, 0)))
    found = discriminants(np.array([[1.0, 1, 0], [0, 0, 2], [0, 0, 0]]), noise)
    assert_allclose(found / 2**0.5, [[0.25 / 1.25**0.5, 1 / 1.25**0.5, 0], [0, 0, 1], [0, 0, 0]])


def test_similarities_keep_their_scale_as_rows_are_added():
    def spread(count):
        classes = np.arange(count) % 2
        vectors = unit(np.eye(2, 16)[classes] + np.random.default_rng(0).normal(size=(count, 16)))
        prototypes = solve_prototypes(vectors, np.eye(2)[classes], np.zeros((2, 16)))
        return prototypes.similarities(vectors).std()

    assert spread(20_000) == pytest.approx(spread(200), rel=0.2)


def test_folds_share_each_class_keep_copies_together_and_ignore_the_order():
    texts, names = [f"text {n}" for n in range(16)] * 2, ["cats", "dogs"] * 16

    def folds(texts, names):
        task, labelled = prepare(tasks.Classification(), texts, names)
        return labels_of(task, examples_of(task, labelled, 0)).folds.tolist()

    found = folds(texts, names)
    assert sorted(found[:16:2]) == sorted(found[1:16:2]) == list(range(8))
    assert found[:16] == found[16:] == folds(texts[::-1], names[::-1])[:15:-1]


def test_prototypes_alone_fit_answer_and_are_saved(tiny_model, tmp_path):
    task, texts = tasks.Classification(labels=["T1", "T2"]), ["the cat purrs", "prices fell"]
    UFOEntail(task, tiny_model, fast=True).fit(texts, ["T2", "T1"]).save(tmp_path)
    loaded = ufo_jax.load(tmp_path)
    assert list(loaded._model.terms) == ["names", "prototypes", "text_probe", "text_bias"]
    assert loaded.predict(texts) == ["T2", "T1"]

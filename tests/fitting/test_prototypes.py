import numpy as np
import pytest
from numpy.testing import assert_allclose

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.fitting.prototypes import ClassMeans, discriminants
from ufo_jax.inference.arithmetic import unit


def test_held_out_similarity_is_that_of_prototypes_without_one_example_of_each_class():
    random = np.random.default_rng(0)
    vectors, names = unit(random.normal(size=(6, 5))), unit(random.normal(size=(3, 5)))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    without = ClassMeans(vectors[1::2], membership[1::2], names).prototypes()
    found = ClassMeans(vectors, membership, names).held_out_similarity[0]
    assert_allclose(found, without.similarities(vectors[:1])[0], atol=1e-6)


def test_prototypes_do_not_depend_on_how_far_apart_an_encoder_puts_texts():
    random = np.random.default_rng(0)
    vectors, names = random.normal(size=(6, 5)), random.normal(size=(3, 5))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    wide = ClassMeans(vectors, membership, names).prototypes()
    narrow = ClassMeans(1 + vectors / 10, membership, 1 + names / 30).prototypes()
    assert_allclose(narrow.directions, wide.directions, atol=1e-6)


@pytest.mark.parametrize("spare_rows", [0, 5])
def test_a_direction_along_which_examples_vary_is_damped(spare_rows):
    noise = np.pad([[3.0, 0, 0]], ((0, spare_rows), (0, 0)))
    found = discriminants(np.array([[1.0, 1, 0], [0, 0, 2], [0, 0, 0]]), noise)
    assert_allclose(found, [[0.25 / 1.25**0.5, 1 / 1.25**0.5, 0], [0, 0, 1], [0, 0, 0]])


def test_copies_of_an_example_are_held_out_together():
    places = np.repeat(np.arange(16), 3)
    vectors = unit(np.random.default_rng(0).normal(size=(16, 64)))[places]
    means = ClassMeans(vectors, np.eye(4)[places % 4], np.zeros((4, 64)), places)
    assert np.mean(means.held_out_similarity.argmax(1) == places % 4) < 0.6


def test_prototypes_alone_fit_answer_and_are_saved(tiny_model, tmp_path):
    task, texts = tasks.Classification(labels=["T1", "T2"]), ["the cat purrs", "prices fell"]
    UFOEntail(task, tiny_model, fast=True).fit(texts, ["T2", "T1"]).save(tmp_path)
    loaded = ufo_jax.load(tmp_path)
    assert list(loaded._model.terms) == ["prototypes", "text_probe"]
    assert loaded.predict(texts) == ["T2", "T1"]

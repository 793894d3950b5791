import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.predictors.text_prototypes import ClassMeans, discriminants, unit


def test_held_out_similarity_is_that_of_prototypes_without_one_example_of_each_class():
    random = np.random.default_rng(0)
    vectors, names = unit(random.normal(size=(6, 5))), unit(random.normal(size=(3, 5)))
    membership = np.eye(3)[[0, 0, 1, 1, 2, 2]]
    without = ClassMeans(vectors[1::2], membership[1::2], names).prototypes()
    found = ClassMeans(vectors, membership, names).held_out_similarity[0]
    assert_allclose(found, without.similarity(vectors[:1]), atol=1e-6)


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

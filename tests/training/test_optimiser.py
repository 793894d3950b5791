import jax
import numpy as np
import optax
from numpy.testing import assert_allclose

from tests.tiny import write_model
from ufo_jax.data.episodes import EpisodeSizes
from ufo_jax.models.backbone import load_backbone
from ufo_jax.models.heads import Head
from ufo_jax.training.optimiser import make_optimiser
from ufo_jax.training.recipes import Recipe


def test_only_the_top_five_layers_the_hidden_layer_and_the_block_train(tmp_path):
    backbone, head = load_backbone(write_model(tmp_path, layers=7)), Head("anchored")
    shapes = jax.eval_shape(lambda: head.init(jax.random.key(0), 16))
    params = backbone.params | jax.tree.map(lambda leaf: np.ones(leaf.shape, leaf.dtype), shapes)
    recipe = Recipe("anchored", 4, 0.1, 0.1, EpisodeSizes(), annealed=True)
    optimiser = make_optimiser(recipe, recipe.depth(backbone.architecture), head)
    state = optimiser.init(params)
    # The leaves have few shapes, so one by one they compile far less than the whole would.
    updates, _ = optimiser.update(jax.tree.map(np.ones_like, params), state, params)
    after = optax.apply_updates(params, updates)
    same = jax.tree.map(np.array_equal, params, after)
    frozen = {part for part in params if any(jax.tree.leaves(same[part]))}
    assert frozen == {"embeddings", "layer_0", "layer_1", "classifier"}
    assert all(all(jax.tree.leaves(same[part])) for part in frozen)

    trained = jax.tree.leaves([params[part] for part in params.keys() - frozen])
    moments = [leaf for leaf in jax.tree.leaves(state) if leaf.dtype == np.float32]
    assert sum(leaf.size for leaf in moments) == 2 * sum(leaf.size for leaf in trained)


def test_the_authors_adam_adds_epsilon_before_it_corrects_the_bias():
    recipe = Recipe("gated", 2, 0.1, 0.1, EpisodeSizes(), authors_adam=True)
    optimiser, params = make_optimiser(recipe, 0, Head("gated")), {"hidden": np.zeros(2, "f4")}
    state, first, second = optimiser.init(params), 0, 0
    for step, gradient in enumerate(np.array([[3e-6, 1e-2], [-1e-6, 3e-2]], "f4"), 1):
        updates, state = optimiser.update({"hidden": gradient}, state, params)
        first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
        rate = 0.1 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        assert_allclose(updates["hidden"], -rate * first / (second**0.5 + 1e-6), rtol=1e-4)

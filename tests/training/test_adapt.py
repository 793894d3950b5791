import numpy as np
import pytest

from ufo_jax.data.episodes import EpisodeSizes, Pool
from ufo_jax.inference.encoder import Checkpoint
from ufo_jax.runtime.opener import Opener
from ufo_jax.training import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Recipe


@pytest.mark.parametrize(("k", "left_out"), [(1, True), (2, False)])
def test_in_the_papers_recipe_a_query_is_never_its_own_prototype(
    tiny_model, monkeypatch, k, left_out
):
    def stop(setup, *_):
        raise StopIteration(setup.recipe.leave_one_out)

    monkeypatch.setattr(adapt, "train", stop)
    labels = ["entailment", "not_entailment"] * k
    pool = Pool([np.arange(5)] * 2 * k, labels, [[index] for index in range(2 * k)])
    recipe = Recipe("gated", 1, 1e-4, 1e-4, EpisodeSizes())
    encoder = Opener().encoder("entailment", Checkpoint(tiny_model))
    with pytest.raises(StopIteration) as stopped:
        adapt.adapt(encoder, recipe, pool, pool, 0, LoopOptions())
    assert stopped.value.value is left_out

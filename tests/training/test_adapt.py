import numpy as np
import pytest

from ufo_jax.data.episodes import EpisodeSizes, Pool
from ufo_jax.inference.encoder import Checkpoint
from ufo_jax.runtime.opener import Opener
from ufo_jax.training import adapt
from ufo_jax.training.loop import LoopOptions
from ufo_jax.training.recipes import Recipe


@pytest.mark.parametrize("left_out", [True, False])
def test_with_one_example_the_recipe_still_says_whether_a_query_is_left_out(
    tiny_model, monkeypatch, left_out
):
    def stop(setup, *_):
        raise StopIteration(setup.recipe.leave_one_out)

    monkeypatch.setattr(adapt, "train", stop)
    labels = ["entailment", "not_entailment"]
    pool = Pool([np.arange(5)] * 2, labels, [[0], [1]])
    recipe = Recipe("gated", 1, 1e-4, 1e-4, EpisodeSizes(), leave_one_out=left_out)
    encoder = Opener("float32").encoder("entailment", Checkpoint(tiny_model))
    with pytest.raises(StopIteration) as stopped:
        adapt.adapt(encoder, recipe, pool, pool, 0, LoopOptions())
    assert stopped.value.value is left_out

import pytest

from ufo_jax.models.roberta import Architecture
from ufo_jax.training.recipes import default_recipe

SIZES = Architecture(100, 768, 12, 6, 3072, 514)


@pytest.mark.parametrize(
    ("examples", "pairs", "kept_change", "recentre"),
    [(2, 2, 0.0904, 0), (5, 5, 0.25, 1 / 6), (20, 20, 0.8, 1), (45, 45, 0.9, 1), (2, 8, 2 / 7, 0)],
)
def test_a_few_single_pairs_move_the_model_least(examples, pairs, kept_change, recentre):
    recipe = default_recipe(SIZES, examples, pairs, "none")
    assert (recipe.kept_change, recipe.recentre) == pytest.approx((kept_change, recentre), abs=1e-4)

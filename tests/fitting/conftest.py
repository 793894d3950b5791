import pytest

from ufo_jax import UFOEntail, tasks

TOPICS = tasks.Classification("It is about {}.")


@pytest.fixture(scope="module")
def make(tiny_model):
    return lambda task=TOPICS, **settings: UFOEntail(task, tiny_model, progress=False, **settings)

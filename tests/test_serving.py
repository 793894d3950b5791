"""One model under several threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose

from ufo_jax import UFOEntail, tasks
from ufo_jax.estimator.pickling import Pickled

REQUESTS = [[f"the cat purrs {n} times", "stock prices fell"][: 1 + n % 2] for n in range(12)]
TASK = tasks.Classification(labels=["pets", "money", "sport"])


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_threads_that_arrive_together_open_a_model_once(precision, tiny_model, monkeypatch):
    model = UFOEntail(TASK, tiny_model, precision=precision)
    expected = [model.predict_proba(texts) for texts in REQUESTS]
    woken, wake = [], Pickled.open
    monkeypatch.setattr(Pickled, "open", lambda *given: woken.append(1) or wake(*given))
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(pickle.loads(pickle.dumps(model)).predict_proba, REQUESTS))
    assert len(woken) == 1
    for ours, alone in zip(found, expected, strict=True):
        assert_allclose(ours, alone, atol=1e-6)

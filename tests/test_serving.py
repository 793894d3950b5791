"""One model under several threads, behind the manual's web handler."""

import json
import pickle
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import ufo_jax
from ufo_jax import UFOEntail, tasks
from ufo_jax.estimator.pickling import Pickled

PAGE = Path(__file__).parents[1] / "docs" / "serving.md"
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


def test_the_manuals_handler_answers_requests_at_once(tiny_model, monkeypatch):
    model, page = UFOEntail(TASK, tiny_model), {"__name__": "page"}
    monkeypatch.setattr(ufo_jax, "load", lambda folder: model)
    exec(re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[0], page)

    def post(body):
        connection = HTTPConnection(*server.server_address)
        connection.request("POST", "/", body)
        with connection.getresponse() as response:
            return response.status, json.load(response)

    with page["ThreadingHTTPServer"](("127.0.0.1", 0), page["Handler"]) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with ThreadPoolExecutor(4) as pool:
            *replies, (refused, _) = pool.map(post, [*map(json.dumps, REQUESTS), "{oops"])
        server.shutdown()
    assert refused == 400
    assert replies == [(200, model.predict_details(texts)) for texts in REQUESTS]

"""`ufo-jax serve`, on real servers of the tests' own."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest
import uvicorn

import ufo_jax
from ufo_jax.serving.app import build_app
from ufo_jax.serving.batching import Batcher
from ufo_jax.serving.served import Served

TEXTS = [f"the cat purrs {n} times" for n in range(8)]


def ask(port, path, body=None):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        sent = json.dumps(body) if isinstance(body, list | dict) else body
        connection.request("GET" if body is None else "POST", path, sent)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.fixture(scope="module")
def gate():
    """The model "slow" says that it has begun, and waits to be let on."""
    return SimpleNamespace(begun=threading.Event(), opened=threading.Event())


@pytest.fixture(scope="module")
def port(fitted, gate):
    def slowly(items):
        gate.begun.set()
        gate.opened.wait(60)
        raise RuntimeError(items)

    models = {"tickets": Served(ufo_jax.load(fitted))}
    models["slow"] = SimpleNamespace(answer=slowly, describe=dict)
    server = uvicorn.Server(uvicorn.Config(build_app(models, 1000, 8), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield listener.getsockname()[1]
        server.should_exit = True
        thread.join()


def test_clients_at_once_each_get_what_predict_prints(port, cli, fitted):
    Path("new.txt").write_text("\n".join(TEXTS))
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: ask(port, "/models/tickets/predict", [text]), TEXTS))
    for (status, (one,)), own in zip(replies, cli("predict", fitted, "new.txt").json, strict=True):
        assert one.pop("scores") == pytest.approx(own.pop("scores"), abs=1e-4)
        assert status == 200 and one == pytest.approx(own | {"row": 1}, abs=1e-4)
    assert [one["name"] for one in ask(port, "/models")[1]] == ["tickets", "slow"]
    assert "/models/{name}/predict" in ask(port, "/openapi.json")[1]["paths"]
    assert ask(port, "/predict", [])[0] == ask(port, "/models/x/predict", [])[0] == 404


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{oops", 400, "not JSON"),
        (b"\xff", 400, "UTF-8"),
        ({"text": "hi"}, 400, "a JSON list"),
        (["hi", " "], 422, "item 2"),
        ([{"colour": "red", "size": "big"}], 422, "text"),
        ([None], 422, "not a text"),
        (["a"] * 9, 413, "over 8 items"),
        (["a" * 1000], 413, "over 1,000 bytes"),
        ((b" " * 1001,), 413, "over 1,000 bytes"),  # In chunks, with no length declared
    ],
)
def test_a_bad_request_is_told_its_cause(port, body, status, cause):
    found, reply = ask(port, "/models/tickets/predict", body)
    assert found == status and cause in reply["detail"]


def test_a_full_queue_refuses_at_once_and_a_failure_logs_no_text(port, gate, caplog):
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(ask, port, "/models/slow/predict", ["secret"] * 8)
        assert gate.begun.wait(60)
        statuses = ask(port, "/models/slow/predict", ["a"])[0], ask(port, "/health")[0]
        gate.opened.set()
    assert (*statuses, first.result()[0]) == (503, 200, 500)
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text


def test_requests_are_joined_and_a_fault_stays_with_its_own():
    batches = []

    def answer(items):
        batches.append(items)
        return [1 / item for item in items]

    async def send():
        batcher = Batcher(answer, worker)
        return await asyncio.gather(*map(batcher, ([1, 2], [0], [4])), return_exceptions=True)

    with ThreadPoolExecutor(1) as worker:
        first, second, third = asyncio.run(send())
    assert batches[0] == [1, 2, 0, 4]
    assert (first, type(second), third) == ([1, 0.5], ZeroDivisionError, [0.25])


def test_the_command_follows_its_flags_and_finishes_a_request_after_sigterm(fitted):
    command = [sys.executable, "-m", "ufo_jax", "serve", fitted, "--port", "0", "--other", "none"]
    body = json.dumps(["%%%%%%"]).encode()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            port = int(re.search(r"//127\.0\.0\.1:(\d+)", line)[1])
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("POST", "/predict", body[:2], {"Content-Length": len(body)})
            assert ask(port, "/health") == (200, {"status": "ok"})
            server.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                server.wait(0.5)
            connection.send(body[2:])
            assert json.load(connection.getresponse())[0]["label"] == "none"
            assert (server.wait(60), server.stderr.read()) == (0, "")
        finally:
            server.kill()


def test_mistakes_are_found_before_a_model_opens(cli, fitted, port, no_model):
    assert "rename one" in cli("serve", fitted, fitted).err
    assert "not a saved model" in cli("serve", "absent").err
    assert "another --host or --port" in cli("serve", fitted, "--port", port).err

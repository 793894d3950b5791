"""`ufo-jax serve`, on real servers of the tests' own."""

import json
import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest

import ufo_jax
from ufo_jax import InputError
from ufo_jax.pausing import at_each_pause, pause
from ufo_jax.serving import schemas, server
from ufo_jax.serving.app import build_app
from ufo_jax.serving.served import Served

TEXTS = [f"the cat purrs {n} times" for n in range(8)]


def ask(port, path, body=None, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        sent = json.dumps(body) if isinstance(body, list | dict) else body
        connection.request("GET" if body is None else "POST", path, sent, headers)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.fixture(scope="module")
def gate():
    """The model "slow" says that it has begun, and waits to be let on."""
    return SimpleNamespace(begun=threading.Event(), opened=threading.Event())


@pytest.fixture(scope="module")
def serve():
    with ExitStack() as stack:

        def start(models, max_body=1 << 20, max_queue=1024, trusted=()):
            listener = stack.enter_context(server.reserve("127.0.0.1", 0))
            server.listen(listener)
            running = server.Server(build_app(models, max_body, max_queue), listener, "", trusted)
            thread = threading.Thread(target=running.run_until_stopped, daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            return listener.getsockname()[1]

        yield start


@pytest.fixture(scope="module")
def port(serve, fitted, gate):
    def slowly(items):
        gate.begun.set()
        gate.opened.wait(60)
        raise RuntimeError(items)

    described = Served(ufo_jax.load(fitted))
    slow = SimpleNamespace(answer=slowly, describe=described.describe)
    return serve({"tickets": described, "slow": slow}, 1000, 8, ["Tickets.example"])


class Endless:
    """A model that answers "hi" at once, and works on anything else until it is stopped."""

    def __init__(self):
        self.begun, self.ended, self.batches = threading.Event(), threading.Event(), []

    def answer(self, items):
        self.batches.append(items)
        if set(items) != {"hi"}:
            self.begun.set()
            try:
                for _ in range(6000):
                    pause()
                    time.sleep(0.01)
            finally:
                self.ended.set()
        return [{"label": "greeting"} for _ in items]


def post_and_leave_open(port, model, items):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request("POST", f"/models/{model}/predict", json.dumps(items))
    return closing(connection)


def test_clients_at_once_each_get_what_predict_prints(port, cli, fitted):
    Path("new.txt").write_text("\n".join(TEXTS))
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda text: ask(port, "/models/tickets/predict", [text]), TEXTS))
    for (status, (one,)), own in zip(replies, cli("predict", fitted, "new.txt").json, strict=True):
        assert one.pop("scores") == pytest.approx(own.pop("scores"), abs=1e-4)
        assert status == 200 and one == pytest.approx(own | {"row": 1}, abs=1e-4)
    assert [one["name"] for one in ask(port, "/models")[1]] == ["tickets", "slow"]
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
        statuses = ask(port, "/models/slow/predict", ["hidden"] * 8)[0], ask(port, "/health")[0]
        gate.opened.set()
    assert (*statuses, first.result()[0]) == (503, 200, 500)
    assert "RuntimeError" in caplog.text and "secret" not in caplog.text


@pytest.mark.parametrize("items", [["word " * 198_000], ["word"] * 1024], ids=["long", "many"])
def test_a_large_request_holds_up_no_other_and_ends_when_its_client_leaves(serve, items):
    port = serve({"busy": (busy := Endless()), "idle": Endless()})
    with post_and_leave_open(port, "busy", items):
        assert busy.begun.wait(60)
        for model in ("busy", "idle"):
            reply = ask(port, f"/models/{model}/predict", ["hi"])
            assert reply == (200, [{"row": 1, "label": "greeting"}])
        assert not busy.ended.is_set()
    assert busy.ended.wait(20)
    assert ask(port, "/models/busy/predict", ["hi"] * 1024)[0] == 200


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_model_pauses_all_through_one_long_text(fitted, precision, monkeypatch):
    monkeypatch.setattr("ufo_jax.inference.onnx_encoder.usable_cores", lambda: 2)
    model, pausers = Served(ufo_jax.load(fitted, precision=precision)), []
    text = " ".join(f"The cat purrs {n} times." for n in range(300))
    with at_each_pause(lambda: pausers.append(sys._getframe(2).f_globals["__name__"])):
        (paused,) = model.answer([text])
    assert paused["scores"] == pytest.approx(model.answer([text])[0]["scores"])
    back_end = "runtime.runner" if precision == "float32" else "inference.onnx_encoder"
    assert pausers.count(f"ufo_jax.{back_end}") > 20


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example:8000"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "other.example@localhost"}, 403),
        ({"Host": "[::1"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:9000", "Origin": "http://[::1]:9000"}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "tickets.example", "Origin": "https://tickets.example"}, 200),
        ({"Origin": "https://tickets.example"}, 200),
    ],
)
def test_another_site_is_refused(port, headers, status):
    assert ask(port, "/models/tickets/predict", [], **headers)[0] == status
    assert ask(port, "/models", **headers)[0] == status


@pytest.mark.parametrize(("address", "guarded"), [("127.0.0.1", True), ("0.0.0.0", False)])
def test_only_a_local_server_is_guarded_unasked(address, guarded):
    app, unbound = object(), SimpleNamespace(getsockname=lambda: (address, 8000))
    assert (server.Server(app, unbound).config.app is not app) == guarded


def test_the_openapi_page_describes_the_replies(port):
    page = ask(port, "/openapi.json")[1]
    for path, method, (reply, *_), model in [
        ("/models", "get", ask(port, "/models")[1], schemas.ModelDescription),
        (
            "/models/{name}/predict",
            "post",
            ask(port, "/models/tickets/predict", TEXTS[:1])[1],
            schemas.Answer,
        ),
    ]:
        assert f"schemas/{model.__name__}" in str(page["paths"][path][method]["responses"]["200"])
        assert model(**reply).model_dump(exclude_unset=True) == reply
    assert "spans" in page["components"]["schemas"]["Spans"]["required"]


def test_a_port_is_held_while_models_open_and_is_free_after_a_stop():
    with server.reserve("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(InputError, match="another --host or --port"):
            server.reserve("127.0.0.1", port)
        server.listen(listener)
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()  # The side that closes first lingers on its port.
    with server.reserve("127.0.0.1", port) as listener:
        assert server.listen(listener) == f"http://127.0.0.1:{port}"


def test_a_port_is_not_shared_on_windows(monkeypatch):
    monkeypatch.setattr(server, "sys", SimpleNamespace(platform="win32"))
    with server.reserve("127.0.0.1", 0) as listener:
        server.listen(listener)
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)


STUCK = """
import time, types
from ufo_jax.serving import server
from ufo_jax.serving.app import build_app

def answer(items):
    print(flush=True)
    time.sleep(600 * (items == ["stuck"]))
    return [{"label": "x" * 20_000_000}]

server.GRACE_SECONDS, server.EXIT_SECONDS = 0.1, 3
listener = server.reserve("127.0.0.1", 0)
app = build_app({"m": types.SimpleNamespace(answer=answer)}, 100, 8)
print(server.listen(listener), flush=True)
server.Server(app, listener).run_until_stopped()
"""


def test_sigterm_ends_it_despite_an_unread_reply_and_a_stuck_model():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STUCK], **pipes) as process, ExitStack() as stack:
        stack.callback(process.kill)
        port = int(process.stdout.readline().rpartition(":")[2])
        for text in ("unread", "stuck"):
            last = stack.enter_context(post_and_leave_open(port, "m", [text]))
            process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 0
        assert last.getresponse().status == 503
        assert "Traceback" not in process.stderr.read()


def test_the_command_follows_its_flags_and_finishes_a_request_after_sigterm(fitted):
    command = [sys.executable, "-m", "ufo_jax", "serve", fitted, "--port", "0", "--other", "none"]
    body = json.dumps(["%%%%%%"]).encode()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            line = next(line for line in process.stderr if line.startswith("Serving"))
            port = int(re.search(r"//127\.0\.0\.1:(\d+)", line)[1])
            connection = HTTPConnection("127.0.0.1", port, timeout=60)
            connection.request("POST", "/predict", body[:2], {"Content-Length": len(body)})
            assert ask(port, "/health") == (200, {"status": "ok"})
            assert ask(port, "/health", Host="other.example")[0] == 403
            process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            connection.send(body[2:])
            assert json.load(connection.getresponse())[0]["label"] == "none"
            assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def test_mistakes_are_found_before_a_model_opens(cli, fitted, port, no_model):
    assert "rename one" in cli("serve", fitted, fitted).err
    assert "no such folder" in cli("serve", "absent").err
    assert "another --host or --port" in cli("serve", fitted, "--port", port).err

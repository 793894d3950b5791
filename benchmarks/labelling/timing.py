"""The real command and Chromium, timed from outside. It needs the extra `test`."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page

from benchmarks.machine import describe_machine
from benchmarks.records import Record
from benchmarks.suite.problems import Problem
from tests.labelling.browser import chromium

# From a key's press to the frame after the one in which the next text is drawn
_KEY_TO_TEXT = """() => {
  window.delays = [];
  let pressed = null;
  addEventListener("keydown", (event) => { pressed = event.timeStamp; }, true);
  new MutationObserver(() => {
    const since = pressed;
    pressed = null;
    if (since) requestAnimationFrame(() => delays.push(performance.now() - since));
  }).observe(document.querySelector(".view"), { childList: true });
}"""
_TIMED_LABELS, _RAPID_KEYS, _RAPID_SECONDS = 15, 60, 0.1


def measure(problem: Problem, rows: int, labels: int, read: int, flags: list[str]) -> Record:
    """The file is the pool, numbered so that it can be repeated. It starts with no labels."""
    items, answers = problem.rows("pool")
    task, load = problem.task.with_labels(answers), os.getloadavg()[0]
    texts = [f"{items[n % len(items)]['text']} {n}" for n in range(rows)]
    flags = [*flags, "--task", task.kind, *(f"--label={name}" for name in task.answers())]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        file = Path(folder, "texts.jsonl")
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        command = [sys.executable, "-m", "ufo_jax", "label", file, "--out", Path(folder, "out")]
        page, start = browser.new_page(), time.perf_counter()
        page.set_default_timeout(300_000)
        command += ["--port", "0", "--no-browser", *flags]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search("http:\\S+", line))
            )
            page.goto(url)
            page.wait_for_selector(".text")
            record = {"first_text_seconds": round(time.perf_counter() - start, 2)}
            record["first_text_cpu_seconds"] = _processor_seconds(process.pid)
            while _get(page, url, "state")["state"]["read"] < read:
                time.sleep(1)
            record |= _learning(page, url, answers, labels)
            record |= _keys(page, "Enter" if task.kind == "extraction" else "1")
            record["texts_read"] = _get(page, url, "state")["state"]["read"]
            status = Path(f"/proc/{process.pid}/status").read_text()
            record["peak_gb"] = round(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1e6, 2)
        finally:
            process.terminate()
            process.communicate()
    loads = [round(load, 1), round(os.getloadavg()[0], 1)]
    return record | {"machine": describe_machine(), "load": loads}


def _learning(page: Page, url: str, answers: list, labels: int) -> Record:
    """Only the last labels are timed, since a refit slows as they add up."""
    seconds = []
    for left in reversed(range(labels)):
        reply = _get(page, url, "next")
        card, ids = reply["card"], {own["name"]: own["id"] for own in reply["state"]["classes"]}
        answer = answers[(card["row"] - 1) % len(answers)]
        spans = answer if isinstance(answer, list) else [{"label": answer, "start": 0, "end": 0}]
        marks = {card["key"]: [[ids[span["label"]], span["start"], span["end"]] for span in spans]}
        body = {"marks": marks, "source": card["source"], "seen": card["revision"]}
        start = time.perf_counter()
        state = page.request.post(f"{url}api/label", data=body).json()["state"]
        while left <= _TIMED_LABELS and state["learnt"] != state["revision"]:
            time.sleep(0.03)
            state = _get(page, url, "state")["state"]
        seconds.append(time.perf_counter() - start)
    median, p95 = np.percentile(seconds[-_TIMED_LABELS:], [50, 95]).round(2).tolist()
    return {"learnt_seconds": median, "learnt_p95_seconds": p95}


def _keys(page: Page, key: str) -> Record:
    """So fast that a refit is always under way."""
    page.reload()
    page.wait_for_selector(".text")
    page.evaluate(_KEY_TO_TEXT)
    for pressed in range(1, _RAPID_KEYS + 1):
        page.keyboard.press(key)
        page.wait_for_function("(count) => delays.length >= count", arg=pressed, polling=50)
        time.sleep(_RAPID_SECONDS)
    median, p95 = np.percentile(page.evaluate("delays"), [50, 95]).round().tolist()
    return {"key_ms": median, "key_p95_ms": p95}


def _get(page: Page, url: str, route: str) -> Record:
    return page.request.get(f"{url}api/{route}").json()


def _processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

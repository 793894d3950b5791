"""A long `predict --out` survives a bad line and a stop."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ufo_jax
from ufo_jax.cli import predict

LINES = [json.dumps({"id": n, "text": f"secret parcel {n} is late"}) for n in range(14)]
# The command, in chunks of 4 rows. It sends itself a signal as it begins the third.
STOPPED = """
import os, sys
from ufo_jax.cli import main, predict
predict.CHUNK_ITEMS, answers = 4, predict._answers
def stopping(*arguments):
    if "parcel 8" in arguments[-1][0]:
        os.kill(os.getpid(), int(sys.argv[1]))
    return answers(*arguments)
predict._answers = stopping
sys.exit(main.main(sys.argv[2:]))
"""


class Watch:
    """Notes the rows that the model answers, and presses Ctrl-C at `stop`."""

    def __init__(self, answers):
        self.answers, self.rows, self.stop = answers, [], None

    def __call__(self, *arguments):
        numbers = [int(item.split()[2]) + 1 for item in arguments[-1] if isinstance(item, str)]
        if self.stop in numbers:
            self.stop, self.rows = None, []
            raise KeyboardInterrupt
        self.rows += numbers
        return self.answers(*arguments)


@pytest.fixture
def watch(cli, monkeypatch):
    Path("job").mkdir()
    Path("rows.jsonl").write_text("\n".join(LINES))
    monkeypatch.setattr(predict, "CHUNK_ITEMS", 4)
    monkeypatch.setattr(predict, "_answers", watching := Watch(predict._answers))
    return watching


@pytest.mark.parametrize("line", ['{"id": 5, "text": "cut sho', "7", '{"text": "\\ud83d"}'])
def test_a_broken_line_costs_its_row(cli, fitted, watch, line):
    Path("rows.jsonl").write_text("\n".join([*LINES[:5], line, *LINES[6:]]))
    result = cli("predict", fitted, "rows.jsonl", "--out", "job/out.jsonl")
    answers = list(map(json.loads, Path("job/out.jsonl").read_text().splitlines()))
    assert result.status == 0 and "row 6" in result.err and answers[5]["notice"]
    assert [answer["label"] is None for answer in answers] == [n == 5 for n in range(14)]


@pytest.mark.parametrize(
    ("sent", "status", "out"),
    [(signal.SIGTERM, 143, "out.jsonl"), (signal.SIGKILL, -9, "out.parquet")],
)
def test_it_goes_on_after_a_signal(cli, fitted, watch, sent, status, out):
    command = ["predict", str(fitted), "rows.jsonl", "--out", f"job/{out}"]
    source = {"PYTHONPATH": str(Path(predict.__file__).parents[2])}
    child = [sys.executable, "-c", STOPPED, str(sent.value), *command]
    assert subprocess.run(child, env=os.environ | source, capture_output=True).returncode == status
    (left,) = Path("job").iterdir()
    assert b"secret" not in left.read_bytes() and left.stat().st_mode & 0o077 == 0
    assert cli(*command).status == 0
    assert watch.rows == [*range(9, 15)] and os.listdir("job") == [out]
    assert cli(*command[:-1], out).status == 0
    assert Path("job", out).read_bytes() == Path(out).read_bytes()


@pytest.mark.parametrize(
    ("change", "first"),
    [("nothing", 9), ("torn", 5), ("flag", 1), ("input", 5), ("model", 1), ("piped input", 5)],
)
def test_it_goes_on_only_with_the_same_job(cli, fitted, watch, change, first):
    shutil.copytree(fitted, "m")
    lines, file = list(LINES), "-" if change == "piped input" else "rows.jsonl"
    command, watch.stop = ["predict", "m", file, "--out", "job/out.tsv"], 9
    stopped = cli(*command, stdin="\n".join(lines))
    assert stopped.status == 130 and "8 rows are kept" in stopped.err
    (journal,) = Path("job").iterdir()
    if change == "torn":
        journal.write_bytes(journal.read_bytes()[:-20])
    elif change == "flag":
        command += ["--min-confidence", "0.99"]
    elif change == "model":
        ufo_jax.load("m").set_params(shares={"billing": 0.9}).save("m")
    elif change != "nothing":
        lines[6] = lines[6].replace("late", "lost")
        Path("rows.jsonl").write_text("\n".join(lines))
    assert cli(*command, stdin="\n".join(lines)).status == 0
    assert watch.rows == [*range(first, 15)] and os.listdir("job") == ["out.tsv"]
    resumed = Path("job/out.tsv").read_bytes()
    assert cli(*command, stdin="\n".join(lines)).status == 0
    assert Path("job/out.tsv").read_bytes() == resumed


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.xlsx"])
def test_a_repeated_text_is_answered_once_even_across_a_stop(cli, fitted, watch, out):
    order = [0, 1, 0, 2, 1, 1, 3, 0, 4, 2, 3, 4, 5, 0]
    Path("rows.jsonl").write_text("\n".join(LINES[n] for n in order))
    command, watch.stop = ["predict", fitted, "rows.jsonl", "--out", out], 5
    assert cli(*command).status == 130
    assert cli(*command).status == 0 and watch.rows == [5, 6]
    alone = cli("predict", fitted, "-", stdin="\n".join(LINES)).json
    read = {"jsonl": lambda name: pd.read_json(name, lines=True), "csv": pd.read_csv}
    found = read.get(out[4:], pd.read_excel)(out)["confidence"].tolist()
    assert found == pytest.approx([alone[n]["confidence"] for n in order], abs=1e-5)


def test_zero_shot_starts_again_if_a_description_changed(cli, tiny_model, watch):
    command = ["predict", tiny_model, "rows.jsonl", "--descriptions", "d.json", "--out", "out.csv"]
    for words, first in (("It is late.", 9), ("It is lost.", 1)):
        Path("d.json").write_text('{"a": "It is late.", "b": "It is dear."}')
        watch.stop = 9
        assert cli(*command).status == 130
        Path("d.json").write_text(json.dumps({"a": words, "b": "It is dear."}))
        assert cli(*command).status == 0 and watch.rows[0] == first


def test_the_draft_of_a_kill_at_the_very_end_is_removed(cli, fitted, watch):
    Path("job/out.csv.ufo-jax-draft-0123").write_text("secret parcel")
    assert cli("predict", fitted, "rows.jsonl", "--out", "job/out.csv").status == 0
    assert os.listdir("job") == ["out.csv"]


def test_rows_that_are_all_unusable_are_an_error(cli, fitted, watch):
    Path("rows.csv").write_text("id,text\n" + "1,\n" * 5)
    result = cli("predict", fitted, "rows.csv", "--out", "job/out.csv")
    assert result.status == 2 and "none of its 5 rows" in result.err and not os.listdir("job")

"""A command that scores a file, timed from its start to its exit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Call, Job


def prepare(job: Job) -> Call:
    rows = [json.dumps({"premise": pair[0], "hypothesis": pair[1]}) + "\n" for pair in job["pairs"]]

    def call(turn: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "pairs.jsonl"
            path.write_text("".join(rows))
            output = subprocess.check_output(
                [sys.executable, *job["arguments"], path], stdin=subprocess.DEVNULL, text=True
            )
        answers = map(json.loads, output.splitlines())
        return {"entailment": [answer["scores"]["entailment"] for answer in answers]}

    return call

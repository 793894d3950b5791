"""A command that scores a file, timed from its start to its first answer."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.speed.worker import Call, Job

_EXPORT = (
    "import sys, ufo_jax as u; u.UFOEntail(u.tasks.Entailment(), sys.argv[1]).export(sys.argv[2])"
)


def prepare(job: Job) -> Call:
    rows = [json.dumps({"premise": pair[0], "hypothesis": pair[1]}) + "\n" for pair in job["pairs"]]
    arguments = list(job["arguments"])
    if job.get("exported"):
        # An export holds a copy of the package's code, so an earlier run's would be out of date.
        export = Path.home() / ".cache" / "ufo-jax-benchmarks" / f"{job['model']}-exported"
        shutil.rmtree(export, ignore_errors=True)
        subprocess.run([sys.executable, "-c", _EXPORT, job["model"], export], check=True)
        arguments = [export / "predict.py"]
    environment = os.environ | {"PYTHONUNBUFFERED": "1"}

    def call(turn: int) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "pairs.jsonl"
            path.write_text("".join(rows))
            command = [sys.executable, *arguments, *([] if job.get("exported") else [path])]
            start = time.perf_counter()
            with (
                path.open() as piped,
                subprocess.Popen(
                    command, stdin=piped, stdout=subprocess.PIPE, env=environment
                ) as run,
            ):
                lines = [run.stdout.readline()]
                seconds = time.perf_counter() - start
                lines += run.stdout
        scores = [json.loads(line)["scores"]["entailment"] for line in lines]
        return {"seconds": seconds, "entailment": scores}

    return call

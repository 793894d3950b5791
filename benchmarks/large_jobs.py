"""python -m benchmarks.large_jobs DIR TEXTS: `predict` on many rows, and Spark beside it.

DIR is a saved classifier or an export, and TEXTS is any file that `predict` reads. Its texts are
repeated, each time with a new number, so that no row is a repeat. It needs Linux and Java.

start   the seconds from starting the command on the whole file to its first line
rate    the whole command's rate, and its memory, beside the rate of a warm model in Python
spark   Spark's rate on two cores beside the command's, and whether their answers are the same
kill    two executor processes, one of which is killed on the way

`ratio` counts the whole run. `steady_ratio` leaves out the time that a job of two rows takes, and
so says what a job of any length comes to.
"""

import argparse
import csv
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyspark.sql import SparkSession

import ufo_jax
import ufo_jax.spark
from benchmarks.machine import describe_machine
from benchmarks.records import RESULTS, Record, append_record
from benchmarks.serving import COMMAND, distinct, resident_mb
from ufo_jax.files import open_items
from ufo_jax.store.manifest import read_manifest

_MEASURES = ("start", "rate", "spark", "kill")
_STARTS = 3
_WARM_ROWS = 512
_KILL_ROWS, _KILL_PARTITIONS = 512, 8


class Job:
    def __init__(self, model: str, texts: str, rows: int, folder: Path) -> None:
        given = [row.item for row in open_items(texts, labelled=False) if isinstance(row.item, str)]
        self.texts = [row["text"] for row in distinct(given, rows)]
        self.model, self.folder, self.rows = model, folder, rows

    def csv(self, rows: int) -> Path:
        with (path := self.folder / f"{rows}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(self.texts[:rows])])
        return path

    def export(self) -> str:
        if read_manifest(self.model).get("export"):
            return self.model
        if not (folder := self.folder / "export").exists():
            ufo_jax.load(self.model).export(folder, precision="int8")
        return str(folder)

    def parquet(self, rows: int, parts: int) -> Path:
        """A folder of files, which Spark reads as a partition each."""
        (folder := self.folder / f"{rows}-in-{parts}").mkdir(exist_ok=True)
        table = pa.table({"id": range(rows), "text": self.texts[:rows]})
        size = -(-rows // parts)
        for part in range(parts):
            pq.write_table(table.slice(part * size, size), folder / f"{part}.parquet")
        return folder

    def command(self, model: str, rows: int) -> tuple[float, list[int], Path]:
        """The seconds that it takes, its memory at each half second, and its answers."""
        file, out, memory = self.csv(rows), self.folder / "command.parquet", []
        began = time.monotonic()
        with subprocess.Popen([*COMMAND, "predict", model, file, "--out", out]) as run:
            (ended := threading.Thread(target=run.wait)).start()
            while ended.is_alive():
                memory.append(resident_mb(run.pid))
                ended.join(0.5)
        if run.returncode:
            raise SystemExit("predict failed")
        return time.monotonic() - began, memory, out


def start(job: Job) -> Record:
    command = [*COMMAND, "predict", job.model, job.csv(job.rows)]

    def once() -> float:
        began = time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            line, seconds = run.stdout.readline(), time.monotonic() - began
            run.kill()
        if not line:
            raise SystemExit("predict failed")
        return seconds

    return {"first_answer_seconds": round(statistics.median(once() for _ in range(_STARTS)), 2)}


def rate(job: Job) -> Record:
    model, sample = ufo_jax.load(job.model), random.Random(0).sample(job.texts, _WARM_ROWS)
    model.predict(job.texts[:64])

    def warm_seconds() -> float:
        began = time.monotonic()
        model.predict(sample)
        return time.monotonic() - began

    before, starting = warm_seconds(), job.command(job.model, 2)[0]
    seconds, memory, _ = job.command(job.model, job.rows)
    warm = 2 * len(sample) / (before + warm_seconds())
    fifths = [max(memory[: 1 + len(memory) * n // 5]) for n in range(1, 6)]
    return {
        "warm_rate": round(warm, 1),
        "command_rate": round(job.rows / seconds, 1),
        "ratio": round(job.rows / seconds / warm, 3),
        "steady_ratio": round(job.rows / (seconds - starting) / warm, 3),
        "peak_mb_by_fifth": fifths,
    }


def session(master: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.master": master,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.files.openCostInBytes": "128m",  # A partition for each file
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    return spark


def spark(job: Job) -> Record:
    """Timed from the call to the written answers, with the session up."""
    export, rows = job.export(), job.rows
    starting, (seconds, _, out) = job.command(export, 2)[0], job.command(export, rows)

    def timed(count: int) -> float:
        frame, began = local.read.parquet(str(job.parquet(count, 2))), time.monotonic()
        ufo_jax.spark.predict(frame, export).write.parquet(str(job.folder / "spark"), "overwrite")
        return time.monotonic() - began

    with session("local[2]") as local:
        spark_starting, empty, whole = timed(2), timed(2), timed(rows)
    own = spark_starting + (steady := whole - empty)
    theirs, ours = pq.read_table(out), pq.read_table(job.folder / "spark").sort_by("id")
    labels = zip(theirs["label"].to_pylist(), ours["label"].to_pylist(), strict=True)
    gaps = abs(theirs["confidence"].to_numpy() - ours["confidence"].to_numpy())
    return {
        "command_rate": round(rows / seconds, 1),
        "spark_rate": round(rows / own, 1),
        "spark_start_seconds": round(spark_starting, 1),
        "ratio": round(seconds / own, 3),
        "steady_ratio": round((seconds - starting) / steady, 3),
        "labels_that_differ": sum(first != second for first, second in labels),
        "largest_confidence_gap": round(float(gaps.max()), 6),
    }


def kill(job: Job) -> Record:
    export, rows = job.export(), min(job.rows, _KILL_ROWS)
    with session("local-cluster[2,1,1024]") as cluster, ThreadPoolExecutor(1) as pool:
        frame = cluster.read.parquet(str(job.parquet(rows, _KILL_PARTITIONS)))
        answered = ufo_jax.spark.predict(frame, export)
        tracker = cluster.sparkContext.statusTracker()
        writing = pool.submit(answered.write.parquet, str(job.folder / "killed"))
        while not (
            stages := [
                stage
                for stage in map(tracker.getStageInfo, tracker.getActiveStageIds())
                if stage and stage.numCompletedTasks >= 2 and stage.numActiveTasks >= 2
            ]
        ):
            if writing.done():
                writing.result()
                raise SystemExit("the job ended before an executor could be killed; give more rows")
            time.sleep(0.02)
        os.kill(executors()[0], signal.SIGKILL)
        writing.result()
        lost_tasks = tracker.getStageInfo(stages[0].stageId).numFailedTasks
        logs = Path(pyspark.__file__).with_name("work") / cluster.sparkContext.applicationId
    shutil.rmtree(logs, ignore_errors=True)  # A local cluster works in Spark's own folder.
    table = pq.read_table(job.folder / "killed").sort_by("id")
    times = Counter(table["id"].to_pylist())
    expected = ufo_jax.load(export).predict([job.texts[n] for n in table["id"].to_pylist()])
    labels = zip(expected, table["label"].to_pylist(), strict=True)
    return {
        "rows": rows,
        "partitions_done_at_kill": stages[0].numCompletedTasks,
        "lost_tasks": lost_tasks,
        "rows_answered_once": sum(times[n] == 1 for n in range(rows)),
        "rows_written": len(table),
        "labels_that_differ": sum(first != second for first, second in labels),
    }


def executors(parent: int | None = None) -> list[int]:
    """Those among this process's own descendants."""
    found = []
    for children in Path(f"/proc/{parent or os.getpid()}/task").glob("*/children"):
        for child in map(int, children.read_text().split()):
            is_executor = b"ExecutorBackend" in Path(f"/proc/{child}/cmdline").read_bytes()
            found += [child] if is_executor else executors(child)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("model", metavar="DIR")
    add("texts", metavar="TEXTS")
    add("--rows", type=int, default=2048)
    add("--measure", choices=_MEASURES, nargs="+", default=_MEASURES)
    add("--results-dir", type=Path, default=RESULTS)
    options = parser.parse_args()
    if options.rows < _WARM_ROWS:
        parser.error(f"--rows is at least {_WARM_ROWS}")
    with tempfile.TemporaryDirectory() as folder:
        job = Job(options.model, options.texts, options.rows, Path(folder))
        for name in options.measure:
            record = {"measure": name, "model": Path(options.model).name, "rows": options.rows}
            record |= {"start": start, "rate": rate, "spark": spark, "kill": kill}[name](job)
            record |= {"machine": describe_machine()}
            print(json.dumps(record), flush=True)
            append_record(options.results_dir, "large_jobs", record)


if __name__ == "__main__":
    main()

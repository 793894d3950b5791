"""`ufo_jax.spark.predict` on a real local Spark, whose workers can import neither JAX nor us."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ufo_jax

TEXTS = ["my parcel is late", "", "charged\xa0twice ", None, "my parcel is late", "x" * 1_000_001]
# In a process of its own, since Spark forks, which is unsafe beside JAX.
DRIVER = """
import sys
import pyarrow.parquet as pq, pytest
from pyspark.sql import SparkSession
source, saved, exported = sys.argv[1:]
sys.path.insert(0, source)
from ufo_jax import InputError
from ufo_jax.spark import predict

settings = {
    "spark.master": "local[1]",
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "1",
}
with SparkSession.builder.config(map=settings).getOrCreate() as spark:
    frame = spark.createDataFrame(pq.read_table("in.parquet"))
    pq.write_table(predict(frame, exported, other="none").toArrow(), "spark.parquet")
    with pytest.raises(InputError, match="is not an export"):
        predict(frame, saved)
    with pytest.raises(InputError, match="no column 'subject'"):
        predict(frame, exported, columns={"text": "subject"})
"""


@pytest.mark.skipif(
    not (shutil.which("java") and importlib.util.find_spec("pyspark")), reason="needs Java, pyspark"
)
def test_a_frame_gets_the_commands_columns_and_answers(cli, fitted, exported):
    given = pa.table({"id": range(len(TEXTS)), "body": TEXTS, "Label": [0.5] * len(TEXTS)})
    pq.write_table(given, "in.parquet")
    (absent := Path("absent").absolute()).mkdir()
    for name in ("jax", "ufo_jax"):
        (absent / f"{name}.py").write_text(f"raise ImportError('there is no {name} here')")
    own = {"PYTHONPATH": absent, "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [sys.executable, "-c", DRIVER, Path(ufo_jax.__file__).parents[1], fitted, exported]
    run = subprocess.run(command, env=os.environ | own, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

    flags = ["--out", "out.parquet", "--other", "none"]
    assert cli("predict", exported, "in.parquet", *flags).status == 0
    found, expected = pq.read_table("spark.parquet"), pq.read_table("out.parquet")
    assert found.schema.equals(expected.schema) and found.select(range(3)).equals(given)
    assert found["notice"].is_valid().to_pylist() == [False, True, False, True, False, True]
    for name in ("predicted_label", "confidence", "truncated", "familiarity"):
        assert found[name].to_pylist() == pytest.approx(expected[name].to_pylist(), abs=1e-5)

"""Answer a Spark data frame with an export. The workers need no JAX, and no ufo-jax."""

import functools
import os
import tempfile
import uuid
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from ufo_jax.errors import InputError
from ufo_jax.frames import FrameAnswerer, FrameReader, arrow_fields
from ufo_jax.inference.answer_columns import answer_columns
from ufo_jax.inference.rule import DecisionRule
from ufo_jax.store import folder as saved
from ufo_jax.store import questions
from ufo_jax.store.exported import GraphOpener
from ufo_jax.store.manifest import StrPath, read_manifest

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import DataFrame

_PACKAGE = Path(__file__).parent
_MODELS_KEPT = 4  # By a worker


def predict(
    frame: "DataFrame",
    folder: StrPath,
    *,
    columns: Mapping[str, str] | None = None,
    explain: bool = False,
    **rule: Any,
) -> "DataFrame":
    """`frame` with the columns that `ufo-jax predict` adds to a table. Like Spark, it is lazy.

    >>> predict(spark.read.parquet("inbox"), "tickets-onnx").write.parquet("answers")

    Args:
        folder: an export, on the driver's disk. It is sent to each executor once.
        columns: as the command's --column, such as {"text": "subject,body"}.
        explain: whether to add the evidence for each answer, as JSON.
        rule: `other`, `shares`, `thresholds` or `min_confidence`, in place of the saved ones.
    """
    if not hasattr(frame, "mapInArrow"):
        raise InputError(f"the frame is a {type(frame).__name__}; give one of Spark's")
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    path = Path(folder).expanduser().resolve()
    if not read_manifest(path).get("export"):
        raise InputError(f"{folder} is not an export; make one with `ufo-jax export`")
    if len({*frame.columns}) < len(frame.columns):
        raise InputError("two columns have one name; rename or remove one")
    # Set up here too, so that a mistake shows now and not in a worker's traceback.
    model = _Export(path)
    reader = FrameReader(frame.columns, model.task, model.columns, columns)
    own_rule = model.rule.but(**rule)
    list(model.answer([], own_rule, explain))
    ours = arrow_fields(frame.columns, answer_columns(model.task, own_rule, explained=explain))

    archive = _sent_to(frame.sparkSession.sparkContext).export(path, model.content)
    job = _Job(uuid.uuid4().hex, archive, reader, own_rule, explain, ours)
    schema = StructType([*frame.schema, *from_arrow_schema(pa.schema(ours))])
    return frame.mapInArrow(functools.partial(_answer_partition, job), schema)


class _Export:
    def __init__(self, folder: Path) -> None:
        self._model, settings, self.content, *_ = saved.load(folder, None, GraphOpener(folder))
        self.task, self.columns = self._model.task, settings["columns"]
        self.rule = DecisionRule.from_json(settings.get("rule"), self.task)

    def answer(self, items: list[Any], rule: DecisionRule, explained: bool) -> Iterable[Any]:
        return questions.answer(self._model, items, rule, explained)


class _Sent:
    """What a Spark context has been given. Executors fetch it late, so the files must last."""

    def __init__(self, context: "SparkContext") -> None:
        self._context, self._folder = weakref.proxy(context), tempfile.TemporaryDirectory()
        code = self._zipped("ufo_jax.zip", _PACKAGE.parent, _PACKAGE.rglob("*.py"))
        context.addPyFile(str(code))

    def export(self, folder: Path, content: str) -> str:
        """The name under which workers find it. `content` is new with each saving."""
        name = f"{content}.zip"
        if not Path(self._folder.name, name).exists():
            self._context.addArchive(str(self._zipped(name, folder, folder.rglob("*"))))
        return name

    def _zipped(self, name: str, root: Path, files: Iterable[Path]) -> Path:
        draft = Path(self._folder.name, "draft")
        with zipfile.ZipFile(draft, "w", strict_timestamps=False) as archive:
            for file in files:
                archive.write(file, file.relative_to(root))
        return draft.rename(draft.with_name(name))


_sent: "weakref.WeakKeyDictionary[SparkContext, _Sent]" = weakref.WeakKeyDictionary()


def _sent_to(context: "SparkContext") -> _Sent:
    if context not in _sent:
        _sent[context] = _Sent(context)
    return _sent[context]


class _Job(NamedTuple):
    name: str
    archive: str
    reader: FrameReader
    rule: DecisionRule
    explained: bool
    fields: list[pa.Field]


# Spark keeps a worker's process from one partition to the next, and with it these.
_answerers: dict[str, FrameAnswerer] = {}


@functools.lru_cache(_MODELS_KEPT)
def _opened(archive: str) -> _Export:
    from pyspark import SparkFiles

    return _Export(Path(SparkFiles.get(archive)).resolve())


def _answer_partition(job: _Job, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    # The other cores have workers of their own.
    os.environ["RAYON_NUM_THREADS"] = os.environ.setdefault("OMP_NUM_THREADS", "1")
    if not (answerer := _answerers.get(job.name)):
        model = _opened(job.archive)
        columns = answer_columns(model.task, job.rule, explained=job.explained)
        answer = functools.partial(model.answer, rule=job.rule, explained=job.explained)
        _answerers.clear()
        answerer = _answerers[job.name] = FrameAnswerer(job.reader, columns, answer)
    for batch in batches:
        read = (batch.column(name).to_pylist() for name in job.reader.names)
        arrays = [*batch.columns, *answerer(zip(*read, strict=True))]
        yield pa.record_batch(arrays, schema=pa.schema([*batch.schema, *job.fields]))

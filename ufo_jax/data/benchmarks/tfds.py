"""MNLI, RTE, SciTail and GAP through TensorFlow Datasets, with no TensorFlow installed."""

import contextlib
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from ufo_jax.data.benchmarks import download, nli
from ufo_jax.data.benchmarks.published import PublishedRow, read_headless_table
from ufo_jax.errors import InputError
from ufo_jax.paths import cache_root

if TYPE_CHECKING:
    from tensorflow_datasets.core import DatasetBuilder

_RENAMED = {"sentence1": "premise", "sentence2": "hypothesis"}


def read_rows(name: str, split: str) -> Iterator[PublishedRow]:
    """The split's rows as text, like those of the publisher's file. Prepares it on first use."""
    if split == "dev":
        split = "validation_matched" if name == "mnli" else "validation"
    builder = _prepared_builder(name)
    examples = builder.as_data_source(split=split)
    expected = builder.info.splits[split].num_examples
    if len(examples) != expected:
        raise InputError(
            f"{builder.data_dir} holds {len(examples)} of the {expected} {split} rows; "
            "delete that folder to prepare it again, or set data_dir to read the files"
        )
    for number, example in enumerate(examples, 1):
        fields = {
            _RENAMED.get(key, key): value.decode() if isinstance(value, bytes) else str(value)
            for key, value in example.items()
        }
        if example.get("label", -1) >= 0:
            fields["label"] = builder.info.features["label"].int2str(int(example["label"]))
        yield PublishedRow(f"{builder.data_dir}, {split} example {number}", fields)


def _prepared_builder(name: str) -> "DatasetBuilder":
    root = cache_root() / "tfds"
    root.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(root / f"{name}.lock"),
        contextlib.redirect_stdout(sys.stderr),
        tempfile.TemporaryDirectory(dir=root) as scratch,
        contextlib.ExitStack() as undo,
    ):
        if "NO_GCE_CHECK" not in os.environ:  # Google's libraries would probe a metadata address.
            os.environ["NO_GCE_CHECK"] = "true"
            undo.callback(os.environ.pop, "NO_GCE_CHECK")
        from tensorflow_datasets.core.download import DownloadConfig

        builder = _builder(name, root)
        downloads = _Downloads(_checksums(builder), Path(scratch))
        builder._make_download_manager = lambda **_: downloads
        builder.download_and_prepare(download_config=DownloadConfig(try_download_gcs=False))
    return builder


def _builder(name: str, root: Path) -> "DatasetBuilder":
    # The classes are imported, since a look-up by name can consult an index on Google Cloud.
    from tensorflow_datasets.core import file_adapters
    from tensorflow_datasets.core.utils import gcs_utils
    from tensorflow_datasets.datasets.sci_tail import sci_tail_dataset_builder
    from tensorflow_datasets.text import gap, glue

    gcs_utils._is_gcs_disabled = True
    # TFDS's Parquet writer skips rows between batches, so each shard must be one batch.
    file_adapters.ParquetFileAdapter._BATCH_SIZE = 10**9
    settings = {"data_dir": root, "file_format": "parquet"}
    if name == "gap":
        return gap.Gap(**settings)
    if name == "scitail":
        builder = sci_tail_dataset_builder.Builder(**settings)
        builder._generate_examples = _scitail_examples
        return builder
    return glue.Glue(config=name, **settings)


def _checksums(builder: "DatasetBuilder") -> Mapping[str, str]:
    return {url: info.checksum for url, info in builder.url_infos.items()}


def _scitail_examples(path: os.PathLike[str]) -> Iterator[tuple[int, Mapping[str, str]]]:
    """TFDS's own reader applies CSV quoting, so an opening quotation mark swallows later rows."""
    return enumerate(row.fields for row in read_headless_table(Path(path), nli.FIELDS))


class _Downloads:
    """Stands in for TFDS's manager, which retries for minutes and needs TensorFlow to unzip."""

    def __init__(self, checksums: Mapping[str, str], scratch: Path) -> None:
        self._checksums = checksums
        self._scratch = scratch
        self.downloaded_size = 0

    def download_and_extract(self, urls: str | Mapping[str, str]) -> Path | dict[str, Path]:
        if isinstance(urls, str):
            return self._unpacked(urls)
        return {key: self._unpacked(url) for key, url in urls.items()}

    def _unpacked(self, url: str) -> Path:
        path = download.fetch(url, self._checksums[url])
        self.downloaded_size += path.stat().st_size
        if path.suffix != ".zip":
            return path
        with zipfile.ZipFile(path) as archive:
            archive.extractall(self._scratch, [n for n in archive.namelist() if n.endswith(".tsv")])
        return self._scratch

"""A benchmark's name and split → its examples."""

from pathlib import Path

from ufo_jax.data.benchmarks import gap, layouts, mctest, mctest_download, nli, tfds
from ufo_jax.data.benchmarks.published import RESTORE
from ufo_jax.data.benchmarks.split import Split
from ufo_jax.errors import InputError
from ufo_jax.paths import local_path

_NO_RTE_LABELS = "GLUE keeps the labels of RTE's test split private"


def load_split(name: str, split: str, data_dir: str | Path = "") -> Split:
    """Reads `split` from `data_dir`, or downloads it when that is empty. Sorted by content."""
    layouts.check_name(name)
    if split not in layouts.SPLITS:
        raise InputError(f"there is no split {split!r}; use one of {', '.join(layouts.SPLITS)}")
    if (name, split) == ("mnli", "test"):
        raise InputError("the labels of MNLI's test split are not public; use the dev split")
    if data_dir:
        return _read(name, split, local_path(data_dir, "data_dir"))
    return _download(name, split)


def _download(name: str, split: str) -> Split:
    if name == "mctest":
        return mctest.read_files(*mctest_download.fetch_files(split))
    if (name, split) == ("rte", "test"):
        raise InputError(
            f"{_NO_RTE_LABELS}; use the dev split, or set data_dir to a folder that holds "
            "a labelled rte/test.tsv"
        )
    rows = tfds.read_rows(name, split)
    return gap.from_rows(rows) if name == "gap" else nli.from_rows(name, rows)


def _read(name: str, split: str, data_dir: Path) -> Split:
    path = layouts.require_file(name, layouts.file_names(name, split), data_dir)
    if name == "mctest":
        answers = layouts.require_file(name, [f"{path.stem}.ans"], data_dir)
        statements = layouts.find_file(name, [f"{path.stem}.statements.tsv"], data_dir)
        examples: Split = mctest.read_files(path, answers, statements)
    elif name == "gap":
        examples = gap.read_file(path)
    elif (name, split) == ("rte", "test") and not nli.has_labels(path):
        raise InputError(
            f"{path} has no label column, as {_NO_RTE_LABELS}; "
            "use the dev split, or put a labelled file in its place"
        )
    else:
        examples = nli.read_file(name, path)
    if not examples.items:
        raise InputError(f"{path} has no labelled rows; {RESTORE}")
    return examples

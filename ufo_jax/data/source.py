"""The source task's examples: three-way NLI pairs."""

from pathlib import Path

from ufo_jax.data.benchmarks import load_split, nli
from ufo_jax.errors import InputError
from ufo_jax.tasks.base import NLI_CLASSES, Pair

_BUILTIN = Path(__file__).with_name("builtin_source.tsv")


def load_source(source: str | Path, data_dir: str | Path = "") -> tuple[list[Pair], list[str]]:
    """The pairs and NLI classes of "builtin", "mnli" (from `data_dir` or TFDS) or a file."""
    if source == "builtin":
        items, labels = nli.read_file("mnli", _BUILTIN)
    elif source == "mnli":
        items, labels = load_split("mnli", "train", data_dir)
    else:
        items, labels = _read_users_file(Path(source).expanduser())
    missing = [name for name in NLI_CLASSES if name not in labels]
    if missing:
        raise InputError(
            f"the source {source} has no example of {' or '.join(missing)}; "
            f"add some, as a source needs all of {', '.join(NLI_CLASSES)}"
        )
    return [Pair(*item) for item in items], labels


def _read_users_file(path: Path) -> tuple[list[tuple[str, str]], list[str]]:
    from ufo_jax.files import read_examples

    if not path.exists():
        raise InputError(f"there is no source {str(path)!r}; use builtin, mnli or a file's path")
    examples = read_examples(path, task="entailment")
    labels = [str(label).strip().lower() for label in examples.labels]
    for number, label in zip(examples.row_numbers, labels, strict=True):
        if label not in NLI_CLASSES:
            raise InputError(
                f"{path}, row {number}: the label {label[:40]!r} is not an NLI class; "
                f"label a source with {', '.join(NLI_CLASSES)}"
            )
    return [item for item in examples.items if isinstance(item, tuple)], labels

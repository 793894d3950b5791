"""A saved model: `manifest.json`, and the folder of weights and examples that it names.

A save writes a new folder beside the old one and then replaces the manifest, which is atomic.
So the old model is whole until the new one is. A lock on the folder keeps a save from removing
what another process is writing or reading. docs/saved-models.md describes the format.
"""

import copy
import json
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from flax.traverse_util import flatten_dict, unflatten_dict

from ufo_jax import __version__
from ufo_jax.errors import InputError, notices
from ufo_jax.fitting import storing
from ufo_jax.fitting.review import Review
from ufo_jax.fitting.solver import Solver
from ufo_jax.models.backbone import Role, load_backbone
from ufo_jax.models.family import Params
from ufo_jax.paths import local_path, write_atomically
from ufo_jax.predictors.base import Json, Opener, Predictor, Remembered, Saved
from ufo_jax.predictors.blend import BlendPredictor
from ufo_jax.predictors.entailment import EntailmentPredictor
from ufo_jax.predictors.text_prototypes import PrototypePredictor
from ufo_jax.runtime.precision import runner_at
from ufo_jax.runtime.runner import Runner
from ufo_jax.tasks import Classification, Task, registry
from ufo_jax.tasks.base import as_given, as_task, task_name

FORMAT = "ufo-jax"
FORMAT_VERSION = 4
MANIFEST = "manifest.json"
SETTINGS = ("seed", "k", "steps", "trainable_layers", "source")
PREDICTORS: tuple[type[Predictor], ...] = (EntailmentPredictor, PrototypePredictor, BlendPredictor)
_CONTENT = re.compile(r"ufo-[0-9a-f]{16}")
# What the estimator keeps beside `SETTINGS`, and its value in a manifest that lacks it.
_OPTIONAL_SETTINGS: Json = {
    "source": "builtin",
    "columns": {},
    "output": "declared",
    "teacher": None,
    "chooses_template": False,
}
StrPath = str | os.PathLike[str]


def is_saved_model(path: StrPath) -> bool:
    """True for a damaged one too, so that opening it says what is missing."""
    folder = Path(path).expanduser()
    if not folder.is_dir():
        return False
    if (folder / "config.json").exists() and not _contents(folder):
        return False
    return (folder / MANIFEST).exists() or bool(_contents(folder))


def _contents(folder: Path) -> list[Path]:
    return [path for path in folder.glob("ufo-*") if _CONTENT.fullmatch(path.name)]


def check_destination(path: StrPath) -> None:
    folder = local_path(path, "the folder to save in").absolute()
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file; give a folder to save the model in")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{existing} cannot be written to; save the model in another folder")
    if (folder / MANIFEST).exists():
        try:
            _read_manifest(folder)
        except InputError as error:
            raise InputError(f"will not replace it: {error}") from None


def save(solver: Solver, settings: Json, path: StrPath, *, inside: bool = False) -> None:
    """`inside` says that the base model's own files lie in the same folder."""
    check_destination(path)
    folder = Path(path).expanduser().absolute()
    content = folder / f"ufo-{uuid.uuid4().hex[:16]}"
    fields, arrays = solver.predictor.saved()
    examples = storing.to_json(solver.task, solver.memory)
    manifest: Json = _describe(solver) | fields | {"settings": settings, "content": content.name}
    manifest["examples_checksum"] = zlib.crc32(examples)
    if inside:
        manifest["base_model"]["name"] = "."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _locked(folder, writing=True):
            try:
                # Ctrl-C reaches only the main thread, and orbax cannot be stopped cleanly.
                with ThreadPoolExecutor(1) as writer:
                    writer.submit(_write_content, arrays, examples, content).result()
                manifest["files"] = _file_sizes(content)
                write_atomically(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
            finally:
                _remove_the_unused(folder, content)
    except OSError as error:
        raise InputError(
            f"could not save to {folder} ({error.strerror or error}); any model saved there "
            "before is whole. Free some disk space, or choose another folder"
        ) from error


@contextmanager
def _locked(folder: Path, *, writing: bool) -> Iterator[None]:
    """Locking the folder itself needs no right to write, and leaves nothing behind after a kill."""
    with ExitStack() as held:
        with suppress(ImportError, OSError):  # Where there are no locks, one process still works.
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX if writing else fcntl.LOCK_SH)
            held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A fork may share it.
        yield


def _remove_the_unused(folder: Path, new: Path) -> None:
    """The manifest says whether the save took effect: Ctrl-C can land just after it did."""
    saved = (folder / MANIFEST).exists() and _read_manifest(folder).get("content") == new.name
    for unused in set(_contents(folder)) - {new} if saved else {new}:
        shutil.rmtree(unused, ignore_errors=True)
        if unused.exists():
            notices.warning("could not remove %s, which may hold training texts; delete it", unused)


def _describe(solver: Solver) -> Json:
    task = solver.task
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "task": registry.to_settings(task)
        if registry.is_builtin(task)
        else {"kind": "custom", "class": task_name(task), "labels": _learnt_labels(task)},
        "hypotheses": list(task.hypotheses) if isinstance(task, Classification) else None,
        "predictor": solver.predictor.name,
        "review": solver.review and solver.review._asdict(),
    }


def _learnt_labels(task: Task) -> list[object] | None:
    """Those of a user's task that learns them while fitting, as the built-in ones do."""
    own = as_given(task)
    learns = getattr(type(own), "with_labels", Task.with_labels) is not Task.with_labels
    labels = getattr(own, "labels", None) if learns else None
    return None if labels is None else list(labels)


def _write_content(arrays: Params, examples: bytes, content: Path) -> None:
    from ufo_jax.training.checkpoints import write_arrays

    write_arrays(content / "weights", 0, flatten_dict(arrays, sep=":"))
    (content / "examples.json").write_bytes(examples)
    for file in _file_sizes(content):
        with (content / file).open("rb+") as written:
            os.fsync(written.fileno())


def _file_sizes(content: Path) -> dict[str, int]:
    files = sorted(file for file in content.rglob("*") if file.is_file())
    return {file.relative_to(content).as_posix(): file.stat().st_size for file in files}


def _read_manifest(folder: Path) -> Json:
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(
            f"{file} is missing, so {folder} is not a saved model; give the whole folder that "
            "fit or save wrote"
        )
    try:
        manifest = json.loads(file.read_bytes())
        ours, newer = manifest["format"] == FORMAT, manifest["format_version"] > FORMAT_VERSION
        manifest = manifest if newer else _migrated(manifest)
    except (ValueError, KeyError, TypeError):
        ours = False
    if not ours:
        raise InputError(
            f"{file} is damaged, or is not a ufo-jax manifest; restore it, or use another folder"
        )
    if newer:
        raise InputError(
            f"{file} has format version {manifest['format_version']}, which is newer than this "
            f"ufo-jax reads ({FORMAT_VERSION}); upgrade ufo-jax"
        )
    return manifest


def read_settings(path: StrPath) -> Json:
    """What the model was fitted with: `SETTINGS`, "output", and the command's "columns"."""
    return dict(_read_manifest(Path(path).expanduser().absolute())["settings"])


def load(path: StrPath, task: Task | None, precision: str) -> tuple[Solver, Json]:
    """The solver, and the settings that it was fitted with."""
    folder = Path(path).expanduser().absolute()
    try:
        with _locked(folder, writing=False):
            manifest = _read_manifest(folder)
            task = _saved_task(folder, manifest, task)
            arrays, memory = _read_content(folder / manifest["content"], manifest, task)
        kind = {kind.name: kind for kind in PREDICTORS}[manifest["predictor"]]
        predictor = kind.restore(task, Saved(manifest, arrays), opener(folder, precision))
        settings = {name: manifest["settings"][name] for name in (*SETTINGS, *_OPTIONAL_SETTINGS)}
        review = Review.from_json(manifest["review"]) if manifest.get("review") else None
        return Solver(task, predictor, memory, review=review), settings
    except (KeyError, TypeError) as error:
        raise InputError(
            f"the model in {folder} is damaged ({error!r}); restore it, or fit it again"
        ) from error


def _migrated(manifest: Json) -> Json:
    version, blend = manifest["format_version"], manifest.get("blend")
    if version < 2 and blend:
        blend["prefix"] = ""
    if version < 3:
        manifest["predictor"] = "blend" if blend else "entailment"
    return manifest | {"settings": copy.deepcopy(_OPTIONAL_SETTINGS) | manifest["settings"]}


def _saved_task(folder: Path, manifest: Json, given: Task | None) -> Task:
    saved = manifest["task"]
    if saved["kind"] != "custom":
        if given is not None:
            raise InputError(f"{folder} holds its own {saved['kind']} task; leave task= out")
        task = registry.from_settings(saved)
        if isinstance(task, Classification) and manifest["hypotheses"]:
            # It keeps the wording that it was fitted with, however labels are worded now.
            vars(task)["hypotheses"] = tuple(manifest["hypotheses"])
        return task
    if given is None:
        raise InputError(
            f"{folder} was fitted for the custom task {saved['class']}; open it in Python with "
            f"ufo_jax.load(path, task={saved['class']}(...))"
        )
    task = as_task(given)
    if manifest["hypotheses"] and not isinstance(task, Classification):
        raise InputError(f"{folder} was fitted for classification; give that task")
    if saved["labels"] is not None:
        task = as_task(task.with_labels(saved["labels"]))
        if _learnt_labels(task) not in (None, saved["labels"]):
            raise InputError(f"{folder} was fitted with labels={saved['labels']}; give those")
    return task


def opener(folder: Path | None, precision: str) -> Opener:
    """For the model saved in `folder`; None stands for a pickled estimator."""
    holder = folder or "the pickled estimator"

    def open_base(identity: Json, role: Role) -> Runner:
        name = str(folder) if identity["name"] == "." else identity["name"]
        try:
            backbone = load_backbone(name, role, identity["revision"])
        except InputError as error:
            mend = f". If that has moved, correct its name in {MANIFEST}" if folder else ""
            raise InputError(f"{holder} needs its base model: {error}{mend}") from error
        if backbone.fingerprint != identity["fingerprint"]:
            raise InputError(
                f"the base model {identity['name']} is not the one that {holder} was fitted on; "
                "restore that one, or fit again"
            )
        return runner_at(backbone, precision)

    return open_base


def _read_content(content: Path, manifest: Json, task: Task) -> tuple[Params, list[Remembered]]:
    from ufo_jax.training.checkpoints import read_arrays

    mend, found = "copy the whole folder again, or fit again", _file_sizes(content)
    for file, size in manifest["files"].items():
        if found.get(file) != size:
            raise InputError(f"{content / file} is missing or cut short; {mend}")
    try:
        arrays = unflatten_dict(read_arrays(content / "weights", 0), sep=":")
    except InputError as error:
        raise InputError(f"{error}; {mend}") from error
    examples = (content / "examples.json").read_bytes()
    if manifest.get("examples_checksum") in (None, zlib.crc32(examples)):
        with suppress(ValueError):
            return arrays, storing.from_json(task, examples)
    raise InputError(f"{content / 'examples.json'} is damaged; {mend}")

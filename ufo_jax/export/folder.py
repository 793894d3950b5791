"""Write the folder: as a draft, which takes the place of an older export once it is checked."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import tempfile
import time
from pathlib import Path

from ufo_jax.errors import InputError
from ufo_jax.export.check import Agreement, check
from ufo_jax.export.code import write_code
from ufo_jax.inference.encoder import Json
from ufo_jax.overwriting import digest_of
from ufo_jax.paths import local_path
from ufo_jax.runtime.opener import Opener
from ufo_jax.store import folder as saved
from ufo_jax.store.manifest import MANIFEST, StrPath, read_manifest
from ufo_jax.store.privacy import without_examples
from ufo_jax.store.questions import Model, models_in
from ufo_jax.store.tree import encoders_of, from_tree, to_tree, trees_in
from ufo_jax.tasks import Questions
from ufo_jax.tasks.registry import is_builtin

PRECISIONS = ("auto", "float32", "int8")
_DRAFT = ".ufo-jax-draft-"
_ABANDONED_SECONDS = 3600


def check_destination(path: StrPath) -> Path:
    """A new or empty folder, or an export that is as it was written. Hidden files stay."""
    folder = local_path(path, "the folder to export to")
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder to export to")
    if not (folder.is_dir() and _entries(folder)):
        return folder
    manifest = {}
    with contextlib.suppress(InputError):
        manifest = read_manifest(folder)
    if not (written := manifest.get("export")):
        raise InputError(
            f"{folder} holds other files than an export of this release; give a new or empty folder"
        )
    for name, digest in _digests(folder, manifest).items():
        if written["files"].get(name) != digest:
            raise InputError(
                f"{folder / name} was {'edited' if name in written['files'] else 'added'} after "
                "the export, so nothing is replaced; export to a new folder, or move that file away"
            )
    return folder


def export(
    model: Model, settings: Json, path: StrPath, precision: str, *, examples: bool = False
) -> Agreement:
    if precision not in PRECISIONS:
        raise InputError(f"an export's precision is {precision!r}; use auto, float32 or int8")
    if not is_builtin(model.task):
        raise InputError(
            f"export cannot carry the task {type(model.task).__name__}, which makes its pairs with "
            "your own code; serve this model with ufo_jax.load"
        )
    if examples and not model.examples:
        raise InputError(
            "the model holds no examples to export; leave out --with-examples (examples=True)"
        )
    folder = check_destination(path)
    # With "auto" each encoder keeps its own precision, so the export gives the model's answers.
    rounded = [
        part
        for part, encoder in encoders_of(model).items()
        if (encoder.precision if precision == "auto" else precision) == "int8"
    ]
    # On JAX, so that the check does not compare a graph with itself.
    model = from_tree(model.task, to_tree(model), model.examples, Opener("float32"))
    keep_them = "export them too, with --with-examples (examples=True)"
    for search in (own.scorer and own.scorer.search for own in models_in(model)):
        if search and not search.encoder:
            raise InputError(f"the export needs {search.name}, to read long texts; fetch it")
    shipped = model if examples else without_examples(model, keep_them)
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
            _write(shipped, settings, Path(draft), rounded)
            agreement = check(model, Path(draft), "int8" if rounded else "float32")
            with saved.locked(folder, writing=True):
                _replace(check_destination(folder), Path(draft))
    except OSError as error:
        raise InputError(
            f"could not export to {folder} ({error.strerror or error}); free some disk space, or "
            "choose another folder"
        ) from error
    finally:
        if is_new:
            with contextlib.suppress(OSError):
                folder.rmdir()  # Only if it is still empty.
    return agreement


def _write(model: Model, settings: Json, folder: Path, rounded: list[str]) -> None:
    from ufo_jax.graphs.folder import write_encoder
    from ufo_jax.models.backbone import load_backbone

    precisions = {part: "int8" if part in rounded else "float32" for part in encoders_of(model)}
    for part, encoder in encoders_of(model).items():
        name, revision, role, *_ = encoder.checkpoint
        backbone = load_backbone(name, role, revision)
        location = backbone.location._replace(name=_unplaced(name))
        backbone = dataclasses.replace(backbone, location=location)
        try:
            write_encoder(backbone, encoder.adaptation, precisions[part], folder / part)
        except NotImplementedError as error:
            raise InputError(f"export cannot carry {error}; serve it with ufo_jax.load") from error
    write_code(model.task, folder)
    saved.save(model, settings, folder, tree=to_tree(model, trained_weights=False))
    manifest = read_manifest(folder)
    task = manifest["task"]
    tasks = task["questions"].values() if task["kind"] == Questions.kind else [task]
    places = [*((task, "encoder") for task in tasks), (manifest["settings"], "source")]
    for own, tree in zip(models_in(model), trees_in(manifest["model"]), strict=True):
        named = [tree["teacher"], *(tree[part]["checkpoint"] for part in encoders_of(own))]
        places += [(checkpoint, "name") for checkpoint in named if checkpoint]
    for fields, key in places:
        if fields.get(key):
            fields[key] = _unplaced(fields[key])
    used = set(precisions.values())
    precision = used.pop() if len(used) == 1 else "auto"
    manifest["export"] = {"precision": precision, "files": _digests(folder, manifest)}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n")


def _unplaced(name: str) -> str:
    """An export is handed on, so it names no folder of this machine. "./" is not the hub's."""
    return f"./{Path(name).name}" if Path(name).expanduser().is_absolute() else name


def _entries(folder: Path) -> list[Path]:
    """With the manifest last: a folder is a model while it has that."""
    shown = [one for one in folder.iterdir() if not one.name.startswith(".")]
    return sorted(shown, key=lambda one: one.name == MANIFEST)


def _digests(folder: Path, manifest: Json) -> dict[str, str]:
    files = (file for entry in _entries(folder) for file in (entry, *entry.rglob("*")))
    named = {file.relative_to(folder).as_posix(): file for file in files if not file.is_dir()}
    digests = {
        name: digest_of(file) if file.is_file() else ""
        for name, file in named.items()
        if "__pycache__" not in name.split("/")
    }
    # The manifest holds these digests, so its own is of the rest of it.
    rest = {key: one for key, one in manifest.items() if key != "export"}
    return digests | {MANIFEST: hashlib.sha256(json.dumps(rest).encode()).hexdigest()}


def _replace(folder: Path, draft: Path) -> None:
    moves = [(old, draft / f".old-{old.name}") for old in reversed(_entries(folder))]
    moves += [(new, folder / new.name) for new in _entries(draft)]
    with contextlib.ExitStack() as undo:  # Ctrl-C puts the older export back.
        for source, target in moves:
            undo.callback(_move_back, target, source)
            source.rename(target)
        undo.pop_all()
    for left in folder.glob(f"{_DRAFT}*"):  # A killed export's may hold training texts.
        if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
            shutil.rmtree(left, ignore_errors=True)


def _move_back(target: Path, source: Path) -> None:
    if not source.exists():
        target.rename(source)

"""A saved model: `manifest.json`, and the folder of weights and examples that it names.

A save writes a new folder beside the old one and then replaces the manifest, which is atomic.
So the old model is whole until the new one is. docs/saved-models.md describes the format.
"""

import dataclasses
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from ufo_jax import __version__
from ufo_jax.errors import InputError
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.heads import Head
from ufo_jax.paths import write_atomically
from ufo_jax.runtime.scoring import Adaptation
from ufo_jax.solving.blend import Blend, BlendWeights
from ufo_jax.solving.solver import Remembered, Solver
from ufo_jax.solving.start import require_task, zero_shot_scorer
from ufo_jax.solving.text_prototypes import SentenceEncoder, TextPrototypes
from ufo_jax.tasks import Classification, Task, registry
from ufo_jax.training.optimiser import is_frozen

FORMAT = "ufo-jax"
FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SETTINGS = ("seed", "k", "steps", "trainable_layers")
_CONTENT = re.compile(r"ufo-[0-9a-f]{16}")
_ABANDONED_AFTER_SECONDS = 3600
Manifest = dict[str, Any]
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
    folder = Path(path).expanduser().absolute()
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


def save(solver: Solver, settings: dict[str, Any], path: StrPath, *, inside: bool = False) -> None:
    """`inside` says that the base model's own files lie in the same folder."""
    check_destination(path)
    folder = Path(path).expanduser().absolute()
    previous = _read_manifest(folder).get("content") if (folder / MANIFEST).exists() else None
    content = folder / f"ufo-{uuid.uuid4().hex[:16]}"
    manifest = _describe(solver, inside) | {"settings": settings, "content": content.name}
    try:
        content.mkdir(parents=True)
        _write_content(solver, content)
        manifest["files"] = _file_sizes(content)
        write_atomically(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
    except BaseException as error:
        # Ctrl-C can land just after the manifest is replaced.
        if not (folder / MANIFEST).exists() or _read_manifest(folder)["content"] != content.name:
            shutil.rmtree(content, ignore_errors=True)
        if isinstance(error, OSError):
            raise InputError(
                f"could not save to {folder} ({error.strerror or error}); any model saved there "
                "before is whole. Free some disk space, or choose another folder"
            ) from error
        raise
    for old in _contents(folder):
        abandoned = time.time() - old.stat().st_mtime > _ABANDONED_AFTER_SECONDS
        if old != content and (old.name == previous or abandoned):
            shutil.rmtree(old, ignore_errors=True)


def _identify(backbone: Backbone) -> Manifest:
    name, revision, _ = backbone.location
    return {"name": name, "revision": revision, "fingerprint": backbone.fingerprint}


def _describe(solver: Solver, inside: bool) -> Manifest:
    scorer, blend, task = solver.scorer, solver.blend, solver.task
    backbone, adaptation = scorer.encoder.backbone, scorer.adaptation
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "base_model": _identify(backbone)
        | {"role": backbone.role}
        | ({"name": "."} if inside else {}),
        "task": registry.to_settings(task)
        if registry.is_builtin(task)
        else {"kind": "custom", "class": type(task).__name__, "labels": _own_labels(task)},
        # Not read today. It lets a release that words labels anew keep this model's wording.
        "hypotheses": list(task.hypotheses) if isinstance(task, Classification) else None,
        "max_length": scorer.max_length,
        "cut": scorer.cut,
        "scale": solver.scale,
        "adaptation": adaptation
        and {
            "head": dataclasses.asdict(adaptation.head),
            "depth": adaptation.depth,
            "offset": adaptation.offset,
        },
        "blend": blend
        and {
            "encoder": _identify(blend.encoder.encoder.backbone),
            "prefix": blend.encoder.prefix,
            "weights": blend.weights._asdict(),
            "worded": blend.worded.tolist(),
            "shortlist": blend.shortlist_size,
        },
    }


def _own_labels(task: Task) -> list[Any] | None:
    """The labels that a subclass of a built-in task learnt while fitting."""
    labels = getattr(task, "labels", None) if hasattr(task, "with_labels") else None
    return None if labels is None else list(labels)


def _write_content(solver: Solver, content: Path) -> None:
    from ufo_jax.training.checkpoints import write_arrays

    tree: dict[str, Any] = {}
    if adaptation := solver.scorer.adaptation:
        tree["prototypes"] = adaptation.prototypes
        tree["params"] = {
            part: weights
            for part, weights in adaptation.params.items()
            if not is_frozen(part, adaptation.depth, adaptation.head)
        }
    if solver.blend:
        tree["text"] = solver.blend.prototypes._asdict()
    write_arrays(content / "weights", 0, flatten_dict(tree, sep=":"))
    (content / "examples.json").write_text(json.dumps([one._asdict() for one in solver.memory]))
    for file in _file_sizes(content):
        with (content / file).open("rb+") as written:
            os.fsync(written.fileno())


def _file_sizes(content: Path) -> dict[str, int]:
    files = sorted(file for file in content.rglob("*") if file.is_file())
    return {file.relative_to(content).as_posix(): file.stat().st_size for file in files}


def _read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not file.is_file():
        raise InputError(
            f"{file} is missing, so {folder} is not a saved model; give the whole folder that "
            "fit or save wrote"
        )
    try:
        manifest = json.loads(file.read_bytes())
        ours, newer = manifest["format"] == FORMAT, manifest["format_version"] > FORMAT_VERSION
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


def load(path: StrPath, task: Task | None, precision: str) -> tuple[Solver, dict[str, Any]]:
    """The solver, and the settings that it was fitted with."""
    folder = Path(path).expanduser().absolute()
    manifest = _read_manifest(folder)
    try:
        return _rebuild(folder, _migrated(manifest), task, precision), {
            name: manifest["settings"][name] for name in SETTINGS
        }
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise InputError(
            f"the model in {folder} is damaged ({error!r}); restore it, or fit it again"
        ) from error


def _migrated(manifest: Manifest) -> Manifest:
    if manifest["format_version"] < 2 and manifest["blend"]:
        return manifest | {"blend": manifest["blend"] | {"prefix": ""}}
    return manifest


def _saved_task(folder: Path, saved: Manifest, given: Any) -> Task:
    if saved["kind"] != "custom":
        if given is not None:
            raise InputError(f"{folder} holds its own {saved['kind']} task; leave task= out")
        return registry.from_settings(saved)
    if given is None:
        raise InputError(
            f"{folder} was fitted for the custom task {saved['class']}; open it in Python with "
            f"ufo_jax.load(path, task={saved['class']}(...))"
        )
    require_task(given)
    if saved["labels"] is not None and hasattr(given, "with_labels"):
        given = given.with_labels(saved["labels"])
        if list(given.labels) != saved["labels"]:
            raise InputError(f"{folder} was fitted with labels={saved['labels']}; give those")
    return given


def _reopen(folder: Path, saved: Manifest, opener: Callable[[str], Any]) -> Any:
    """Open a base model, and make sure that it is the one that the weights were trained on."""
    try:
        opened = opener(str(folder) if saved["name"] == "." else saved["name"])
    except InputError as error:
        raise InputError(
            f"{folder} needs its base model: {error}. If that has moved, correct its name in "
            f"{MANIFEST}"
        ) from error
    if opened.encoder.backbone.fingerprint != saved["fingerprint"]:
        raise InputError(
            f"the base model {saved['name']} is not the one that {folder} was fitted on; "
            "restore that one, or fit again"
        )
    return opened


def _rebuild(folder: Path, manifest: Manifest, given: Task | None, precision: str) -> Solver:
    from ufo_jax.training.checkpoints import read_arrays

    task = _saved_task(folder, manifest["task"], given)
    content = folder / manifest["content"]
    found = _file_sizes(content)
    for file, size in manifest["files"].items():
        if found.get(file) != size:
            raise InputError(
                f"{content / file} is missing or cut short; copy the whole folder again, "
                "or fit again"
            )
    base = manifest["base_model"]
    scorer = _reopen(
        folder,
        base,
        lambda name: zero_shot_scorer(
            name, precision, manifest["max_length"], base["role"], base["revision"]
        ),
    )
    try:
        tree = unflatten_dict(read_arrays(content / "weights", 0), sep=":")
    except InputError as error:
        raise InputError(f"{error}; copy the whole folder again, or fit again") from error
    adaptation = blend = None
    if saved := manifest["adaptation"]:
        head, params = Head(**saved["head"]), tree["params"]
        adaptation = Adaptation(head, saved["depth"], params, tree["prototypes"], saved["offset"])
    if saved := manifest["blend"]:
        if not isinstance(task, Classification):
            raise InputError(f"{folder} was fitted for classification; give that task")
        bfloat16, revision = scorer.encoder.sizes.bfloat16, saved["encoder"]["revision"]
        encoder = _reopen(
            folder, saved["encoder"], lambda name: SentenceEncoder.load(name, bfloat16, revision)
        )
        encoder = dataclasses.replace(encoder, prefix=saved["prefix"])
        weights = BlendWeights(**saved["weights"])
        prototypes_of_text, worded = TextPrototypes(**tree["text"]), np.array(saved["worded"], int)
        blend = Blend(task, encoder, prototypes_of_text, weights, worded, saved["shortlist"])
    memory = [Remembered(**one) for one in json.loads((content / "examples.json").read_bytes())]
    scorer = dataclasses.replace(scorer, cut=manifest["cut"], adaptation=adaptation)
    return Solver(task, scorer, float(manifest["scale"]), blend, memory)

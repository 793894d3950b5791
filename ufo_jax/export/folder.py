"""Write the folder: as a draft, which takes the place of an older export once it is checked."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ufo_jax import __version__
from ufo_jax.errors import InputError
from ufo_jax.export.description import Description, describe
from ufo_jax.fitting.solver import Solver
from ufo_jax.graphs.sessions import require_onnx
from ufo_jax.paths import local_path
from ufo_jax.pickling import Dormant
from ufo_jax.tasks.items import plain

if TYPE_CHECKING:
    from ufo_jax.export.check import Agreement

FORMAT = "ufo-jax export"
PRECISIONS = ("float32", "int8")
# A folder is a model while it has the last.
_ENTRIES = ("entailment", "encoder", "arrays.npz", "requirements.txt", "predict.py", "model.json")
_DRAFT = ".ufo-jax-draft-"
_REQUIREMENTS = "numpy>=2.0\nonnxruntime>=1.22\ntokenizers>=0.22,<1\n"


def check_destination(path: str | os.PathLike[str]) -> Path:
    folder = local_path(path, "the folder to export to")
    if folder.is_file():
        raise InputError(f"{folder} is a file; give a folder to export to")
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if json.loads((folder / "model.json").read_bytes())["format"] == FORMAT:
            return folder
    if folder.is_dir() and any(not one.name.startswith(".") for one in folder.iterdir()):
        raise InputError(f"{folder} holds other files than an export; give a new or empty folder")
    return folder


def export(
    solver: Solver, columns: Mapping[str, str], path: str | os.PathLike[str], precision: str
) -> "Agreement":
    if precision not in PRECISIONS:
        raise InputError(f"an export's precision is {precision!r}; use {' or '.join(PRECISIONS)}")
    folder = check_destination(path)
    if any(one and one.runner.precision != "float32" for one in solver.predictor.models):
        solver = Dormant.of(solver).wake("float32")
    description = describe(solver, columns)
    require_onnx("export")
    from ufo_jax.export.check import check

    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as draft:
            _write(solver, description, Path(draft), precision)
            agreement = check(solver, Path(draft), precision)
            _replace(folder, Path(draft))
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


def _write(solver: Solver, description: Description, folder: Path, precision: str) -> None:
    from ufo_jax.export.networks import write_encoder, write_scorer

    settings = {"format": FORMAT, "written_by": __version__, "precision": precision}
    settings |= description.settings
    scorer, encoder = solver.predictor.models
    parts = {}
    try:
        if scorer:
            parts["entailment"] = write_scorer(scorer, folder / "entailment", precision)
        if encoder:
            parts["encoder"] = write_encoder(encoder, folder / "encoder", precision)
    except NotImplementedError as error:
        raise InputError(f"export cannot carry {error}; serve it with ufo_jax.load") from error
    np.savez(folder / "arrays.npz", allow_pickle=False, **description.arrays)
    (folder / "requirements.txt").write_text(_REQUIREMENTS)
    shutil.copyfile(Path(__file__).with_name("predict.py"), folder / "predict.py")
    (folder / "model.json").write_text(json.dumps(settings | parts, indent=1, default=plain) + "\n")


def _replace(folder: Path, draft: Path) -> None:
    for name in reversed(_ENTRIES):
        if (folder / name).exists():
            (folder / name).rename(draft / f"old-{name}")
    for name in _ENTRIES:
        if (draft / name).exists():
            (draft / name).rename(folder / name)

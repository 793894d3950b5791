"""A run's checkpoints."""

import shutil
from pathlib import Path
from typing import TypeVar

import jax
import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.store.arrays import Arrays
from ufo_jax.store.orbax_arrays import read_arrays, write_arrays

Tree = TypeVar("Tree")


def _named_leaves(tree: object) -> Arrays:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator=":"): leaf for path, leaf in leaves}


class Checkpoints:
    """A run's two latest checkpoints: the older stands in if the newer is damaged."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _steps(self) -> list[int]:
        return sorted(int(path.name) for path in self._folder.glob("*") if path.name.isdigit())

    def save(self, step: int, tree: object) -> None:
        write_arrays(self._folder, step, _named_leaves(tree))
        for old in self._steps()[:-2]:
            shutil.rmtree(self._folder / str(old))

    def restore(self, like: Tree) -> tuple[int, Tree] | None:
        """The latest readable checkpoint, which must have the structure and shapes of `like`."""
        expected = _named_leaves(like)
        unreadable = []
        for step in reversed(self._steps()):
            try:
                arrays = read_arrays(self._folder, step)
            except InputError as error:
                notices.warning("%s; going back before it", error)
                unreadable.append(step)
                continue
            for damaged in unreadable:
                aside = self._folder / f"damaged-{damaged}"
                shutil.rmtree(aside, ignore_errors=True)
                (self._folder / str(damaged)).rename(aside)
            if jax.tree.map(np.shape, arrays) != jax.tree.map(np.shape, expected):
                raise InputError(
                    f"the checkpoint {self._folder / str(step)} is of another model or recipe; "
                    "use a new workdir"
                )
            return step, jax.tree.unflatten(
                jax.tree.structure(like), [arrays[name] for name in expected]
            )
        if unreadable:
            raise InputError(
                f"no checkpoint in {self._folder} can be read; restore that folder, or delete it "
                "to start again"
            )
        return None

"""A base model's ONNX graphs, which is how a CPU runs it unless JAX is asked for.

They start at once, and multiply integers, which XLA does slowly. Making them needs JAX and takes
up to a minute, so they are cached on disk.
"""

import atexit
import contextlib
import copy
import functools
import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ufo_jax.errors import InputError, notices
from ufo_jax.inference.encoder import Adaptation, Checkpoint, PairOutputs, Role
from ufo_jax.inference.onnx_encoder import DESCRIPTION, OnnxEncoder
from ufo_jax.inference.sessions import Session
from ufo_jax.paths import cache_root
from ufo_jax.pretrained.hub import Location
from ufo_jax.pretrained.sharing import shared
from ufo_jax.runtime.activation_cache import Cache, through
from ufo_jax.store.arrays import split_arrays

_MOST_CACHED_BYTES = 4 << 30
_PACKAGE = Path(__file__).parents[1]
_GRAPH_SOURCES = ("graphs/*.py", "models/*.py", "data/tokens.py", "data/builtin_source.tsv")


class Source(NamedTuple):
    """All that a folder of graphs is made from."""

    location: Location
    role: Role
    precision: str
    adaptation: Adaptation | None = None


class CachedGraphs(OnnxEncoder):
    """It makes its folder in the cache, and makes it again if that is damaged or removed."""

    cache: Cache | None = None

    def __init__(self, source: Source) -> None:
        self._source = source
        try:
            super().__init__(_place(source), source.adaptation)
        except InputError:
            super().__init__(_prepare(source), source.adaptation)
        with contextlib.suppress(OSError):
            os.utime(self.folder)

    def encode_pairs(self, sequences: Sequence[np.ndarray]) -> PairOutputs:
        if self.cache is None or self.cache.closed:
            return super().encode_pairs(sequences)
        encode = super().encode_pairs
        rows = through(self.cache, self.folder.name, sequences, lambda new: encode(new).as_rows())
        return PairOutputs.of_rows(np.array(rows, np.float32), self.traits.width)

    def token_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return through(self.cache, self.folder.name, sequences, super().token_states)

    def frozen_and_tuned(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return through(self.cache, f"{self.folder.name} both", sequences, super().frozen_and_tuned)

    def tapped_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        return through(self.cache, f"{self.folder.name} words", sequences, super().tapped_states)

    def _open_session(self, graph: str, one_core: bool) -> Session:
        try:
            return super()._open_session(graph, one_core)
        except InputError:
            self._describe(_prepare(self._source))
            return super()._open_session(graph, one_core)


def open_graphs(source: Source, cache: Cache | None) -> CachedGraphs:
    if source.adaptation:
        encoder = CachedGraphs(source)
    else:
        encoder = _untrained(source, source.location.stamps())
    if cache is not None:
        # The copy shares the sessions, and keeps the shared encoder alive for others to find.
        original, encoder = encoder, copy.copy(encoder)
        vars(encoder).update(cache=cache, original=original, tokenizer=original.tokenizer)
    return encoder


@shared
def _untrained(source: Source, stamps: object) -> CachedGraphs:
    return CachedGraphs(source)


def cached_checkpoint(source: Source) -> Checkpoint | None:
    """What the model is, without reading it, if the cache has its graphs."""
    with contextlib.suppress(InputError):
        return OnnxEncoder(_place(source)).checkpoint
    return None


def _place(source: Source) -> Path:
    location, role, precision, adaptation = source
    fields, arrays = split_arrays(adaptation._asdict() if adaptation else {})
    known = location.name, location.revision, location.stamps(), role, precision, fields
    digest = hashlib.sha256(_code_digest() + repr(known).encode())
    for array in arrays.values():
        digest.update(array.data)
    return cache_root() / "graphs" / digest.hexdigest()[:32]


def _prepare(source: Source) -> Path:
    from ufo_jax.graphs.folder import write_encoder
    from ufo_jax.models.backbone import load_backbone

    location, role, precision, adaptation = source
    backbone, folder = load_backbone(location.name, role, location.revision), _place(source)
    if precision == "int8":
        notices.info("Preparing %s in int8, which is done once", location.name)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            write_encoder(backbone, adaptation, precision, Path(draft))
            _keep(Path(draft), folder)
    except OSError as error:
        notices.warning(
            "could not keep the prepared model in %s (%s), so each process prepares it anew; set "
            "UFO_JAX_CACHE to a folder with room",
            *(folder.parent, error.strerror or error),
        )
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        write_encoder(backbone, adaptation, precision, folder)
    return folder


def _keep(draft: Path, folder: Path) -> None:
    """Move it in with its description last, and remove the least recently used past the limit."""
    folder.mkdir(exist_ok=True)
    for file in sorted(draft.iterdir(), key=lambda file: file.name == DESCRIPTION):
        with file.open("rb+") as written:
            os.fsync(written.fileno())
        file.replace(folder / file.name)
    with contextlib.suppress(OSError):  # Another process may be tidying too.
        room = _MOST_CACHED_BYTES
        for kept in sorted(folder.parent.iterdir(), key=lambda one: -one.stat().st_mtime):
            room -= sum(file.stat().st_size for file in kept.iterdir())
            if room < 0 and kept not in (folder, draft):
                shutil.rmtree(kept)


@functools.cache
def _code_digest() -> bytes:
    """Another release's graphs are never taken for this one's."""
    files = sorted(file for pattern in _GRAPH_SOURCES for file in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()

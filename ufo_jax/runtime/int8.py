"""Whole passes in int8 on ONNX Runtime, since XLA multiplies integers slowly on a CPU."""

import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from ufo_jax.data import packing
from ufo_jax.data.source import load_source
from ufo_jax.errors import notices
from ufo_jax.graphs.sessions import Session, feed, open_session, require_onnx, usable_cores
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.family import Params
from ufo_jax.models.forward import Outputs
from ufo_jax.paths import cache_root
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.runner import Placed, Runner, Sequences, Summaries, Weights

if TYPE_CHECKING:
    from ufo_jax.graphs.graph import Graph

_BATCH_TOKENS = 256
_SAMPLE_BATCH_TOKENS = 512
_MOST_CACHED_BYTES = 4 << 30
_SHORT_SAMPLES = 30
_SENTENCES_IN_LONG_SAMPLES = (4, 8, 24)  # Long texts reach values that short ones never do.
_PACKAGE = Path(__file__).parents[1]
_GRAPH_SOURCES = ("graphs/*.py", "models/*.py", "runtime/int8.py", "data/builtin_source.tsv")
_opening = threading.Lock()


class Int8Runner(Runner):
    """Training needs passes that stop or start partway, and those stay in float32."""

    def __init__(self, backbone: Backbone) -> None:
        require_onnx("precision int8")
        super().__init__(backbone, bfloat16=False)
        self.precision = "int8"

    def summaries(
        self,
        sequences: Sequences,
        taps: Sequence[int] = (),
        weights: Weights | None = None,
        depth: int = 0,
        cache: Cache | None = None,
    ) -> Summaries:
        # From the tokens even where frozen layers are cached, so that a cache changes no answer.
        return super().summaries(sequences, taps, weights, 0, cache)

    def _passes(
        self,
        inputs: Sequences,
        sides: Sequences,
        first: int | None,
        stop: int | None,
        taps: Sequence[int],
        weights: Weights,
    ) -> Iterator[tuple[packing.Layout, Any]]:
        if not inputs or first is not None or stop not in (None, self.architecture.layers):
            yield from super()._passes(inputs, sides, first, stop, taps, weights)
            return
        layouts = packing.tight_batches([len(tokens) for tokens in inputs], _BATCH_TOKENS)
        # Given enough batches, a core for each beats sharing every operator among the cores.
        side_by_side = len(layouts) >= 2 * usable_cores() > 2
        session = self._session(weights[0], stop, tuple(taps), side_by_side)
        names = [output.name for output in session.get_outputs()]

        def run(layout: packing.Layout) -> tuple[packing.Layout, Outputs]:
            found = dict(zip(names, session.run(names, feed(layout, inputs, sides)), strict=True))
            means = {tap: found["means"][:, place] for place, tap in enumerate(taps)}
            return layout, Outputs(means, *map(found.get, ("states", "features", "logits")))

        with ThreadPoolExecutor(usable_cores()) as pool:
            yield from (pool.map if side_by_side else map)(run, layouts)

    def _session(
        self, weights: Placed, stop: int | None, taps: tuple[int, ...], one_core: bool
    ) -> Session:
        if (key := (stop, taps, one_core)) not in weights.sessions:
            with _opening:
                if key not in weights.sessions:
                    trained = {} if weights is self.weights[0] else weights.params
                    weights.sessions[key] = _open(self.backbone, trained, *key)
        return weights.sessions[key]


def int8_graph(
    backbone: Backbone, trained: Params, stop: int | None, taps: Sequence[int]
) -> "Graph":
    """`backbone_graph`, with its scales set on the built-in source pairs."""
    from ufo_jax.graphs.passes import backbone_graph
    from ufo_jax.graphs.quantise import quantise

    tokenizer, room = backbone.tokenizer, backbone.architecture.max_length
    source = load_source("builtin")[0]
    spacing = len(source) // _SHORT_SAMPLES
    texts = [pair[:2] for pair in source[::spacing]]
    for offset, count in enumerate(_SENTENCES_IN_LONG_SAMPLES, 1):
        joined = " ".join(pair.premise for pair in source[offset::spacing][:count])
        texts.append((joined, source[offset].hypothesis))
    samples = []
    for premise, hypothesis in map(tokenizer.encode, texts):
        claim = hypothesis[: room // 4]
        premise = premise[: room - tokenizer.pair_markers - len(claim)]
        alone = backbone.role == "sentence"
        samples.append(
            tokenizer.single(premise + claim) if alone else tokenizer.pair(premise, claim)
        )
    sides = [tokenizer.sides(tokens) for tokens in samples]
    layouts = packing.tight_batches([len(tokens) for tokens in samples], _SAMPLE_BATCH_TOKENS)
    graph = backbone_graph(backbone.architecture, backbone.params | trained, stop, taps)
    return quantise(graph, (feed(layout, samples, sides) for layout in layouts))


def _open(
    backbone: Backbone, trained: Params, stop: int | None, taps: Sequence[int], one_core: bool
) -> Session:
    """From the cache on disk, since quantising takes up to a minute."""
    name, revision, place = backbone.location
    stamps = [file.stat().st_mtime_ns for file in sorted(place.glob("*.safetensors"))]
    known = name, revision, stamps, backbone.fingerprint, backbone.role, stop, taps
    digest = hashlib.sha256(_code_digest() + repr(known).encode())
    for leaf in jax.tree.leaves({part: trained[part] for part in trained.keys() & backbone.params}):
        digest.update(np.ascontiguousarray(leaf).data)
    folder = cache_root() / "int8" / digest.hexdigest()[:32]
    with contextlib.suppress(Exception):  # Absent or damaged; ONNX Runtime raises many types.
        session = open_session(folder / "model.onnx", one_core)
        with contextlib.suppress(OSError):
            os.utime(folder)
        return session
    notices.info("Preparing %s in int8, which is done once", name)
    graph = int8_graph(backbone, trained, stop, taps)
    try:
        _keep(graph, folder)
    except OSError as error:
        notices.warning(
            "could not keep the int8 model in %s (%s), so each process prepares it anew; set "
            "UFO_JAX_CACHE to a folder with room",
            *(folder.parent, error.strerror or error),
        )
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            graph.write(Path(scratch) / "model.onnx")
            return open_session(Path(scratch) / "model.onnx", one_core)
    return open_session(folder / "model.onnx", one_core)


def _keep(graph: "Graph", folder: Path) -> None:
    """Write it whole or not at all, and remove the least recently used past the limit."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
        graph.write(Path(draft) / "model.onnx")
        folder.mkdir(exist_ok=True)
        for name in ("model.data", "model.onnx"):
            with (Path(draft) / name).open("rb+") as written:
                os.fsync(written.fileno())
            (Path(draft) / name).replace(folder / name)
    with contextlib.suppress(OSError):  # Another process may be tidying too.
        room = _MOST_CACHED_BYTES
        for kept in sorted(folder.parent.iterdir(), key=lambda one: -one.stat().st_mtime):
            room -= sum(file.stat().st_size for file in kept.iterdir())
            if room < 0 and kept != folder:
                shutil.rmtree(kept)


@functools.cache
def _code_digest() -> bytes:
    """Another release's graphs are never taken for this one's."""
    files = sorted(file for pattern in _GRAPH_SOURCES for file in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()

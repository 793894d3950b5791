"""Finds a base model, checks that it is the one meant, and opens it on a back end.

It imports JAX only where that is the back end, or where graphs must first be made.
"""

import dataclasses
import functools
import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Adaptation, Checkpoint, Encoder
from ufo_jax.inference.sentences import SentenceEncoder
from ufo_jax.pretrained import declaration, hub
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.runtime.graph_cache import Source, cached_checkpoint, open_graphs

PRECISIONS = ("auto", "float32", "bfloat16", "int8")
# Those on which int8 was measured to lose no accuracy. Another model's outliers may be worse.
_SAFE_IN_INT8 = {
    *(hub.ALIASES[name] for name in ("small", "base", "large", "deberta")),
    declaration.DEFAULT_ENCODER,
}
_first_process: int | None = None  # A fork inherits it.


def refuse_after_fork() -> None:
    """Call before any work on a model. A fork has none of its threads, and would hang."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise InputError(
            "this process was forked from one that had already used a model, and JAX cannot run "
            "after a fork; start the workers with multiprocessing.get_context('spawn'), or load "
            "the model in each worker and not before the fork"
        )


@functools.cache
def has_accelerator() -> bool:
    """JAX takes seconds to import, so it is asked only if a plug-in for one is installed."""
    if not any(map(importlib.util.find_spec, ("jax_plugins", "libtpu"))):
        return False
    import jax

    return jax.default_backend() != "cpu"


@dataclasses.dataclass(frozen=True)
class Opener:
    """Opens the encoders of one model.

    Attributes:
        bases: folders that are, or that hold, base models which have moved.
        home: the saved model's folder, beside and inside which a base model is looked for too.
        cache: keeps what the frozen layers make of each sequence.
        prefers_jax: whether "auto" stays on JAX in float32 on a CPU, as research runs do.
    """

    precision: str = "auto"
    bases: Sequence[Path] = ()
    home: Path | None = None
    cache: Cache | None = None
    prefers_jax: bool = False

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InputError(f"precision is {self.precision!r}; use one of {', '.join(PRECISIONS)}")

    def encoder(
        self,
        part: str,
        checkpoint: Checkpoint,
        adaptation: Adaptation | None = None,
        fitted_in: str | None = None,
    ) -> Encoder:
        """`fitted_in` is the precision that a model had, which "auto" keeps on a CPU."""

        def graphs_at(location: hub.Location) -> Source | None:
            precision = self._graph_precision(location.name, fitted_in)
            return Source(location, checkpoint.role, precision, adaptation) if precision else None

        location = self._locate(checkpoint, graphs_at)
        if source := graphs_at(location):
            return open_graphs(source, self.cache)
        from ufo_jax.models.backbone import load_backbone
        from ufo_jax.runtime.jax_encoder import JaxEncoder, runner_at

        backbone = load_backbone(location.name, checkpoint.role, location.revision)
        return JaxEncoder(runner_at(backbone, self.precision), adaptation, self.cache)

    def sentence_encoder(self, name: str, max_length: int = 512) -> SentenceEncoder:
        """As its own files declare it."""
        encoder = self.encoder("encoder", Checkpoint(name, role="sentence"))
        spec, dense = declaration.read_spec(encoder)
        spec = spec._replace(max_length=min(spec.max_length, max_length))
        return SentenceEncoder(encoder, spec, dense)

    def _graph_precision(self, name: str, fitted_in: str | None) -> str | None:
        """None where JAX runs the model."""
        if self.precision == "int8":
            return "int8"
        if self.precision != "auto" or self.prefers_jax or has_accelerator():
            return None
        rounds = fitted_in == "int8" if fitted_in else name in _SAFE_IN_INT8
        return "int8" if rounds else "float32"

    def _locate(
        self, wanted: Checkpoint, graphs_at: Callable[[hub.Location], Source | None]
    ) -> hub.Location:
        name = str(self.home) if wanted.name == "." and self.home else wanted.name
        if wanted.fingerprint is None:
            return hub.locate(name, wanted.revision)
        for folder in self._other_places(wanted):
            try:
                if _is(wanted, location := hub.locate(folder), graphs_at(location)):
                    return location
            except InputError:  # It is some other model.
                continue
        holder, mend = self.home or "the model", "--base FOLDER (base=)"
        try:
            if _is(wanted, location := hub.locate(name, wanted.revision), graphs_at(location)):
                return location
        except InputError as error:
            raise InputError(
                f"{holder} needs its base model {name}: {error}. If that has moved, give {mend}"
            ) from error
        raise InputError(
            f"the base model {name} is not the one that {holder} was fitted on: its weights, "
            f"config.json or tokenizer differ; restore that one, give it with {mend}, or fit again"
        )

    def _other_places(self, wanted: Checkpoint) -> Iterator[Path]:
        listed = os.environ.get("UFO_JAX_BASES", "").split(os.pathsep)
        for base in (*self.bases, *(Path(one).expanduser() for one in listed if one)):
            found = (*base.glob("config.json"), *sorted(base.glob("*/config.json")))
            yield from (file.parent.absolute() for file in found)
        if self.home and wanted.name != ".":
            near = (folder / Path(wanted.name).name for folder in (self.home, self.home.parent))
            # Where the recorded folder is still there, it is the one meant, changed or not.
            yield from (one for one in near if one.is_dir() and not Path(wanted.name).is_dir())


def _is(wanted: Checkpoint, location: hub.Location, graphs: Source | None) -> bool:
    if not (found := graphs and cached_checkpoint(graphs)):
        from ufo_jax.models.backbone import load_backbone

        found = load_backbone(location.name, wanted.role, location.revision).checkpoint
    return wanted.admits(found)

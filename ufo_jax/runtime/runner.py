"""Runs a backbone over token sequences, packed, on this host's devices.

Axes: N sequences, T taps, D model width.
"""

import dataclasses
import itertools
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from ufo_jax.data import packing
from ufo_jax.data.episodes import TRAINABLE_LAYERS
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.family import Packed, Params, layer_name
from ufo_jax.models.forward import Outputs, Stage, compiled, forward
from ufo_jax.models.layers import as_bfloat16_kernel
from ufo_jax.pausing import may_pause, pause
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import Cache, through, through_together

Sequences = Sequence[np.ndarray]
_BATCHES_IN_FLIGHT = 2
_CACHED_AT_ONCE = 512  # Sequences whose activations are in memory together.


class Activations(NamedTuple):
    """One sequence after some layers, with its `token_means` at the taps that it has passed."""

    states: np.ndarray  # [tokens, D]
    means: np.ndarray  # [T, 2, D]


class Summaries(NamedTuple):
    """What a whole pass leaves of each sequence."""

    logits: np.ndarray  # [N, 3]
    features: np.ndarray  # [N, D]
    means: np.ndarray  # [N, T, 2, D]


class Placed(Mapping[str, Params]):
    """Host parameters whose parts move to `device` when first used. `rest` has the other parts."""

    def __init__(
        self, params: Params, device: jax.Device, kernels: set[str], rest: Mapping[str, Params]
    ) -> None:
        self.params, self._device, self._kernels, self._rest = params, device, kernels, rest
        self._placed: Params = {}

    def __getitem__(self, part: str) -> Params:
        if part not in self.params:
            return self._rest[part]
        if part not in self._placed:
            placed = jax.device_put(self.params[part], self._device)
            for name, module in placed.items() if part in self._kernels else ():
                if "weight" in module:
                    kernel = as_bfloat16_kernel(module["weight"])
                    placed[name] = {"kernel": kernel, "bias": module["bias"]}
            self._placed[part] = placed
        return self._placed[part]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._rest, *self.params]))

    def __len__(self) -> int:
        return len(list(iter(self)))


Weights = Sequence[Placed]  # One for each local device.


class Runner:
    """A backbone on this host's devices, which take batches in turns."""

    def __init__(self, backbone: Backbone, bfloat16: bool) -> None:
        devices.keep_compilations()
        self.backbone = backbone
        self.architecture = dataclasses.replace(backbone.architecture, bfloat16=bfloat16)
        self.precision = "bfloat16" if bfloat16 else "float32"
        self.weights: Weights = ()
        on_cpu = jax.default_backend() == "cpu"
        # Placing the table of words would copy up to 0.8 GB, of which a batch reads little.
        embeddings = dict(backbone.params["embeddings"])
        self._words = embeddings.pop("words") if on_cpu else None
        self.weights = self.place(backbone.params | {"embeddings": embeddings})
        # Zero-shot scoring caches activations here, where adapted models will look for them.
        self.usual_depth = max(0, self.architecture.layers - TRAINABLE_LAYERS)
        self._batch_tokens = packing.BATCH_TOKENS * (1 if on_cpu else 8)

    def place(self, params: Params) -> Weights:
        """`params` in place of those parts of the checkpoint."""
        whole_layers = range(self.architecture.layers - 1) if self.architecture.bfloat16 else ()
        kernels = set(map(layer_name, whole_layers))
        return [
            Placed(params, device, kernels, self.weights[number] if self.weights else {})
            for number, device in enumerate(jax.local_devices())
        ]

    def activations(
        self,
        sequences: Sequences,
        depth: int,
        taps: Sequence[int] = (),
        cache: Cache | None = None,
        *,
        together: bool = False,
    ) -> list[Activations]:
        """After the lowest `depth` layers of the checkpoint. `together` caches them as one."""
        passed = [tap for tap in taps if tap <= depth]

        def compute(new: Sequences) -> list[np.ndarray]:
            return self._run(new, None, None, depth, passed, self.weights)

        scope = self.scope(f"depth {depth} taps {passed}")
        found = (through_together if together else through)(cache, scope, sequences, compute)
        width = self.architecture.width
        return [
            Activations(rows[: len(tokens)], rows[len(tokens) :].reshape(len(passed), 2, width))
            for rows, tokens in zip(found, sequences, strict=True)
        ]

    def summaries(
        self,
        sequences: Sequences,
        taps: Sequence[int] = (),
        weights: Weights | None = None,
        depth: int = 0,
        cache: Cache | None = None,
        weights_name: str = "",
    ) -> Summaries:
        """The whole pass. `weights` may differ from the checkpoint's from layer `depth` up.

        What they give is cached only if they have a name.
        """

        def compute(new: Sequences) -> list[np.ndarray]:
            if cache is None or cache.closed or depth == 0:
                return self._run(new, None, None, None, taps, weights or self.weights)
            found = []
            for first in range(0, len(new), _CACHED_AT_ONCE):
                some = new[first : first + _CACHED_AT_ONCE]
                frozen = self.activations(some, depth, taps, cache)
                found += self._run(some, frozen, depth, None, taps, weights or self.weights)
            return found

        scope = self.scope(f"taps {list(taps)}{weights_name}")
        found = through(None if weights and not weights_name else cache, scope, sequences, compute)
        count, width = len(sequences), self.architecture.width
        rows = np.array(found, np.float32).reshape(count, 2 + 2 * len(taps), width)
        return Summaries(
            rows[:, 0, :3], rows[:, 1], rows[:, 2:].reshape(count, len(taps), 2, width)
        )

    def token_states(
        self,
        sequences: Sequences,
        weights: Weights | None,
        depth: int,
        layers: int,
        cache: Cache | None,
    ) -> list[np.ndarray]:
        """Each sequence's [tokens, D] output of the lowest `layers`."""

        def compute(new: Sequences) -> list[np.ndarray]:
            if cache is None or cache.closed:
                return self._run(new, None, None, layers, (), weights or self.weights)
            frozen = self.activations(new, depth, (), cache)
            return self._run(new, frozen, depth, layers, (), weights or self.weights)

        scope = self.scope(f"depth {layers} taps []")
        return through(None if weights else cache, scope, sequences, compute)

    def tapped_states(self, sequences: Sequences, cache: Cache | None) -> list[np.ndarray]:
        """Each sequence's [tokens, T, D] states at the word taps of the checkpoint."""
        taps = self.architecture.word_taps

        def compute(new: Sequences) -> list[np.ndarray]:
            found, frozen = [], None
            for first, stop in zip([None, *taps], taps, strict=False):
                found.append(self._run(new, frozen, first, stop, (), self.weights))
                frozen = [Activations(states, states[:0]) for states in found[-1]]
            return [np.stack(states, 1) for states in zip(*found, strict=True)]

        return through(cache, self.scope(f"states {list(taps)}"), sequences, compute)

    def scope(self, stage: str) -> str:
        """What a cache files this checkpoint's results of `stage` under."""
        return f"{self.backbone.checkpoint} {self.precision} {stage}"

    def _run(
        self,
        sequences: Sequences,
        frozen: Sequence[Activations] | None,
        first: int | None,
        stop: int | None,
        taps: Sequence[int],
        weights: Weights,
    ) -> list[np.ndarray]:
        """One array a sequence, as the cache keeps it: rows of D, which end with the means.

        Before those stand its states, or with no `stop` its logits and its feature.
        """
        width, found = self.architecture.width, {}
        inputs = sequences if frozen is None else [one.states for one in frozen]
        sides = [self.backbone.tokenizer.sides(tokens) for tokens in sequences]
        for layout, outputs in self._passes(inputs, sides, first, stop, taps, weights):
            for slot, (member, start) in enumerate(zip(layout.members, layout.starts, strict=True)):
                if stop is None:
                    rows = [np.pad(outputs.logits[slot], (0, width - 3)), outputs.feature[slot]]
                else:
                    rows = [outputs.states.reshape(-1, width)[start : start + len(sides[member])]]
                rows += [frozen[member].means.reshape(-1, width)] if frozen else []
                found[member] = np.vstack(rows + [means[slot] for means in outputs.means.values()])
        return [found[index] for index in range(len(sequences))]

    def _passes(
        self,
        inputs: Sequences,
        sides: Sequences,
        first: int | None,
        stop: int | None,
        taps: Sequence[int],
        weights: Weights,
    ) -> Iterator[tuple[packing.Layout, Any]]:
        """Each batch, with its `Outputs` on the host."""
        pending: deque[tuple[packing.Layout, Outputs]] = deque()
        layouts = packing.batches([len(one) for one in sides], self._batch_tokens)
        turns = devices.local_numbers()
        wrap = _pausing if may_pause() else compiled
        for layout, turn in zip(layouts, itertools.cycle(turns)):
            device = jax.local_devices()[turn]
            packed, params = _packed(layout, inputs, sides), weights[turn]
            if first is None and self._words is not None:
                ids = packed.values
                words = params["embeddings"] | {"words": self._words[ids.ravel()]}
                params = Placed({"embeddings": words}, device, set(), params)
                packed = packed._replace(values=np.arange(ids.size).reshape(ids.shape))
            packed = jax.device_put(packed, device)
            outputs = forward(self.architecture, params, packed, first, stop, taps=taps, wrap=wrap)
            pending.append((layout, outputs))
            if len(pending) >= _BATCHES_IN_FLIGHT * len(turns):
                layout, outputs = pending.popleft()
                yield layout, jax.device_get(outputs)
        yield from ((layout, jax.device_get(outputs)) for layout, outputs in pending)


def _pausing(stage: Stage) -> Stage:
    def run(*arguments: Any) -> Any:
        pause()
        result = compiled(stage)(*arguments)
        # Layers that were queued on a CPU would hold up the next job for seconds.
        return jax.block_until_ready(result) if jax.default_backend() == "cpu" else result

    return run


def _packed(layout: packing.Layout, inputs: Sequences, sides: Sequences) -> Packed:
    slots = max(1, layout.segments.size // 32)
    while slots < len(layout.members):  # Few sizes, so that compilations level off.
        slots *= 3
    starts = np.pad(layout.starts, (0, slots - len(layout.members)))
    return Packed(
        layout.fill(inputs), layout.segments, layout.positions, layout.fill(sides), starts
    )

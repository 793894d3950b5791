"""Runs a checkpoint over token sequences: tokens → frozen activations → features.

Layers are compiled one at a time, so one small program serves every depth of a model.
"""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.data import packing
from ufo_jax.models import roberta
from ufo_jax.models.backbone import Backbone
from ufo_jax.models.layers import as_bfloat16_kernel
from ufo_jax.models.roberta import Architecture, Params, layer_name
from ufo_jax.runtime import devices
from ufo_jax.runtime.activation_cache import Cache
from ufo_jax.training.recipes import TRAINABLE_LAYERS

Sequences = Sequence[np.ndarray]
_BATCHES_IN_FLIGHT = 2
_CACHED_AT_ONCE = 512  # Sequences whose activations are in memory together.


@functools.partial(jax.jit, static_argnums=0)
def _embed(sizes: Architecture, params: Params, tokens: jax.Array, places: jax.Array) -> jax.Array:
    return jnp.asarray(roberta.Embeddings(sizes).apply({"params": params}, tokens, places))


@functools.partial(jax.jit, static_argnums=0)
def _layer(
    sizes: Architecture,
    params: Params,
    hidden: jax.Array,
    segments: jax.Array,
    relative_bias: jax.Array | None,
) -> jax.Array:
    bias = None
    if relative_bias is not None:
        bias = relative_bias.T[:, roberta.relative_position_buckets(hidden.shape[1])]
    return jnp.asarray(roberta.Layer(sizes).apply({"params": params}, hidden, segments, bias))


@functools.partial(jax.jit, static_argnums=0)
def _last_layer(
    sizes: Architecture,
    params: Params,
    hidden_params: Params,
    hidden: jax.Array,
    segments: jax.Array,
    starts: jax.Array,
) -> jax.Array:
    first = roberta.Layer(sizes).apply(
        {"params": params}, hidden, segments, starts, method="first_tokens"
    )
    return roberta.hidden_layer(hidden_params, jnp.asarray(first))


class Weights:
    """Host parameters whose parts move to a device when first used there."""

    def __init__(self, params: Params, fallback: "Weights | None" = None) -> None:
        self.params = params
        self._fallback = fallback
        self._placed: dict[tuple[str, jax.Device, bool], Params] = {}

    def on(self, device: jax.Device, part: str, as_kernels: bool = False) -> Params:
        if part not in self.params and self._fallback is not None:
            return self._fallback.on(device, part, as_kernels)
        key = (part, device, as_kernels)
        if key not in self._placed:
            placed = jax.device_put(self.params.get(part), device)
            for name, module in placed.items() if as_kernels else ():
                if "weight" in module:
                    kernel = as_bfloat16_kernel(module["weight"])
                    placed[name] = {"kernel": kernel, "bias": module["bias"]}
            self._placed[key] = placed
        return self._placed[key]


class Encoder:
    """A backbone on this host's devices, which take batches in turns."""

    def __init__(self, backbone: Backbone, bfloat16: bool) -> None:
        devices.keep_compilations()
        self.backbone = backbone
        self.sizes = dataclasses.replace(backbone.architecture, bfloat16=bfloat16)
        self.weights = Weights(backbone.params)
        # Zero-shot scoring caches activations here, where adapted models will look for them.
        self.usual_depth = max(0, self.sizes.layers - TRAINABLE_LAYERS)
        on_cpu = jax.default_backend() == "cpu"
        self._batch_tokens = packing.BATCH_TOKENS * (1 if on_cpu else 8)

    def activations(
        self, sequences: Sequences, depth: int, cache: Cache | None = None
    ) -> list[np.ndarray]:
        """Each sequence's [tokens, D] output of the lowest `depth` layers."""
        return self._through(
            cache, f"depth {depth}", sequences, lambda new: self._run(new, 0, depth, self.weights)
        )

    def features(
        self,
        sequences: Sequences,
        weights: Weights | None = None,
        depth: int = 0,
        cache: Cache | None = None,
    ) -> np.ndarray:
        """RoBERTa(x), [N, D]. `weights` replace the checkpoint's own from layer `depth` up."""

        def compute(new: Sequences) -> list[np.ndarray]:
            if cache is None or depth == 0:
                return self._run(new, 0, None, weights or self.weights)
            found = []
            for first in range(0, len(new), _CACHED_AT_ONCE):
                frozen = self.activations(new[first : first + _CACHED_AT_ONCE], depth, cache)
                found += self._run(frozen, depth, None, weights or self.weights)
            return found

        found = self._through(None if weights else cache, "features", sequences, compute)
        return np.array(found, np.float32).reshape(len(sequences), self.sizes.width)

    def token_states(
        self,
        sequences: Sequences,
        weights: Weights | None,
        depth: int,
        cache: Cache | None,
    ) -> list[np.ndarray]:
        """Like `features`, but each sequence's [tokens, D] output of the last layer."""

        def compute(new: Sequences) -> list[np.ndarray]:
            frozen = self.activations(new, depth, cache) if depth else new
            return self._run(frozen, depth, self.sizes.layers, weights or self.weights)

        return self._through(None, "tokens", sequences, compute)

    def _through(
        self,
        cache: Cache | None,
        stage: str,
        sequences: Sequences,
        compute: Callable[[Sequences], list[np.ndarray]],
    ) -> list[np.ndarray]:
        """Compute each distinct sequence once, and only if the cache lacks it."""
        name, revision, _ = self.backbone.location
        scope = f"{name} {revision} {self.backbone.fingerprint} {self.sizes.bfloat16} {stage}"
        distinct = {tokens.tobytes(): tokens for tokens in sequences}
        found = {}
        if cache is not None:
            stored = {key: cache.get(scope, tokens) for key, tokens in distinct.items()}
            found = {key: value for key, value in stored.items() if value is not None}
        missing = [key for key in distinct if key not in found]
        for key, value in zip(missing, compute([distinct[key] for key in missing]), strict=True):
            found[key] = value
            if cache is not None:
                cache.put(scope, distinct[key], value)
        return [found[tokens.tobytes()] for tokens in sequences]

    def _run(
        self, inputs: Sequences, first: int, stop: int | None, weights: Weights
    ) -> list[np.ndarray]:
        """Layers `first` to `stop`, or on to the features if `stop` is None."""
        outputs: dict[int, np.ndarray] = {}
        pending: deque[tuple[packing.Layout, jax.Array]] = deque()

        def collect() -> None:
            layout, result = pending.popleft()
            flat = np.asarray(result).reshape(-1, self.sizes.width)
            for slot, member in enumerate(layout.members):
                start = layout.starts[slot]
                value = flat[slot] if stop is None else flat[start : start + len(inputs[member])]
                outputs[member] = value.copy()

        local = jax.local_devices()
        layouts = packing.batches([len(sequence) for sequence in inputs], self._batch_tokens)
        for number, layout in enumerate(layouts):
            device = local[number % len(local)]
            pending.append((layout, self._batch(layout, inputs, first, stop, weights, device)))
            if len(pending) >= _BATCHES_IN_FLIGHT * len(local):
                collect()
        while pending:
            collect()
        return [outputs[index] for index in range(len(inputs))]

    def _batch(
        self,
        layout: packing.Layout,
        inputs: Sequences,
        first: int,
        stop: int | None,
        weights: Weights,
        device: jax.Device,
    ) -> jax.Array:
        part = functools.partial(weights.on, device)
        hidden, segments = jax.device_put((layout.fill(inputs), layout.segments), device)
        if first == 0:
            hidden = _embed(self.sizes, part("embeddings"), hidden, layout.positions)
        last = self.sizes.layers - 1
        for index in range(first, last if stop is None else stop):
            params = part(layer_name(index), as_kernels=self.sizes.bfloat16)
            hidden = _layer(self.sizes, params, hidden, segments, part("relative_bias"))
        if stop is not None:
            return hidden
        slots = max(1, layout.segments.size // 32)
        while slots < len(layout.members):
            slots *= 3
        starts = np.pad(layout.starts, (0, slots - len(layout.members)))
        return _last_layer(
            self.sizes, part(layer_name(last)), part("hidden"), hidden, segments, starts
        )


@functools.lru_cache(maxsize=3)
def encoder_for(backbone: Backbone, bfloat16: bool) -> Encoder:
    """One encoder a checkpoint, so that estimators share its weights on the devices."""
    return Encoder(backbone, bfloat16)

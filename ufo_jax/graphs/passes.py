"""A backbone's forward pass over packed rows, as an ONNX graph."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from ufo_jax.graphs.convert import convert
from ufo_jax.graphs.graph import Graph, Port
from ufo_jax.models.family import Architecture, Packed, Params
from ufo_jax.models.forward import compiled, forward

_ROWS = Port(np.dtype(np.int32), ("rows", "length"))
# The fields of `Packed`, in order.
PACKED = dict.fromkeys(("tokens", "segments", "positions", "sides"), _ROWS)
PACKED["starts"] = Port(np.dtype(np.int32), ("sequences",))


def backbone_graph(
    architecture: Architecture,
    params: Params,
    stop: int | None,
    taps: Sequence[int] = (),
    start: int | None = None,
) -> Graph:
    """Gives "states" with a `stop`; otherwise "logits" and "features".

    With taps it also gives their "means", and as "tapped" the states at the word taps.
    With a `start`, its "tokens" are their states after that many layers.
    """
    pauses = architecture.word_taps if taps else ()

    def outputs(params: Params, **given: jax.Array) -> dict[str, jax.Array]:
        packed = Packed(*(given[name] for name in PACKED))
        means: list[jax.Array] = []
        tapped = []
        for first, depth in zip([start, *pauses], [*pauses, stop], strict=True):
            found = forward(architecture, params, packed, first, depth, taps=taps, wrap=compiled)
            means += found.means.values()
            if found.states is not None:
                packed = packed._replace(values=found.states)
                tapped.append(found.states)
        named = {"logits": found.logits, "features": found.feature, "states": found.states}
        if taps:
            named |= {"means": jnp.stack(means, 1), "tapped": jnp.stack(tapped[: len(pauses)], 2)}
        return {name: jnp.asarray(one) for name, one in named.items() if one is not None}

    # JAX cannot work out the second for itself.
    constraints = [f"length <= {architecture.max_length}", "length^2 >= length"]
    states = Port(np.dtype(np.float32), ("rows", "length", architecture.width))
    inputs = PACKED if start is None else PACKED | {"tokens": states}
    return convert(outputs, params, inputs, constraints)

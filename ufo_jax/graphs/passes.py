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
    architecture: Architecture, params: Params, stop: int | None, taps: Sequence[int] = ()
) -> Graph:
    """Gives "states" with a `stop`; otherwise "logits", "features" and, with taps, "means"."""

    def outputs(params: Params, **given: jax.Array) -> dict[str, jax.Array]:
        packed = Packed(*(given[name] for name in PACKED))
        found = forward(architecture, params, packed, stop=stop, taps=taps, wrap=compiled)
        means = jnp.stack(list(found.means.values()), 1) if taps else None
        named = {"logits": found.logits, "features": found.feature, "states": found.states}
        return {k: jnp.asarray(v) for k, v in (named | {"means": means}).items() if v is not None}

    # JAX cannot work out the second for itself.
    constraints = [f"length <= {architecture.max_length}", "length^2 >= length"]
    return convert(outputs, params, PACKED, constraints)

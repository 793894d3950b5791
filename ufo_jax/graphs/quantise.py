"""A float32 graph → one whose dense layers multiply 8-bit integers.

A few channels of a transformer's activations are tens of times larger than the rest, and one
scale for all would round the rest away. So each channel is first divided by a factor that the
weights take up (SmoothQuant, Xiao et al. 2023). Where that would leave too much error, the worst
channels stay in float32, and failing that the whole product. Scales are fixed from sample inputs.

Axes: T tokens, I a product's inputs, O its outputs.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from ufo_jax.graphs.graph import RUNTIME, Graph, Node
from ufo_jax.inference.sessions import open_session

_STRENGTH = 0.7  # Of smoothing. At 1, all channels get the same range.
# How many channels stay in float32, and the most error then, as a share of a typical output.
_CURES = ((0, 0.035), (16, 0.15))
_QUIET = 0.9  # The share of channels whose own range in the sample is not relied on.
_HEADROOM = 1.1  # For inputs beyond those of the sample.
_FEWEST_WORDS = 1000  # A shorter table is of positions.
_KEPT_TOKENS = 128  # Of each batch.


class Observed(NamedTuple):
    """What one input of dense layers held."""

    low: np.ndarray  # [I]
    high: np.ndarray  # [I]
    sample: np.ndarray  # [T, I]


class Coding(NamedTuple):
    """x becomes the byte `zero` + round((x − `centre`) × `gains` / `step`)."""

    centre: np.ndarray  # [I]
    gains: np.ndarray  # [I], zero for a channel that stays in float32
    step: np.ndarray
    zero: np.ndarray

    @property
    def factors(self) -> np.ndarray:
        """What the weights are multiplied by, to undo the gains."""
        return (self.gains > 0) / np.maximum(self.gains, 1e-30)


def quantise(graph: Graph, batches: Iterable[Mapping[str, np.ndarray]]) -> Graph:
    """`batches` are typical inputs of the graph."""
    readers = defaultdict(list)
    for node in graph.nodes:
        if node.operator == "Gemm":
            readers[node.inputs[0]].append(graph.constants[node.inputs[1]])
    observed = _observe(graph, list(readers), batches) if readers else {}
    codings = {
        name: _best_coding(observed[name], np.concatenate(readers[name])) for name in readers
    }
    result = graph.copy()
    result.nodes.clear()
    for node in graph.nodes:
        if node.operator == "Gemm" and (coding := codings[node.inputs[0]]):
            product = _product(result, node, coding, observed[node.inputs[0]].sample)
            node = Node("Identity", (product,), node.outputs, {})
        elif node.operator == "Gather" and _is_vocabulary(
            table := graph.constants.get(node.inputs[0])
        ):
            rows = result.add(
                "Gather", np.asarray(table, np.float16), node.inputs[1], **node.attributes
            )
            node = Node("Cast", (rows,), node.outputs, {"to": TensorProto.FLOAT})
        result.nodes.append(node)
    return result


def _is_vocabulary(table: np.ndarray | None) -> bool:
    """It is most of a small model's size, and loses next to nothing in float16."""
    return (
        table is not None
        and table.dtype == np.float32
        and table.ndim == 2
        and len(table) >= _FEWEST_WORDS
    )


def _observe(
    graph: Graph, names: Sequence[str], batches: Iterable[Mapping[str, np.ndarray]]
) -> dict[str, Observed]:
    watched = graph.copy()
    watched.outputs.clear()
    for name in names:
        watched.give(f"seen_{name}", name)
    model, weights = watched.with_weights_as_inputs()
    session, seen = open_session(model), defaultdict(list)
    for batch in batches:
        for name, x in zip(names, session.run(None, {**batch, **weights}), strict=True):
            kept = np.random.default_rng(0).permutation(len(x))[:_KEPT_TOKENS]
            seen[name].append((x.min(0), x.max(0), x[kept]))
    parts = {name: list(zip(*found, strict=True)) for name, found in seen.items()}
    return {
        name: Observed(np.min(lows, 0), np.max(highs, 0), np.concatenate(samples))
        for name, (lows, highs, samples) in parts.items()
    }


def _best_coding(seen: Observed, weight: np.ndarray) -> Coding | None:
    """The cheapest at which rounding the inputs and `weight` [O, I] should disturb little."""
    # GELU's outputs are nearly all zero or just below, so centring them would gain nothing.
    one_sided = seen.low.min() > -0.2
    centre = np.zeros_like(seen.low) if one_sided else seen.sample.mean(0)
    extent = np.maximum(seen.high - centre, centre - seen.low)
    extent = np.maximum(extent, np.quantile(extent, _QUIET) + 1e-6)  # A quiet channel may yet wake.
    power = np.square(weight).mean(0) + 1e-12
    # The few tokens with huge activations would hide the error in all the others.
    sizes = np.square(seen.sample) @ power
    variance = seen.sample[sizes <= np.quantile(sizes, 0.75)].var(0)
    gains = power ** ((1 - _STRENGTH) / 2) / extent**_STRENGTH
    for exact, most_error in _CURES:
        gains[np.argsort(-power * extent**2)[: min(exact, len(gains) // 2)]] = 0
        low = min(((seen.low - centre) * gains).min(), 0) * _HEADROOM
        high = max(((seen.high - centre) * gains).max(), 1e-6) * _HEADROOM
        step = np.array((high - low) / 255, np.float32)
        coding = Coding(centre, gains, step, np.array(np.rint(-low / step), np.uint8))
        weight_steps = np.abs(weight * coding.factors).max(1) / 127
        noise = step**2 * (power @ coding.factors**2)
        noise += np.square(weight_steps).mean() * (variance @ gains**2)
        if noise / 12 <= most_error**2 * (power @ variance):  # Rounding's variance is step² / 12.
            return coding
    return None


def whole_weights(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[O, I] → integers [O, I] and each output's scale [O].

    An x86 processor without VNNI adds neighbouring products in 16 bits, and saturates. Keeping
    each two neighbours' sum within 128 rules that out, and costs less than giving up a bit.
    """
    neighbours = weight[:, :-1:2] + weight[:, 1::2]
    largest = np.maximum(np.abs(weight).max(1), np.abs(neighbours).max(1))
    scales = np.maximum(largest, 1e-12) / 127
    return np.rint(weight / scales[:, None]).astype(np.int8), scales


def _product(graph: Graph, node: Node, coding: Coding, sample: np.ndarray) -> str:
    x, weight, bias = node.inputs[0], *(graph.constants[name] for name in node.inputs[1:])
    centre, gains, step, zero = coding
    whole, scales = whole_weights(weight * coding.factors)
    # The bias takes up the centre, and whatever rounding adds on average.
    rounded = (np.rint((sample - centre) * gains / step) * step).mean(0)
    bias = bias + weight @ (sample.mean(0) * (gains > 0)) - scales * (whole @ rounded)
    smooth = graph.add("Mul", graph.add("Sub", x, centre) if centre.any() else x, gains)
    coded = graph.add("QuantizeLinear", smooth, step, zero)
    operands = coded, np.ascontiguousarray(whole.T), step, scales, zero, "", bias
    product = graph.add(f"{RUNTIME}.MatMulIntegerToFloat", *operands)
    if gains.all():
        return product
    exact = np.flatnonzero(gains == 0)
    return graph.add("Gemm", graph.add("Gather", x, exact, axis=1), weight.T[exact], product)

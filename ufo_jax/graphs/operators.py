"""JAX's primitives, and the jitted functions of `models/layers.py`, as ONNX operators."""

import ast
import dataclasses
import string
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from onnx import helper

from ufo_jax.graphs.graph import RUNTIME, Graph, Value
from ufo_jax.models.layers import MASKED

Size = Any  # An integer, or JAX's expression in the sizes of the inputs.
_ARITHMETIC = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Pow: "Pow", ast.USub: "Neg"}
_SAME = {
    **{name: name.title() for name in ("add", "sub", "mul", "div", "neg", "max", "min", "sign")},
    **{name: name.title() for name in ("exp", "log", "tanh", "sqrt", "pow", "and", "or", "not")},
    **dict.fromkeys(("stop_gradient", "copy", "optimization_barrier"), "Identity"),
    "logistic": "Sigmoid",
    "eq": "Equal",
    "lt": "Less",
    "gt": "Greater",
}


def integers(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


@dataclasses.dataclass(frozen=True)
class Step:
    """One equation of a traced function: the shapes of its inputs and result, and its settings."""

    graph: Graph
    shapes: Sequence[tuple[Size, ...]]
    shape: tuple[Size, ...]
    dtype: np.dtype
    settings: dict[str, Any]

    def __call__(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        return self.graph.add(operator, *inputs, **attributes)

    def sizes(self, sizes: Iterable[Size]) -> Value:
        """As a vector that the graph works out from the shapes of its inputs."""
        sizes = list(sizes)
        if all(isinstance(size, int) for size in sizes):
            return integers(*sizes)
        trees = (ast.parse(str(size).replace("^", "**"), mode="eval").body for size in sizes)
        return self("Concat", *map(self._size, trees), axis=0)

    def _size(self, tree: ast.expr) -> Value:
        match tree:
            case ast.Constant(int(value)):
                return integers(value)
            case ast.UnaryOp(operator, operand):
                return self(_ARITHMETIC[type(operator)], self._size(operand))
            case ast.BinOp(left, operator, right):
                return self(_ARITHMETIC[type(operator)], self._size(left), self._size(right))
            case ast.Name(symbol):
                for name, (_, shape) in self.graph.inputs.items():
                    if shape and symbol in shape:
                        axis = shape.index(symbol)
                        return self("Shape", name, start=axis, end=axis + 1)
        raise NotImplementedError(f"the size {ast.unparse(tree)}")

    def reshaped(self, x: Value, shape: Iterable[Size]) -> str:
        return self("Reshape", x, self.sizes(shape))

    def cast(self, x: Value, dtype: Any) -> str:
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _dense(step: Step, x: Value, weight: Value, bias: Value) -> str:
    if len(step.shape) == 2:
        return step("Gemm", x, weight, bias, transB=1)
    flat = step.reshaped(x, (-1, step.shapes[0][-1]))
    return step.reshaped(step("Gemm", flat, weight, bias, transB=1), step.shape)


def _normalise(step: Step, x: Value, scale: Value, bias: Value, epsilon: np.ndarray) -> str:
    return step("LayerNormalization", x, scale, bias, epsilon=float(epsilon))


def _attend(
    step: Step, query: Value, key: Value, value: Value, segments: Value, *bias: Value
) -> str:
    rows, length, heads, width = step.shape
    sides = (step("Unsqueeze", segments, integers(1, axis)) for axis in (2, 3))
    added = step("Where", step("Equal", *sides), np.array(0, "f4"), np.array(MASKED, "f4"))
    added = step("Add", *bias, added) if bias else added
    joined = (step.reshaped(x, (rows, length, heads * width)) for x in (query, key, value))
    mixed = step(f"{RUNTIME}.MultiHeadAttention", *joined, "", "", added, num_heads=heads)
    return step.reshaped(mixed, step.shape)


def _broadcast(step: Step, x: Value) -> str:
    kept = dict(zip(step.settings["broadcast_dimensions"], step.shapes[0], strict=True))
    aligned = tuple(kept.get(axis, 1) for axis in range(len(step.shape)))
    x = step.reshaped(x, aligned)
    return x if aligned == step.shape else step("Expand", x, step.sizes(step.shape))


def _iota(step: Step) -> str:
    axis = step.settings["dimension"]
    count = step("Squeeze", step.sizes([step.shape[axis]]))
    counted = step.cast(step("Range", np.array(0, "i8"), count, np.array(1, "i8")), step.dtype)
    along = {"shapes": [(step.shape[axis],)], "settings": {"broadcast_dimensions": (axis,)}}
    return _broadcast(dataclasses.replace(step, **along), counted)  # type: ignore[arg-type]


def _product(step: Step, left: Value, right: Value) -> str:
    summed, shared = step.settings["dimension_numbers"]
    if len(step.shapes[1]) == 2 and summed == ((len(step.shapes[0]) - 1,), (0,)) and not shared[0]:
        return step("MatMul", left, right)
    letters = iter(string.ascii_lowercase)
    first, second = ([next(letters) for _ in shape] for shape in step.shapes)
    for one, other in (*zip(*summed, strict=True), *zip(*shared, strict=True)):
        second[other] = first[one]
    result = [first[axis] for axis in shared[0]]
    result += [letter for letter in first + second if (letter in first) != (letter in second)]
    equation = f"{''.join(first)},{''.join(second)}->{''.join(result)}"
    return step("Einsum", left, right, equation=equation)


def _slice(step: Step, x: Value) -> str:
    starts, ends = (step.sizes(step.settings[key]) for key in ("start_indices", "limit_indices"))
    strides = step.settings["strides"] or [1] * len(step.shape)
    return step("Slice", x, starts, ends, integers(*range(len(step.shape))), integers(*strides))


def _gather(step: Step, x: Value, indices: Value) -> str:
    """Indexing along one axis, or along the first few."""
    numbers, (whole, places) = step.settings["dimension_numbers"], step.shapes
    axes, first = numbers.start_index_map, numbers.start_index_map[0]
    others = tuple(range(first)) + tuple(range(first + len(places) - 1, len(step.shape)))
    taken = tuple(1 if axis in axes else size for axis, size in enumerate(whole))
    plain = (numbers.collapsed_slice_dims, numbers.offset_dims, step.settings["slice_sizes"])
    if plain != (axes, others, taken) or (len(axes) > 1 and axes != tuple(range(len(axes)))):
        raise NotImplementedError(f"a gather with {numbers}")
    indices = step.cast(indices, "i8")
    if step.settings["mode"].name == "CLIP":
        indices = step("Min", indices, step.sizes(whole[axis] - 1 for axis in axes))
    if len(axes) > 1:
        return step("GatherND", x, indices)
    return step("Gather", x, step("Squeeze", indices, integers(-1)), axis=first)


def _reduction(operator: str) -> Callable[..., str]:
    return lambda step, x: step(operator, x, integers(*step.settings["axes"]), keepdims=0)


def _same(operator: str) -> Callable[..., str]:
    return lambda step, *inputs: step(operator, *inputs)


def _stack(step: Step, *parts: Value) -> str:
    axis = step.settings["axis"]
    return step("Concat", *(step("Unsqueeze", x, integers(axis)) for x in parts), axis=axis)


# What a jitted function of this name becomes. Other functions are taken apart.
FUNCTIONS: dict[str, Callable[..., str]] = {
    "dense": _dense,
    "normalise": _normalise,
    "attend": _attend,
    "exact_gelu": _same("Gelu"),
}
PRIMITIVES: dict[str, Callable[..., str]] = {
    **{name: _same(operator) for name, operator in _SAME.items()},
    "broadcast_in_dim": _broadcast,
    "concatenate": lambda step, *parts: step("Concat", *parts, axis=step.settings["dimension"]),
    "convert_element_type": lambda step, x: step.cast(x, step.dtype),
    "dim_as_value": lambda step: step.cast(
        step("Squeeze", step.sizes([step.settings["dim"]])), step.dtype
    ),
    "dot_general": _product,
    "gather": _gather,
    "integer_pow": lambda step, x: step("Pow", x, np.array(step.settings["y"], step.dtype)),
    "iota": _iota,
    "ne": lambda step, x, y: step("Not", step("Equal", x, y)),
    "reduce_max": _reduction("ReduceMax"),
    "reduce_sum": _reduction("ReduceSum"),
    "rem": lambda step, x, y: step("Mod", x, y, fmod=1),
    "reshape": lambda step, x: step.reshaped(x, step.shape),
    "select_n": lambda step, which, no, yes: step("Where", which, yes, no),
    "slice": _slice,
    "square": lambda step, x: step("Mul", x, x),
    "squeeze": lambda step, x: step.reshaped(x, step.shape),
    "stack": _stack,
    "transpose": lambda step, x: step("Transpose", x, perm=step.settings["permutation"]),
}

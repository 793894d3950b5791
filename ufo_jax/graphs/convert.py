"""A JAX function → an ONNX graph, by tracing it with symbols for the sizes that vary."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend import core

from ufo_jax.graphs.graph import Graph, Port, Value
from ufo_jax.graphs.operators import FUNCTIONS, PRIMITIVES, Step
from ufo_jax.models.family import Params


def convert(
    function: Callable[..., Mapping[str, jax.Array]],
    params: Params,
    inputs: Mapping[str, Port],
    constraints: Sequence[str] = (),
) -> Graph:
    """The graph of `function(params, **inputs)`. What depends on `params` alone is computed now.

    Args:
        inputs: a size that is a name may differ from call to call.
        constraints: on those sizes, such as "length <= 512".
    """
    scope = jax.export.SymbolicScope(constraints)
    abstract = {
        name: jax.ShapeDtypeStruct(
            jax.export.symbolic_shape(",".join(map(str, shape or ())), scope=scope), dtype
        )
        for name, (dtype, shape) in inputs.items()
    }
    trace = jax.make_jaxpr(lambda params, given: function(params, **given), return_shape=True)
    traced, results = trace(params, abstract)
    graph = Graph(dict(inputs))
    values = _follow(graph, traced, [*map(np.asarray, jax.tree.leaves(params)), *sorted(inputs)])
    for name, value in zip(sorted(results), values, strict=True):
        shape = tuple(size if isinstance(size, int) else str(size) for size in results[name].shape)
        graph.give(name, value, shape)
    return graph


def _follow(graph: Graph, traced: core.ClosedJaxpr, arguments: Sequence[Value]) -> list[Value]:
    jaxpr, given = traced.jaxpr, [*map(np.asarray, traced.consts), *arguments]
    known: dict[Any, Value] = dict(zip([*jaxpr.constvars, *jaxpr.invars], given, strict=True))

    def read(atom: Any) -> Value:
        literal = isinstance(atom, core.Literal)
        return np.asarray(atom.val, atom.aval.dtype) if literal else known[atom]

    for equation in jaxpr.eqns:
        results = _apply(graph, equation, [read(atom) for atom in equation.invars])
        known.update(zip(equation.outvars, results, strict=True))
    return [read(atom) for atom in jaxpr.outvars]


def _apply(graph: Graph, equation: Any, inputs: list[Value]) -> list[Value]:
    primitive, settings, result = equation.primitive, equation.params, equation.outvars[0].aval
    inner = settings.get("jaxpr") or settings.get("call_jaxpr")
    rule = FUNCTIONS.get(settings.get("name")) if inner else PRIMITIVES.get(primitive.name)
    if inner and not rule:
        return _follow(graph, inner, inputs)
    varies = any(map(jax.export.is_symbolic_dim, (*result.shape, settings.get("dim", 0))))
    if not varies and not any(isinstance(value, str) for value in inputs):
        found = primitive.bind(*inputs, **settings)
        return [np.asarray(one) for one in (found if primitive.multiple_results else [found])]
    if not rule:
        raise NotImplementedError(f"JAX's {primitive.name}, which has no ONNX rule")
    shapes = [atom.aval.shape for atom in equation.invars]
    return [rule(Step(graph, shapes, result.shape, result.dtype, settings), *inputs)]

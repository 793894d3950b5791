"""An ONNX graph under construction, and its files."""

import dataclasses
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

Value = str | np.ndarray  # The name of what a graph is given or computes, or a constant.
RUNTIME = "com.microsoft"  # ONNX Runtime's own operators.
_OPSETS = {"": 20, RUNTIME: 1}
_IR_VERSION = 9
_INLINE_BYTES = 1024
_HASHED_BYTES = 1 << 20
_PAGE = 4096  # Weights that start on one can be mapped from their file.


class Node(NamedTuple):
    operator: str  # With its domain and a dot before it, unless it is ONNX's own.
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]


class Port(NamedTuple):
    dtype: np.dtype
    shape: tuple[int | str, ...] | None


@dataclasses.dataclass
class Graph:
    """Asking twice for the same node or constant gives the same name."""

    inputs: dict[str, Port] = dataclasses.field(default_factory=dict)
    outputs: dict[str, Port] = dataclasses.field(default_factory=dict)
    nodes: list[Node] = dataclasses.field(default_factory=list)
    constants: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)
    _known: dict[object, str] = dataclasses.field(default_factory=dict)

    def name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        small = value.nbytes <= _HASHED_BYTES
        content = hashlib.sha256(value.tobytes()).digest() if small else id(value)
        key = (value.dtype, value.shape, content)
        if key not in self._known:
            self._known[key] = f"constant_{len(self._known)}"
            self.constants[self._known[key]] = value
        return self._known[key]

    def add(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        names = tuple(map(self.name, inputs))
        key = (operator, names, repr(attributes))
        if key not in self._known:
            self._known[key] = f"{operator.split('.')[-1]}_{len(self._known)}"
            self.nodes.append(Node(operator, names, (self._known[key],), attributes))
        return self._known[key]

    def give(self, name: str, value: Value, shape: tuple[int | str, ...] | None = None) -> None:
        """Make a float32 value an output."""
        self.nodes.append(Node("Identity", (self.name(value),), (name,), {}))
        self.outputs[name] = Port(np.dtype(np.float32), shape)

    def copy(self) -> "Graph":
        return Graph(*(getattr(self, field.name).copy() for field in dataclasses.fields(self)))

    def write(self, file: Path) -> None:
        """The weights go to a `.data` file beside it, since an ONNX file holds 2 GB at most."""
        model, weights = self._model()
        with file.with_suffix(".data").open("wb") as data:
            for name, array in weights.items():
                data.write(bytes(-data.tell() % _PAGE))
                tensor = model.graph.initializer.add(
                    name=name,
                    dims=array.shape,
                    data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                    data_location=onnx.TensorProto.EXTERNAL,
                )
                place = {"location": Path(data.name).name, "offset": data.tell()}
                for key, value in (place | {"length": array.nbytes}).items():
                    tensor.external_data.add(key=key, value=str(value))
                data.write(np.ascontiguousarray(array).data)
        file.write_bytes(model.SerializeToString())

    def with_weights_as_inputs(self) -> tuple[bytes, dict[str, np.ndarray]]:
        """A model to run once or twice, without a copy of its weights."""
        model, weights = self._model()
        ports = {name: Port(array.dtype, array.shape) for name, array in weights.items()}
        model.graph.input.extend(_described(ports))
        return model.SerializeToString(), weights

    def _model(self) -> tuple[onnx.ModelProto, dict[str, np.ndarray]]:
        """What the outputs need, and apart from it the large constants."""
        needed, nodes = set(self.outputs), []
        for operator, inputs, outputs, attributes in reversed(self.nodes):
            if needed.intersection(outputs):
                needed.update(inputs)
                domain, _, kind = operator.rpartition(".")
                nodes.append(
                    helper.make_node(kind, inputs, outputs, outputs[0], None, domain, **attributes)
                )
        used = {name: array for name, array in self.constants.items() if name in needed}
        weights = {name: array for name, array in used.items() if array.nbytes > _INLINE_BYTES}
        inline = [numpy_helper.from_array(used[name], name) for name in used if name not in weights]
        ports = _described(self.inputs), _described(self.outputs)
        opsets = [helper.make_opsetid(*opset) for opset in _OPSETS.items()]
        graph = helper.make_graph(nodes[::-1], "ufo-jax", *ports, inline)
        return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), weights


def _described(ports: Mapping[str, Port]) -> list[onnx.ValueInfoProto]:
    return [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
        for name, (dtype, shape) in ports.items()
    ]

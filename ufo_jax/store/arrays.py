"""A tree of JSON values and arrays ↔ the JSON, and the arrays by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]
_REFERENCE = "$array"


def split_arrays(tree: Mapping[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """Each array gives way to its name, which is its path. Arrays lie in mappings, not lists."""
    arrays: Arrays = {}

    def visit(node: Any, path: str) -> Any:
        if isinstance(node, Mapping):
            return {key: visit(inner, f"{path}/{key}") for key, inner in node.items()}
        if isinstance(node, np.ndarray):
            arrays[path[1:]] = np.asarray(node, order="C")  # safetensors scrambles any other.
            return {_REFERENCE: path[1:]}
        return node.item() if isinstance(node, np.generic) else node

    return visit(tree, ""), arrays


def join_arrays(node: Any, arrays: Arrays) -> Any:
    if not isinstance(node, dict):
        return node
    if _REFERENCE in node:
        return arrays[node[_REFERENCE]]
    return {key: join_arrays(inner, arrays) for key, inner in node.items()}

"""Mixed precision for the PyTorch peers: bfloat16 products, float32 weights."""

from typing import Any

import torch


def set_precision(model: torch.nn.Module, precision: str) -> None:
    """Make a transformers model compute in `precision` and still answer in float32.

    Autocast covers one forward pass at a time: around a whole training loop it would keep
    using its cached copy of the first step's weights.
    """
    if precision == "float32":
        return
    forward = model.forward

    def to_float32(value: Any) -> Any:
        return value.float() if torch.is_tensor(value) else value

    def mixed_forward(*args: Any, **kwargs: Any) -> Any:
        with torch.autocast("cpu", dtype=getattr(torch, precision)):
            output = forward(*args, **kwargs)
        if isinstance(output, tuple):
            return tuple(map(to_float32, output))
        return type(output)(**{name: to_float32(value) for name, value in output.items()})

    model.forward = mixed_forward

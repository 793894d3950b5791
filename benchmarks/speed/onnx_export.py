"""Export models once, in float32 and int8: python -m benchmarks.speed.onnx_export small large"""

import sys
import tempfile
from pathlib import Path

from benchmarks.checkpoints import CHECKPOINTS
from benchmarks.speed.onnx_runtime import onnx_path


def export(model: str) -> None:
    for precision, write in (("float32", _write_float32), ("int8", _write_int8)):
        path = onnx_path(model, precision)
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                write(model, Path(scratch) / path.name)
                (Path(scratch) / path.name).rename(path)


def _write_float32(model: str, path: Path) -> None:
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    network = AutoModelForSequenceClassification.from_pretrained(
        CHECKPOINTS[model], attn_implementation="eager"
    )
    tokenizer = AutoTokenizer.from_pretrained(CHECKPOINTS[model])
    sample = tokenizer(["Short.", "A little longer."], padding=True, return_tensors="pt")
    inputs = ["input_ids", "attention_mask"]
    torch.onnx.export(
        network,
        tuple(sample[name] for name in inputs),
        path,
        input_names=inputs,
        output_names=["logits"],
        dynamic_axes={name: {0: "batch", 1: "tokens"} for name in inputs}
        | {"logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )


def _write_int8(model: str, path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    quantize_dynamic(onnx_path(model, "float32"), path, weight_type=QuantType.QInt8)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        export(name)

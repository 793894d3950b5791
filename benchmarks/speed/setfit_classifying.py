"""SetFit as it comes. Only its head is fitted, since training the body changes no timing."""

import tempfile
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from setfit import SetFitModel

from benchmarks.speed.worker import Call, Job

_INPUTS = ["input_ids", "attention_mask"]


class _Quantised:
    """A transformer's forward pass, exported to ONNX Runtime and quantised with its defaults."""

    def __init__(self, transformer: Any) -> None:
        texts = ["Short.", "A little longer."]
        sample = transformer.tokenizer(texts, padding=True, return_tensors="pt")
        with tempfile.TemporaryDirectory() as scratch:
            whole, rounded = Path(scratch, "float32.onnx"), Path(scratch, "int8.onnx")
            torch.onnx.export(
                transformer.auto_model,
                tuple(sample[name] for name in _INPUTS),
                whole,
                input_names=_INPUTS,
                output_names=["states"],
                dynamic_axes={name: {0: "batch", 1: "tokens"} for name in (*_INPUTS, "states")},
                opset_version=17,
                dynamo=False,
            )
            quantize_dynamic(whole, rounded, weight_type=QuantType.QInt8)
            self._session = onnxruntime.InferenceSession(rounded)

    def forward(self, features: dict[str, Any], **_: Any) -> dict[str, Any]:
        (states,) = self._session.run(["states"], {n: features[n].numpy() for n in _INPUTS})
        return features | {"token_embeddings": torch.from_numpy(states)}


def prepare(job: Job) -> Call:
    model = SetFitModel.from_pretrained(job["encoder"], device="cpu")
    model.fit(job["examples"], job["labels"], num_epochs=1)
    if job.get("int8"):
        transformer = model.model_body[0]
        transformer.forward = _Quantised(transformer).forward

    def call(turn: int) -> dict[str, Any]:
        return {"answers": len(model.predict(job["texts"]))}

    return call

"""Scoring with ONNX Runtime, from the files that onnx_export writes."""

from pathlib import Path

import numpy as np
import onnxruntime

from benchmarks.speed.batching import Pair, tuned_scoring
from benchmarks.speed.checkpoint_files import load_tokenizer, read_config
from benchmarks.speed.worker import Call, Job


def onnx_path(model: str, precision: str) -> Path:
    return Path.home() / ".cache" / "ufo-jax-benchmarks" / f"{model}-{precision}.onnx"


def prepare(job: Job) -> Call:
    session = onnxruntime.InferenceSession(
        onnx_path(job["model"], job["precision"]), providers=["CPUExecutionProvider"]
    )
    tokenizer = load_tokenizer(job["model"], job["max_length"])
    tokenizer.enable_padding(pad_id=read_config(job["model"])["pad_token_id"])

    def batch_logits(pairs: list[Pair]) -> np.ndarray:
        encodings = tokenizer.encode_batch(pairs)
        inputs = {
            "input_ids": np.array([encoding.ids for encoding in encodings]),
            "attention_mask": np.array([encoding.attention_mask for encoding in encodings]),
        }
        return session.run(["logits"], inputs)[0]

    def logits(pairs: list[Pair], size: int) -> np.ndarray:
        starts = range(0, len(pairs), size)
        return np.concatenate([batch_logits(pairs[start : start + size]) for start in starts])

    return tuned_scoring(job, logits)

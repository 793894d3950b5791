"""A checkpoint's settings and tokenizer, without importing PyTorch or JAX."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks.checkpoints import CHECKPOINTS


def read_config(model: str) -> dict[str, Any]:
    return json.loads(Path(hf_hub_download(CHECKPOINTS[model], "config.json")).read_text())


def entailment_column(model: str) -> int:
    labels = read_config(model)["id2label"]
    return next(int(index) for index, name in labels.items() if name.lower() == "entailment")


def load_tokenizer(model: str, max_length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(hf_hub_download(CHECKPOINTS[model], "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_length)
    return tokenizer


def token_ids(tokenizer: Tokenizer, pairs: Sequence[Sequence[str]]) -> list[list[int]]:
    return [encoding.ids for encoding in tokenizer.encode_batch([(p[0], p[1]) for p in pairs])]

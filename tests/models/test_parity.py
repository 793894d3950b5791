"""The real checkpoints against PyTorch. Each test skips when offline."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.opener import Opener
from ufo_jax.runtime.runner import Runner
from ufo_jax.tasks.base import NLI_CLASSES

ROWS = json.loads((Path(__file__).parents[1] / "fixtures" / "parity.json").read_text())


def rows_for(location):
    name = location.name
    rows = [row for row in ROWS if row["model"] == name]
    assert rows
    return rows


@pytest.mark.parametrize(
    ("model", "bfloat16", "tolerance"),
    [
        ("small", False, 1e-4),
        ("large", False, 1e-4),
        ("small", True, 5e-2),
        ("deberta", False, 1e-4),
        ("deberta", True, 1e-1),
        ("deberta-large", False, 1e-4),
        ("multilingual", False, 1e-4),
        ("MoritzLaurer/deberta-v3-base-zeroshot-v2.0", False, 1e-4),
    ],
)
def test_token_ids_and_logits(download, model, bfloat16, tolerance):
    rows = rows_for(download(model))
    backbone = load_backbone(model)
    tokenizer = backbone.tokenizer
    assert tokenizer.multilingual is (model == "multilingual")
    tokens = [tokenizer.pair(*tokenizer.encode([r["premise"], r["hypothesis"]])) for r in rows]
    assert [sequence.tolist() for sequence in tokens] == [row["input_ids"] for row in rows]
    logits, classes = Runner(backbone, bfloat16).summaries(tokens).logits, NLI_CLASSES
    if backbone.two_way:
        logits = np.stack([logits[:, 0], np.logaddexp(*logits[:, 1:].T)], 1)
        classes = ("entailment", "not_entailment")
    expected = [[row["logits"][label] for label in classes] for row in rows]
    assert_allclose(logits, expected, atol=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "intfloat/e5-base-v2",
    ],
)
def test_sentence_embeddings(download, model):
    rows = rows_for(download(model))
    embeddings = Opener("float32").sentence_encoder(model).embed([r["text"] for r in rows])
    if "multilingual" in model:  # It spells the last text in over 254 tokens, so reads it in parts.
        assert len(embeddings.pop().windows) > 1
        rows = rows[:-1]
    found = np.array([embedding.vector[:12] for embedding in embeddings])
    assert_allclose(found, [row["first_values"] for row in rows], atol=1e-5)

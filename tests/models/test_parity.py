"""The real checkpoints against PyTorch. Each test skips if its model cannot be had."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from ufo_jax import InputError
from ufo_jax.models import hub
from ufo_jax.models.backbone import load_backbone
from ufo_jax.runtime.encoder import Encoder
from ufo_jax.solving.text_prototypes import SentenceEncoder
from ufo_jax.tasks.base import NLI_CLASSES

ROWS = json.loads((Path(__file__).parents[1] / "fixtures" / "parity.json").read_text())


def rows_for(model):
    try:
        name = hub.locate(model).name
    except InputError as error:
        pytest.skip(str(error))
    rows = [row for row in ROWS if row["model"] == name]
    assert rows
    return rows


@pytest.mark.parametrize(
    ("model", "bfloat16", "tolerance"),
    [("small", False, 1e-4), ("large", False, 1e-4), ("small", True, 5e-2)],
)
def test_token_ids_and_logits(model, bfloat16, tolerance):
    rows = rows_for(model)
    backbone = load_backbone(model)
    tokenizer, head = backbone.tokenizer, backbone.params["classifier"]
    tokens = [tokenizer.pair(*tokenizer.encode([r["premise"], r["hypothesis"]])) for r in rows]
    assert [sequence.tolist() for sequence in tokens] == [row["input_ids"] for row in rows]
    logits = Encoder(backbone, bfloat16).features(tokens) @ head["weight"].T + head["bias"]
    expected = [[row["logits"][label] for label in NLI_CLASSES] for row in rows]
    assert_allclose(logits, expected, atol=tolerance)


@pytest.mark.parametrize(
    "model",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-mpnet-base-v2",
        "intfloat/e5-base-v2",
    ],
)
def test_sentence_embeddings(model):
    rows = rows_for(model)
    embeddings = SentenceEncoder.load(rows[0]["model"], False).embed([r["text"] for r in rows])
    found = np.array([embedding.vector[:12] for embedding in embeddings])
    assert_allclose(found, [row["first_values"] for row in rows], atol=1e-5)

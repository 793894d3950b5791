"""An export is a saved model whose encoders are folders of graphs."""

import dataclasses
from pathlib import Path

from ufo_jax.errors import InputError
from ufo_jax.inference.encoder import Adaptation, Checkpoint
from ufo_jax.inference.onnx_encoder import OnnxEncoder
from ufo_jax.inference.sentences import SentenceEncoder


@dataclasses.dataclass(frozen=True)
class GraphOpener:
    folder: Path

    def encoder(
        self,
        part: str,
        checkpoint: Checkpoint,
        adaptation: Adaptation | None = None,
        fitted_in: str | None = None,
    ) -> OnnxEncoder:
        encoder = OnnxEncoder(self.folder / part)
        if not checkpoint.admits(encoder.checkpoint):
            raise InputError(f"{encoder.folder} is another model's; export or copy it again")
        return encoder

    def sentence_encoder(self, name: str) -> SentenceEncoder:
        raise InputError(f"{self.folder} does not hold {name}")

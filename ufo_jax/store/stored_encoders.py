"""Encoders that look in a feature store first, and run their network only on what is new."""

import dataclasses
import functools
import zlib
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ufo_jax.inference.encoder import Encoder, PairOutputs
from ufo_jax.inference.model import FittedModel
from ufo_jax.inference.scorer import Scorer, Search
from ufo_jax.inference.sentences import Embedding, SentenceEncoder
from ufo_jax.store.arrays import split_arrays
from ufo_jax.store.features import FeatureStore


def stored_model(model: FittedModel, store: FeatureStore) -> FittedModel:
    """It gives the same answers, and leaves the features of what it reads in `store`."""
    scorer = model.scorer and stored_scorer(model.scorer, store)
    embedder = model.embedder and stored_embedder(model.embedder, store)
    return dataclasses.replace(model, scorer=scorer, embedder=embedder)


def stored_embedder(embedder: SentenceEncoder, store: FeatureStore) -> SentenceEncoder:
    return _StoredEmbedder(embedder.encoder, embedder.spec, embedder.dense, store)


def stored_scorer(scorer: Scorer, store: FeatureStore) -> Scorer:
    search = own = scorer.search
    if own:
        search = Search(own.name, lambda _: own.encoder and stored_embedder(own.encoder, store))
    encoder = cast(Encoder, _StoredEncoder(scorer.encoder, store))
    return dataclasses.replace(scorer, encoder=encoder, search=search)


def scope_of(encoder: Encoder, arrays: Any = None) -> str:
    """Names all that decides an encoder's outputs, wherever its files lie."""
    trained = encoder.adaptation and encoder.adaptation._asdict()
    _, weights = split_arrays({"trained": trained, "further": arrays})
    digests = [zlib.crc32(weights[name].data) for name in sorted(weights)]
    exported = encoder.traits.tuned and not trained and id(encoder)  # Its weights are in a graph.
    head = trained and [trained["depth"], trained["entailment_bias"]]
    return repr([encoder.checkpoint[2:], encoder.precision, head, digests, exported])


@dataclasses.dataclass(frozen=True, eq=False)
class _StoredEmbedder(SentenceEncoder):
    store: FeatureStore

    @functools.cached_property
    def _scope(self) -> str:
        spec = [tuple(field) if isinstance(field, list) else field for field in self.spec]
        return f"{scope_of(self.encoder, self.dense)} {spec}"

    def embed(
        self, texts: Sequence[str], progress: str | None = None, *, frozen: bool = True
    ) -> list[Embedding]:
        kinds, embed = 1 + self.encoder.traits.tuned, super().embed

        def compute(new: list[int]) -> list[np.ndarray]:
            return [
                np.append([found.windows, found.tuned][:kinds], [found.truncated, len(found.tuned)])
                for found in embed([texts[n] for n in new], progress)
            ]

        contents, embeddings = [text.encode(errors="surrogatepass") for text in texts], []
        for row in self.store.through(self._scope, contents, compute):
            vectors = row[:-2].reshape(kinds, int(row[-1]), -1)
            embeddings.append(Embedding(vectors[0], bool(row[-2]), vectors[-1]))
        return embeddings


class _StoredEncoder:
    def __init__(self, encoder: Encoder, store: FeatureStore) -> None:
        self._encoder, self._store, self._scope = encoder, store, scope_of(encoder)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._encoder, name)

    def encode_pairs(self, sequences: Sequence[np.ndarray]) -> PairOutputs:
        def compute(new: list[int]) -> np.ndarray:
            return self._encoder.encode_pairs([sequences[n] for n in new]).as_rows()

        rows = self._store.through(f"{self._scope} pairs", _contents(sequences), compute)
        return PairOutputs.of_rows(np.array(rows), self._encoder.traits.width)

    def tapped_states(self, sequences: Sequence[np.ndarray]) -> list[np.ndarray]:
        def compute(new: list[int]) -> list[np.ndarray]:
            return self._encoder.tapped_states([sequences[n] for n in new])

        rows = self._store.through(f"{self._scope} words", _contents(sequences), compute)
        width = self._encoder.traits.width
        return [row.reshape(len(ids), -1, width) for row, ids in zip(rows, sequences, strict=True)]


def _contents(sequences: Sequence[np.ndarray]) -> list[bytes]:
    return [tokens.tobytes() for tokens in sequences]
